"""The workloads, their sizes and their targets. Every contender gets its sizes from here."""

from dataclasses import replace

from .model import HORAE, HORAE_TIMER, LOOPS, OURS, AtMost, Case, Row, ShareOfPeer, Workload

MILLION = 1_000_000
DEFAULT_PARAMS = {"workers": 2, "threads": 1, "warmup_ms": 300}

JAVA_POOLS = (HORAE, "tpe", "forkjoin")
POOLS = (*JAVA_POOLS, "tbb", "asio", "glib", "libuv")
JAVA_TIMERS = (HORAE, "stpe", "forkjoin")
WHEELS = ("netty", "netty-64k")
LIBEVENTS = ("libevent", "libevent-coarse")
THREAD_SAFE_TIMERS = (*OURS, "stpe", "forkjoin", *WHEELS, "asio", "go", *LIBEVENTS)
TIMERS = (*THREAD_SAFE_TIMERS, *LOOPS)
HALF_OF_NETTY = ShareOfPeer(0.5, "netty-64k")


def case(
    program: str, contenders: tuple[str, ...], *rows: Row, pinned: bool = False, **params: int | str
) -> Case:
    return Case(program, {**DEFAULT_PARAMS, **params}, contenders, rows, pinned)


def headline(name: str, title: str, only_case: Case) -> Workload:
    return Workload(name, title, (only_case,), headline=True)


def wall(label: str, target: ShareOfPeer | None = None) -> Row:
    return Row(f"{label}: wall time", "wall_ns", "ns", target)


def cpu(label: str, target: ShareOfPeer | AtMost | None = None) -> Row:
    return Row(f"{label}: CPU", "cpu_ns", "ns", target)


def both(
    row: Row, timer: ShareOfPeer | None = None, task: ShareOfPeer | AtMost | None = None
) -> tuple[Row, Row]:
    """The row for each of horae's two kinds of timer, with its target."""
    return replace(row, subject=HORAE_TIMER, target=timer), replace(row, target=task)


def scale(pending: int) -> Case:
    return case(
        "scale",
        OURS,
        Row(f"{pending:,} pending, schedule + cancel: CPU", "schedule_cancel_ns", "ns"),
        Row(f"{pending:,} pending, replace a random timer: CPU", "replace_ns", "ns"),
        Row(f"{pending:,} pending: memory per timer", "bytes", "B"),
        pending=pending,
        count=MILLION,
        warmup_ms=100,
    )


def burst(ending: str, lead_ms: int = 0, window_ms: int = 0) -> Case:
    return case(
        f"burst-{ending}",
        (HORAE,),
        Row(f"1M timers {ending}: before", "before_bytes", "B"),
        Row(f"1M timers {ending}: at the peak", "peak_bytes", "B"),
        Row(f"1M timers {ending}: a second later", "after_bytes", "B"),
        pending=MILLION,
        rest_ms=1000,
        lead_ms=lead_ms,
        window_ms=window_ms,
    )


def contended(label: str, threads: int, workers: int, pinned: bool) -> tuple[Case, ...]:
    def one(program: str, what: str, contenders: tuple[str, ...], count: int) -> Case:
        return case(
            program,
            contenders,
            wall(f"{label}, {what}"),
            pinned=pinned,
            threads=threads,
            workers=workers,
            count=count,
            pending=MILLION // 10,
        )

    return (
        one("execute", "execute", JAVA_POOLS, MILLION),
        one("round-trip", "submit + get", JAVA_POOLS, 50_000),
        one("schedule-cancel", "schedule + cancel", JAVA_TIMERS, MILLION),
    )


def lateness(label: str) -> tuple[Row, ...]:
    return (
        Row(f"{label}: median lateness", "median_ns", "ns"),
        Row(f"{label}: 99th percentile", "p99_ns", "ns"),
        Row(f"{label}: worst", "worst_ns", "ns"),
    )


def blocking(count: int, block_ms: int, window_ms: int) -> Case:
    label = f"{count:,} jobs of {block_ms} ms, due within {window_ms:,} ms"
    return case(
        "blocking",
        (HORAE, "go"),
        Row(f"{label}: p99 lateness", "p99_ns", "ns", ShareOfPeer(0.5)),
        cpu(label, ShareOfPeer(0.5)),
        workers=0,
        count=count,
        block_ms=block_ms,
        window_ms=window_ms,
    )


def cron(expression: str, zone: str, dialect: str = "default", rare: bool = False) -> Case:
    return case(
        "cron-next",
        (HORAE,),
        cpu(f"`{expression}` in {zone}", None if rare else AtMost(1000)),
        expression=expression,
        zone=zone,
        dialect=dialect,
        count=10_000 if rare else 200_000,
        warmup_ms=50,
    )


WORKLOADS = (
    headline(
        "execute",
        "One thread executes 2M tasks that bump a counter",
        case("execute", POOLS, wall("execute", ShareOfPeer(0.7)), count=2 * MILLION),
    ),
    headline(
        "round-trip",
        "Submit, then get, 50k times, with one worker",
        case("round-trip", POOLS, wall("submit + get", ShareOfPeer(0.2)), count=50_000, workers=1),
    ),
    headline(
        "groups",
        "One thread spreads 1M tasks over 1,000 ordered groups",
        case(
            "strands",
            (HORAE, "asio"),
            wall("a task in an ordered group", ShareOfPeer(0.5)),
            count=MILLION,
            strands=1000,
        ),
    ),
    headline(
        "schedule-cancel",
        "1M timers pending; schedule a 30 s timeout, cancel and release it",
        case(
            "schedule-cancel",
            TIMERS,
            *both(cpu("schedule + cancel"), ShareOfPeer(0.5), ShareOfPeer(0.9)),
            replace(wall("schedule + cancel", ShareOfPeer(0.2, "stpe")), only_in_summary=True),
            pending=MILLION,
            count=2 * MILLION,
            warmup_ms=1000,
        ),
    ),
    headline(
        "schedule-cancel-2",
        "1M timers pending; schedule and cancel from two threads",
        case(
            "schedule-cancel",
            THREAD_SAFE_TIMERS,
            *both(wall("schedule + cancel, two threads"), ShareOfPeer(0.75), ShareOfPeer(0.75)),
            pending=MILLION,
            count=2 * MILLION,
            warmup_ms=1000,
            threads=2,
        ),
    ),
    headline(
        "replace",
        "1M timers pending; cancel a random one and schedule another",
        case(
            "replace",
            TIMERS,
            *both(cpu("replace a random timer"), ShareOfPeer(0.7), ShareOfPeer(1.0)),
            pending=MILLION,
            count=MILLION,
        ),
    ),
    headline(
        "push-back",
        "1M timers pending; push a random one back by 30 s",
        case(
            "push-back",
            TIMERS,
            *both(cpu("push back a random timer"), ShareOfPeer(0.4), ShareOfPeer(0.7)),
            pending=MILLION,
            count=MILLION,
        ),
    ),
    headline(
        "fire",
        "1M timers due at random within one second, from 2 s on",
        case(
            "fire",
            TIMERS,
            *both(cpu("fire 1M in a second"), ShareOfPeer(0.9), ShareOfPeer(1.0)),
            *both(
                Row("fire 1M in a second: p99 lateness", "p99_ns", "ns"),
                HALF_OF_NETTY,
                HALF_OF_NETTY,
            ),
            count=MILLION,
            lead_ms=2000,
            window_ms=1000,
        ),
    ),
    headline(
        "connections",
        "100k connections, whose packets push their idle timeouts back",
        case(
            "connections",
            TIMERS,
            *both(cpu("a packet on one of 100k connections")),
            connections=100_000,
            rate=200_000,
            period_ms=10,
            timeout_ms=2000,
            close_one_in=50,
            count=400_000,
        ),
    ),
    headline(
        "tick",
        "A 1 ms timer on an idle scheduler, 1,000 times",
        case(
            "tick",
            TIMERS,
            *both(
                Row("idle 1 ms timer: median lateness", "median_ns", "ns"),
                ShareOfPeer(1.0),
                ShareOfPeer(1.0),
            ),
            count=1000,
        ),
    ),
    headline(
        "memory",
        "Memory per pending timer, the caller's handle included",
        case(
            "memory",
            TIMERS,
            *both(Row("memory per pending timer", "bytes", "B"), ShareOfPeer(1.0), AtMost(89)),
            pending=MILLION,
        ),
    ),
    Workload(
        "blocking",
        "Jobs that block, on a scheduler with default options",
        (blocking(200, 50, 1), blocking(2000, 50, 1000), blocking(20_000, 1, 1000)),
    ),
    Workload(
        "scale",
        "Cost and memory per timer, from 1k to 10M pending",
        tuple(scale(10**power) for power in range(3, 8)),
    ),
    Workload(
        "burst",
        "Resident memory around a burst",
        (burst("cancelled"), burst("fired", lead_ms=500, window_ms=500)),
    ),
    Workload(
        "idle",
        "An idle scheduler, and a lightly loaded one",
        (
            case(
                "idle",
                (HORAE, "stpe"),
                Row("idle: CPU each second", "cpu_ns_per_s", "ns", AtMost(10_000)),
                Row("idle: wake-ups each second", "wakeups_per_s", "", AtMost(0)),
                pending=1000,
                seconds=1,
            ),
            case(
                "light-load",
                (HORAE, "stpe"),
                Row("100 timers a second: CPU each second", "cpu_ns_per_s", "ns", ShareOfPeer(1.0)),
                count=200,
                period_ms=10,
            ),
        ),
    ),
    Workload("crowd", "64 submitters and 64 workers", contended("64 + 64", 64, 64, pinned=False)),
    Workload("pinned", "Pinned to one core", contended("one core", 1, 2, pinned=True)),
    Workload(
        "disturbed",
        "A ticking 1 ms timer while a million others are poured or cancelled",
        (
            case("tick", OURS, *lateness("undisturbed"), count=1000),
            case(
                "tick-while-pouring",
                OURS,
                *lateness("while pouring"),
                pending=MILLION,
                lead_ms=2000,
                window_ms=10,
            ),
            case(
                "tick-while-cancelling",
                OURS,
                *lateness("while cancelling"),
                pending=MILLION,
                seconds=1,
            ),
        ),
    ),
    Workload(
        "cron",
        "The next fire time of a cron expression",
        (
            *(
                cron(expression, zone)
                for expression in ("*/5 * * * *", "30 9 * * MON-FRI", "0 0 1 * *")
                for zone in ("UTC", "America/New_York")
            ),
            cron("0 0 0 29 2 MON", "America/New_York", dialect="spring", rare=True),
        ),
    ),
)
