import re
import subprocess
import sys

import numpy as np
import pytest

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

SEEDED_RANDOM = "let seed = 12345; Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;"


@pytest.fixture(scope="session")
def address():
    """Of a running `footpoint playground`, which must log nothing but its greeting."""
    command = [sys.executable, "-m", "footpoint", "playground"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            printed = server.stdout.readline().strip()
            assert printed, server.stderr.read()
            yield printed
        finally:
            server.terminate()
        assert server.stderr.read().splitlines()[2:] == []


@pytest.fixture
def desktop(browser, address):
    yield from visit(browser, address, viewport={"width": 1280, "height": 800})


@pytest.fixture
def phone(browser, address):
    yield from visit(browser, address, **PHONE)


def visit(browser, address, **device):
    """Every visit also checks that no script fails, and that nothing is fetched from elsewhere."""
    faults = []
    with browser.new_context(**device) as context:
        page = context.new_page()
        page.add_init_script(SEEDED_RANDOM)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "net::ERR_FAILED" in line.text or faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address)
        yield Screen(page).settled()
    assert faults == []


class Screen:
    """The page as a user reads it."""

    def __init__(self, page):
        self.page = page

    def settled(self):
        self.page.wait_for_selector("#plane[aria-busy=false]")
        return self

    def text(self, selector):
        return self.settled().page.text_content(selector).replace("\N{NO-BREAK SPACE}", " ")

    def numbers(self, selector):
        text = " ".join(self.settled().page.locator(selector).all_text_contents()).replace("−", "-")
        return np.array([float(number.replace("\xa0", "")) for number in re.findall(r"-?\xa0?\d[\d.]*(?<!\.)", text)])

    def table(self):
        """x, y, the residuals and the leverages."""
        return self.numbers("#leverage td").reshape(-1, 4).T

    def drawn(self, selector):
        """(vertices, 2): a path in the plane's coordinates."""
        path = self.settled().page.get_attribute(selector, "d")
        return np.array(re.findall(r"[ML]([^,]+),([^ML]+)", path), dtype=float).reshape(-1, 2)

    def pixel(self, x, y):
        box = self.page.locator("#plane").bounding_box()
        return box["x"] + box["width"] * (0.5 + x / 10), box["y"] + box["height"] * (0.5 - y / 7)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        return self.settled()

    def step(self, name):
        """Run a step of an experiment, and read the numbers in its result."""
        self.press(name)
        result = f".step:has-text('{name}') output"
        self.page.wait_for_selector(f"{result}:has-text('.')")
        return self.numbers(result)
