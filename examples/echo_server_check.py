"""Drives echo_server with sockets on loopback, on a port that the kernel picks."""

import random
import resource
import select
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from checking import HOUR_MS, Program, run_all, running

ENDLESS_WORK = b"sleep %d" % HOUR_MS


class Server:
    def __init__(self, program: Program, sockets: ExitStack) -> None:
        self.program = program
        self.sockets = sockets
        self.port = int(program.expect(r"listening on 127\.0\.0\.1:(\d+)")[1])

    def connect(self) -> socket.socket:
        return self.sockets.enter_context(socket.create_connection(("127.0.0.1", self.port)))


@contextmanager
def serving(idle_ms: int = HOUR_MS) -> Iterator[Server]:
    """Runs the server, and at the end stops it cleanly while clients are still connected."""
    with running(0, idle_ms) as program, ExitStack() as sockets:
        yield Server(program, sockets)
        program.process.terminate()
        program.finish()
        assert program.lines[-1] == "stopped"


def receive(client: socket.socket, size: int) -> bytes:
    """Reads `size` bytes, or fewer if the server closes the connection."""
    data = bytearray()
    while len(data) < size and (part := client.recv(size - len(data))):
        data += part
    return bytes(data)


def echoes(client: socket.socket, data: bytes = b"hello\n") -> bool:
    try:
        client.sendall(data)
        return receive(client, len(data)) == data
    except ConnectionError:
        return False


def check_each_client_gets_its_own_bytes() -> None:
    with serving() as server:
        clients = [server.connect() for _ in range(20)]
        for _ in range(5):
            for number, client in enumerate(clients):
                client.sendall(b"\0%03d\xff" % number)
            for number, client in enumerate(clients):
                assert receive(client, 5) == b"\0%03d\xff" % number


def check_a_half_closed_client_gets_its_reply() -> None:
    with serving() as server:
        client = server.connect()
        client.sendall(b"sleep 50")
        client.shutdown(socket.SHUT_WR)
        assert receive(client, 100) == b"sleep 50"
        server.program.expect("1: closed, end of input")


def check_a_silent_client_is_closed() -> None:
    with serving(idle_ms=200) as server:
        start = time.monotonic()
        assert server.connect().recv(1) == b""
        assert time.monotonic() - start >= 0.2
        server.program.expect("1: closed, idle")


def check_traffic_pushes_the_timeout_back() -> None:
    idle = 0.5
    with serving(idle_ms=int(idle * 1000)) as server:
        # If the machine stalls, the connection may really be idle for the whole timeout. The server
        # is then right to close it, as long as it is not early, but that proves nothing. So keep
        # trying until a connection has lived for twice the timeout.
        outlived = False
        while not outlived:
            last_active = time.monotonic()
            client = server.connect()
            opened = time.monotonic()
            while not outlived:
                now = time.monotonic()
                if not echoes(client):
                    break
                last_active = now
                outlived = now - opened > 2 * idle
                time.sleep(idle / 20)
            server.program.expect(r"\d+: closed, idle")
            assert time.monotonic() - last_active >= idle


def check_a_reset_cancels_work_in_the_pool() -> None:
    with serving() as server:
        client = server.connect()
        client.sendall(ENDLESS_WORK)
        server.program.expect("1: working")
        assert echoes(server.connect()), "blocking work holds up the loop"
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        server.program.expect("1: closed, connection lost")
        server.program.expect("1: work abandoned, cancelled")
        assert echoes(server.connect())


def check_a_reply_to_a_client_that_left_is_harmless() -> None:
    with serving() as server:
        client = server.connect()
        client.sendall(b"sleep 200")
        server.program.expect("1: working")
        client.close()
        server.program.expect("1: closed, .*")
        assert echoes(server.connect())


def check_partial_writes() -> None:
    data = memoryview(random.Random(1).randbytes(1 << 20))
    with serving() as server:
        # Send without reading until nothing more goes in: the server's writes have backed up.
        client = server.connect()
        sent = bytearray()
        while select.select([], [client], [], 0.5)[1]:
            rest = data[len(sent) % len(data) :]
            sent += rest[: client.send(rest, socket.MSG_DONTWAIT)]
        assert echoes(server.connect()), "a slow reader holds up the loop"
        assert receive(client, len(sent)) == sent
        assert echoes(client)


def check_running_out_of_descriptors() -> None:
    with serving() as server:
        first = server.connect()
        assert echoes(first)
        pid = server.program.process.pid
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, limits[1]))
        second = server.connect()
        server.program.expect("cannot accept: .*")
        assert echoes(first)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        assert echoes(second)


def check_stopping_with_work_in_the_pool() -> None:
    with serving() as server:
        assert echoes(server.connect())
        for number in range(2, 6):
            server.connect().sendall(ENDLESS_WORK)
            server.program.expect(f"{number}: working")
    assert len(server.program.matching(r"\d: closed, server stopping")) == 5
    assert len(server.program.matching(r"\d: work abandoned, cancelled")) == 4


run_all(
    check_each_client_gets_its_own_bytes,
    check_a_half_closed_client_gets_its_reply,
    check_a_silent_client_is_closed,
    check_traffic_pushes_the_timeout_back,
    check_a_reset_cancels_work_in_the_pool,
    check_a_reply_to_a_client_that_left_is_harmless,
    check_partial_writes,
    check_running_out_of_descriptors,
    check_stopping_with_work_in_the_pool,
)
