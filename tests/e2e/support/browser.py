"""Real Chromium, pointed at the console."""

import contextlib
import os
import re
import shutil

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000


@contextlib.contextmanager
def chromium():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "put chromium on the PATH, or name it in CHROMIUM"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=program, args=flags) as browser:
            yield browser


def welcome_link(server):
    return re.search(r"http\S+/#link=\S+", server.log())[0]


class Console:
    """One person's window. `faults` has script errors, CSP violations and foreign requests."""

    def __init__(self, browser, server):
        self.server = server
        self.faults = []
        self.context = browser.new_context(
            viewport={"width": 1360, "height": 820}, locale="en-US", reduced_motion="reduce"
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on("console", self._on_message)
        self.page.on("request", self._on_request)
        self.dialog = self.page.get_by_role("dialog")
        self.editor = self.page.get_by_role("textbox", name="SQL")
        self.outcome = self.page.get_by_role("region", name="Outcome")
        self.cells = self.page.get_by_role("gridcell")

    def _on_message(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _on_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.server.url):
            self.faults.append(request.url)

    def sign_in(self, account):
        self.page.goto(self.server.url)
        self.page.get_by_text("Token", exact=True).click()
        self.submit("Sign in", {"Access token": account.token})
        expect(self.page.get_by_label("Current database")).to_have_value("my_db")
        return self

    def visit(self, name):
        self.page.get_by_role("link", name=name).click()

    def click(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def submit(self, action, fields=None):
        """Fills in the form that has this button, by its labels, and presses the button."""
        button = self.page.get_by_role("button", name=action, exact=True)
        form = self.page.locator("form").filter(has=button)
        for label, value in (fields or {}).items():
            field = form.locator(".field").get_by_label(label, exact=True)
            if field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(value)
            else:
                field.fill(value)
        self.click(action, form)

    def run(self, sql):
        self.editor.press("Control+a")
        self.editor.press("Backspace")
        self.page.keyboard.insert_text(sql)
        self.editor.press("Control+Enter")

    def drop(self, name, text):
        transfer = self.page.evaluate_handle(
            """([name, text]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], name));
                return transfer;
            }""",
            [name, text],
        )
        self.page.dispatch_event("main", "drop", {"dataTransfer": transfer})

    def row(self, text):
        return self.page.get_by_role("row").filter(has_text=text)
