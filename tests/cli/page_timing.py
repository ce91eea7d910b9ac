"""Prints how long each screen takes on a million jobs. docs/page.md has the command."""

import statistics
import time

from page_rig import Page
from rig import ENGINE, Case, sql

HOUR = 3_600_000_000


def insert(table: str, count: int, columns: dict[str, str]) -> None:
    """Each value is SQL, in which `i` counts the rows."""
    numbers = f"SELECT CAST(0 AS bigint) UNION ALL SELECT i + 1 FROM n WHERE i < {count - 1}"
    sql(
        f"WITH RECURSIVE n(i) AS ({numbers}) INSERT INTO {table} ({', '.join(columns)})"
        f" SELECT {', '.join(columns.values())} FROM n"
    )


def fill() -> None:
    """A tenth of the jobs each are dead, in an order, in a group and keyed, and a third are due."""
    now, kind = time.time_ns() // 1000, "'kind-' || (i % 19)"
    jobs = {
        "kind": kind,
        "due": f"{now} + (i % 3 - 1) * {HOUR} + {HOUR // 2}",
        "state": "CASE WHEN i % 10 = 0 THEN 'dead' ELSE 'waiting' END",
        "last_error": "CASE WHEN i % 10 = 0 THEN 500 + i % 7 ELSE 0 END",
        "order_name": "CASE WHEN i % 10 = 1 THEN 'order-' || (i % 10007) END",
        "group_name": "CASE WHEN i % 10 = 2 THEN 'group-' || (i % 101) END",
        "key": "CASE WHEN i % 10 = 3 THEN 'key-' || i END",
        "payload": f"'{'x' * 100}'",
    }
    insert("horae_jobs", 1_000_000, jobs)
    cron = {"cron": "'0 * * * *'", "zone": "'Europe/Paris'", "due": f"{now + HOUR}"}
    insert("horae_jobs", 50, {"kind": kind, "key": "'schedule-' || i", **cron})
    ones = dict.fromkeys(["fence", "attempt", "slot", "due", "started", "error"], "1")
    runs = {"kind": kind, "ended": f"{now} - i", "job": "i", "outcome": "'failed'", **ones}
    insert("horae_history", 190_000, {**runs, "expires": f"{now + HOUR}"})
    sums = ["part", "runs", "failures", "total_wait", "longest_wait", "total_run", "longest_run"]
    minute = f"({now // 60_000_000} - i / 57) * 60000000"
    tallies = {"minute": minute, "kind": kind, "replica": "i % 3", **dict.fromkeys(sums, "1")}
    insert("horae_tallies", 1440 * 57, tallies)
    if ENGINE == "postgres":
        sql("VACUUM ANALYZE")


class Timing(Case):
    def test_screens(self) -> None:
        fill()
        page = Page(self)
        (last,) = sql("SELECT max(id) FROM horae_jobs WHERE order_name IS NOT NULL")
        for screen in [
            *["", "?span=day", "schedules", "jobs", "jobs?state=dead", "jobs?state=running"],
            *["jobs?kind=none", "jobs?key=none", "jobs?error=1", "jobs?order=none"],
            *["jobs?group=group-7", f"job?id={last}", "remove?state=dead", "metrics"],
        ]:
            times = []
            for _ in range(5):
                start = time.perf_counter()
                page.get(screen)
                times.append((time.perf_counter() - start) * 1000)
            print(f"/{screen:28} median {statistics.median(times):4.0f} ms, most {max(times):4.0f}")
