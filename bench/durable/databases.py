"""A new, empty database of each engine, with the engine's default durability."""

import os
import signal
import sqlite3
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

CLUSTER = Path(__file__).resolve().parents[2] / "tools/cluster"
READ_A_JOB = "SELECT count(*) FROM (SELECT 1 FROM horae_jobs LIMIT 1) AS one;"


def process_cpu_ns(pid: int) -> int:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


class Database(ABC):
    address: str

    @abstractmethod
    def ask(self, sql: str) -> float:
        """The one number that a query gives."""

    @abstractmethod
    def old_snapshot(self) -> AbstractContextManager[None]:
        """Keeps a reading transaction open, as a dump or a long report does."""

    def settle(self) -> None:
        """Finishes the housekeeping that is left over from filling the database."""

    def server_cpu_ns(self) -> int:
        return 0


class Sqlite(Database):
    def __init__(self, folder: Path) -> None:
        self.address = str(folder / "jobs.db")

    def ask(self, sql: str) -> float:
        with closing(sqlite3.connect(self.address)) as connection:
            return float(connection.execute(sql).fetchone()[0])

    @contextmanager
    def old_snapshot(self) -> Iterator[None]:
        with closing(sqlite3.connect(self.address)) as connection:
            connection.execute("BEGIN")
            connection.execute(READ_A_JOB).fetchall()
            yield

    def settle(self) -> None:
        self.ask("PRAGMA wal_checkpoint(TRUNCATE)")


class Postgres(Database):
    def __init__(self, folder: Path, server: "subprocess.Popen[bytes]") -> None:
        self.address = f"postgresql://horae@/postgres?host={quote(str(folder))}"
        self.server = server
        self.psql = ["psql", "-XAqt", "-v", "ON_ERROR_STOP=1", self.address]

    def await_start(self) -> bool:
        while subprocess.run(["pg_isready", "-q", "-d", self.address]).returncode != 0:
            if self.server.poll() is not None:
                return False
            time.sleep(0.02)
        return True

    def ask(self, sql: str) -> float:
        return float(subprocess.check_output([*self.psql, "-c", sql]))

    @contextmanager
    def old_snapshot(self) -> Iterator[None]:
        pipe = subprocess.PIPE
        with subprocess.Popen(self.psql, stdin=pipe, stdout=pipe, text=True) as psql:
            assert psql.stdin and psql.stdout
            print("BEGIN ISOLATION LEVEL REPEATABLE READ;", READ_A_JOB, file=psql.stdin, flush=True)
            int(psql.stdout.readline())
            yield

    def settle(self) -> None:
        subprocess.check_call([*self.psql, "-c", "VACUUM ANALYZE", "-c", "CHECKPOINT"])

    def server_cpu_ns(self) -> int:
        """The CPU time of the server and its children, both live ones and those it has waited
        for."""
        pid = self.server.pid
        status = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        total = (int(status[13]) + int(status[14])) * 10**9 // os.sysconf("SC_CLK_TCK")
        for each in [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]:
            with suppress(OSError):  # it has just ended
                total += process_cpu_ns(each)
        return total


def copy_new_cluster(folder: Path) -> None:
    """Copies a new cluster into `folder`, to save running initdb for each trial. bench/run removes
    the master copy before each run."""
    if "HORAE_BENCH_OUT" not in os.environ:
        return
    kept = Path(os.environ["HORAE_BENCH_OUT"], "new-cluster")
    if kept.exists():
        subprocess.check_call(["cp", "-a", kept, folder / "data"])
        return
    # Asked for a setting, the server prints it and exits.
    subprocess.check_call([CLUSTER, folder, "-C", "port"], stdout=subprocess.DEVNULL)
    with TemporaryDirectory(dir=kept.parent) as scratch:
        subprocess.check_call(["cp", "-a", folder / "data", scratch])
        Path(scratch, "data").rename(kept)


@contextmanager
def new_postgres(folder: Path) -> Iterator[Database]:
    copy_new_cluster(folder)
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen([CLUSTER, folder], stderr=output) as server:
        try:
            database = Postgres(folder, server)
            if not database.await_start():
                raise SystemExit(f"PostgreSQL did not start: {' '.join(log.read_text().split())}")
            yield database
        finally:
            server.send_signal(signal.SIGQUIT)


@contextmanager
def new_database(engine: str, parent: str) -> Iterator[Database]:
    with TemporaryDirectory(prefix="horae-bench-", dir=parent) as folder:
        if engine == "sqlite":
            yield Sqlite(Path(folder))
        else:
            with new_postgres(Path(folder)) as database:
                yield database
