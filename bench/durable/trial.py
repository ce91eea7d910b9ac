"""Runs one contender through one trial, on a database of its own, and prints the figures.

Usage: trial.py TRIAL name=value... -- CONTENDER...

It starts these programs of the contender's, and passes the parameters on:

  fill     puts `count` jobs in batches, after `future` ones that are not due for an hour; they
           have keys if `keyed` is 1
  put      times `count` puts of one job each
  trickle  puts `count` jobs, about `gap_ms` apart, each stamped with the time
  work     prints "ready", runs `count` jobs, and checks that each ran once and none is left
  idle     prints "ready", and measures its own CPU time until its input ends

horae also has fill-contract and work-contract. They are as fill and work, for jobs under the
`contract` that is named, and beside `held` jobs that it holds up. See horae/contracts.c. Its `fly`
drains with `in_flight` jobs in progress at once.

horae and plain SQL also have these, which print a "mark" around what is timed (native/stored.h):

  keyed-put     puts `count` jobs one by one, of which every other replaces the one before
  cancel        cancels the `count` jobs one by one, by their keys
  transact-put  puts `count` jobs, each in a transaction of the caller's, on `threads` threads
  complete      claims the `count` jobs, and completes each in a transaction of the caller's
  alone         plain SQL's trickle and work in one: it inserts, claims and deletes each job
"""

import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from databases import Database, new_database, process_cpu_ns

# Less than the driver allows, so that there is time to remove the database.
TIME_LIMIT_SECONDS = 80
SAY_READY = ("work", "work-contract", "idle")


@dataclass(frozen=True)
class Trial:
    launcher: Sequence[str]
    params: Mapping[str, str]
    database: Database

    def number(self, name: str) -> int:
        return int(self.params[name])

    def rounds(self) -> list[bool]:
        """One item for each round of figures: True for the first round, and False for the rest."""
        return [index == 0 for index in range(self.number("rounds"))]

    @contextmanager
    def running(self, program: str, **changes: int) -> Iterator["subprocess.Popen[str]"]:
        """Starts a program, and on leaving waits for it and passes its figures on."""
        params: dict[str, object] = {**self.params, **changes, "database": self.database.address}
        command = [*self.launcher, program, *(f"{name}={value}" for name, value in params.items())]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
            assert process.stdin and process.stdout
            try:
                if program not in SAY_READY or process.stdout.readline() == "ready\n":
                    yield process
                else:
                    raise SystemExit(process.wait() or "it never got ready")
                process.stdin.close()
                sys.stdout.write(process.stdout.read())
                if process.wait() != 0:
                    raise SystemExit(1 if process.returncode > 0 else f"{program} crashed")
            finally:
                process.kill()

    def run(self, program: str, **changes: int) -> None:
        with self.running(program, **changes):
            pass

    def run_marked(self, program: str) -> None:
        """Prints the server's CPU time for each operation between the program's two marks."""
        marks = []
        with self.running(program) as process:
            assert process.stdin and process.stdout
            for line in process.stdout:
                if not line.startswith("mark "):
                    sys.stdout.write(line)
                    continue
                done, session = map(int, line.split()[1:])
                own = process_cpu_ns(session) if session else 0
                marks.append((done, self.database.server_cpu_ns(), own))
                print(file=process.stdin, flush=True)
        done, server, own = (after - before for before, after in zip(*marks))
        print("server_cpu_ns", server / done)
        print("session_cpu_ns", own / done)

    def run_beside_server(self, program: str) -> int:
        """Returns the CPU time that the server used meanwhile."""
        before = self.database.server_cpu_ns()
        self.run(program)
        return self.database.server_cpu_ns() - before


def drain(trial: Trial) -> None:
    database = trial.database
    for first in trial.rounds():
        trial.run("fill", future=trial.number("future") if first else 0)
        database.settle()
        with database.old_snapshot() if trial.number("snapshot") else nullcontext():
            print("server_cpu_ns", trial.run_beside_server("work") / trial.number("count"))


def contract(trial: Trial) -> None:
    for first in trial.rounds():
        trial.run("fill-contract", held=trial.number("held") if first else 0)
        trial.database.settle()
        trial.run("work-contract")


def prepare_empty(trial: Trial) -> None:
    trial.run("fill", count=0)
    trial.database.settle()


def put(trial: Trial) -> None:
    prepare_empty(trial)
    trial.run("put")


def shared_put(trial: Trial) -> None:
    """Measures how many puts share a commit. The commits can be counted because horae stamps all
    the jobs of one commit with the same time."""
    prepare_empty(trial)
    server_cpu = trial.run_beside_server("put")
    print("server_cpu_ns", server_cpu / trial.database.ask("SELECT count(*) FROM horae_jobs"))
    timed = f"SELECT written FROM horae_jobs ORDER BY id DESC LIMIT {trial.number('count')}"
    sql = f"SELECT 100.0 * count(DISTINCT written) / count(*) FROM ({timed}) AS timed"
    print("commits_per_100", trial.database.ask(sql))


def latency(trial: Trial) -> None:
    prepare_empty(trial)
    with trial.running("work"):
        server_cpu = trial.run_beside_server("trickle")
    print("server_cpu_ns", server_cpu / trial.number("count"))


def bulk_put(trial: Trial) -> None:
    trial.run("fill")
    table = "jobs" if trial.params["sql"] == "plain" else "horae_jobs"
    if trial.database.ask(f"SELECT count(*) FROM {table}") != trial.number("count"):
        sys.exit("check failed: every job that was put is stored")


def alone(trial: Trial) -> None:
    """The `others` come and go first, while a reading transaction stays open."""
    prepare_empty(trial)
    if trial.params["sql"]:
        trial.run_marked("alone")
        return
    others = trial.number("others")
    with trial.database.old_snapshot() if others else nullcontext():
        if others:
            trial.run("fill", count=others)
            trial.run("work", count=others)
        for _ in trial.rounds():
            with trial.running("work"):
                trial.run_marked("trickle")


def calls_that_put(trial: Trial) -> None:
    prepare_empty(trial)
    trial.run_marked(trial.params["call"])


def calls_that_remove(trial: Trial) -> None:
    trial.run("fill")
    trial.database.settle()
    trial.run_marked(trial.params["call"])


def flights(trial: Trial) -> None:
    trial.run("fill")
    trial.database.settle()
    trial.run("fly")


def idle(trial: Trial) -> None:
    prepare_empty(trial)
    seconds = trial.number("seconds")
    with trial.running("idle"):
        before = trial.database.server_cpu_ns()
        time.sleep(seconds)
        print("server_cpu_ns_per_s", (trial.database.server_cpu_ns() - before) / seconds)


TRIALS = {
    "drain": drain,
    "contract": contract,
    "put": put,
    "shared-put": shared_put,
    "latency": latency,
    "bulk-put": bulk_put,
    "alone": alone,
    "calls-that-put": calls_that_put,
    "calls-that-remove": calls_that_remove,
    "flights": flights,
    "idle": idle,
}


def main(arguments: Sequence[str]) -> None:
    if "--" not in arguments or arguments[0] not in TRIALS:
        sys.exit(__doc__)
    split = arguments.index("--")
    params = dict(each.split("=", 1) for each in arguments[1:split])
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"hung for {TIME_LIMIT_SECONDS} s"))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    signal.alarm(TIME_LIMIT_SECONDS)
    with new_database(params["engine"], params["folder"]) as database:
        TRIALS[arguments[0]](Trial(arguments[split + 1 :], params, database))


if __name__ == "__main__":
    main(sys.argv[1:])
