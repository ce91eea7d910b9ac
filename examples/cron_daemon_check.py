"""Drives cron_daemon with signals, and has it read crontabs as people write them."""

import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from checking import HOUR_MS, Program, run_all, running

EVERY_SECOND = "* * * * * *"
MONTHS_AWAY = f"0 0 0 1 {(time.localtime().tm_mon + 5) % 12 + 1} *"
GATED = "read x <$GATE"


class Daemon:
    """A running cron_daemon. A job can block on `read x <$GATE`, until open_gate is called or the
    check ends."""

    def __init__(self, program: Program, crontab: Path, gate: int) -> None:
        self.program = program
        self.crontab = crontab
        self.gate = gate
        self.expect = program.expect

    def reload(self, *commands: str, schedule: str = EVERY_SECOND) -> None:
        write_jobs(self.crontab, commands, schedule=schedule)
        self.program.process.send_signal(signal.SIGHUP)

    def started(self, command: str) -> tuple[int, int]:
        """Reads on to the command's next start, and gives its process id and its slot."""
        match = self.expect(rf"started (\d+) for (\d+): {re.escape(command)}")
        return int(match[1]), int(match[2])

    def pass_a_slot(self) -> None:
        """Returns once the daemon has served a slot that is yet to come. Needs a ": tick" job."""
        now = time.time()
        while self.started(": tick")[1] <= now:
            pass

    def open_gate(self) -> None:
        os.write(self.gate, b"\n")

    def stop(self) -> None:
        self.program.process.terminate()
        self.expect("stopping")


def write_jobs(
    crontab: Path, commands: tuple[str, ...], settings: str = "", schedule: str = EVERY_SECOND
) -> None:
    jobs = "".join(f"{schedule} {command}\n" for command in commands)
    crontab.write_text(f"GATE={crontab.with_name('gate')}\n{settings}{jobs}")


@contextmanager
def daemon_with(*commands: str, settings: str = "", grace_ms: int = HOUR_MS) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as folder:
        crontab, gate = Path(folder, "crontab"), Path(folder, "gate")
        write_jobs(crontab, commands, settings)
        os.mkfifo(gate)
        with (
            open(gate, "r+b", buffering=0) as held,
            running("--seconds", "--grace", grace_ms, crontab) as program,
        ):
            yield Daemon(program, crontab, held.fileno())
            program.finish()


def check_no_reload_lets_a_command_overlap_itself() -> None:
    # The lock is a folder, so the job itself tells if two of its runs ever meet.
    job = f"mkdir $GATE.lock || echo overlap; echo locked; {GATED}; rmdir $GATE.lock"
    with daemon_with(job, ": tick", ": old") as daemon:
        pid, _ = daemon.started(job)
        # The job stays, goes, comes back, and is listed twice.
        for copies in (1, 0, 1, 2):
            daemon.reload(*[job] * copies, ": tick")
            daemon.expect("loaded .*")
            daemon.pass_a_slot()
        assert len(daemon.program.matching("started .*: mkdir .*")) == 1
        reloaded = len(daemon.program.lines)
        for runs in range(2, 5):
            daemon.open_gate()
            assert daemon.expect(f"ended {pid}: (.*)")[1] == "status 0"
            pid, _ = daemon.started(job)
            # The child may print before the daemon has said that it started.
            while len(daemon.program.matching("locked")) < runs:
                daemon.expect("locked")
        daemon.stop()
    assert not daemon.program.matching("overlap")
    assert not any(line.endswith(": old") for line in daemon.program.lines[reloaded:])


def check_reloads_keep_a_run_that_waits_for_the_one_before() -> None:
    with daemon_with(GATED, ": tick") as daemon:
        pid, first = daemon.started(GATED)
        daemon.pass_a_slot()
        for _ in range(2):
            daemon.reload(GATED, schedule=MONTHS_AWAY)
            daemon.expect("loaded .*")
        reloaded = time.time()
        daemon.open_gate()
        daemon.expect(f"ended {pid}: status 0")
        assert first < daemon.started(GATED)[1] <= reloaded
        daemon.stop()


def check_a_slot_that_comes_during_a_reload_is_run() -> None:
    with daemon_with(": tick") as daemon:
        daemon.expect("loaded .*")
        # A pipe in place of the file holds the daemon inside the reload until the slot has come.
        daemon.crontab.unlink()
        os.mkfifo(daemon.crontab)
        daemon.program.process.send_signal(signal.SIGHUP)
        with daemon.crontab.open("w") as pipe:
            slot = int(time.time()) + 1
            while (left := slot - time.time()) > 0:
                time.sleep(left)
            pipe.write(f"{MONTHS_AWAY} : tick\n")
        daemon.expect("loaded .*")
        assert slot <= daemon.started(": tick")[1] <= time.time()
        daemon.stop()


def check_a_reload_changes_a_schedule_and_a_setting() -> None:
    job = 'echo "is $WORD"'
    with daemon_with() as daemon:
        daemon.expect("loaded .*")
        for word, schedule in (("old", MONTHS_AWAY), ("new", EVERY_SECOND)):
            write_jobs(daemon.crontab, (job,), f"WORD={word}\n", schedule)
            daemon.program.process.send_signal(signal.SIGHUP)
            daemon.expect("loaded .*")
        assert daemon.expect("is (.*)")[1] == "new"
        daemon.stop()


def check_a_job_removed_while_it_runs_goes_on() -> None:
    with daemon_with("read x <$GATE; exit 7") as daemon:
        pid = daemon.expect(r"started (\d+) for \d+: .*")[1]
        daemon.reload()
        daemon.expect("loaded .*")
        daemon.open_gate()
        assert daemon.expect(f"ended {pid}: (.*)")[1] == "status 7"
        daemon.stop()


def check_reloading_never_repeats_a_slot() -> None:
    with daemon_with(": tick") as daemon:
        daemon.expect("loaded .*")
        while len(daemon.program.matching("started .*")) < 3:
            daemon.program.process.send_signal(signal.SIGHUP)
            daemon.expect("loaded .*")
            time.sleep(0.01)
        daemon.stop()
    slots = [line.split()[3] for line in daemon.program.matching("started .*")]
    assert slots == sorted(set(slots))


def check_a_bad_file_keeps_the_old_jobs() -> None:
    with daemon_with(": old") as daemon:
        daemon.expect("loaded .*")
        daemon.crontab.write_text(f"{EVERY_SECOND} : new\n\n0 0 25 * * * : late\n")
        daemon.program.process.send_signal(signal.SIGHUP)
        daemon.expect(".*/crontab:3: hour field: 25 .*")
        daemon.expect(".*: keeping the old jobs")
        daemon.expect(r"started \d+ for \d+: : old")

        daemon.crontab.unlink()
        daemon.program.process.send_signal(signal.SIGHUP)
        daemon.expect(".*/crontab: No such file or directory")
        daemon.expect(r"started \d+ for \d+: : old")
        daemon.stop()
    assert not daemon.program.matching(".*: new")


def check_a_job_may_finish_within_the_grace_period() -> None:
    with daemon_with("trap '' TERM; echo ready; read x <$GATE") as daemon:
        daemon.expect("ready")
        daemon.stop()
        daemon.reload(": new")
        daemon.open_gate()
        assert daemon.expect(r"ended \d+: (.*)")[1] == "status 0"
    assert len(daemon.program.matching("(started|loaded) .*")) == 2


def check_a_job_is_killed_after_the_grace_period() -> None:
    # The subshell is a grandchild. Unless it dies too, the daemon's output never ends.
    job = "trap '' TERM; (echo ready; read x <$GATE); true"
    with daemon_with(job, grace_ms=300) as daemon:
        daemon.expect("ready")
        start = time.monotonic()
        daemon.stop()
        assert daemon.expect(r"ended \d+: (.*)")[1] == f"signal {signal.SIGKILL:d}"
        assert time.monotonic() - start >= 0.3


def check_children_start_with_no_signal_blocked() -> None:
    # Python stands in for the shell, since some shells clear the mask themselves.
    job = (
        "import os, signal; mask = signal.pthread_sigmask(signal.SIG_BLOCK, []); "
        "os.write(1, f'blocked {len(mask)}\\n'.encode()); open(os.environ['GATE']).read()"
    )
    with daemon_with(job, settings=f"SHELL={sys.executable}\n") as daemon:
        assert daemon.expect(r"blocked (\d+)")[1] == "0"
        daemon.stop()
        assert daemon.expect(r"ended \d+: (.*)")[1] == f"signal {signal.SIGTERM:d}"


def check_the_latest_setting_reaches_a_job() -> None:
    with daemon_with('echo "is $WORD"', settings="WORD=old\nWORD = 'a  b'\n") as daemon:
        assert daemon.expect("is (.*)")[1] == "a  b"
        daemon.stop()


def printed(content: bytes, status: int = 0) -> list[str]:
    with tempfile.NamedTemporaryFile() as crontab:
        Path(crontab.name).write_bytes(content)
        with running("--print", crontab.name) as program:
            program.finish(status)
        return [line.rpartition(f"{crontab.name}:")[2] for line in program.lines]


def check_crontabs_as_people_write_them() -> None:
    text = (
        'MAILTO=""\n'
        "# m h dom mon dow command\n"
        "\n"
        "  CRON_TZ = Europe/Paris\n"
        "30  2\t* *\tmon-fri\ttar czf \"$(date +\\%F).tgz\"  /srv # nightly\n"
        "\t# 0 0 * * * retired\n"
        "@daily A=1 café\n"
    )
    for content in (
        text.encode(),
        text.encode("utf-8-sig"),
        text.rstrip().encode(),
        text.replace("\n", "\r\n").encode(),
        text.replace("\n", " \t\n").encode(),
    ):
        assert printed(content) == [
            "MAILTO=",
            "CRON_TZ=Europe/Paris",
            '30 2 * * mon-fri -> tar czf "$(date +%F).tgz"  /srv # nightly',
            "@daily -> A=1 café",
        ], content
    assert printed(b"") == []
    assert printed(b"CRON_TZ=\n@daily job") == ["CRON_TZ=", "@daily -> job"]


def check_faults_name_the_line_and_the_cause() -> None:
    for content, line, cause in (
        (b"# note\n60 * * * * job\n", 2, "minute field: 60"),
        (b"0 0 * * job\n", 1, "job"),
        (b"0 0 * * *\n", 1, "no command"),
        (b"0 0 * * * * job\n", 1, "--seconds"),
        (b"@daily date +%F\n", 1, "write % as \\%"),
        (b"@reboot job\n", 1, "@reboot"),
        (b"CRON_TZ=Mars/Olympus\n@daily job\n", 2, "Mars/Olympus"),
        (b"CRON_TZ=UTC 0 0 * * * job\n", 1, "a line of its own"),
        ("0\u00a05 * * * job now".encode(), 1, "no-break space"),
        (b"# note\r@daily job\r", 1, "carriage return"),
        ("@daily job".encode("utf-16"), 1, "UTF-8"),
    ):
        (message,) = printed(content, status=1)
        assert message.startswith(f"{line}: ") and cause in message, message


run_all(
    check_no_reload_lets_a_command_overlap_itself,
    check_reloads_keep_a_run_that_waits_for_the_one_before,
    check_a_slot_that_comes_during_a_reload_is_run,
    check_a_reload_changes_a_schedule_and_a_setting,
    check_a_job_removed_while_it_runs_goes_on,
    check_reloading_never_repeats_a_slot,
    check_a_bad_file_keeps_the_old_jobs,
    check_a_job_may_finish_within_the_grace_period,
    check_a_job_is_killed_after_the_grace_period,
    check_children_start_with_no_signal_blocked,
    check_the_latest_setting_reaches_a_job,
    check_crontabs_as_people_write_them,
    check_faults_name_the_line_and_the_cause,
)
