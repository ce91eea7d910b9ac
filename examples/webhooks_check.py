"""Runs webhooks against flaky servers on loopback, and judges it by what they see."""

import os
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from checking import HOUR_MS, Program, run_all, running

# As in webhooks.c.
CAP = 4
INTERVAL = 0.05
ATTEMPTS = 5


@dataclass
class Request:
    body: str
    arrived: float
    ended: float | None = None  # just before its answer, or once the sender has hung up


class Host(ThreadingHTTPServer):
    """A body is a name and the steps for its attempts, as in "a1 503 drop 200". The last repeats.

    A step is a status, with ":SECONDS" for a Retry-After; "drop", which hangs up; "hang", which
    waits for the sender to; or "gate", which answers 200 once the gate is open.
    """

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.changed = threading.Condition()
        self.gate = threading.Event()
        self.requests: list[Request] = []
        self.most_at_once = 0

    def event(self, customer: str, body: str) -> str:
        return f"{customer} http://127.0.0.1:{self.server_port}/{customer} {body}"

    def names(self, prefix: str = "") -> list[str]:
        return [r.body.split()[0] for r in self.requests if r.body.startswith(prefix)]

    def wait_until(self, condition: Callable[[], object]) -> None:
        with self.changed:
            self.changed.wait_for(condition)


class Handler(BaseHTTPRequestHandler):
    server: Host

    def do_POST(self) -> None:
        host = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        with host.changed:
            steps = body.split()[1:]
            step = steps[min(sum(r.body == body for r in host.requests), len(steps) - 1)]
            request = Request(body, time.monotonic())
            host.requests.append(request)
            at_once = sum(r.ended is None for r in host.requests)
            host.most_at_once = max(host.most_at_once, at_once)
            host.changed.notify_all()
        if step == "hang":
            self.rfile.read()
        elif step == "gate":
            host.gate.wait()
        with host.changed:
            request.ended = time.monotonic()
            host.changed.notify_all()
        if step not in ("hang", "drop"):
            status, _, seconds = step.replace("gate", "200").partition(":")
            self.send_response(int(status))
            if seconds:
                self.send_header("Retry-After", seconds)
            self.end_headers()
            self.wfile.write(b"a body that the sender must not print\n")

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serving() -> Iterator[Host]:
    with Host() as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield host
        finally:
            host.gate.set()
            host.shutdown()


@contextmanager
def sending(
    events: list[str], timeout_ms: int = HOUR_MS, grace_ms: int = HOUR_MS
) -> Iterator[tuple[Program, Path]]:
    """Gives the program, and its file of unsent events."""
    with tempfile.TemporaryDirectory() as folder:
        source, unsent = Path(folder, "events"), Path(folder, "unsent")
        source.write_text("".join(f"{event}\n" for event in events))
        with running(source, unsent, timeout_ms, grace_ms) as program:
            yield program, unsent
            assert not program.matching(".*must not print.*")


def metrics(program: Program) -> dict[str, int]:
    (line,) = program.matching("completed=.*")
    return {name: int(value) for name, value in (pair.split("=") for pair in line.split())}


def check_each_customer_keeps_its_order_through_failures() -> None:
    scripts = ["503 500 200", "200", "drop 204", "408 429 200", "200"]
    with serving() as host:
        events = [host.event(c, f"{c}{i} {s}") for i, s in enumerate(scripts) for c in "abc"]
        with sending(events) as (program, _):
            program.finish()
            for c in "abc":
                attempts = [f"{c}{i}" for i, s in enumerate(scripts) for _ in s.split()]
                assert host.names(c) == attempts
                own = [r for r in host.requests if r.body.startswith(c)]
                assert all(a.ended and a.ended <= b.arrived for a, b in zip(own, own[1:]))
            seen = metrics(program)
            assert (seen["completed"], seen["failed"], seen["cancelled"]) == (len(events), 0, 0)
            assert seen["runs"] == len(host.requests)
            assert seen["failed_runs"] == len(host.requests) - len(events)


def check_a_full_host_gets_no_more_and_holds_up_no_other() -> None:
    with serving() as slow, serving() as fast:
        events = [slow.event(f"c{i}", f"s{i} gate") for i in range(3 * CAP)]
        events += [fast.event("c0", f"f{i} 200") for i in range(6 * CAP)]
        with sending(events) as (program, _):
            slow.wait_until(lambda: len(slow.requests) >= CAP)
            # By now the rate alone would have let all of the slow host's events start.
            fast.wait_until(lambda: len(fast.requests) == 6 * CAP)
            assert len(slow.requests) == CAP
            held = time.monotonic() - slow.requests[0].arrived
            slow.gate.set()
            program.finish()
            assert (len(slow.requests), slow.most_at_once) == (3 * CAP, CAP)
            assert metrics(program)["longest_wait_ms"] >= int(held * 1000)


def check_every_attempt_keeps_to_the_rate() -> None:
    with serving() as host:
        start = time.monotonic()
        with sending([host.event(f"c{i}", f"e{i} 503 200") for i in range(20)]) as (program, _):
            program.finish()
            assert len(host.requests) == 40
            for earlier, request in enumerate(host.requests):
                assert request.arrived >= start + earlier * INTERVAL, earlier


def check_retry_after_is_obeyed_and_costs_no_attempt() -> None:
    script = "a0 429:1 503:2 " + "500 " * (ATTEMPTS - 1) + "200"
    with serving() as host, sending([host.event("a", script)]) as (program, _):
        program.finish()
        assert metrics(program)["failed_runs"] == ATTEMPTS - 1
        first, second, third = host.requests[:3]
        assert first.ended and second.arrived >= first.ended + 1
        assert second.ended and third.arrived >= second.ended + 2


def check_retry_after_pauses_the_whole_host() -> None:
    with serving() as busy, serving() as other:
        events = [busy.event("a", "a0 429:3600 200")]
        events += [busy.event(f"c{i}", f"c{i} gate") for i in range(3 * CAP)]
        events += [other.event("b", f"b{i} 200") for i in range(6 * CAP)]
        with sending(events, grace_ms=0) as (program, unsent):
            # The refusal frees one of the host's permits. Without the pause, another event would
            # take it.
            other.wait_until(lambda: len(other.requests) == 3 * CAP)
            busy.gate.set()
            other.wait_until(lambda: len(other.requests) == 6 * CAP)
            program.process.terminate()
            program.finish()
            assert len(busy.requests) <= CAP
            assert len(unsent.read_text().splitlines()) > 2 * CAP


def check_giving_up_is_reported_and_lets_the_next_event_go() -> None:
    with serving() as host:
        events = [host.event("a", body) for body in ("a0 400", "a1 500", "a2 200")]
        with sending(events) as (program, _):
            program.finish(1)
            assert host.names() == ["a0"] + ["a1"] * ATTEMPTS + ["a2"]
            assert program.lines[:3] == [
                "gave up a0 400: HTTP 400",
                "gave up a1 500: HTTP 500",
                "delivered a2 200",
            ]
            assert (metrics(program)["completed"], metrics(program)["failed"]) == (1, 2)


def check_a_slow_attempt_is_dropped_and_tried_again() -> None:
    with serving() as host:
        start = time.monotonic()
        with sending([host.event("a", "a0 hang 200")], timeout_ms=2000) as (program, _):
            program.finish()
            host.wait_until(lambda: host.requests[0].ended)
            assert (host.requests[0].ended or 0) >= start + 2
            assert host.requests[1].arrived >= start + 2
            assert program.matching("delivered a0 .*")


def check_sending_goes_on_in_the_grace_period() -> None:
    with serving() as host:
        events = [host.event("a", "a0 gate"), host.event("a", "a1 503 200")]
        with sending(events) as (program, unsent):
            host.wait_until(lambda: host.requests)
            program.process.terminate()
            program.expect("stopping")
            host.gate.set()
            program.finish()
            assert host.names() == ["a0", "a1", "a1"]
            assert unsent.read_text() == ""


def check_what_is_left_after_the_grace_period_is_saved_in_order() -> None:
    with serving() as slow, serving() as busy:
        # Customer a is stopped in flight, and b while its host is paused.
        scripts = {"a": (slow, "hang 200"), "b": (busy, "429:3600 200")}
        events = [
            host.event(c, f"{c}{i} {script if i == 1 else 200}")
            for i in range(5)
            for c, (host, script) in scripts.items()
        ]
        with sending(events, grace_ms=300) as (program, unsent):
            slow.wait_until(lambda: "a1" in slow.names())
            busy.wait_until(lambda: "b1" in busy.names())
            start = time.monotonic()
            program.process.terminate()
            program.finish()
            slow.wait_until(lambda: all(r.ended for r in slow.requests))
            assert max(r.ended or 0 for r in slow.requests) >= start + 0.3
            saved = unsent.read_text().splitlines()
            assert sorted(saved) == sorted(events[2:]), saved
            assert metrics(program)["cancelled"] == len(saved)
        with sending(saved) as (program, _):
            program.finish()
            for c, (host, _script) in scripts.items():
                assert host.names(c) == [f"{c}{i}" for i in (0, 1, 1, 2, 3, 4)], saved


def check_a_bad_line_sends_nothing() -> None:
    with serving() as host, sending([host.event("a", "a0 200"), "b"]) as (program, _):
        program.finish(1)
        assert program.matching(".*/events:2: expected CUSTOMER URL BODY")
        assert not host.requests


# Every check runs with a proxy set that refuses connections, since its socket never listens.
with socket.socket() as proxy:
    proxy.bind(("127.0.0.1", 0))
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[variable]
    os.environ["http_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    run_all(
        check_each_customer_keeps_its_order_through_failures,
        check_a_full_host_gets_no_more_and_holds_up_no_other,
        check_every_attempt_keeps_to_the_rate,
        check_retry_after_is_obeyed_and_costs_no_attempt,
        check_retry_after_pauses_the_whole_host,
        check_giving_up_is_reported_and_lets_the_next_event_go,
        check_a_slow_attempt_is_dropped_and_tried_again,
        check_sending_goes_on_in_the_grace_period,
        check_what_is_left_after_the_grace_period_is_saved_in_order,
        check_a_bad_line_sends_nothing,
    )
