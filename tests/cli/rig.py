"""A real database of the engine that $ENGINE names, and ways to run horae-jobs on it."""

import atexit
import json
import os
import re
import signal
import sqlite3
import subprocess
import tempfile
import time
import unittest
from contextlib import closing
from pathlib import Path
from typing import Any

ENGINE = os.environ["ENGINE"]
COMMAND = str(Path("cli/horae-jobs").absolute())
FAILED, BAD_USAGE, NO_SUCH_JOB = 1, 2, 3
LOOKS = ["counts", "list", "history", "schedules", "errors", "rules", "replicas", "metrics"]

# A socket's path must be short, which Bazel's own temporary folder is not.
_folder = tempfile.TemporaryDirectory(prefix="horae-cli-", dir="/tmp")
atexit.register(_folder.cleanup)
FOLDER = Path(_folder.name)

# With these, a connection string that leaves something out can reach only the tests' own server.
os.environ.update(PGHOST=str(FOLDER), PGPORT="5432", PGUSER="horae", PGDATABASE="postgres")
os.environ.update(LC_ALL="C.UTF-8", TZ="Asia/Tokyo")


def start_server() -> str:
    server = subprocess.Popen(["tools/cluster", FOLDER, "-F"], stderr=subprocess.DEVNULL)
    atexit.register(server.wait)
    atexit.register(server.send_signal, signal.SIGQUIT)
    while subprocess.run(["pg_isready", "-q"], check=False).returncode != 0:
        assert server.poll() is None, "the server did not start"
        time.sleep(0.1)
    return f"host={FOLDER} user=horae dbname=postgres"


DATABASE = start_server() if ENGINE == "postgres" else str(FOLDER / "jobs.db")


def sql(statement: str) -> list[str]:
    """Runs a statement without horae. Returns each row as its values, joined by |."""
    if ENGINE == "postgres":
        return subprocess.check_output(["psql", "-XAtqc", statement], text=True).splitlines()
    with closing(sqlite3.connect(DATABASE, isolation_level=None)) as db:
        rows = db.execute(statement).fetchall()
    return ["|".join("" if value is None else str(value) for value in row) for row in rows]


def add(kind: str, state: str, count: int = 1, due: int = 1) -> None:
    """Adds rows as another program would. `due` is in microseconds since 1970."""
    rows = ", ".join([f"('{kind}', '{state}', {due})"] * count)
    sql(f"INSERT INTO horae_jobs (kind, state, due) VALUES {rows}")


def work(result: str) -> bytes:
    """Has a real worker run one job of the kind "echo". Returns the payload that it got."""
    return subprocess.check_output(["tests/cli/worker", ENGINE, DATABASE, result], timeout=120)


def cells(table: str) -> list[list[str]]:
    """The rows of a table, without its titles."""
    return [re.split(r"  +", line) for line in table.splitlines()[1:]]


class Case(unittest.TestCase):
    """Starts each test with an empty store."""

    def setUp(self) -> None:
        if ENGINE == "postgres":
            sql("SET client_min_messages = error; DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        for file in FOLDER.glob("jobs.db*"):
            file.unlink()
        self.jobs("init")

    def command(self, *words: str | bytes, status: int, stdin: bytes = b"") -> tuple[str, str]:
        """Runs it in FOLDER. Returns stdout and stderr, which must be UTF-8 with no controls."""
        run = subprocess.run(
            [COMMAND, *words], input=stdin, capture_output=True, cwd=FOLDER, check=False
        )
        out, err = run.stdout.decode(), run.stderr.decode()
        self.assertEqual(run.returncode, status, (words, out, err))
        self.assertNotRegex(out + err, r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|Sanitizer|runtime error")
        return out, err

    def jobs(self, *words: str | bytes, stdin: bytes = b"", database: str = DATABASE) -> str:
        """Runs a command that must succeed, and say nothing on stderr."""
        out, err = self.command(database, *words, status=0, stdin=stdin)
        self.assertEqual(err, "")
        return out

    def json(self, *words: str | bytes, database: str = DATABASE) -> Any:
        """Runs a command with --json, and returns what it printed."""
        out = self.jobs("--json", *words, database=database)
        self.assertTrue(out.isascii())
        return json.loads(out)

    def metrics(self) -> dict[str, float]:
        """Each series with its value, once Prometheus's own checker has found no fault."""
        out = self.jobs("metrics")
        run = subprocess.run(
            ["promtool", "check", "metrics"], input=out.encode(), capture_output=True, check=False
        )
        self.assertEqual((run.returncode, run.stdout + run.stderr), (0, b""))
        lines = [line.rsplit(" ", 1) for line in out.splitlines() if not line.startswith("#")]
        return {series: float(value) for series, value in lines}

    def refused(
        self, cause: str, *words: str | bytes, status: int = BAD_USAGE, database: str = DATABASE
    ) -> str:
        """Runs a command that must fail, and name the cause. Returns all that it printed."""
        out, err = self.command(database, *words, status=status)
        self.assertIn(cause, err, words)
        return out + err
