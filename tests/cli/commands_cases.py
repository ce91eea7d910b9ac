"""What each command does, on either engine."""

import os
import re
import subprocess
import time
from pathlib import Path
from unittest.mock import patch

from rig import BAD_USAGE, COMMAND, DATABASE, FAILED, NO_SUCH_JOB, Case, add, cells, sql, work

MOST_BYTES = 16 << 20


def states() -> list[str]:
    return sql("SELECT state FROM horae_jobs ORDER BY id")


def stored_ids() -> list[str]:
    return sql("SELECT id FROM horae_jobs ORDER BY id")


class Looking(Case):
    def test_counts_tell_how_each_job_stands(self) -> None:
        titles = "KIND DUE FUTURE RETRYING BLOCKED RUNNING DEAD OLDEST WAIT REPLICAS RULES"
        self.assertEqual(self.jobs().split(), titles.split())
        now = int(time.time())
        add("email", "waiting", 3, due=4 * 10**15)
        sql("UPDATE horae_jobs SET attempts = 1")
        add("email", "waiting", 2, due=4 * 10**15)
        add("email", "waiting", due=(now - 50 * 3600 - 60) * 10**6)
        add("email", "running", 5, due=4 * 10**15)
        add("email", "dead", 6)
        add("later", "waiting", due=4 * 10**15)
        for _ in range(4):
            self.jobs("put", "email", "", "--group", "g", "--last")
        sql("UPDATE horae_jobs SET group_name = 'g' WHERE state = 'dead'")
        self.jobs("pause", "later")
        expected = [
            ["email", "1", "2", "3", "4", "5", "6", "2d2h", "0", "-"],
            ["later", "0", "1", "0", "0", "0", "0", "-", "0", "paused until resumed"],
        ]
        self.assertEqual(cells(self.jobs()), expected)
        self.assertEqual(cells(self.jobs("counts")), expected)
        email, later = self.json("counts")
        self.assertEqual([email[name] for name in titles.lower().split()[1:7]], [1, 2, 3, 4, 5, 6])
        self.assertEqual(email["oldest_wait_seconds"] // 3600, 50)
        self.assertEqual((later["paused"], later["paused_until"]), (True, None))

    def test_extreme_times_from_another_program_are_shown(self) -> None:
        add("a", "waiting", due=-(2**63) + 1)
        add("b", "waiting", due=2**63 - 1)
        self.assertRegex(self.jobs(), r"a +1 .* \d+d\w* .*\nb +0 +1 ")
        self.assertEqual([row[4][:4] for row in cells(self.jobs("list"))], ["1677", "2262"])

    def test_list_has_every_job_once_and_filters(self) -> None:
        add("a", "waiting", 480)
        add("b", "dead", 64)
        add("a", "dead")

        def ids(*words: str) -> list[str]:
            return [row[0] for row in cells(self.jobs("list", *words))]

        self.assertEqual(ids(), stored_ids())
        self.assertEqual(ids("b"), stored_ids()[480:544])
        self.assertEqual(ids("a", "--state", " Dead\r"), stored_ids()[544:])
        self.assertEqual(ids("--state=running"), [])
        self.refused('no job has the kind "a\\r"', "list", "a\r", status=0)
        self.refused("waiting, running or dead", "list", "--state", "failed")

    def test_list_shows_when_a_lease_ends(self) -> None:
        add("k", "running", due=4 * 10**15)
        add("k", "dead", due=4 * 10**15)
        self.assertEqual([row[4] for row in cells(self.jobs("list"))], ["2096-10-02T07:06:40Z", "-"])

    def test_list_cuts_short_what_show_gives_whole(self) -> None:
        self.jobs("put", "k", "x" * 300, "--key", "one", "--at", "2100-01-02T03:04:05Z")
        [job] = stored_ids()
        row = [job, "k", "one", "waiting", "2100-01-02T03:04:05Z", "0", "-", "x" * 40 + "...", "-"]
        self.assertEqual(cells(self.jobs("list")), [row])
        self.assertIn(f"payload     {'x' * 300}\n", self.jobs("show", job))
        self.refused("there is no job 2", "show", "2", status=NO_SUCH_JOB)

    def test_list_cuts_short_a_long_reason(self) -> None:
        add("k", "dead")
        sql(f"UPDATE horae_jobs SET reason = '{'é' * 4000}'")
        self.assertEqual(cells(self.jobs("list"))[0][8], "é" * 160 + "...")
        self.assertIn("é" * 4000, self.jobs("show", *stored_ids()))

    def test_columns_line_up_after_wide_characters(self) -> None:
        add("邮件", "dead")
        add("abcde", "dead")
        self.assertEqual([line[:7] for line in self.jobs().splitlines()[1:]], ["abcde  ", "邮件   0 "])

    def test_stored_text_cannot_drive_the_terminal(self) -> None:
        text = "a\x1b[2J\x9b\x7f\u202e\r\n\\é"
        shown = r"a\x1b[2J\xc2\x9b\x7f\xe2\x80\xae\r\n\\é"
        sql(
            "INSERT INTO horae_jobs (kind, key, cron, zone, reason, state) "
            f"VALUES ('{text}', '{text}', '{text}', '{text}', '{text}', 'dead')"
        )
        self.assertEqual(self.jobs("show", *stored_ids()).count(shown), 5)
        self.assertEqual(cells(self.jobs("list"))[0][1], shown)
        self.assertEqual(cells(self.jobs())[0][0], shown)
        with patch.dict(os.environ, LC_ALL="C"):
            self.assertTrue(self.jobs("list").isascii())

    def test_bytes_that_are_not_utf8_are_escaped(self) -> None:
        payload = b"\x00\x9b\xc0\x9b\xed\xa0\x80\xf4\x90\x80\x80\xff\xe2\x82"
        self.jobs("put", "k", "-", stdin=payload)
        escaped = "".join(f"\\x{byte:02x}" for byte in payload)
        self.assertIn(escaped, self.jobs("show", *stored_ids()))


class Putting(Case):
    def test_a_worker_gets_the_payload_byte_for_byte(self) -> None:
        every_byte = b"\xef\xbb\xbf" + bytes(range(256)) + b"\r\n"
        for words, stdin, payload in [
            ([" hé\n"], b"unread", " hé\n".encode()),
            ([""], b"", b""),
            (["--", "--key"], b"", b"--key"),
            (["-"], every_byte, every_byte),
            (["-"], b"x" * MOST_BYTES, b"x" * MOST_BYTES),
        ]:
            self.assertEqual(self.jobs("put", "echo", *words, stdin=stdin), "")
            self.assertTrue(work("succeed") == payload, words)
        self.assertEqual(states(), [])

    def test_what_is_past_a_limit_is_refused(self) -> None:
        stdin = bytes(MOST_BYTES + 1)
        _, err = self.command(DATABASE, "put", "k", "-", stdin=stdin, status=BAD_USAGE)
        self.assertIn("at most 16 MiB", err)
        for kind in [b"", b"k" * 201, b"caf\xe9"]:
            self.refused("horae-jobs: a kind must be 1 to 200 bytes of UTF-8", "put", kind, "")
        self.refused("1 to 1,000 bytes", "put", "k", "", "--key", "k" * 1001)
        self.assertEqual(states(), [])

    def test_a_key_replaces_and_cancels(self) -> None:
        self.jobs("put", "k", "old", "--key", "a")
        self.jobs("put", "k", "new", "--key", "a")
        self.jobs("put", "k", "other", "--key", "b")
        self.assertEqual([row[7] for row in cells(self.jobs("list"))], ["new", "other"])
        self.jobs("cancel", "k", "a")
        self.assertEqual(sql("SELECT key FROM horae_jobs"), ["b"])
        self.refused('the kind "k" and the key "a"', "cancel", "k", "a", status=NO_SUCH_JOB)

    def test_a_one_off_job_does_not_end_a_schedule(self) -> None:
        self.jobs("put", "k", "", "--key", "a", "--period", "1h")
        self.refused("horae-jobs: it does not recur", "put", "k", "", "--key", "a")
        self.assertEqual(sql("SELECT period FROM horae_jobs"), ["3600000000"])

    def test_recurring_jobs(self) -> None:
        cron = ["--cron", " 0  6 1 1 *\r", "--zone", "Asia/Kolkata "]
        self.jobs("put", "k", "", "--key", "a", *cron)
        self.jobs("put", "k", "", "--key", "b", "--cron", "0 6 1 1 *")
        self.jobs("put", "k", "", "--key", "c", "--period", "90m")
        rows = cells(self.jobs("list"))
        self.assertEqual([r[6] for r in rows], ["0 6 1 1 * Asia/Kolkata", "0 6 1 1 *", "every 1h30m"])
        self.assertEqual([r[4][5:] for r in rows[:2]], ["01-01T00:30:00Z", "01-01T06:00:00Z"])


class Changing(Case):
    def test_a_job_that_died_runs_again_after_a_retry(self) -> None:
        self.jobs("put", "echo", "hello")
        work("fail")
        [job] = stored_ids()
        self.assertRegex(self.jobs("show", job), r"state +dead\n(.*\n)*last error +42\nreason +\w")
        self.assertEqual(self.jobs("retry", job), "retried 1 job\n")
        self.assertEqual(work("succeed"), b"hello")

    def test_all_the_dead_of_a_kind(self) -> None:
        for kind in "abc":
            add(kind, "dead", 70)
            add(kind, "waiting")
            add(kind, "running", due=4 * 10**15)
        self.assertEqual(self.jobs("retry", "--dead", "a"), "retried 70 jobs\n")
        self.assertEqual(self.jobs("remove", "--dead", "b"), "removed 70 jobs\n")
        self.assertIn('none of the kind "d" is dead', self.jobs("remove", "--dead", "d"))
        self.assertEqual(
            [[row[0], row[1], row[5], row[6]] for row in cells(self.jobs())],
            [["a", "71", "1", "0"], ["b", "1", "1", "0"], ["c", "1", "1", "70"]],
        )

    def test_a_job_that_is_not_dead_needs_force(self) -> None:
        add("k", "waiting", due=4 * 10**15)
        add("k", "running")
        one, two = stored_ids()
        for verb in ["retry", "remove"]:
            self.refused(f"job {one} is waiting, not dead", verb, one, status=NO_SUCH_JOB)
            self.refused(f"job {two} is running, not dead", verb, two, status=NO_SUCH_JOB)
        self.refused("it is running", "retry", "--force", one, two, status=NO_SUCH_JOB)
        self.assertEqual(sql(f"SELECT count(*) FROM horae_jobs WHERE due < {4 * 10**15}"), ["2"])
        self.assertEqual(self.jobs("remove", one, two, "--force"), "removed 2 jobs\n")
        self.assertEqual(states(), [])

    def test_a_missing_id_does_not_stop_the_rest_or_stand_for_the_next(self) -> None:
        add("k", "dead", 3)
        one, two, three = stored_ids()
        self.jobs("remove", one)
        said = self.refused(f"there is no job {one}", "remove", one, three, status=NO_SUCH_JOB)
        self.assertIn("removed 1 job\n", said)
        self.assertEqual(stored_ids(), [two])

    def test_init_keeps_what_is_there(self) -> None:
        add("k", "dead")
        self.jobs("init")
        self.assertEqual(states(), ["dead"])


class Running(Case):
    def test_a_stream_that_fails_is_an_error(self) -> None:
        add("k", "waiting", 480)
        for words, redirection, cause in [
            (["counts"], ">/dev/full", "cannot write to stdout: No space left"),
            (["list"], ">/dev/full", "cannot write to stdout"),
            (["list"], ">&-", "cannot write to stdout"),
            (["--help"], ">/dev/full", "cannot write to stdout"),
            (["put", "k", "-"], "<&-", "cannot read the payload"),
        ]:
            shell = ["sh", "-c", f'"$@" {redirection}', "sh", COMMAND, DATABASE, *words]
            run = subprocess.run(shell, capture_output=True, text=True, check=False)
            self.assertEqual(run.returncode, FAILED, words)
            self.assertIn(cause, run.stderr)
        self.assertEqual(len(states()), 480)

    def test_a_newer_schema_is_refused(self) -> None:
        sql("UPDATE horae_schema SET version = 99")
        self.refused("newer", status=FAILED)

    def test_help_and_the_man_page_name_the_same_options(self) -> None:
        manual = Path("cli/horae-jobs.1").read_text().replace("\\-", "-")
        help_text, _ = self.command("--help", status=0)
        options = set(re.findall(r"--[a-z][a-z-]+", help_text))
        self.assertIn("--delay", options)
        self.assertEqual(options, set(re.findall(r"--[a-z][a-z-]+", manual)))

    def test_version(self) -> None:
        self.assertRegex(self.command("--version", status=0)[0], r"^horae-jobs \d+\.\d+\.\d+\n$")
