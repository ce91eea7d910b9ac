"""What the examples' checks share. They wait for events, and limit time only to end a hang."""

import faulthandler
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

HOUR_MS = 3_600_000
HUNG_SECONDS = 240


class Program:
    """The example, running, with its stdout and stderr as one stream of lines."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdout
        self.process = process
        self.output = process.stdout
        self.lines: list[str] = []

    def expect(self, pattern: str) -> "re.Match[str]":
        """Reads on to the next line that matches as a whole."""
        for line in self.output:
            self.lines.append(line.rstrip("\n"))
            if match := re.fullmatch(pattern, self.lines[-1]):
                return match
        raise AssertionError(f"the output ended with no line like {pattern!r}")

    def matching(self, pattern: str) -> list[str]:
        """The lines read so far that match as a whole."""
        return [line for line in self.lines if re.fullmatch(pattern, line)]

    def finish(self, status: int = 0) -> None:
        self.lines += self.output.read().splitlines()
        assert self.process.wait() == status, f"exit status {self.process.returncode}"
        # A sanitizer may exit with the very status that is expected, so check the output too.
        assert not self.matching(".*(Sanitizer|runtime error).*")


@contextmanager
def running(*arguments: object) -> Iterator[Program]:
    """Starts the program named on the command line. Shows its output if the block fails."""
    command = [sys.argv[1], *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        program = Program(process)
        watchdog = threading.Timer(HUNG_SECONDS, process.kill)
        watchdog.start()
        try:
            yield program
        except BaseException:
            print(" ".join(command), *program.lines, sep="\n  | ", file=sys.stderr)
            raise
        finally:
            watchdog.cancel()
            process.kill()


def run_all(*checks: Callable[[], None]) -> None:
    """Runs the checks side by side, since they mostly wait. A hang ends with their stacks."""
    faulthandler.dump_traceback_later(HUNG_SECONDS + 10, exit=True)
    with ThreadPoolExecutor(len(checks)) as pool:
        for result in [pool.submit(check) for check in checks]:
            result.result()
