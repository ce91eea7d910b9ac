"""The contenders, and how each is started. bench/run says where they were built."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from .model import BARE_SQL, HORAE, HORAE_TIMER, Case

OUT = Path(os.environ["HORAE_BENCH_OUT"])
PEERS = Path(os.environ["HORAE_BENCH_PEERS"])
NETTY = Path(os.environ["HORAE_BENCH_NETTY"])
DURABLE_PEERS = Path(os.environ["HORAE_BENCH_DURABLE_PEERS"])
DURABLE_SOURCES = Path(__file__).resolve().parents[1] / "durable"

JAVA = (
    str(PEERS / "bin/java"),
    "-XX:+UseParallelGC",
    "-Xms1g",
    "-Xmx1g",
    "-Xmn256m",
    "-XX:+AlwaysPreTouch",
    "-XX:+UseTransparentHugePages",
    "-XX:+UseCompactObjectHeaders",
    "-XX:-UsePerfData",
    "--enable-native-access=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    "-Dio.netty.leakDetection.level=disabled",
    f"--class-path={OUT / 'classes'}:{NETTY}",
    "Main",
)


@dataclass(frozen=True)
class Contender:
    title: str
    launcher: tuple[str, ...]
    settings: str


JVM = (
    "The JVM has the parallel collector, compact object headers, and a pre-touched 1 GB heap on"
    " transparent huge pages, of which 256 MB is the young generation."
)


def native(title: str, binary: str, settings: str) -> Contender:
    return Contender(title, (str(OUT / binary),), settings)


def java(title: str, name: str, settings: str) -> Contender:
    return Contender(title, (*JAVA, name), settings)


CONTENDERS = {
    HORAE: native(
        "horae",
        "horae",
        "The static library from CMake's Release build, through the public API. Default options"
        " apart from the thread count. Every handle is released. Like the peers, it reuses one task"
        " value where the body takes no argument.",
    ),
    HORAE_TIMER: native(
        "horae_timer",
        "horae-timer",
        "The same, with a `horae_timer` that is initialised for each new timer.",
    ),
    "tpe": java(
        "ThreadPoolExecutor",
        "tpe",
        f"A fixed pool with a linked queue, or an array if it is bounded. {JVM}",
    ),
    "stpe": java(
        "ScheduledThreadPoolExecutor", "stpe", "Remove-on-cancel, threads started beforehand."
    ),
    "forkjoin": java(
        "ForkJoinPool", "forkjoin", "A pool of its own, with JDK 25's delay scheduler for timers."
    ),
    "completable": java("CompletableFuture", "completable", "Promises only."),
    "netty": java(
        "Netty, 512 slots",
        "netty",
        "`HashedWheelTimer` with a 1 ms tick and its default size. Bodies run on its one thread.",
    ),
    "netty-64k": java("Netty, 65,536 slots", "netty-64k", "The same, with a larger wheel."),
    "pthreads": native(
        "a pthread pool",
        "pthreads",
        "As written by hand: a ring of 1,024 tasks, a mutex and two condition variables.",
    ),
    "tbb": native(
        "oneTBB",
        "tbb",
        "`task_arena::enqueue` on an arena with no slot for the caller; results return through"
        " `std::future`. No timers.",
    ),
    "asio": native(
        "Asio",
        "asio",
        "`thread_pool` for tasks, with a `strand` on it for each group; `steady_timer` on an"
        " `io_context` that the workers run.",
    ),
    "glib": native(
        "GLib", "glib", "An exclusive `GThreadPool`; results return through a semaphore. No timers."
    ),
    "libevent": native(
        "libevent, precise",
        "libevent",
        "Locking on, the loop on a thread of its own, and its precise clock. Common timeouts in"
        " `schedule-cancel` and `connections`; in the first, one standing timer keeps their queue"
        " from emptying, as in a busy server.",
    ),
    "libevent-coarse": native(
        "libevent, coarse",
        "libevent-coarse",
        "The same on its default, coarse clock, with which a timer can be milliseconds early.",
    ),
    "libuv": native(
        "libuv (one thread)",
        "libuv",
        "`uv_queue_work` for tasks. Timers are used on the loop's own thread, with no lock and the"
        " loop's cached time, so it sits out the two-thread workload. Timers that will fire refresh"
        " the time first.",
    ),
    "libev": native(
        "libev (one thread)", "libev", "Timers as for libuv, moved with `ev_timer_again`."
    ),
    "go": native(
        "Go",
        "go-timers",
        "`time.AfterFunc`, with the runtime's default settings. Timers only: goroutines are not a"
        " pool with a set number of workers.",
    ),
}

# Node looks for packages beside a script, so the Makefile copies the scripts to OUT.
NODE = (str(DURABLE_PEERS / "bin/node"), str(OUT / "node/main.js"))
HUEY = (str(DURABLE_PEERS / "bin/python"), str(DURABLE_SOURCES / "peers/huey_peer.py"))

DURABLE_CONTENDERS = {
    HORAE: native(
        "horae",
        "horae-durable",
        "Default options for the store and its scheduler, so 16 jobs at once.",
    ),
    "sql": native(
        "plain SQL",
        "plain-sql",
        "The floor: prepared statements on one table, with a primary key and an index for claims,"
        " and one for keys where jobs have them. It wakes no worker, and has no limits or history.",
    ),
    BARE_SQL: native(
        "bare SQL on horae's table",
        "plain-sql",
        "The same statements on horae's own table, with its indexes and triggers. For a lone job"
        " the put also notifies, and a second connection listens, claims and deletes, as in any"
        " queue whose worker is woken. No target is set against it.",
    ),
    "unprepared": native(
        "an unprepared INSERT",
        "plain-sql",
        "A put without the library: an `INSERT` into horae's table, planned each time.",
    ),
    "graphile": Contender(
        "graphile-worker", (*NODE, "graphile-worker"), "24 jobs at once, and a connection for each."
    ),
    "graphile-tuned": Contender(
        "graphile-worker, tuned",
        (*NODE, "graphile-worker:tuned"),
        "A local queue of 500, and completions in batches. This does not touch a put.",
    ),
    "pg-boss": Contender(
        "pg-boss, tuned",
        (*NODE, "pg-boss"),
        "Batches of 500, no pause after a full one, and `NOTIFY`. Four workers in a drain and one"
        " otherwise, since 24 are slower.",
    ),
    "plainjob": Contender(
        "plainjob",
        (*NODE, "plainjob"),
        "One worker, since its calls block, polling each second as by default. `synchronous=FULL`.",
    ),
    "huey": Contender(
        "huey",
        HUEY,
        "24 threads, each polling as by default; one in a drain, where more are slower."
        " `synchronous=FULL`. It deletes a job before running it, so it commits once a job and a"
        " crash loses that job.",
    ),
}


def title(contender: str) -> str:
    """The contender's title. Any other name is already a title, that of a TimesOwn baseline, and is
    returned as it is."""
    known = CONTENDERS | DURABLE_CONTENDERS
    return known[contender].title if contender in known else contender


def command(case: Case, contender: str, rounds: int = 1) -> list[str]:
    pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if case.pinned else []
    values = {**case.params, **case.own_params.get(contender, {})}
    params = [f"{name}={value}" for name, value in values.items()]
    if case.durable:
        trial = [sys.executable, "-B", str(DURABLE_SOURCES / "trial.py"), case.program]
        return [*trial, *params, f"rounds={rounds}", "--", *DURABLE_CONTENDERS[contender].launcher]
    launcher = [str(OUT / case.binary)] if case.binary else CONTENDERS[contender].launcher
    return [*pin, *launcher, case.program, *params]
