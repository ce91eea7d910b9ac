"""Who gets into the page, its limits, and how it starts and stops."""

import signal
import socket
from contextlib import ExitStack, suppress

from page_rig import Page
from rig import FAILED, FOLDER, Case, add, sql

SCREENS = ["", "schedules", "jobs", "job?id=1", "metrics", "style.css", "refresh.js", "nothing"]


def states() -> list[str]:
    return sql("SELECT state FROM horae_jobs ORDER BY id")


class Guards(Case):
    def test_every_request_needs_a_token(self) -> None:
        add("k", "dead")
        page, other = Page(self, "--json"), Page(self)
        self.assertRegex(page.link, r"^http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}$")
        for screen in SCREENS:
            self.assertEqual(page.ask(f"/{screen}", {}).status, 401, screen)
        for wrong in ["", page.token[:-1], page.token + "0", other.token]:
            self.assertEqual(page.ask(f"/?token={wrong}", {}).status, 401, wrong)
            self.assertEqual(page.ask("/", {"Authorization": f"Bearer {wrong}"}).status, 401, wrong)
        self.assertEqual(page.ask(f"/retry?state=dead&token={page.token}", {}, "POST").status, 401)
        self.assertEqual(states(), ["dead"])
        self.assertEqual(page.ask("/", page.bearer, "DELETE").status, 405)

    def test_the_token_is_traded_for_a_cookie_that_is_only_for_one_folder(self) -> None:
        page = Page(self)
        entry = page.ask(f"/?token={page.token}", {})
        folder, cookie = page.enter()
        self.assertEqual(entry.status, 303)
        self.assertIn(f"; Path={folder}; HttpOnly; SameSite=Lax", entry.headers["Set-Cookie"])
        inside = page.ask(folder, cookie)
        self.assertEqual(inside.status, 200)
        self.assertEqual(page.ask(folder, {}).status, 401)
        self.assertEqual(page.ask("/", cookie).status, 401)
        self.assertEqual(page.ask(folder, {"Cookie": f"horae=x; {cookie['Cookie']}"}).status, 200)
        self.assertIn("default-src 'none'", inside.headers["Content-Security-Policy"])
        self.assertNotIn("unsafe", inside.headers["Content-Security-Policy"])
        self.assertNotIn(page.token, f"{entry.headers}{inside.headers}{inside.body}{page.stop()}")

    def test_a_scraper_gets_in_with_the_token_of_a_file(self) -> None:
        file, token = FOLDER / "token", "a-token/of+a.scraper=="
        file.write_text(f"{token}\r\n")
        add("k", "dead")
        page = Page(self, "--token-file", str(file))
        answer = page.ask("/metrics", {"Authorization": f"bearer {token}"})
        self.assertIn("text/plain; version=0.0.4", answer.headers["Content-Type"])
        self.assertIn('kind="k"', answer.body)
        self.assertEqual(page.ask(f"/metrics?token={page.token}", {}).status, 200)
        self.assertNotIn(token, page.link + page.stop())
        for bad in ["", "short", "two words that are long enough", "x" * 257, "x" * 20 + "\0"]:
            file.write_text(bad)
            self.refused("one word of 16 to 256", "serve", "--token-file", str(file))
        self.refused("cannot read the token file", "serve", "--token-file", "none", status=FAILED)

    def test_it_answers_only_to_its_own_host_names(self) -> None:
        page = Page(self, "--allow-host", "jobs.test")
        for status, hosts in [
            (200, ["localhost", "LocalHost:9", "127.0.0.1:8000", "[::1]:80", "jobs.test:443"]),
            (421, ["", "other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1"]),
            (421, ["localhost:80@other.test", "[::1", "[::1]x", "[localhost]", "x" * 300]),
        ]:
            for host in hosts:
                self.assertEqual(page.ask("/", page.bearer | {"Host": host}).status, status, host)

    def test_a_change_must_come_from_the_pages_own_form(self) -> None:
        add("k", "dead")
        page = Page(self)
        folder, cookie = page.enter()
        form = "secret=" + page.ask(f"{folder}jobs", cookie).document.values("input", "value")[-1]
        change = f"{folder}retry?state=dead"
        attempts: list[tuple[dict[str, str], str]] = [
            ({}, ""),
            ({}, "secret="),
            ({"Origin": page.origin}, form[:-1]),
            ({"Origin": "http://127.0.0.1:1"}, form),
            ({"Origin": "null"}, form),
            ({"Sec-Fetch-Site": "same-site"}, form),
            ({"Sec-Fetch-Site": "cross-site"}, form),
        ]
        for headers, body in attempts:
            self.assertEqual(page.ask(change, cookie | headers, "POST", body).status, 403, headers)
        self.assertEqual(page.ask(change, cookie).status, 405)
        self.assertEqual(page.ask(f"{folder}remove?state=dead", cookie).status, 200)
        self.assertEqual(states(), ["dead"])
        own = {"Origin": page.origin, "Sec-Fetch-Site": "same-origin"}
        self.assertEqual(page.ask(change, cookie | own, "POST", form).status, 303)
        self.assertEqual(states(), ["waiting"])

    def test_read_only(self) -> None:
        add("k", "dead")
        (job,) = sql("SELECT id FROM horae_jobs")
        page = Page(self, "--read-only")
        for change in [f"retry?id={job}", f"run?id={job}", f"remove?id={job}"]:
            page.post(change, 403)
        page.post("pause?kind=k", 403)
        page.post("resume?kind=k", 403)
        for screen in ["", "jobs?state=dead", f"job?id={job}"]:
            document = page.get(screen).document
            self.assertIn("read-only", document.text)
            self.assertEqual(document.values("form", "method"), [])
            self.assertEqual(document.values("a", "href", "remove"), [])
        self.assertEqual(states(), ["dead"])

    def test_limits_of_a_request(self) -> None:
        add("k", "dead")
        page = Page(self)
        large = page.bearer | {"Content-Length": "1025"}
        self.assertEqual(page.ask("/retry?state=dead", large, "POST").status, 413)
        head = "POST /retry?state=dead HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Authorization: Bearer {page.token}\r\n"
        for request in [
            f"{head}Filler: {'x' * 33000}\r\n\r\n",
            f"{head}Transfer-Encoding: chunked\r\n\r\n800\r\n{'x' * 2048}\r\n0\r\n\r\n",
        ]:
            # The server may close the connection before it has read all of the request.
            with socket.create_connection(page.address) as client, suppress(ConnectionError):
                client.sendall(request.encode())
                self.assertRegex(client.recv(12), rb"^$| 4..$")
        self.assertEqual(states(), ["dead"])
        page.get("")

    def test_slow_clients_hold_up_no_other_and_no_stop(self) -> None:
        page = Page(self)
        with ExitStack() as stack:
            slow = []
            for _ in range(80):
                slow.append(stack.enter_context(socket.create_connection(page.address)))
                slow[-1].sendall(b"GET / HTTP/1.1\r\nHost: local")
            page.get("")
            with suppress(ConnectionError):
                self.assertEqual(slow[0].recv(1), b"")
            # Had the answer waited for the others to time out, this one would be closed too.
            slow[-1].sendall(b"host\r\n\r\n")
            self.assertEqual(slow[-1].recv(12), b"HTTP/1.1 401")
            self.assertEqual(page.stop(signal.SIGINT), "")

    def test_bad_options(self) -> None:
        self.refused("--port takes a number", "serve", "--port", "65536")
        self.refused("--listen takes an address", "serve", "--listen", "127.0.0.1:80")
        self.refused("--allow-host takes one host name", "serve", "--allow-host", "a:80")
        self.refused("cannot open", "serve", database="missing.db", status=FAILED)
        taken = str(Page(self).address[1])
        self.refused("cannot listen on port", "serve", "--port", taken, status=FAILED)
