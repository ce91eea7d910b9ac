"""Naming a server. Every host here is a socket's folder of the tests' own."""

import signal
import subprocess
import tempfile
import time
from urllib.parse import quote

from rig import BAD_USAGE, DATABASE, FAILED, FOLDER, LOOKS, Case, add, sql

HOST = quote(str(FOLDER), safe="")


class Servers(Case):
    def test_spellings_of_a_connection_string(self) -> None:
        add("k", "dead")
        for name in [
            f"postgresql://horae@{HOST}/postgres",
            f" postgres:///postgres?host={HOST}\r\n",
            f"\thost = '{FOLDER}'  dbname = postgres\r",
            "dbname=postgres",
        ]:
            self.assertEqual(self.json(database=name)[0]["dead"], 1, name)

    def test_only_init_creates_tables(self) -> None:
        sql("SET client_min_messages = error; DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        self.assertIn("'init'", self.refused("no horae tables", "put", "k", "p", status=FAILED))
        self.assertEqual(sql("SELECT count(*) FROM pg_class WHERE relname LIKE 'horae%'"), ["0"])

    def test_a_connection_that_fails_names_the_cause_and_not_the_password(self) -> None:
        for cause, status, name in [
            ('database "shop" does not exist', FAILED, f"postgres://horae:hunter2@{HOST}/shop"),
            ("No such file", FAILED, f"host={FOLDER}/none password=hunter2"),
            ("malformed", BAD_USAGE, f"host={FOLDER};password=hunter2"),
            ("malformed", BAD_USAGE, "user= password=hunter2"),
            ("malformed", BAD_USAGE, "dbname=postgres://me:hunter2@/shop"),
            ("malformed", BAD_USAGE, "password=my hunter2"),
            ("malformed", BAD_USAGE, f"Host={FOLDER};Password=hunter2"),
            ("malformed", BAD_USAGE, f"postgres://me:hunter2%zz@{HOST}/shop"),
        ]:
            said = self.command(name, status=status)[1]
            self.assertIn(cause, said)
            self.assertNotIn("hunter2", said)

    def test_a_standby_can_be_looked_at(self) -> None:
        self.jobs("put", "k", "", "--key", "a", "--period", "1h")
        folder = self.enterContext(tempfile.TemporaryDirectory(prefix="horae-cli-", dir="/tmp"))
        server = subprocess.Popen(
            ["tools/cluster", "--standby-of", FOLDER, folder, "-F"], stderr=subprocess.DEVNULL
        )
        self.addCleanup(server.wait)
        self.addCleanup(server.send_signal, signal.SIGQUIT)
        while subprocess.run(["pg_isready", "-qh", folder], check=False).returncode != 0:
            self.assertIsNone(server.poll())
            time.sleep(0.05)
        for look in LOOKS:
            self.json(look, database=f"host={folder}")
        self.jobs("show", *sql("SELECT id FROM horae_jobs"), database=f"host={folder}")
        self.refused("the job store failed", "pause", "k", database=f"host={folder}", status=FAILED)

    def test_a_wrong_password(self) -> None:
        sql("CREATE ROLE guarded SUPERUSER LOGIN PASSWORD 'right one'")
        rules = FOLDER / "data/pg_hba.conf"
        rules.write_text("local all guarded scram-sha-256\n" + rules.read_text())
        sql("SELECT pg_reload_conf()")
        no_password = ["psql", "-Xw", "-U", "guarded", "-c", ""]
        while subprocess.run(no_password, capture_output=True, check=False).returncode == 0:
            time.sleep(0.05)
        login = DATABASE + " user=guarded password="
        said = self.refused("authentication failed", database=login + "hunter2", status=FAILED)
        self.assertNotIn("hunter2", said)
        self.jobs(database=login + "'right one'")
