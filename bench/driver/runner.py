"""Runs each case and contender in a process of its own."""

import math
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from .contenders import command
from .model import BARE_SQL, OURS, Case, Row, Workload

TIME_LIMIT_SECONDS = 90
OUTCLASSED_FACTOR = 1.5


class RunFailed(Exception):
    """A contender crashed, hung, failed a check or left out a figure."""


@dataclass
class Series:
    """The repetitions of one contender in one case. The first failure ends them."""

    case: Case
    contender: str
    runs: list[dict[str, float]] = field(default_factory=list)
    failure: str | None = None

    def values(self, metric: str) -> list[float]:
        return [run[metric] for run in self.runs]


def plan(workload: Workload, only: Sequence[str]) -> list[Series]:
    return [
        Series(case, contender)
        for case in workload.cases
        for contender in case.contenders
        if not only or contender in only
    ]


def run_process(arguments: Sequence[str]) -> str:
    try:
        process = subprocess.run(
            arguments, capture_output=True, text=True, timeout=TIME_LIMIT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise RunFailed(f"hung: stopped after {TIME_LIMIT_SECONDS} s") from None
    except OSError as error:
        raise RunFailed(f"did not start: {error.strerror}") from None
    if process.returncode < 0:
        raise RunFailed(f"crashed: {signal.strsignal(-process.returncode)}")
    if process.returncode > 0:
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise RunFailed(f"failed with status {process.returncode}: {last_line}")
    return process.stdout


def run_rounds(case: Case, contender: str, rounds: int) -> list[dict[str, float]]:
    """Runs one process, which prints each figure once in each round."""
    printed: dict[str, list[str]] = {}
    for line in run_process(command(case, contender, rounds)).splitlines():
        name, _, value = line.partition(" ")
        printed.setdefault(name, []).append(value)
    try:
        return [
            {row.metric: float(printed[row.metric][index]) for row in case.rows}
            for index in range(-rounds, 0)
        ]
    except (LookupError, ValueError) as error:
        raise RunFailed(f"printed no usable figure: {error}") from None


class Progress:
    """One line on stderr per process; a terminal shows only the current one."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.started = 0
        self.start_time = time.monotonic()

    def step(self, what: str) -> None:
        self.started += 1
        minutes, seconds = divmod(int(time.monotonic() - self.start_time), 60)
        self.clear()
        line = f"[{self.started}/{self.total} {minutes}:{seconds:02}] {what}"
        print(line, end="" if sys.stderr.isatty() else "\n", file=sys.stderr, flush=True)

    def skip(self) -> None:
        self.total -= 1

    def clear(self) -> None:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)


def may_decide(row: Row, series: Series, peers: Sequence[Series]) -> bool:
    """Whether this peer could decide the row's ratio: it is the best of the row's rivals, or close
    to the best."""
    rivals = [each for each in peers if row.rivals([each.contender])]
    if not any(each is series for each in rivals):
        return False
    best = min((max(each.values(row.metric)) for each in rivals), default=math.inf)
    return min(series.values(row.metric)) <= OUTCLASSED_FACTOR * best


def is_outclassed(series: Series, planned: Sequence[Series]) -> bool:
    """Whether this peer has run, and more runs of it could change no ratio."""
    if series.contender in (*OURS, BARE_SQL) or not series.runs:
        return False
    own = series.case.rows
    rows = [*own, *(row for each in planned for row in each.case.rows if row.peers_of in own)]
    judged = [row for row in rows if row.target] or rows
    peers = [each for each in planned if each.case is series.case and each.runs]
    return not any(may_decide(row, series, peers) for row in judged)


def run_interleaved(
    name: str, planned: Sequence[Series], repeat: int, spare_outclassed: bool, progress: Progress
) -> None:
    """Runs the contenders in rotation, so that a slow minute on the machine affects all alike."""
    for repetition in range(1, repeat + 1):
        for series in planned:
            done = series.failure or len(series.runs) >= repetition
            if done or (spare_outclassed and is_outclassed(series, planned)):
                progress.skip()
                continue
            progress.step(f"{name}: {series.contender}, run {repetition} of {repeat}")
            rounds = repeat if series.case.repeats_itself else 1
            try:
                series.runs += run_rounds(series.case, series.contender, rounds)
            except RunFailed as failure:
                series.failure = str(failure)
    progress.clear()
