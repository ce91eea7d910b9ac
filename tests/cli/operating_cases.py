"""Filters, history, schedules, rules, JSON and metrics, on either engine."""

import base64
import os
import pty
import subprocess
import time

from rig import COMMAND, DATABASE, LOOKS, NO_SUCH_JOB, Case, add, cells, sql, work


def add_many(count: int, columns: str, values: str, table: str = "horae_jobs") -> None:
    """In `values`, `i` counts from 1."""
    sql(
        f"WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) "
        f"INSERT INTO {table} ({columns}) SELECT {values} FROM n"
    )


def add_samples() -> None:
    sql(
        "INSERT INTO horae_jobs (id, kind, key, order_name, group_name, state, last_error) VALUES "
        "(1, 'a', 'x', 'o', NULL, 'waiting', 0), (2, 'a', NULL, NULL, 'g', 'dead', 5), "
        "(3, 'b', 'x', 'o', 'g', 'dead', 0), (4, 'b', NULL, NULL, NULL, 'running', 5), "
        "(5, 'a', NULL, NULL, NULL, 'dead', 5), (6, 'a', NULL, NULL, NULL, 'dead', -1)"
    )


def add_replica(kind: str) -> None:
    seen = int(time.time()) * 10**6
    sql(f"INSERT INTO horae_replicas VALUES ({2**63 - 1}, '{kind}', 'web1', 77, 1000000, {seen})")


class Finding(Case):
    def ids(self, line: str = "") -> str:
        return "".join(str(job["id"]) for job in self.json("list", *line.split()))

    def test_filters(self) -> None:
        add_samples()
        for line, ids in {
            "--kind b": "34",
            "--key x": "13",
            "a --key x": "1",
            "--order o": "13",
            "--group g": "23",
            "--error 5": "245",
            "--error 0": "13",
            "--error -1": "6",
            "--state running,waiting": "14",
            "--after 2 --limit 3": "345",
            "c": "",
        }.items():
            self.assertEqual(self.ids(line), ids, line)

    def test_long_lists_come_whole_and_in_order(self) -> None:
        add_many(2001, "id, kind", "i, 'k'")
        add_many(
            2001,
            "kind, ended, job, fence, attempt, slot, due, started, outcome, error, expires",
            f"'k', i / 7, i, 1, 1, 0, 0, 0, 'lost', 0, {4 * 10**15}",
            "horae_history",
        )
        self.assertEqual([job["id"] for job in self.json("list")], list(range(1, 2002)))
        self.assertEqual([run["id"] for run in self.json("history")], list(range(2001, 0, -1)))
        for command in ["list", "history"]:
            self.assertEqual(len(cells(self.jobs(command, "--limit", "1500"))), 1500)

    def test_dead_jobs_are_grouped_and_changed_by_their_error(self) -> None:
        add_samples()
        self.assertEqual(
            [row[:3] for row in cells(self.jobs("errors"))],
            [["2", "a", "5"], ["1", "a", "-1"], ["1", "b", "0"]],
        )
        self.assertEqual([group["id"] for group in self.json("errors", "b")], [3])
        self.assertEqual(self.json("retry", "--dead", "a", "--error", "5"), {"retried": 2})
        self.assertEqual(self.ids("--state dead"), "36")
        self.assertEqual(self.json("remove", "--all", "--error", "0"), {"removed": 1})
        self.jobs("remove", "--all", "--state", "waiting", "--force", "--limit", "2")
        self.assertEqual(self.ids(), "456")

    def test_a_long_change_shows_its_progress_only_on_a_terminal(self) -> None:
        add_many(5001, "kind, state", "'k', 'dead'")
        self.assertEqual(self.jobs("retry", "--all"), "retried 5001 jobs\n")
        screen, terminal = pty.openpty()
        words = [COMMAND, DATABASE, "remove", "--all", "--state", "waiting", "--force"]
        out = subprocess.check_output(words, stderr=terminal)
        os.write(terminal, b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += os.read(screen, 1000)
        os.close(screen)
        os.close(terminal)
        self.assertEqual(out, b"removed 5001 jobs\n")
        self.assertRegex(shown, rb"^\rremoved \d+ so far.*\r +\r\$$")


class Runs(Case):
    def test_a_schedule_that_keeps_failing_is_seen_to(self) -> None:
        job = self.json("put", "echo", "", "--key", "nightly", "--cron", "0 3 29 2 *")["id"]
        [before] = self.json("schedules")
        self.assertIsNone(before["last_run"])
        for _ in range(3):
            self.assertIn("due now", self.jobs("schedules", "echo", "--run", "nightly"))
            work("fail")
        [after] = self.json("schedules", "echo")
        self.assertEqual((after["streak"], after["due"]), (3, before["due"]))
        self.assertEqual((after["last_run"]["outcome"], after["last_run"]["error"]), ("failed", 42))
        self.assertEqual(cells(self.jobs("schedules"))[0][6:], ["failed", "3", "as it was told to"])
        self.assertEqual(cells(self.jobs("list"))[0][5], "3 in a row")
        self.assertEqual(self.jobs("show", str(job)).count("error 42: as it was told to\n"), 3)
        self.assertEqual(self.metrics()['horae_longest_failure_streak{kind="echo"}'], 3)

        self.assertEqual(self.json("schedules", "echo", "--run", "nightly"), {"id": job})
        work("succeed")
        self.assertEqual(cells(self.jobs("schedules"))[0][6:], ["ok", "0", "-"])
        self.assertEqual([row[7] for row in cells(self.jobs("history"))], ["ok"] + ["failed"] * 3)
        self.assertEqual(len(self.json("history", "--id", str(job), "--error", "42")), 3)
        self.assertEqual(self.json("history", "echo", "--key", "other"), [])

    def test_only_a_schedule_that_waits_can_be_run_now(self) -> None:
        self.jobs("put", "k", "", "--key", "once")
        self.jobs("put", "k", "", "--key", "busy", "--period", "1h")
        sql("UPDATE horae_jobs SET state = 'running' WHERE key = 'busy'")
        self.assertEqual([row[4] for row in cells(self.jobs("schedules"))], ["running"])
        self.refused("no recurring job", "schedules", "k", "--run", "once", status=NO_SUCH_JOB)
        self.refused("running already", "schedules", "k", "--run", "busy", status=NO_SUCH_JOB)

    def test_replicas(self) -> None:
        add_replica("k")
        self.assertEqual(cells(self.jobs("replicas"))[0][:3], ["web1", "77", "k"])
        [replica] = self.json("replicas")
        self.assertEqual(replica["id"], str(2**63 - 1))
        self.assertEqual(replica["since"], "1970-01-01T00:00:01.000000Z")


class Steering(Case):
    def test_limits_that_are_not_named_stay(self) -> None:
        add_replica("k")
        for line, rules in [
            ("limit k --at-once 4", "4 at once"),
            ("limit k --interval PT2S --burst 5", "4 at once, 1 every 2s in bursts of 5"),
            ("limit k --at-once 0", "1 every 2s in bursts of 5"),
            ("limit k --interval 1s", "1 every 1s"),
            ("limit k --at-once 2 --interval 0", "2 at once"),
            ("pause k", "paused until resumed; 2 at once"),
            ("pause k --for 1m", "paused until resumed; 2 at once"),
            ("limit k --none", "paused until resumed"),
            ("resume k", "-"),
        ]:
            self.assertEqual(cells(self.jobs(*line.split())), [["k", "-", rules]], line)
        self.assertEqual(self.json("rules"), [])

    def test_a_group_has_rules_of_its_own(self) -> None:
        self.jobs("put", "g", "", "--group", "g")
        self.jobs("limit", "g", "--at-once", "1")
        rule = self.json("pause", "--group", "g", "--for", "49h30m")
        self.assertEqual((rule["kind"], rule["group"], rule["at_once"]), (None, "g", 0))
        expected = [["g", "-", "1 at once"], ["-", "g", "paused for 2d1h"]]
        self.assertEqual(cells(self.jobs("rules")), expected)

    def test_a_rule_for_an_unknown_name_is_set_with_a_warning(self) -> None:
        self.jobs("put", "mail", "", "--group", "acme")
        for line, warning in [
            ("pause mial", 'no job or live replica has the kind "mial"'),
            ("limit acme --at-once 1", 'no job or live replica has the kind "acme"'),
            ("pause --group mail", 'no job is in the group "mail"'),
        ]:
            self.refused(warning, *line.split(), status=0)
        self.assertEqual(len(self.json("rules")), 3)
        self.jobs("resume", "mial")

    def test_show_says_why_a_job_waits(self) -> None:
        first = self.json("put", "k", "", "--order", "o", "--group", "g")["id"]
        second = self.json("put", "k", "", "--order", "o", "--delay", "49h30m")["id"]
        last = self.json("put", "k", "", "--group", "g", "--last")["id"]

        def assert_waits(job: int, causes: list[str], *sentences: str) -> None:
            self.assertEqual([w["cause"] for w in self.json("show", str(job))["waits"]], causes)
            for sentence in sentences:
                self.assertIn(sentence, self.jobs("show", str(job)))

        assert_waits(first, ["replica"], "No live replica handles its kind")
        add_replica("k")
        assert_waits(first, [], "only for a free worker")
        assert_waits(second, ["time", "order"], "due in 2d1h", f"Job {first} is ahead of it")
        assert_waits(last, ["members"], f"such as job {first}")
        self.jobs("pause", "--group", "g")
        self.jobs("limit", "k", "--at-once", "1", "--interval", "1s")
        add("k", "running", due=4 * 10**15)
        sql(f"UPDATE horae_rules SET paid_until = {4 * 10**15} WHERE kind = 'k'")
        sentences = ["group is paused until resumed", "kind is at its limit of 1", "start at 2096"]
        assert_waits(first, ["pause", "limit", "rate"], *sentences)

    def test_a_put_can_keep_or_update_a_job(self) -> None:
        job = self.json("put", "k", "old", "--key", "a", "--priority", "-2")["id"]
        for way, put, payload in [("keep", None, "old"), ("Update", job, "new")]:
            self.assertEqual(self.json("put", "k", "new", "--key=a", "--if-present", way)["id"], put)
            [stored] = self.json("list")
            self.assertEqual((stored["priority"], stored["payload"]), (-2, payload))


class ForPrograms(Case):
    def test_an_empty_store(self) -> None:
        for look in LOOKS:
            if look != "metrics":
                self.assertEqual(self.json(look), [], look)
        self.assertEqual(self.metrics(), {"horae_paused_groups": 0})

    def test_json_keeps_text_and_bytes_as_they_are(self) -> None:
        text = 'a"\\\n\x1b\x7f\x9b\u202eé😀'
        job = str(self.json("put", text, text, "--at", "2100-01-02T03:04:05.000006Z")["id"])
        shown = self.json("show", job)
        self.assertEqual((shown["kind"], shown["payload"]), (text, text))
        self.assertEqual(shown["due"], "2100-01-02T03:04:05.000006Z")
        for payload in [b"\xff", b"\0\xc3", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xc0\x80"]:
            self.jobs("put", "k", "-", "--key", "a", stdin=payload)
            [listed] = self.json("list", "k")
            self.assertIsNone(listed["payload"])
            self.assertEqual(base64.b64decode(listed["payload_base64"], validate=True), payload)

    def test_only_show_has_a_long_payload(self) -> None:
        job = self.json("put", "k", "x" * 1025)["id"]
        [listed] = self.json("list")
        self.assertEqual((listed["payload"], listed["payload_size"]), (None, 1025))
        self.assertEqual(self.json("show", str(job))["payload"], "x" * 1025)

    def test_a_kind_that_has_drained_keeps_its_series(self) -> None:
        self.jobs("put", "echo", "")
        before = self.metrics()
        work("succeed")
        after = self.metrics()
        self.assertEqual(set(before), set(after))
        due = 'horae_jobs{kind="echo",state="due"}'
        self.assertEqual((before[due], after[due]), (1, 0))

    def test_metrics_have_rules_and_recent_runs(self) -> None:
        kind, label = 'é"\\\n}', r'{kind="é\"\\\n}"}'
        add_replica(kind)
        self.jobs("put", kind, "", "--group", "g")
        self.jobs("pause", kind)
        self.jobs("pause", "--group", "g")
        self.jobs("limit", kind, "--at-once", "3")
        minute = int(time.time()) // 60
        for age in [0, 3, 4, 9]:  # 0 stays out of the window even if the minute turns
            sql(
                f"INSERT INTO horae_tallies VALUES ({(minute - age) * 60 * 10**6}, '{kind}', 1, 1, "
                f"10, 1, 1500000, {age}000000, 250000, 5000)"
            )
        expected = {
            "paused": 1, "limit": 3, "replicas": 1, "recent_runs": 20, "recent_failures": 2,
            "recent_wait_seconds": 3, "recent_longest_wait_seconds": 4, "recent_run_seconds": 0.5,
            "recent_longest_run_seconds": 0.005,
        }
        metrics = self.metrics()
        self.assertEqual({name: metrics[f"horae_{name}{label}"] for name in expected}, expected)
        self.assertEqual(metrics["horae_paused_groups"], 1)
        sample = {"name": "horae_limit", "kind": kind, "state": None, "value": 3}
        self.assertIn(sample, self.json("metrics"))
