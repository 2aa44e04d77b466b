"""sandbox-ctl ui, and Chromium in front of it."""

import http.client
import json
import os
import shutil
import subprocess
from urllib.parse import urlsplit

from .site import PATIENCE, TOP


class Ui:
    def __init__(self, site, *flags, **options):
        self.process = site.spawn(site.programs / "sandbox-ctl", "ui", "--port", "0",
                                  *(flags or ["--no-open"]), **options)
        self.url = self.process.stdout.readline().strip()
        self.origin, _, self.token = self.url.partition("/?token=")
        self.port = urlsplit(self.url).port

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        return response

    def attempt(self, route, /, **arguments):
        return self.request("POST", f"/api/{route}", json.dumps(arguments),
                            Authorization=f"Bearer {self.token}")

    def call(self, route, /, **arguments):
        response = self.attempt(route, **arguments)
        assert response.status == 200, response.content
        return json.loads(response.content)


class Browser:
    def __init__(self, ui):
        self.ui = ui
        self.process = subprocess.Popen(
            ["node", TOP / "tests/page/drive.js", shutil.which("chromium")],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def close(self):
        self.process.communicate(timeout=PATIENCE)

    def run(self, code, *values):
        """Each %s in the code is one of the values. A script's error on the page fails it too."""
        print(json.dumps(code % tuple(map(json.dumps, values))), file=self.process.stdin,
              flush=True)
        reply = json.loads(self.process.stdout.readline())
        assert reply["errors"] == [], reply["errors"]
        return reply["value"]

    def open(self, route=""):
        self.run("await page.goto(%s)", f"{self.ui.url}#/{route}")

    def see(self, text, within="body"):
        self.run("await page.locator(%s).getByText(%s).first().waitFor()", within, text)

    def see_no(self, text):
        self.run("await page.getByText(%s).first().waitFor({state: 'hidden'})", text)

    def wait_for(self, selector):
        self.run("await page.locator(%s).first().waitFor()", selector)

    def wait_until(self, expression):
        # Playwright evaluates a bare expression anew at each look, which the page's policy forbids.
        self.run("await page.waitForFunction(%s)", f"() => {expression}")

    def press(self, name, within="body", role="button"):
        self.run("await page.locator(%s).getByRole(%s, {name: %s, exact: true}).first().click()",
                 within, role, name)

    def follow(self, name):
        self.press(name, role="link")

    def confirm(self, verb, warning, typed=None):
        self.see(warning, "dialog")
        if typed:
            self.run("await page.locator('dialog input').fill(%s)", typed)
        self.press(verb, "dialog")

    def choose(self, label, option):
        self.run("await page.getByLabel(%s).first().selectOption({label: %s})", label, option)

    def texts(self, selector):
        return self.run("return page.locator(%s).allTextContents()", selector)

    def check_looks(self, name):
        """In both themes and at both widths. SCREENSHOTS names a folder for pictures of them."""
        for width, theme in (400, "dark"), (400, "light"), (1280, "dark"), (1280, "light"):
            self.run("await page.setViewportSize({width: %s, height: 800});"
                     "await page.emulateMedia({colorScheme: %s})", width, theme)
            self.wait_for(f"html[data-theme={theme}]")
            self.run("await page.evaluate('new Promise(done => requestAnimationFrame(() => "
                     "requestAnimationFrame(done)))')")
            if folder := os.environ.get("SCREENSHOTS"):
                self.run("await page.evaluate('scrollTo(0, 0)');"
                         "await page.screenshot({path: %s, fullPage: true})",
                         f"{folder}/{name}-{width}-{theme}.png")
            assert self.run("return faults()") == [], (width, theme)


def of_file(path):
    return f".file:has(h2:text-is({json.dumps(path)}))"
