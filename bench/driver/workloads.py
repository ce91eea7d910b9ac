"""The workloads, their sizes and their targets. Every contender gets its sizes from here."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from .model import (
    HORAE,
    HORAE_TIMER,
    LOOPS,
    OURS,
    AtMost,
    Case,
    Place,
    Row,
    ShareOfPeer,
    TimesOwn,
    Workload,
)

MILLION = 1_000_000
DEFAULT_PARAMS = {
    "workers": 2,
    "threads": 1,
    "warmup_ms": 300,
    "capacity": 0,
    "caller_runs": 0,
    "by_wall_clock": 0,
    "slack_ms": 0,  # horae's default
}

JAVA_POOLS = (HORAE, "tpe", "forkjoin")
POOLS = (*JAVA_POOLS, "tbb", "asio", "glib", "libuv")
JAVA_TIMERS = (HORAE, "stpe", "forkjoin")
WHEELS = ("netty", "netty-64k")
LIBEVENTS = ("libevent", "libevent-coarse")
THREAD_SAFE_TIMERS = (*OURS, "stpe", "forkjoin", *WHEELS, "asio", "go", *LIBEVENTS)
TIMERS = (*THREAD_SAFE_TIMERS, *LOOPS)
JAVA = ("tpe", "stpe", "forkjoin", "completable", *WHEELS)
PUNCTUAL_SERIES = ("stpe", "forkjoin", "libevent")
HALF_OF_NETTY = ShareOfPeer(0.5, ("netty-64k",))


def case(
    program: str, contenders: tuple[str, ...], *rows: Row, pinned: bool = False, **params: int | str
) -> Case:
    return Case(program, {**DEFAULT_PARAMS, **params}, contenders, rows, pinned)


def but_for(contenders: tuple[str, ...], changed: Case, **params: int) -> Case:
    """The case, with other parameters for some of its contenders."""
    own: dict[str, Mapping[str, int | str]] = {**changed.own_params}
    for name in contenders:
        own[name] = {**own.get(name, {}), **params}
    return replace(changed, own_params=own)


def wall(label: str, target: ShareOfPeer | None = None, place: Place = Place.APPENDIX) -> Row:
    return Row(f"{label}: wall time", "wall_ns", "ns", target, place=place)


def cpu(
    label: str, target: ShareOfPeer | AtMost | TimesOwn | None = None, place: Place = Place.APPENDIX
) -> Row:
    return Row(f"{label}: CPU", "cpu_ns", "ns", target, place=place)


def both(
    row: Row, timer: ShareOfPeer | None = None, task: ShareOfPeer | AtMost | None = None
) -> tuple[Row, Row]:
    """The row for each of horae's two kinds of timer, with its target."""
    return replace(row, subject=HORAE_TIMER, target=timer), replace(row, target=task)


def ticking(series: int, contenders: tuple[str, ...], *rows: Row, **params: int | str) -> Case:
    sizes = {"series": series, "period_ms": 1000, "timed_ms": 500}
    plain = Case("tick-series", {**DEFAULT_PARAMS, **sizes, **params}, contenders, rows)
    return but_for(OURS, plain, workers=0)


def ticks(series: int, limit: float, slack_too: bool = False) -> Iterator[Case]:
    target = ShareOfPeer(limit, PUNCTUAL_SERIES)
    label = f"a tick of {series:,} series"
    by_timer, at_a_rate = both(cpu(label, place=Place.README), target, target)
    peers = (*PUNCTUAL_SERIES, "libevent-coarse")
    yield ticking(series, (*OURS, *peers), by_timer, at_a_rate, form="rate")
    delayed = replace(cpu(f"{label}, fixed delay", target), peers_of=at_a_rate)
    yield ticking(series, (HORAE,), delayed, form="delay")
    if slack_too:
        coarse = ShareOfPeer(0.8, ("libevent-coarse",))
        loose = replace(cpu(f"{label}, 4 ms of slack", place=Place.README), peers_of=at_a_rate)
        yield ticking(series, OURS, *both(loose, coarse, coarse), form="rate", slack_ms=4)
        delayed = replace(cpu(f"{label}, 4 ms of slack, fixed delay", coarse), peers_of=at_a_rate)
        yield ticking(series, (HORAE,), delayed, form="delay", slack_ms=4)


def series_memory(form: str, label: str, limit: int, *peers: str) -> Case:
    figure = Row(f"memory for {label}", "bytes", "B", AtMost(limit))
    return case("weigh-series", (HORAE, *peers), figure, form=form, series=100_000)


def bounded(label: str, place: Place, caller_runs: int) -> Case:
    figure = cpu(f"a task in a bounded pool, {label}", ShareOfPeer(0.5), place)
    pools = (HORAE, "pthreads", "tpe")
    return case("execute", pools, figure, count=MILLION, capacity=1024, caller_runs=caller_runs)


def at_a_time() -> Iterator[Case]:
    delayed = cpu("`horae_schedule`, with its run")
    at = cpu("`horae_schedule_at`, with its run", TimesOwn(1.5, delayed, "`horae_schedule`"))
    for by_wall_clock, figure in enumerate((delayed, at)):
        yield case(
            "fire",
            (HORAE,),
            figure,
            count=100_000,
            lead_ms=300,
            window_ms=200,
            warmup_ms=50,
            by_wall_clock=by_wall_clock,
        )


def lambdas() -> Iterator[Case]:
    in_c = cpu("execute a C function")
    yield case("execute", (HORAE,), in_c, count=2 * MILLION)
    for words, captured in ((1, "a pointer"), (3, "24 bytes")):
        figure = cpu(f"execute a C++ lambda with {captured}", TimesOwn(1.5, in_c, "a C function"))
        plain = case("execute", (HORAE,), figure, count=2 * MILLION, words=words)
        yield replace(plain, binary="horae-lambdas")


def schedule_cancel(contenders: tuple[str, ...], *rows: Row, threads: int) -> Case:
    plain = case(
        "schedule-cancel", contenders, *rows, pending=MILLION, count=2 * MILLION, threads=threads
    )
    compiled_late = but_for(JAVA, plain, warmup_ms=1000)
    return but_for(("stpe", "asio"), compiled_late, count=MILLION // 2)


def moving(program: str, *rows: Row) -> Case:
    plain = case(program, TIMERS, *rows, pending=MILLION, count=MILLION)
    return but_for(("asio",), plain, count=MILLION // 4)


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
    Workload(
        "series",
        "10,000 or 1,000 series that tick each second",
        (*ticks(10_000, 0.2, slack_too=True), *ticks(1000, 0.7)),
        "The series begin at random moments of one second, and the half second after it is timed."
        " A task repeats at a fixed rate unless the figure says otherwise, as the peers' do, and a"
        " `horae_timer` starts itself again. horae has its default threads. libevent on its coarse"
        " clock is early or late by milliseconds, so it is the rival only where horae has slack.",
    ),
    Workload(
        "series-memory",
        "Memory for each of 100,000 series",
        (
            series_memory("rate", "a fixed rate", 200, "stpe"),
            series_memory("delay", "a fixed delay", 200),
            series_memory("cron", "a cron job", 500),
        ),
        "Measured as in `memory`, but without the caller's handles. Each cron job comes from"
        " `horae_schedule_cron`, and so parses its own expression.",
        repeat=1,
    ),
    Workload(
        "bounded",
        "One thread feeds a pool whose queue holds 1,024 tasks",
        (bounded("blocking", Place.README, 0), bounded("caller-runs", Place.HEADLINES, 1)),
        "As `execute`, with 1M tasks. When the queue is full the submitter waits for room, or runs"
        " the task itself.",
    ),
    Workload(
        "spaced",
        "Tasks that come 80 us apart",
        (
            case(
                "spaced",
                (HORAE, "pthreads"),
                cpu("a task every 80 us", ShareOfPeer(1.2), Place.README),
                count=5000,
                gap_us=80,
                warmup_ms=50,
            ),
        ),
        "The submitter sleeps between 5,000 tasks, and its CPU time counts for both contenders.",
    ),
    Workload(
        "at",
        "Tasks for a wall time",
        tuple(at_a_time()),
        "As `fire`, with 100,000 tasks due within 200 ms, by a delay or by the wall clock.",
    ),
    Workload(
        "lambda",
        "Tasks from C++",
        tuple(lambdas()),
        "As `execute`. Each lambda goes through `horae::call`. The C function has no argument.",
    ),
    Workload(
        "promise",
        "Promises",
        (
            case(
                "promise",
                (HORAE, "completable"),
                cpu("a promise", ShareOfPeer(3)),
                count=5 * MILLION,
            ),
        ),
        "One thread makes a promise, keeps it, reads its result and releases it, 5M times.",
    ),
    Workload(
        "execute",
        "One thread executes 2M tasks that bump a counter",
        (
            but_for(
                ("asio", "glib", "libuv"),
                case(
                    "execute",
                    POOLS,
                    wall("execute", ShareOfPeer(0.7), Place.README),
                    count=2 * MILLION,
                ),
                count=MILLION // 2,
            ),
        ),
        "Each task counts down one shared atomic counter. The time ends when the last has run."
        " Asio, GLib and libuv get a quarter as many.",
    ),
    Workload(
        "round-trip",
        "Submit, then get, 50k times, with one worker",
        (
            but_for(
                ("tpe", "asio", "glib", "libuv"),
                case(
                    "round-trip",
                    POOLS,
                    wall("submit + get", ShareOfPeer(0.2), Place.README),
                    count=50_000,
                    workers=1,
                ),
                count=10_000,
            ),
        ),
        "The task adds one to its argument, and the caller waits for the sum before the next"
        " submit. The peers that sleep in each wait do it 10k times.",
    ),
    Workload(
        "groups",
        "One thread spreads 1M tasks over 1,000 ordered groups",
        (
            case(
                "strands",
                (HORAE, "asio"),
                wall("a task in an ordered group", ShareOfPeer(0.5)),
                count=MILLION,
                strands=1000,
            ),
        ),
        "Each task goes to a random group, or Asio strand, and checks that it is that one's next."
        " The time ends when the last has run.",
    ),
    Workload(
        "tick",
        "A 1 ms timer on an idle scheduler, 500 times",
        (
            case(
                "tick",
                TIMERS,
                *both(
                    Row("idle 1 ms timer: median lateness", "median_ns", "ns", place=Place.README),
                    ShareOfPeer(1.0),
                    ShareOfPeer(1.0),
                ),
                count=500,
            ),
        ),
        "The caller schedules the timer, blocks until it has fired, and repeats.",
    ),
    Workload(
        "connections",
        "100k connections, whose packets push their idle timeouts back",
        (
            case(
                "connections",
                TIMERS,
                *both(cpu("a packet on one of 100k connections")),
                connections=100_000,
                rate=200_000,
                period_ms=10,
                timeout_ms=2000,
                close_one_in=50,
                count=200_000,
            ),
        ),
        "Each has a 2 s idle timeout. 200,000 events a second arrive in 10 ms batches, each for a"
        " random connection. One in 50 closes it and opens another; the rest push its timeout back,"
        " or reopen it if it has expired. The expiries must match a replay of the events.",
        repeat=1,
    ),
    Workload(
        "schedule-cancel",
        "1M timers pending; schedule a 30 s timeout, cancel and release it",
        (
            schedule_cancel(
                TIMERS,
                *both(
                    cpu("schedule + cancel, 1M pending", place=Place.README),
                    ShareOfPeer(0.6),
                    ShareOfPeer(1.0),
                ),
                replace(
                    wall("schedule + cancel, 1M pending", ShareOfPeer(0.2, ("stpe",))),
                    only_in_summary=True,
                ),
                threads=1,
            ),
        ),
        "2M pairs, beside timers due at random 1 to 2 h away. Asio and ScheduledThreadPoolExecutor"
        " do a quarter as many. Java warms up for 1 s.",
    ),
    Workload(
        "schedule-cancel-2",
        "1M timers pending; schedule and cancel from two threads",
        (
            schedule_cancel(
                THREAD_SAFE_TIMERS,
                *both(wall("schedule + cancel, two threads"), ShareOfPeer(0.75), ShareOfPeer(0.75)),
                threads=2,
            ),
        ),
        "As `schedule-cancel`, and each thread does half.",
    ),
    Workload(
        "replace",
        "1M timers pending; cancel a random one and schedule another",
        (
            moving(
                "replace",
                *both(
                    cpu("replace a random timer", place=Place.HEADLINES),
                    ShareOfPeer(0.7),
                    ShareOfPeer(0.8),
                ),
            ),
        ),
        "1M times, or 250k for Asio. The new timer is 1 to 2 h away, like the others.",
    ),
    Workload(
        "push-back",
        "1M timers pending; push a random one back by 30 s",
        (
            moving(
                "push-back",
                *both(cpu("push back a random timer"), ShareOfPeer(0.4), ShareOfPeer(0.7)),
            ),
        ),
        "As `replace`. The harness keeps each deadline in an array, adds 30 s, and passes the"
        " time left until then, by a clock reading that it refreshes every 1,024 operations. It"
        " uses each library's call for moving a timer; with Asio that is `expires_after` and a new"
        " `async_wait`. Java cannot move a timer, so it cancels it and schedules another. Work that"
        " a contender puts off until the old deadline, an hour or more away, is not measured.",
    ),
    Workload(
        "fire",
        "1M timers due at random within one second, from 1 s on",
        (
            case(
                "fire",
                TIMERS,
                *both(
                    cpu("fire 1M in a second", place=Place.HEADLINES),
                    ShareOfPeer(0.9),
                    ShareOfPeer(1.0),
                ),
                *both(
                    Row("fire 1M in a second: p99 lateness", "p99_ns", "ns"),
                    HALF_OF_NETTY,
                    HALF_OF_NETTY,
                ),
                count=MILLION,
                lead_ms=1000,
                window_ms=1000,
            ),
        ),
        "Timers with no handle. CPU runs from the first schedule call to the last body, which reads"
        " the clock and stores its lateness. Java and Go end with a full collection.",
    ),
    Workload(
        "memory",
        "Memory per pending timer, the caller's handle included",
        (
            case(
                "memory",
                TIMERS,
                *both(
                    Row("memory per pending timer", "bytes", "B", place=Place.README),
                    ShareOfPeer(1.0),
                    AtMost(89),
                ),
                pending=MILLION,
            ),
        ),
        "The growth that 1M pending timers cause, with the caller's array of them or of their"
        " handles. It is resident anonymous memory, for Go after a collection. For Java it is the"
        " live heap after a full collection, which is less than the process holds.",
        repeat=1,
    ),
    Workload(
        "blocking",
        "Jobs that block, on a scheduler with default options",
        (blocking(200, 50, 1), blocking(2000, 50, 1000), blocking(20_000, 1, 1000)),
        "Timers whose bodies sleep in a system call, with the default number of threads and no"
        " warm-up. Go is the one peer that adds threads for them by itself.",
    ),
    Workload(
        "scale",
        "Cost and memory per timer, from 1k to 10M pending",
        tuple(scale(10**power) for power in range(3, 8)),
        "`memory`, `schedule-cancel` and `replace` at each size. With few timers, memory is"
        " dominated by the first pages touched.",
        repeat=1,
    ),
    Workload(
        "burst",
        "Resident memory around a burst",
        (burst("cancelled"), burst("fired", lead_ms=500, window_ms=500)),
        "Resident anonymous memory before 1M timers are scheduled, with all pending, and a second"
        " after the last handle is released.",
        repeat=1,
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
                count=100,
                period_ms=10,
            ),
        ),
        "With 1,000 distant timers pending, the CPU time and voluntary context switches of every"
        " thread but the caller's. Then the CPU of the whole process while the caller schedules a"
        " 5 ms timer every 10 ms.",
    ),
    Workload(
        "crowd",
        "64 submitters and 64 workers",
        contended("64 + 64", 64, 64, pinned=False),
        "`execute`, `round-trip`, and `schedule-cancel` with 100k pending.",
        repeat=1,
    ),
    Workload(
        "pinned",
        "Pinned to one core",
        contended("one core", 1, 2, pinned=True),
        "As `crowd`, with one submitter and two workers under `taskset`.",
        repeat=1,
    ),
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
        "`tick` alone; then until the moment that 1M other timers fall due within 10 ms, so that it"
        " spans their move from buckets to the heap; then while another thread schedules and"
        " cancels 1M timers over and over. A stall delays only one tick, so read the worst figure.",
        repeat=1,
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
        "`horae_cron_next` from random moments between 2026 and 2035. The last expression, 29"
        " February on a Monday, is in the Spring dialect.",
    ),
)
