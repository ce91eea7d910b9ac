"""Headless Chromium, driven through chromedriver's HTTP protocol."""

import base64
import http.client
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

TAB, ENTER = "\ue004", "\ue007"

# No name resolves, so the browser reaches nothing but the tests' own servers.
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server""".split()
FLAGS.append("--host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")


def eventually(holds: Callable[[], object]) -> None:
    """The limit only makes a failure show where it happened."""
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.05)


class Browser:
    def __init__(self) -> None:
        self.driver = subprocess.Popen(
            ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
        )
        assert self.driver.stdout
        started = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout)
        self.port = int(next(filter(None, started))[1])
        self.session = ""
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)  # or it does not start as root
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        self.session = "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def close(self) -> None:
        self.call("", "DELETE")
        self.driver.terminate()
        self.driver.communicate()

    def call(self, path: str, method: str = "POST", **body: Any) -> Any:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            text = json.dumps(body) if method == "POST" else None
            connection.request(method, f"/session{self.session}{path}", text)
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def open(self, url: str) -> None:
        self.call("/url", url=url)

    def value(self, expression: str) -> Any:
        return self.call("/execute/sync", script=f"return {expression}", args=[])

    def text(self) -> str:
        return str(self.value("document.body.innerText"))

    def press(self, *keys: str) -> None:
        strokes = [{"type": way, "value": key} for key in keys for way in ["keyDown", "keyUp"]]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def leave_by(self, action: Callable[[], object]) -> None:
        """Does something that loads another document, and waits for that."""
        self.value("window.old = true")
        action()
        eventually(lambda: self.value("!window.old && document.readyState === 'complete'"))

    def click(self, selector: str) -> None:
        (element,) = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{element}/click")

    def follow(self, selector: str) -> None:
        self.leave_by(lambda: self.click(selector))

    def emulate(self, width: int, height: int, scheme: str) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=size)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.call("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params=media)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("/screenshot", "GET"))

    def complaints(self) -> list[str]:
        """The console's errors since the last call, which include what the policy has blocked."""
        entries = self.call("/se/log", type="browser")
        return [entry["message"] for entry in entries if entry["level"] == "SEVERE"]
