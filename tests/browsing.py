"""The editor in a real Chromium, as a user works it."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

AXE = Path(__file__).parents[1] / "web/node_modules/axe-core/axe.min.js"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PASSWORD = "correct horse"

expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


class Tab:
    """`errors` are the console's, and any request that leaves the server."""

    def __init__(self, browser, origin, width=1280, height=800, **options):
        self.page = browser.new_page(viewport={"width": width, "height": height}, **options)
        self.page.set_default_timeout(20_000)
        self.origin, self.errors = origin, []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on(
            "request",
            lambda request: request.url.startswith((origin, "blob:", "data:")) or self.errors.append(request.url),
        )

    def sign_in(self, user):
        user.put(f"/users/{user.name}/password", json={"password": PASSWORD})
        self.workspace = user.name
        self.page.goto(self.origin)
        self.field("Name").fill(user.name)
        self.field("Password").fill(PASSWORD)
        self.press("Sign in")
        expect(self.page.get_by_role("heading", name="Workflows")).to_be_visible()
        return self

    def open(self, path):
        self.page.goto(f"{self.origin}/w/{self.workspace}/{path}")

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def node(self, name):
        return self.page.locator(f'.react-flow__node[data-id="{name}"]')

    def drag_in(self, type, x, y):
        source = self.page.get_by_label("Palette").locator(f'[data-type="{type}"]')
        source.drag_to(self.field("Canvas"), target_position={"x": x, "y": y})

    def connect(self, source, target, port=".", input="input"):
        self.node(source).locator(f'.source[data-handleid="{port}"]').hover()
        self.page.mouse.down()
        self.node(target).locator(f'.target[data-handleid="{input}"]').hover()
        self.page.mouse.up()

    def pick(self, label, choice):
        self.field(label).click()
        self.page.get_by_role("listbox").get_by_text(choice, exact=True).click()

    def rows(self, label):
        grid = self.page.get_by_role("region", name=label, exact=True)
        expect(grid).to_be_visible()
        return [row.locator("td").all_inner_texts()[1:-1] for row in grid.locator("tbody tr").all()]

    def download(self, control):
        with self.page.expect_download() as download:
            control.click()
        return download.value.path().read_bytes()

    def text(self):
        return self.download(self.button("Download the file")).decode()

    def require_accessible(self):
        self.page.evaluate(AXE.read_text())
        found = self.page.evaluate("axe.run()")["violations"]
        serious = [
            (one["id"], [node["html"][:150] for node in one["nodes"][:3]])
            for one in found
            if one["impact"] in ("serious", "critical")
        ]
        assert serious == [], (self.page.url, serious)
