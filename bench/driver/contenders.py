"""The contenders, and how each is started. bench/run says where they were built."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from .model import HORAE, HORAE_TIMER, Case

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


CONTENDERS = {
    HORAE: Contender("horae", (str(OUT / "horae"),)),
    HORAE_TIMER: Contender("horae_timer", (str(OUT / "horae-timer"),)),
    "tpe": Contender("ThreadPoolExecutor", (*JAVA, "tpe")),
    "stpe": Contender("ScheduledThreadPoolExecutor", (*JAVA, "stpe")),
    "forkjoin": Contender("ForkJoinPool", (*JAVA, "forkjoin")),
    "netty": Contender("Netty, 512 slots", (*JAVA, "netty")),
    "netty-64k": Contender("Netty, 65,536 slots", (*JAVA, "netty-64k")),
    "tbb": Contender("oneTBB", (str(OUT / "tbb"),)),
    "asio": Contender("Asio", (str(OUT / "asio"),)),
    "glib": Contender("GLib", (str(OUT / "glib"),)),
    "libevent": Contender("libevent, precise", (str(OUT / "libevent"),)),
    "libevent-coarse": Contender("libevent", (str(OUT / "libevent-coarse"),)),
    "libuv": Contender("libuv (one thread)", (str(OUT / "libuv"),)),
    "libev": Contender("libev (one thread)", (str(OUT / "libev"),)),
    "go": Contender("Go", (str(OUT / "go-timers"),)),
}

# Node looks for packages beside a script, so the Makefile copies the scripts to OUT.
NODE = (str(DURABLE_PEERS / "bin/node"), str(OUT / "node/main.js"))
HUEY = (str(DURABLE_PEERS / "bin/python"), str(DURABLE_SOURCES / "peers/huey_peer.py"))

DURABLE_CONTENDERS = {
    HORAE: Contender("horae", (str(OUT / "horae-durable"),)),
    "sql": Contender("plain SQL", (str(OUT / "plain-sql"),)),
    "graphile": Contender("graphile-worker", (*NODE, "graphile-worker")),
    "graphile-tuned": Contender("graphile-worker, tuned", (*NODE, "graphile-worker:tuned")),
    "pg-boss": Contender("pg-boss, tuned", (*NODE, "pg-boss")),
    "plainjob": Contender("plainjob", (*NODE, "plainjob")),
    "huey": Contender("huey", HUEY),
}


def title(contender: str) -> str:
    """A name that is no contender's is the title of another row of horae's: see TimesOwn."""
    known = CONTENDERS | DURABLE_CONTENDERS
    return known[contender].title if contender in known else contender


def command(case: Case, contender: str) -> list[str]:
    pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if case.pinned else []
    values = {**case.params, **case.own_params.get(contender, {})}
    params = [f"{name}={value}" for name, value in values.items()]
    if case.durable:
        trial = [sys.executable, "-B", str(DURABLE_SOURCES / "trial.py"), case.program]
        return [*trial, *params, "--", *DURABLE_CONTENDERS[contender].launcher]
    return [*pin, *CONTENDERS[contender].launcher, case.program, *params]
