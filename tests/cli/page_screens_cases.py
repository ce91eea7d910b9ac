"""What the page's screens say, and what its buttons do."""

import time
import unittest
from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

from page_rig import Page
from rig import DATABASE, ENGINE, FOLDER, Case, add, sql, work

MINUTE = 60_000_000


def ids(condition: str = "true") -> list[str]:
    return sql(f"SELECT id FROM horae_jobs WHERE {condition} ORDER BY id")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def add_run(kind: str, key: str, job: str, ended: int, explanation: str | None) -> None:
    """A run of a schedule, which failed if it has an explanation."""
    result = f"'failed', 7, {literal(explanation)}" if explanation else "'ok', 0, NULL"
    sql(
        "INSERT INTO horae_history (kind, key, job, ended, fence, attempt, slot, due, started,"
        f" expires, outcome, error, explanation) VALUES ({literal(kind)}, {literal(key)}, {job},"
        f" {ended}, {ended}, 1, 1, 1, 1, {2**62}, {result})"
    )


def add_replica(kind: str, host: str) -> None:
    now = time.time_ns() // 1000
    sql(f"INSERT INTO horae_replicas VALUES (1, {literal(kind)}, {literal(host)}, 9, {now}, {now})")


class Screens(Case):
    def setUp(self) -> None:
        super().setUp()
        self.page = Page(self)

    def test_empty(self) -> None:
        self.assertIn("No jobs yet", self.page.text(""))
        self.assertIn("No schedules", self.page.text("schedules"))
        self.assertIn("No jobs here", self.page.text("jobs"))
        self.assertIn("No such job", self.page.text("job?id=5", 404))

    def test_the_verdict(self) -> None:
        add("k", "waiting", due=2**52)
        self.assertIn("All is well", self.page.text(""))
        add("k", "waiting", 2)
        self.assertIn("k has 2 jobs due, and no live replica handles it", self.page.text(""))
        add_replica("k", "web-1")
        self.assertRegex(self.page.text(""), "(?s)k has 2 jobs due, and the oldest has.*web-1")
        self.assertRegex(self.page.post("pause?kind=k&from=overview"), "(?s)All is well.*paused")
        self.assertIn("Needs attention", self.page.post("resume?kind=k&from=overview"))
        add("other", "dead", 3)
        self.assertIn("3 dead jobs", self.page.text(""))

    def test_charts(self) -> None:
        add("k", "dead")
        minute = time.time_ns() // 1000 // MINUTE * MINUTE
        for ago, kind, runs, failures in [(5, "k", 900, 0), (5, "j", 300, 60), (300, "k", 800, 40)]:
            sql(
                f"INSERT INTO horae_tallies VALUES ({minute - ago * MINUTE}, '{kind}', 1, 0,"
                f" {runs}, {failures}, {runs * 2_000_000}, 7000000, 1, 1)"
            )
        hour = self.page.get("").document
        for figure in ["Runs 1,200", "Failures 60 5.0%", "Wait 2s on average; longest 7s"]:
            self.assertIn(figure, hour.text)
        self.assertEqual(hour.values("rect", "height"), ["100.0"] * 3)
        day = self.page.get("?span=day").document
        self.assertIn("Runs 2,000", day.text)
        self.assertEqual(day.values("rect", "height")[:2], ["66.7", "100.0"])
        self.assertIn("Runs 900", self.page.text("?kind=k"))

    def test_a_failing_schedule(self) -> None:
        self.jobs("put", "report", "", "--key", "nightly", "--cron", "30 2 1 1 *")
        (job,) = ids()
        sql("UPDATE horae_jobs SET attempts = 1")
        self.assertIn("report / nightly failed last time", self.page.text(""))
        self.assertIn('horae_failing_schedules{kind="report"} 1', self.jobs("metrics"))
        sql("UPDATE horae_jobs SET attempts = 0, streak = 2")
        for ended, explanation in enumerate([None, "disk full", "still full"], 1):
            add_run("report", "nightly", job, ended, explanation)
        document = self.page.get("schedules").document
        self.assertEqual(document.values("li", "class"), ["good", "bad", "bad"])
        self.assertRegex(document.text, "2 failures in a row.*still full")
        self.assertIn("report / nightly has failed 2 times in a row", self.page.text(""))
        self.assertRegex(self.page.text(f"job?id={job}"), "still full.*disk full")
        self.assertIn("due now", self.page.post(document.values("form", "action")[0]))
        self.assertEqual(ids(f"due <= {time.time_ns() // 1000}"), [job])

    def test_the_next_run_is_in_its_own_zone(self) -> None:
        zones = ["America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati", "Australia/Lord_Howe"]
        for zone in zones:
            self.jobs("put", "k", "", "--key", zone, "--cron", "30 2 * * *", "--zone", zone)
        self.jobs("put", "k", "", "--key", "prefix", "--cron", "CRON_TZ=Europe/Paris 0 3 * * *")
        # Around the changes of the clocks in New York, on Lord Howe Island and in Paris.
        changes = ["03-10T07:00", "11-03T06:00", "04-06T15:00", "10-05T15:30", "10-27T01:00"]
        for change in changes:
            for minutes in [-45, -1, 0, 15, 75]:
                at = int(datetime.fromisoformat(f"2030-{change}+00:00").timestamp()) + minutes * 60
                sql(f"UPDATE horae_jobs SET due = {at * 1_000_000}")
                text = self.page.text("schedules")
                for zone in [*zones, "Europe/Paris"]:
                    local = datetime.fromtimestamp(at, ZoneInfo(zone))
                    self.assertIn(f"{local:%a %d %b %Y, %H:%M} {zone}", text)

    def test_filters_and_pages(self) -> None:
        add("many", "waiting", 101)
        add("other", "dead", 2)
        seen, screens = [], ["jobs?kind=many&key=&state=waiting"]
        for screen in screens:
            document = self.page.get(screen).document
            seen += [link.removeprefix("job?id=") for link in document.values("a", "href", "job?")]
            screens += [each["href"] for _, each in document.elements if each.get("rel") == "next"]
        self.assertEqual((seen, len(screens)), (ids("kind = 'many'"), 3))
        for bad, cause in [
            ("state=gone", "A state is"),
            ("error=5x", "whole number"),
            ("after=99999999999999999999", "whole number"),
            ("kind=a%00b", "that kind"),
            ("key=" + "k" * 1001, "that key"),
            ("kind=%FF", "UTF-8"),
        ]:
            self.assertIn(cause, self.page.text(f"jobs?{bad}", 400))

    def test_dead_jobs_are_changed_by_their_error(self) -> None:
        add("k", "dead", 3)
        sql("UPDATE horae_jobs SET last_error = 503, explanation = 'unavailable'")
        add("k", "dead", 2)
        add("j", "dead")
        document = self.page.get("jobs?state=dead").document
        self.assertIn("k3503 unavailable", document.text)
        question = self.page.get(document.values("a", "href", "remove")[1]).document
        self.assertIn("Remove 2 dead jobs?", question.text)
        self.assertEqual(len(ids()), 6)
        self.assertIn("Removed 2 jobs", self.page.post(question.values("form", "action")[0]))
        retry = document.values("form", "action", "retry")[0]
        self.assertIn("Retried 3 jobs", self.page.post(retry))
        left = sql("SELECT kind, state FROM horae_jobs ORDER BY id")
        self.assertEqual(left, ["k|waiting"] * 3 + ["j|dead"])

    def test_a_change_touches_no_more_than_was_meant(self) -> None:
        add("k", "dead", 2)
        first, second = ids()
        for vague in ["", "?kind=k", "?state=waiting", "?state=dead&id=0", "?state=dead&kind="]:
            self.page.post(f"remove{vague}", 400)
        self.page.post("remove?state=dead&knid=j", 400)
        self.page.post("pause", 400)
        confirmed = self.page.get(f"remove?id={first}").document.values("form", "action")[0]
        self.assertIn("Retried 1 job.", self.page.post(f"retry?id={first}&state=dead"))
        self.assertIn("Nothing was changed", self.page.post(confirmed))
        self.assertEqual((ids(), ids("state = 'dead'")), ([first, second], [second]))

    def test_one_job(self) -> None:
        self.jobs("put", "echo", "-", stdin=b"\nhello \xff\x00" + b"x" * 20000)
        (job,) = ids()
        self.assertIn("replica", self.page.text(f"job?id={job}").partition("Why it waits")[2])
        work("fail")
        text = self.page.text(f"job?id={job}")
        self.assertRegex(text, r"(?s)it is dead.*20,009 bytes.*hello \\xff\\x00x+….*failed.*42")
        self.page.post(f"remove?id={job}")
        self.assertRegex(self.page.text(f"job?id={job}"), "(?s)It has left the table.*failed")

    def test_stored_text_stays_text(self) -> None:
        text = "<marquee a='1'>\"&amp; é+%41#?' marquee='</pre>"
        name, now = literal(text), time.time_ns() // 1000
        self.jobs("put", text, text, "--key", text, "--period", "1h")
        sql(
            "INSERT INTO horae_jobs (kind, state, due, order_name, group_name, reason, explanation)"
            f" VALUES ({name}, 'dead', 1, {name}, {name}, {name}, {name})"
        )
        schedule, dead = ids()
        sql(f"UPDATE horae_jobs SET streak = 1, cron = {name}, zone = {name} WHERE id = {schedule}")
        add_run(text, text, schedule, now, text)
        add_replica(text, text)
        self.page.post(f"pause?group={quote(text)}")
        filtered = "&".join(f"{field}={quote(text)}" for field in ["kind", "order", "group"])
        for screen in [
            *["", f"?kind={quote(text)}", "schedules", "jobs?state=dead", f"jobs?{filtered}"],
            *[f"job?id={schedule}", f"job?id={dead}", f"remove?id={schedule}"],
            f"remove?state=dead&{filtered}",
        ]:
            document = self.page.get(screen).document
            self.assertIn(text, document.text, screen)
            for tag, attributes in document.elements:
                self.assertNotIn("marquee", [tag, *attributes], screen)
        self.assertIn(text.replace('"', '\\"'), self.page.get("metrics").body)
        retry = self.page.get("jobs?state=dead").document.values("form", "action", "retry")[0]
        self.assertIn("Retried 1 job.", self.page.post(retry))

    def test_controls_are_shown_and_still_name_their_kind(self) -> None:
        add("a\r\x1b\u202eb", "dead")
        answer = self.page.get("jobs?state=dead")
        self.assertIn(r"a\x0d\x1b\xe2\x80\xaeb", answer.document.text)
        self.assertNotRegex(answer.body, "[\r\x1b\u202e]")
        retry = answer.document.values("form", "action", "retry")[0]
        self.assertIn("Retried 1 job.", self.page.post(retry))


class Outages(Case):
    @unittest.skipUnless(ENGINE == "sqlite", "for a file")
    def test_a_file_that_gets_its_tables_later(self) -> None:
        file = FOLDER / "later.db"
        file.write_bytes(b"")
        page = Page(self, database=str(file))
        self.assertRegex(page.text("", 503), "database is unavailable.*no horae tables")
        self.jobs("init", database=str(file))
        self.assertIn("No jobs yet", page.text(""))
        file.unlink()
        self.assertIn("moved or deleted", page.text("", 503))

    @unittest.skipUnless(ENGINE == "postgres", "for a server")
    def test_a_server_that_is_down_at_the_start_and_again_later(self) -> None:
        door = FOLDER / "door"
        database = f"{DATABASE} host={door} password=hunter2 application_name=page"
        page = Page(self, database=database)
        shown = ""
        for _ in range(2):
            for screen in ["jobs", "metrics"]:
                shown += page.get(screen, 503).body
            door.symlink_to(FOLDER)
            shown += page.get("jobs").body
            door.unlink()
            sessions = "FROM pg_stat_activity WHERE application_name = 'page'"
            while sql(f"SELECT pg_terminate_backend(pid) {sessions}"):
                pass
        self.assertIn("The database is unavailable", shown)
        self.assertIn("the page will keep trying", page.stop())
        self.assertNotIn("hunter2", shown + page.stop())
