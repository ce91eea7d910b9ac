"""Naming a file."""

import os
import subprocess

from rig import COMMAND, DATABASE, FAILED, FOLDER, LOOKS, Case, add, cells, sql


class Files(Case):
    def test_a_mistyped_path_creates_nothing(self) -> None:
        before = set(FOLDER.iterdir())
        for line in ["counts", "list", "show 1", "put k p", "cancel k a", "retry 1", "remove 1"]:
            cause = 'cannot open "job.db": No such file'
            self.refused(cause, *line.split(), database="job.db", status=FAILED)
        self.refused('"jobs.db\\r"', database="jobs.db\r", status=FAILED)
        self.refused("ends with space", "init", database="jobs.db\r")
        self.refused("give a plain path", database="file:job.db?mode=rwc")
        self.refused("give a plain path", "init", database="sqlite:///job.db")
        self.refused("unable to open", "init", database="nowhere/\x1b[2J.db", status=FAILED)
        self.assertEqual(set(FOLDER.iterdir()), before)

    def test_what_is_no_store_is_left_as_it_is(self) -> None:
        sql("DROP TABLE horae_schema")
        (FOLDER / "empty").touch()
        (FOLDER / "notes").write_text("not a database, but long enough to be taken for one\n" * 9)
        for name, cause in [
            ("jobs.db", "no horae tables"),
            ("empty", "'init' makes them"),
            ("notes", "not a database"),
        ]:
            before = (FOLDER / name).read_bytes()
            self.refused(cause, "put", "k", "p", database=name, status=FAILED)
            self.assertEqual((FOLDER / name).read_bytes(), before)
        self.refused("a directory", database=".", status=FAILED)

    def test_a_file_may_be_named_like_a_command_or_a_setting(self) -> None:
        for name in ["list", "env=prod.db", "my jobs é.db"]:
            self.jobs("init", database="./" + name)
            self.addCleanup((FOLDER / name).unlink)
            self.jobs("put", "k", name, database=name)
            self.assertEqual(cells(self.jobs("list", database=name))[0][7], name)

    def test_a_kind_that_is_not_utf8_is_escaped_and_can_be_removed(self) -> None:
        add("k", "dead")
        sql("UPDATE horae_jobs SET kind = CAST(x'9b324aff' AS TEXT)")
        self.assertEqual(cells(self.jobs())[0][0], r"\x9b2J\xff")
        self.assertEqual(self.json("list")[0]["kind"], "\ufffd2J\ufffd")
        self.assertEqual(self.metrics()[r'horae_jobs{kind="\\x9b2J\\xff",state="dead"}'], 1)
        self.assertIn("dead", self.jobs("show", *sql("SELECT id FROM horae_jobs")))
        self.assertEqual(self.jobs("remove", *sql("SELECT id FROM horae_jobs")), "removed 1 job\n")

    def test_a_file_that_is_read_only_can_be_looked_at(self) -> None:
        self.jobs("put", "k", "", "--key", "a", "--period", "1h")
        [job] = sql("SELECT id FROM horae_jobs")
        os.chmod(DATABASE, 0o444)
        # Root may write to any file, until it gives up that right.
        limited = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        for line in [*LOOKS, f"show {job}", "pause k"]:
            words = [*limited, COMMAND, DATABASE, *line.split()]
            run = subprocess.run(words, capture_output=True, check=False)
            self.assertEqual(run.returncode, FAILED if line == "pause k" else 0, run)
