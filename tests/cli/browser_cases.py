"""The page in Chromium, while the three replicas of examples/shop.c are at work. Screenshots are
left in Bazel's folder for a test's outputs."""

import os
import subprocess
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from browser import ENTER, TAB, Browser, eventually
from page_rig import Page
from rig import COMMAND, DATABASE, FOLDER, add, sql

# The lowest contrast of any text with what is behind it, as WCAG reckons it.
LOWEST_CONTRAST = """(() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
    .map(c => c <= .04045 ? c / 12.92 : ((c + .055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [.2126, .7152, .0722][i], .05);
  const behind = at => getComputedStyle(at).backgroundColor.startsWith('rgba')
    ? behind(at.parentElement) : getComputedStyle(at).backgroundColor;
  return Math.min(...[...document.body.querySelectorAll('*')]
    .filter(at => [...at.childNodes].some(node => node.data?.trim()) && !at.matches('.unseen'))
    .map(at => light(getComputedStyle(at).color) / light(behind(at)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
})()"""

OVERFLOWS = """[document.documentElement, ...document.querySelectorAll('.card')]
  .some(box => box.scrollWidth > box.clientWidth)"""


def count(condition: str) -> int:
    return int(sql(f"SELECT count(*) FROM horae_jobs WHERE {condition}")[0])


class InChromium(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        shop = subprocess.Popen(["examples/shop", DATABASE], stdout=subprocess.PIPE)
        cls.addClassCleanup(shop.communicate)
        cls.addClassCleanup(shop.terminate)
        assert shop.stdout and shop.stdout.readline()
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
        eventually(lambda: count("kind = 'email' AND state = 'dead'"))
        eventually(lambda: count("kind = 'backup' AND streak > 0"))

    def setUp(self) -> None:
        self.browser.emulate(1280, 900, "light")
        self.page = Page(self)
        self.browser.open(self.page.link)
        self.folder = self.browser.value("location.href")
        self.browser.complaints()

    def test_each_screen_fits_and_can_be_read(self) -> None:
        browser = self.browser
        (job,) = sql("SELECT id FROM horae_jobs WHERE kind = 'backup'")
        for name, screen, words in [
            ("overview", "", "The schedule backup / offsite"),
            ("schedules", "schedules", "02:30 Europe/Paris"),
            ("dead", "jobs?state=dead", "550 No such mailbox"),
            ("job", f"job?id={job}", "No space left"),
            ("remove", f"remove?id={job}", "It is a schedule"),
        ]:
            browser.open(self.folder + screen)
            for width, scheme in [(1280, "light"), (360, "dark")]:
                with self.subTest(screen=name, width=width):
                    browser.emulate(width, 900, scheme)
                    self.assertIn(words, browser.text())
                    self.assertFalse(browser.value(OVERFLOWS))
                    self.assertGreaterEqual(browser.value(LOWEST_CONTRAST), 4.5)
                    back = browser.value("getComputedStyle(document.body).backgroundColor")
                    self.assertEqual(int(back[4:].split(",")[0]) < 128, scheme == "dark")
                    outputs = Path(os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR", FOLDER))
                    (outputs / f"{name}-{width}.png").write_bytes(browser.screenshot())
        self.assertEqual(browser.complaints(), [])
        self.assertNotIn(self.page.token, self.folder)

    def test_the_keyboard_keeps_its_place_through_a_refresh_and_resumes_a_kind(self) -> None:
        browser, focused = self.browser, "document.activeElement.ariaLabel"
        for _ in range(100):
            if browser.value(focused) != "Resume newsletter":
                browser.press(TAB)
        add("arrived-meanwhile", "waiting")
        eventually(lambda: "arrived-meanwhile" in browser.text())
        self.assertEqual(browser.value(focused), "Resume newsletter")
        browser.leave_by(lambda: browser.press(ENTER))
        self.assertIn("Resumed.", browser.text())
        eventually(lambda: count("kind = 'newsletter'") < 120)
        browser.click("#live input")  # a refresh would replace the button that is found next
        browser.follow("[aria-label='Pause newsletter']")
        self.assertIn("Paused.", browser.text())
        self.assertEqual(browser.complaints(), [])

    def test_filter_retry_and_remove(self) -> None:
        browser, kind = self.browser, "<img src=x>"
        add(kind, "dead", 3)
        browser.follow("nav a[href=jobs]")
        browser.follow("a[href='jobs?state=dead']")
        browser.click("input[name=kind]")
        browser.leave_by(lambda: browser.press(*kind, ENTER))
        self.assertEqual(browser.value("document.querySelectorAll('a.id, main img').length"), 3)
        browser.follow("[aria-label=Jobs] button.retry")
        self.assertIn("Retried 1 job.", browser.text())
        browser.follow("[aria-label=Errors] a.button")
        self.assertIn("Remove 2 dead jobs?", browser.text())
        self.assertEqual(count(f"kind = '{kind}'"), 3)
        browser.follow("button.remove")
        self.assertEqual(sql(f"SELECT state FROM horae_jobs WHERE kind = '{kind}'"), ["waiting"])
        self.assertEqual(browser.complaints(), [])

    def test_a_site_on_another_port_gets_no_cookie_and_makes_no_change(self) -> None:
        """It is even given the folder's name and the forms' secret, which it could not know."""
        secret = self.browser.value("document.querySelector('[name=secret]').value")
        form = f"""<form method=post action='{self.folder}pause?kind=unwanted'>
            <input name=secret value={secret}><button>Go</button></form>"""
        received = []

        class OtherSite(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                received.append(str(self.headers))
                self.send_response_only(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(form.encode())

        with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
            threading.Thread(target=site.serve_forever, daemon=True).start()
            leave = f"location.href = 'http://127.0.0.1:{site.server_port}/'"
            self.browser.leave_by(lambda: self.browser.value(leave))
            self.browser.follow("button")
            site.shutdown()
        self.assertIn("must come from the page's own forms", self.browser.text())
        self.assertEqual(sql("SELECT * FROM horae_rules WHERE kind = 'unwanted'"), [])
        self.assertNotRegex(received[0], "(?im)^(cookie|referer):")

        self.browser.open(self.page.link.replace("127.0.0.1", "other.test"))
        self.assertIn("does not answer to this host name", self.browser.text())

    def test_it_comes_back_with_the_database_and_says_when_the_command_has_gone(self) -> None:
        file = FOLDER / "later.db"
        file.write_bytes(b"")
        page = Page(self, database=str(file))
        self.browser.open(page.link)
        self.assertIn("The database is unavailable", self.browser.text())
        subprocess.run([COMMAND, file, "init"], check=True, capture_output=True)
        eventually(lambda: "No jobs yet" in self.browser.text())
        self.assertNotIn("out of date", self.browser.text())
        page.stop()
        eventually(lambda: "out of date" in self.browser.text())
