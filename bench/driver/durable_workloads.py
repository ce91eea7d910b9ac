"""The workloads of durable jobs, their sizes and their targets."""

import os
from collections.abc import Mapping

from .model import HORAE, AtMost, Case, Row, ShareOfPeer, TimesOwn, Workload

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
    "plain": 0,  # 1 for plain SQL
    "snapshot": 0,
    "replicas": 1,
    "threads": 1,
    "warmup": 0,
    "warmup_ms": 300,
    "concurrency": 24,  # the peers'; horae keeps its default
}

POSTGRES, SQLITE = ENGINES = ("postgres", "sqlite")
NAMES = {POSTGRES: "PostgreSQL", SQLITE: "SQLite"}
PEERS = {POSTGRES: ("graphile", "graphile-tuned", "pg-boss"), SQLITE: ("plainjob", "huey")}
SQL = "sql"
PLAIN_DRAIN = "horae's plain drain"


def case(
    engine: str,
    trial: str,
    *rows: Row,
    peers: tuple[str, ...] = (),
    own: Mapping[str, Mapping[str, int]] | None = None,
    **params: int | str,
) -> Case:
    merged: dict[str, int | str] = {**DEFAULT_PARAMS, "engine": engine, **params}
    return Case(trial, merged, (HORAE, *peers), rows, durable=True, own_params=own or {})


def row(
    engine: str,
    label: str,
    target: ShareOfPeer | AtMost | TimesOwn | None = None,
    metric: str = "wall_ns",
) -> Row:
    return Row(f"{NAMES[engine]}: {label}", metric, "ns", target)


def server_cpu(engine: str, label: str, metric: str = "server_cpu_ns") -> tuple[Row, ...]:
    return (row(engine, label, metric=metric),) if engine == POSTGRES else ()


def beside_sql(engine: str, trial: str, *rows: Row, **params: int | str) -> Case:
    return case(engine, trial, *rows, peers=(SQL,), own={SQL: {"plain": 1}}, **params)


def server_row(label: str, target: ShareOfPeer | TimesOwn | None = None) -> Row:
    return row(POSTGRES, f"the server's CPU for {label}", target, "server_cpu_ns")


def lone_jobs() -> tuple[Case, ...]:
    lone = server_row("a lone job", ShareOfPeer(1.3))
    kinds = server_row("a lone job, with 1,000 kinds", TimesOwn(1.3, lone, "horae's lone job"))
    old = server_row("a lone job, under an old snapshot", TimesOwn(2, lone, "horae's lone job"))
    return (
        beside_sql(POSTGRES, "alone", lone, **TRICKLE),
        case(POSTGRES, "alone", kinds, peers=(), own=None, kinds=1000, **TRICKLE),
        case(POSTGRES, "alone", old, peers=(), own=None, snapshot=300_000, **TRICKLE),
    )


def calls() -> tuple[Case, ...]:
    target = ShareOfPeer(1.3)

    def timed(trial: str, call: str, *rows: Row, keyed: int = 0) -> Case:
        return beside_sql(POSTGRES, trial, *rows, call=call, keyed=keyed, count=1600, warmup=160)

    return (
        timed(
            "calls-that-remove",
            "complete",
            row(POSTGRES, "the session's CPU for `complete`", target, "session_cpu_ns"),
            server_row("`complete`, with the job's claim"),
        ),
        timed("calls-that-remove", "cancel", server_row("`cancel`", target), keyed=1),
        timed("calls-that-put", "keyed-put", server_row("a keyed put", target), keyed=1),
        timed("calls-that-put", "transact-put", server_row("a put in a transaction", target)),
        beside_sql(
            POSTGRES,
            "calls-that-put",
            # 0.8 of the rate.
            row(POSTGRES, "a put in a transaction, from 16 threads", ShareOfPeer(1.25)),
            call="transact-put",
            threads=16,
            count=8000,
            warmup=800,
        ),
    )


def bulk_put(engine: str) -> Case:
    return beside_sql(engine, "bulk-put", row(engine, "bulk put, a job", ShareOfPeer(2), "fill_ns"))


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
    return beside_sql(SQLITE, "drain", written, count=500, payload=100_000)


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


WORKLOADS = (
    Workload("alone", "A job that comes alone", lone_jobs()),
    Workload("calls", "Single calls", calls()),
    Workload("bulk", "Bulk puts and large payloads", (*map(bulk_put, ENGINES), large_payloads())),
    Workload(
        "flights",
        "Many jobs in flight",
        tuple(each for engine in ENGINES for each in flights(engine)),
    ),
    Workload(
        "postgres",
        "On PostgreSQL",
        (
            case(
                POSTGRES,
                "drain",
                row(POSTGRES, "drain, a job", ShareOfPeer(0.65, "graphile-tuned")),
                *server_cpu(POSTGRES, "the server's CPU for a job in a drain"),
                peers=PEERS[POSTGRES],
                own={"graphile": {"count": FEWER_JOBS}, "pg-boss": {"concurrency": 4}},
            ),
            case(
                POSTGRES,
                "put",
                row(POSTGRES, "one put", ShareOfPeer(0.35, "graphile")),
                peers=("graphile", "pg-boss"),
                count=1000,
            ),
            case(
                POSTGRES,
                "latency",
                row(POSTGRES, "from put to start", ShareOfPeer(0.6, "graphile"), "median_ns"),
                *server_cpu(POSTGRES, "the server's CPU for a job that comes alone, with its put"),
                peers=PEERS[POSTGRES],
                own={"pg-boss": {"concurrency": 1}},  # each worker would look for every job
                **TRICKLE,
            ),
        ),
        note=f"A drain is of {JOBS:,} jobs, but {FEWER_JOBS:,} for graphile-worker untuned."
        " Its tuning does not touch a put.",
    ),
    Workload(
        "sqlite",
        "On SQLite",
        (
            case(
                SQLITE,
                "drain",
                row(SQLITE, "drain, a job", ShareOfPeer(0.05)),
                peers=PEERS[SQLITE],
                # huey's threads only compete for the file, so it drains fastest with one.
                own={peer: {"count": FEWER_JOBS, "concurrency": 1} for peer in PEERS[SQLITE]},
            ),
            case(SQLITE, "put", row(SQLITE, "one put"), peers=PEERS[SQLITE], count=2000),
            case(
                SQLITE,
                "latency",
                row(SQLITE, "from put to start", ShareOfPeer(0.5), "median_ns"),
                peers=PEERS[SQLITE],
                own=None,
                **TRICKLE,
            ),
        ),
        note=f"A drain is of {JOBS:,} jobs for horae, and {FEWER_JOBS:,} for the peers.",
    ),
    Workload(
        "burdens",
        "With future jobs, many kinds or an old snapshot",
        tuple(each for engine in ENGINES for each in burdens(engine)),
    ),
    Workload(
        "contracts",
        "With priorities, orders, limits or pauses",
        tuple(each for engine in ENGINES for each in contracts(engine)),
        note=f"Each drain is of {JOBS:,} jobs, and fails if a job starts against its priority,"
        " order, limit or pause.",
    ),
    Workload(
        "threads",
        "Puts from many threads",
        tuple(shared_puts(engine, threads) for engine in ENGINES for threads in (1, 4, 16)),
    ),
    Workload(
        "replicas",
        "Replicas on one database",
        tuple(replicas(engine, count) for engine in ENGINES for count in (1, 2, 4, 8)),
    ),
    Workload("idle", "An idle store", tuple(map(idle, ENGINES))),
)
