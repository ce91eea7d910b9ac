"""The workloads of durable jobs, their sizes and their targets."""

import os
from collections.abc import Mapping
from dataclasses import replace

from .model import BARE_SQL, HORAE, AtMost, Case, Place, Row, ShareOfPeer, TimesOwn, Workload

# Not /tmp, which is often in memory, where a sync costs nothing.
FOLDER = os.environ.get("TMPDIR", "/var/tmp")

JOBS = 100_000
FEWER_JOBS = 3000
HELD_JOBS = 1_000_000
TRICKLE = {"count": 130, "warmup": 30, "gap_ms": 20}
DEFAULT_PARAMS: Mapping[str, int | str] = {
    "folder": FOLDER,
    "count": JOBS,
    "future": 0,
    "kinds": 1,
    "payload": 100,
    "keyed": 0,
    "sql": "",  # see bench/durable/peers/plain_sql.c
    "snapshot": 0,
    "others": 0,
    "replicas": 1,
    "threads": 1,
    "warmup": 0,
    "warmup_ms": 300,
    "concurrency": 24,  # the peers'; horae keeps its default
}

POSTGRES, SQLITE = ENGINES = ("postgres", "sqlite")
NAMES = {POSTGRES: "PostgreSQL", SQLITE: "SQLite"}
PEERS = {POSTGRES: ("graphile", "graphile-tuned", "pg-boss"), SQLITE: ("plainjob", "huey")}
SQL_STYLES = {"sql": "plain", BARE_SQL: "bare", "unprepared": "unprepared"}
FLOORS = ("sql", BARE_SQL)
PLAIN_DRAIN = "horae's plain drain"


def case(
    engine: str,
    trial: str,
    *rows: Row,
    peers: tuple[str, ...] = (),
    own: Mapping[str, Mapping[str, int | str]] | None = None,
    **params: int | str,
) -> Case:
    merged: dict[str, int | str] = {**DEFAULT_PARAMS, "engine": engine, **params}
    plain = Case(trial, merged, (HORAE, *peers), rows, durable=True, own_params=own or {})
    slow_to_fill = any(merged.get(name) for name in ("future", "held", "others"))
    return replace(plain, repeats_itself=slow_to_fill)


def row(
    engine: str,
    label: str,
    target: ShareOfPeer | AtMost | TimesOwn | None = None,
    metric: str = "wall_ns",
    place: Place = Place.APPENDIX,
) -> Row:
    return Row(f"{NAMES[engine]}: {label}", metric, "ns", target, place=place)


def server_cpu(engine: str, label: str, metric: str = "server_cpu_ns") -> tuple[Row, ...]:
    return (row(engine, label, metric=metric),) if engine == POSTGRES else ()


def beside_sql(
    engine: str, trial: str, peers: tuple[str, ...], *rows: Row, **params: int | str
) -> Case:
    own = {name: {"sql": SQL_STYLES[name]} for name in peers}
    return case(engine, trial, *rows, peers=peers, own=own, **params)


def server_row(
    label: str, target: ShareOfPeer | TimesOwn | None = None, place: Place = Place.APPENDIX
) -> Row:
    return row(POSTGRES, f"the server's CPU for {label}", target, "server_cpu_ns", place)


def lone_jobs() -> tuple[Case, ...]:
    lone = server_row("a lone job", ShareOfPeer(1.3), Place.README)
    kinds = server_row("a lone job, with 1,000 kinds", TimesOwn(1.3, lone, "horae's lone job"))
    old = server_row("a lone job, under an old snapshot", TimesOwn(2, lone, "horae's lone job"))
    return (
        beside_sql(POSTGRES, "alone", FLOORS, lone, **TRICKLE),
        case(POSTGRES, "alone", kinds, peers=(), own=None, kinds=1000, **TRICKLE),
        case(POSTGRES, "alone", old, peers=(), own=None, others=300_000, **TRICKLE),
    )


def calls() -> tuple[Case, ...]:
    target = ShareOfPeer(1.3)

    def timed(trial: str, call: str, *rows: Row, keyed: int = 0) -> Case:
        return beside_sql(
            POSTGRES, trial, FLOORS, *rows, call=call, keyed=keyed, count=1600, warmup=160
        )

    return (
        timed(
            "calls-that-remove",
            "complete",
            row(POSTGRES, "the session's CPU for `complete`", target, "session_cpu_ns"),
            server_row("`complete`, with the job's claim"),
        ),
        timed("calls-that-remove", "cancel", server_row("`cancel`", target), keyed=1),
        timed("calls-that-put", "keyed-put", server_row("a keyed put", target), keyed=1),
        timed(
            "calls-that-put",
            "transact-put",
            server_row("a put in a transaction", target, Place.HEADLINES),
        ),
        beside_sql(
            POSTGRES,
            "calls-that-put",
            ("unprepared", "sql"),
            row(
                POSTGRES,
                "a put in a transaction, from 16 threads",
                ShareOfPeer(1.25, ("unprepared",)),
            ),
            call="transact-put",
            threads=16,
            count=8000,
            warmup=800,
        ),
    )


def bulk_put(engine: str) -> Case:
    figure = row(engine, "bulk put, a job", ShareOfPeer(2), "fill_ns")
    return beside_sql(engine, "bulk-put", ("sql",), figure)


def flights(engine: str) -> tuple[Case, ...]:
    few = row(engine, "CPU for each of 1,000 jobs in flight", metric="cpu_ns")
    target = TimesOwn(1.2, few, "horae's 1,000 in flight")
    many = row(engine, "CPU for each of 10,000 jobs in flight", target, "cpu_ns")
    return (
        case(engine, "flights", few, count=1000 + 5000, in_flight=1000),
        case(engine, "flights", many, count=10_000 + 5000, in_flight=10_000),
    )


def large_payloads() -> Case:
    written = Row("SQLite: written to drain 100 kB", "written_bytes", "B", AtMost(120_000))
    return beside_sql(SQLITE, "drain", ("sql",), written, count=500, payload=100_000)


def burdens(engine: str) -> tuple[Case, ...]:
    plain = row(engine, "plain drain")
    target = TimesOwn(1.5, plain, PLAIN_DRAIN)
    return (
        case(engine, "drain", plain),
        case(
            engine,
            "drain",
            row(engine, "drain beside 1M future jobs", target),
            row(engine, "from opening that store to its first job", metric="first_job_ns"),
            future=1_000_000,
        ),
        case(engine, "drain", row(engine, "drain of 100 kinds", target), kinds=100),
        case(engine, "drain", row(engine, "drain under an old snapshot", target), snapshot=1),
    )


def contracts(engine: str) -> tuple[Case, ...]:
    plain = row(engine, "plain drain")

    def under(contract: str, label: str, limit: float) -> Case:
        figure = row(engine, label, TimesOwn(limit, plain, PLAIN_DRAIN))
        return case(engine, "contract", figure, contract=contract, held=0)

    def beside(contract: str, label: str) -> Case:
        figure = row(engine, f"drain beside 1M jobs {label}", TimesOwn(1.2, plain, PLAIN_DRAIN))
        opening = row(engine, f"from opening to the first job, 1M {label}", metric="first_job_ns")
        return case(engine, "contract", figure, opening, contract=contract, held=HELD_JOBS)

    return (
        case(engine, "drain", plain),
        under("priorities", "drain of five priorities", 1.2),
        under("orders", "drain over 10,000 orders", 2.5),
        under("groups", "drain over 1,000 groups with limits", 2.5),
        beside("paused-kind", "of a paused kind"),
        beside("paused-group", "of a paused group"),
        beside("blocked-order", "blocked in one order"),
    )


def shared_puts(engine: str, threads: int) -> Case:
    label = f"{threads} thread{'s' * (threads > 1)}"
    commits = Row(f"{NAMES[engine]}: {label}, commits for 100 puts", "commits_per_100", "")
    server = server_cpu(engine, f"{label}, the server's CPU for a put")
    rows = (row(engine, f"{label}, a put"), commits, *server)
    return case(engine, "shared-put", *rows, threads=threads, count=500 * threads + 500)


def replicas(engine: str, count: int) -> Case:
    label = f"{count} replica{'s' * (count > 1)}"
    server = server_cpu(engine, f"{label}, the server's CPU for a job")
    return case(engine, "drain", row(engine, f"{label}, a job"), *server, replicas=count)


def idle(engine: str) -> Case:
    own = row(engine, "an idle store's CPU each second", AtMost(1_000_000), "cpu_ns_per_s")
    server = server_cpu(engine, "the server's CPU meanwhile", "server_cpu_ns_per_s")
    return case(engine, "idle", own, *server, seconds=3)


def from_put_to_start(engine: str, target: ShareOfPeer) -> Case:
    figure = row(engine, "from put to start", target, "median_ns", Place.README)
    server = server_cpu(engine, "the server's CPU from put to end, connecting included")
    own = {"pg-boss": {"concurrency": 1}}  # each worker would look for every job
    return case(engine, "latency", figure, *server, peers=PEERS[engine], own=own, **TRICKLE)


def one_put(engine: str, count: int, peers: tuple[str, ...], target: ShareOfPeer | None) -> Case:
    figure = row(engine, "one put", target, place=Place.HEADLINES)
    return case(engine, "put", figure, peers=peers, count=count)


def drain(engine: str, target: ShareOfPeer, own: Mapping[str, Mapping[str, int]]) -> Case:
    figure = row(engine, "drain, a job", target, place=Place.README)
    server = server_cpu(engine, "the server's CPU for a job in a drain")
    return case(engine, "drain", figure, *server, peers=PEERS[engine], own=own)


WORKLOADS = (
    Workload(
        "alone",
        "A job that comes alone",
        lone_jobs(),
        "One process puts a job every 10 to 30 ms, and another runs it. The figure is the CPU of"
        " all PostgreSQL's processes over 99 jobs, after 30. Plain SQL, at the same pace and on one"
        " connection, commits an INSERT, a claiming UPDATE with SKIP LOCKED, and a DELETE. With"
        " 1,000 kinds, one process handles them all. The snapshot is a reading transaction that"
        " opens before 300,000 other jobs come and go, and stays open.",
    ),
    Workload(
        "calls",
        "Single calls",
        calls(),
        "1,440 calls in a row, after 160, against the prepared statement that does the same. A"
        " transaction's BEGIN and COMMIT count on both sides. The session's CPU is that of the"
        " caller's own connection; beside it, plain SQL claims 16 jobs at a time. Every other keyed"
        " put replaces a job. The 16 threads have a connection each, and the wall time is divided"
        " by their 8,000 puts, so a ratio of 1.25 is 0.8 of the rate of unprepared inserts.",
    ),
    Workload(
        "postgres",
        "Beside other queues, on PostgreSQL",
        (
            from_put_to_start(POSTGRES, ShareOfPeer(0.6, ("graphile",))),
            one_put(POSTGRES, 1000, ("graphile", "pg-boss"), ShareOfPeer(0.35, ("graphile",))),
            drain(
                POSTGRES,
                ShareOfPeer(0.65, ("graphile-tuned",)),
                {"graphile": {"count": FEWER_JOBS}, "pg-boss": {"concurrency": 4}},
            ),
        ),
        "From put to start: one process puts a job every 10 to 30 ms, and another, otherwise idle,"
        " runs it; the median of 100, after 30, from before the call to the handler's start. One"
        " put: one call after another, with no worker, after 300 ms of warm-up. Drain: from the"
        f" first start until the last end is committed, of {JOBS:,} jobs, or {FEWER_JOBS:,} for"
        " graphile-worker untuned. The server's CPU is that of all PostgreSQL's processes,"
        " connecting included.",
    ),
    Workload(
        "sqlite",
        "Beside other queues, on SQLite",
        (
            from_put_to_start(SQLITE, ShareOfPeer(0.5)),
            one_put(SQLITE, 2000, PEERS[SQLITE], None),
            drain(
                SQLITE,
                ShareOfPeer(0.05),
                # huey's threads only compete for the file, so it drains fastest with one.
                {peer: {"count": FEWER_JOBS, "concurrency": 1} for peer in PEERS[SQLITE]},
            ),
        ),
        f"As on PostgreSQL. A drain is of {JOBS:,} jobs, or {FEWER_JOBS:,} for the peers.",
    ),
    Workload(
        "bulk",
        "Bulk puts and large payloads",
        (*map(bulk_put, ENGINES), large_payloads()),
        f"{JOBS:,} jobs are put, 5,000 in each commit. Plain SQL inserts an array on PostgreSQL,"
        " and row by row on SQLite. The bytes are all that the process writes, checkpoints"
        " included, for each of 500 jobs; plain SQL only reads a job and deletes it. An SQLite with"
        " `secure_delete`, as Debian's is, by default writes zeros over each page that it frees."
        " Plain SQL leaves that on, and horae does not.",
    ),
    Workload(
        "flights",
        "Many jobs in flight",
        tuple(each for engine in ENGINES for each in flights(engine)),
        "Each handler hands its run to a promise, and the store's concurrency is the number in"
        " flight. Five random promises are kept each millisecond, 5,000 in all, and other jobs take"
        " their places. The CPU is that of the process, without the server's.",
    ),
    Workload(
        "burdens",
        "With future jobs, many kinds or an old snapshot",
        tuple(each for engine in ENGINES for each in burdens(engine)),
        "The future jobs are of the same kind, due in an hour. One process handles all 100 kinds."
        " The snapshot is a reading transaction that stays open through the drain.",
    ),
    Workload(
        "contracts",
        "With priorities, orders, limits or pauses",
        tuple(each for engine in ENGINES for each in contracts(engine)),
        f"Each drain is of {JOBS:,} jobs. They go round five priorities, 10,000 orders, or 1,000"
        " groups with a limit of 4 each. A run fails if a job starts out of order, over a limit, or"
        " while more than 16 of higher priorities have yet to, since that many can be on their way"
        " to a thread. Handlers that do nothing seldom overlap, so the first eight jobs take 1 ms"
        " each, and share one more order, or one more group with a limit of 1. The million held"
        " jobs are due, and are put first. They are of another kind, which is handled and paused;"
        " or in a paused group; or in one order whose first job is due in an hour. A run fails if"
        " one of them starts or is gone.",
    ),
    Workload(
        "threads",
        "Puts from many threads",
        tuple(shared_puts(engine, threads) for engine in ENGINES for threads in (1, 4, 16)),
        "One job a call, on one store. The wall time is divided by all the threads' puts.",
        repeat=1,
    ),
    Workload(
        "replicas",
        "Replicas on one database",
        tuple(replicas(engine, count) for engine in ENGINES for count in (1, 2, 4, 8)),
        f"That many processes drain the same {JOBS:,} jobs.",
        repeat=1,
    ),
    Workload(
        "idle",
        "An idle store",
        tuple(map(idle, ENGINES)),
        "A store with a handler and no jobs, for 3 s. 1 ms each second is 0.1% of a core.",
        repeat=1,
    ),
)
