"""A running `horae-jobs serve`, and requests to it."""

import http.client
import json
import signal
import subprocess
import unittest
from contextlib import closing
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlsplit

from rig import COMMAND, DATABASE


@dataclass
class Document(HTMLParser):
    """What a parser makes of some HTML: its elements with their attributes, and its text."""

    elements: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    text: str = ""

    def __post_init__(self) -> None:
        HTMLParser.__init__(self)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append((tag, {name: value or "" for name, value in attrs}))

    def handle_data(self, data: str) -> None:
        self.text += data

    def values(self, tag: str, attribute: str, start: str = "") -> list[str]:
        found = [each.get(attribute) for name, each in self.elements if name == tag]
        return [value for value in found if value is not None and value.startswith(start)]


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: str

    @property
    def document(self) -> Document:
        document = Document()
        document.feed(self.body)
        document.close()
        return document


class Page:
    """It is stopped when the test ends, and must then exit with 0."""

    def __init__(self, test: unittest.TestCase, *options: str, database: str = DATABASE) -> None:
        self.process = subprocess.Popen(
            [COMMAND, database, "serve", *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.said = ""
        test.addCleanup(self.stop)
        assert self.process.stdout
        self.link = self.process.stdout.readline().strip()
        if "--json" in options:
            self.link = json.loads(self.link)["link"]
        parts = urlsplit(self.link)
        assert parts.hostname and parts.port, self.link
        self.address = (parts.hostname, parts.port)
        self.origin = f"http://{parts.netloc}"
        self.token = parts.query.removeprefix("token=")
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def stop(self, how: signal.Signals = signal.SIGTERM) -> str:
        """Returns all that it printed after the link."""
        if self.process.returncode is None:
            self.process.send_signal(how)
            self.said = "".join(self.process.communicate())
        assert self.process.returncode == 0, (self.process.returncode, self.said)
        return self.said

    def ask(
        self, path: str, headers: dict[str, str], method: str = "GET", body: str | None = None
    ) -> Answer:
        with closing(http.client.HTTPConnection(*self.address)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def get(self, screen: str, status: int = 200) -> Answer:
        answer = self.ask(f"/{screen}", self.bearer)
        assert answer.status == status, (screen, answer.status, answer.body)
        return answer

    def text(self, screen: str, status: int = 200) -> str:
        return self.get(screen, status).document.text

    def post(self, change: str, status: int = 303) -> str:
        """Returns the text of the screen that it leads to."""
        answer = self.ask(f"/{change}", self.bearer, "POST")
        assert answer.status == status, (change, answer.status, answer.body)
        return self.text(answer.headers["Location"].removeprefix("./")) if status == 303 else ""

    def enter(self) -> tuple[str, dict[str, str]]:
        """Follows the link as a browser does. Returns the folder, and the cookie's header."""
        headers = self.ask(f"/?token={self.token}", {}).headers
        return headers["Location"], {"Cookie": headers["Set-Cookie"].split(";")[0]}
