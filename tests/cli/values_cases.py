"""Input as people type it gives the same result as clean input, or a message with the cause."""

from datetime import datetime

from rig import BAD_USAGE, DATABASE, Case, add, sql

SECOND = 10**6


class Values(Case):
    def test_durations(self) -> None:
        spellings = {
            5400 * SECOND: ["90m", "1h30m", "1.5h", "1 hour, 30 mins", "+1H 30Min", "5400 s\r\n",
                            "\ufeff90\u00a0minutes", "PT90M", "pt1h30m", "PT1,5H", "1:30:00",
                            "P0Y0M0DT1H30M0.000S", "01:30:00", "1h30m0s"],
            8 * 86400 * SECOND: ["1w1d", "8 Days", "P8D", "P1W1D", "P7DT24H", "8 days, 0:00:00"],
            1500: ["1.5ms", "1500µs", ".0015s", "PT0.0015S", "0:00:00.001500"],
        }
        for micros, texts in spellings.items():
            for text in texts:
                self.jobs("put", "k", "", "--key", "a", "--period", text)
                self.assertEqual(sql("SELECT period FROM horae_jobs"), [str(micros)], text)
        self.jobs("cancel", "k", "a")
        for text, micros in [("2h", 7200 * SECOND), ("0", 0)]:
            self.jobs("put", "k", "", "--key", "a", "--delay", text)
            self.assertEqual(sql("SELECT due - written FROM horae_jobs"), [str(micros)])

    def test_bad_durations(self) -> None:
        for cause, texts in {
            "needs a unit": ["5", "1h30", "1 month", "1:30", "5 mn", "1:60:00", "1.02:03:04"],
            "minutes or months": ["1M", "1h 5 M"],
            "no comma": ["1,5h", "1,500ms"],
            "negative: write 5m": ["-5m", "1h -5m", "-PT5M", "PT-5M"],
            "no fixed length": ["P5M", "P1Y"],
            "ISO 8601's form": ["P", "PT", "PT5", "P5H", "P1DT", "PT5M1H", "PT1D", "PT1HT1M"],
            "empty": ["", " "],
            "numbers with units": ["soon", "inf", "1e3s", "0x10s", "1.2.3s", "５m", "+"],
            "100 years": ["36526d", "9" * 400 + "s"],
        }.items():
            for text in texts:
                self.refused(cause, "put", "k", "", "--delay", text)
        self.refused("more than zero", "put", "k", "", "--key", "a", "--period", "0s")

    def assert_due(self, expected: str, *words: str) -> None:
        self.jobs("put", "k", "", "--key", "a", "--at", *words)
        micros = round(datetime.fromisoformat(expected + "+00:00").timestamp() * SECOND)
        self.assertEqual(sql("SELECT due FROM horae_jobs"), [str(micros)], words)

    def test_times(self) -> None:
        for text in ["2030-03-01T09:00Z", "2030-03-01t09:00:00.000z", " 2030/3/1  9:00 UTC\r",
                     "2030-03-01 10:00:00+01", "2030-03-01 14:30 +0530", "@1898586000",
                     "2030-02-28T23:30-09:30", "2030-03-01\u00a009:00\u202fGMT",
                     "20300301T090000Z", "20300301T1000+0100", "Fri, 01 Mar 2030 09:00:00 GMT",
                     "Friday, 01-Mar-30 09:00:00 GMT", "Fri, 01-Mar-2030 09:00:00 GMT",
                     "1 Mar 2030 04:00:00 -0500 (EST)", "Fri Mar  1 09:00:00 UTC 2030",
                     "Fri Mar 1 10:00:00 2030 +0100", "2030-03-01 10:00:00 +0100 CET",
                     "Fri Mar 01 2030 10:00:00 GMT+0100 (Central European Standard Time)",
                     "2030-03-01T10:00+01:00[Europe/Paris]"]:
            self.assert_due("2030-03-01T09:00", text)
        self.assert_due("2030-03-01T09:00:00.250", "2030-03-01T09:00:00,25Z")
        self.assert_due("2030-03-01T09:00:00.250", "20300301T090000.25Z")
        self.assert_due("2030-03-01T09:00", "Fri Mar  1 09:00:00 2030", "--zone", "UTC")
        self.assert_due("2030-03-01T09:00", "2030-03-01 10:00:00 +0100 CET m=+0.000012")
        self.assert_due("2030-03-01T09:00:00.500", "@1898586000.5")

    def test_times_in_a_zone(self) -> None:
        for local, utc in [
            ("2030-07-01 09:00", "2030-07-01T07:00"),
            ("2030-03-31 02:30", "2030-03-31T01:00"),  # skipped by daylight saving
            ("2030-10-27 02:30", "2030-10-27T00:30"),  # repeated
            ("1970-01-02 01:00", "1970-01-02T00:00"),
            ("2199-12-31 23:00", "2199-12-31T22:00"),
        ]:
            self.assert_due(utc, local, "--zone", " europe/paris\r")

    def test_bad_times(self) -> None:
        for cause, texts in {
            "say which zone": ["2030-03-01 09:00", "20300301T090000", "Fri Mar  1 09:00:00 2030"],
            "another day of the week": ["Sat, 01 Mar 2030 09:00:00 GMT"],
            "year first": ["01/02/2030 09:00Z", "30-03-01 09:00Z", "2030-03-01", "tomorrow", "",
                           "2030-03-01 9:00 PM", "2030-03-01 09:00 EST", "1898586000", "20300301",
                           "Fri, 01 Mar 2030 09:00:00 EST"],
            "no such date": ["2030-02-29 09:00Z", "2030-13-01 09:00Z", "2030-03-01 24:00Z",
                             "2030-03-01 09:00:61Z", "Sat, 30 Feb 2030 09:00:00 GMT"],
            "in seconds": ["@1898586000000", "1969-12-31 09:00Z", "2200-01-01 09:00Z"],
        }.items():
            for text in texts:
                self.refused(cause, "put", "k", "", "--at", text)
        self.refused("leave out --zone", "put", "k", "", "--at=2030-03-01T09:00Z", "--zone=UTC")
        self.refused("Europe/Pari", "put", "k", "", "--at=2030-03-01T09:00", "--zone=Europe/Pari")

    def test_ids(self) -> None:
        add("k", "dead", 4)
        one, two, three, four = sql("SELECT id FROM horae_jobs ORDER BY id")
        for text in ["0", "1,2", "1 2", "1.0", "k", "", "9" * 20]:
            self.refused("is not a job's id", "remove", four, text)
        self.jobs("REMOVE\r", f"#{one}", f" {two}\r", f"00{three}")
        self.assertEqual(sql("SELECT id FROM horae_jobs"), [four])


class Usage(Case):
    def test_each_mistake_is_named_and_changes_nothing(self) -> None:
        for cause, line in [
            ("one of counts, list", "lsit"),
            ("- for stdin or '' for none", "put k"),
            ("needs quotes", "put k p --key a --cron 0 6 * * *"),
            ("time of day", "put k --zone UTC --at 2030-03-01 09:00"),
            ("only one of", "put k p --delay 1s --at @1"),
            ("--zone goes with", "put k p --zone UTC"),
            ("needs --key", "put k p --period 1s"),
            ("--cron: ", "put k p --key a --cron @often"),
            ("--key is given twice", "put k p --key a --key b"),
            ("--key needs a value", "put k p --key"),
            ('option "--dealy"', "put k p --dealy=5s"),
            ("put -- before", "put k -5"),
            ("long dash", "put k \u2014delay=5s"),
            ('"k\\r" starts or ends with space', "put k\r p"),
            ("starts or ends with space", "put k p --key \ufeffa"),
            ("list does not take --dead", "list --dead k"),
            ("use list --state dead", "list --dead k"),
            ("use list --state dead", "list --dead"),
            ("--force takes no value", "remove 1 --force=no"),
            ("either ids or --dead", "remove"),
            ("either ids or --dead", "retry 1 --dead k"),
            ("--force goes with ids", "remove --dead k --force"),
            ("--json takes no value", "list --json=yes"),
            ("--error goes with --dead or --all", "remove 1 --error 5"),
            ("either ids or --dead", "remove --kind k"),
            ("add --force", "remove --all --state waiting"),
            ("--state goes with --all", "remove --dead k --state waiting --force"),
            ("only jobs that are running", "retry --all --state running --force"),
            ("kind is given twice", "list k --kind k"),
            ("waiting, running or dead", "list --state dead,"),
            ("whole number from 1", "list --limit 1,000"),
            ("history does not take --state", "history --state dead"),
            ("from -2 to 2", "put k p --priority 3"),
            ("a last job needs a group", "put k p --last"),
            ("--if-present needs --key", "put k p --if-present keep"),
            ("replace, keep or update", "put k p --key a --if-present skip"),
            ("--run needs the kind", "schedules --run a"),
            ("either a kind or --group", "pause"),
            ("either a kind or --group", "resume k --group g"),
            ("starts or ends with space", "pause k\r"),
            ("more than zero", "pause k --for 0"),
            ("or else --none", "limit k"),
            ("or else --none", "limit k --none --at-once 1"),
            ("a burst needs an interval", "limit k --burst 2"),
            ("remove --force", "cancel 1"),
            ('"\\x1b[2J" is not', "show \x1b[2J"),
        ]:
            self.refused(cause, *line.split(" "))
        self.refused("the database comes first", DATABASE, database="list")
        self.refused("is empty", database="")
        self.assertIn("name a database", self.command(status=BAD_USAGE)[1])
        self.assertEqual(sql("SELECT count(*) FROM horae_jobs"), ["0"])

    def test_a_password_in_the_wrong_place_is_not_shown(self) -> None:
        uri = "postgresql://me:hunter2@/shop"
        for words in [
            ["list", uri],
            [DATABASE, uri],
            [DATABASE, "show", uri],
            [DATABASE, "--password=hunter2"],
            [DATABASE, "-phunter2"],
            [DATABASE, "--dbname", uri],
            ["user=me", "password=hunter2", "list"],
            ["password=my", "hunter2"],
            ["postgress://me:hunter2@/shop"],
            ["jdbc:postgresql:///shop?password=hunter2", "init"],
            ["me:hunter2@/shop", "init"],
        ]:
            self.assertNotIn("hunter2", "".join(self.command(*words, status=BAD_USAGE)))
