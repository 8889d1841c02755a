"""Someone at the page, who finds things by their words and waits for them to show."""

import csv
import os
from contextlib import contextmanager
from functools import cache

import pytest
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Chrome, Keys
from selenium.webdriver.support.color import Color

from tests.support.installation import ROOT
from tests.support.waiting import wait_until

WAIT_SECONDS = float(os.environ.get("PAGE_WAIT_SECONDS", 180))
PHONE = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False}
FIND = """
    const [selector, text] = arguments;
    const isUsable = (each) => each.checkVisibility() && !each.closest("[aria-disabled=true], [aria-busy=true]");
    const scope = document.querySelector("dialog[open]") ?? document;
    return [...scope.querySelectorAll(selector)].find((each) => isUsable(each) && each.textContent.includes(text));
"""
OPTION = "return [...arguments[0].options].find((option) => option.value === arguments[1])"
SHOWN = """
    const parts = document.querySelectorAll("h1, h2, p, [role=status]");
    return [...parts].map((each) => each.textContent.trim()).join(" | ");
"""
RUN_AXE = """
    const done = arguments[0];
    axe.run({ iframes: false, resultTypes: ["violations"] }).then(({ violations }) => done(violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .map(({ id, nodes }) => `${id}: ${nodes[0].html}`)));
"""


@cache
def axe_source():
    path = ROOT / "node_modules/axe-core/axe.min.js"
    if not path.exists() and os.environ.get("REQUIRE_SERVERS") != "1":
        pytest.skip("axe-core is not installed. Run `npm ci`.")
    return path.read_text(encoding="utf-8")


class User:
    def __init__(self, browser, url, folder, downloads):
        self.browser = browser
        self.url = url
        self.folder = folder
        self.downloads = downloads
        self.has_developer_tools = isinstance(browser, Chrome)
        # Both browsers work on one service, so each gives its objects other names.
        self.name = "chromium" if self.has_developer_tools else "firefox"

    def open(self, address=""):
        self.browser.get(f"{self.url}/#/{address}")

    def back(self):
        self.browser.back()

    def reload(self):
        self.browser.refresh()

    def id_in_address(self, kind):
        """Wait until the screen of one such object is open."""
        path = wait_until(lambda: self.browser.current_url.partition(f"#/{kind}/")[2], kind, WAIT_SECONDS)
        return path.partition("?")[0]

    def find(self, selector, text=""):
        """Wait for a visible element that holds the text. While a dialog is open, only it counts."""
        try:
            return wait_until(lambda: self._look_for(selector, text), "", WAIT_SECONDS)
        except AssertionError:
            shown = self.browser.execute_script(SHOWN)
        pytest.fail(f"No {selector} with {text!r} at {self.browser.current_url}, which shows: {shown}")

    def sees(self, text, within="main, h2, p"):
        return self.find(within, text)

    def sees_no(self, selector, text=""):
        wait_until(lambda: not self._look_for(selector, text), f"{selector} to go", WAIT_SECONDS)

    def sees_dark(self):
        colour = Color.from_string(self.find("body").value_of_css_property("background-color"))
        return max(colour.red, colour.green, colour.blue) < 128

    def value_of(self, selector):
        return self.find(selector).get_property("value")

    def sees_value(self, selector, value):
        self.sees_no("progress:not([value])")
        wait_until(lambda: self.value_of(selector) == value, f"{selector} to be {value!r}", WAIT_SECONDS)

    def click(self, text, selector="button, a, summary"):
        self._act(selector, text, lambda element: element.click())

    def type(self, selector, text):
        """It replaces what the control held. A new line at the end presses Enter."""

        def replace(element):
            # Within one call, Firefox keeps Control down and lets the page draw nothing.
            element.send_keys(Keys.CONTROL, "a")
            element.send_keys(Keys.DELETE, text.removesuffix("\n"))
            if text.endswith("\n"):
                element.send_keys(Keys.ENTER)

        self._act(selector, "", replace)

    def press(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def choose(self, selector, value):
        def option():
            return self.browser.execute_script(OPTION, self.find(selector), value)

        wait_until(option, f"{value!r} among {selector}", WAIT_SECONDS).click()

    def drop(self, place, name, content):
        """`content` is a frame, or bytes."""
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.write_csv().encode())
        self.find(f"{place} .drop input").send_keys(str(path))

    def download(self, button, name):
        path = self.downloads / name
        path.unlink(missing_ok=True)
        self.click(button)
        wait_until(lambda: path.exists() and path.stat().st_size, name, WAIT_SECONDS)
        return path

    def download_rows(self, button, name):
        return list(csv.DictReader(self.download(button, name).read_text(encoding="utf-8-sig").splitlines()))

    def check_screen(self):
        """axe-core finds nothing serious, no user's text has become markup, and on a phone nothing sticks out."""
        self.sees_no(".loading")
        assert not self.browser.find_elements("css selector", "body script, main img:not(.contents img)")
        if not self.browser.execute_script("return 'axe' in window"):
            self.browser.execute_script(axe_source())
        assert self.browser.execute_async_script(RUN_AXE) == []
        if self.has_developer_tools:
            with self.on_a_phone():
                overflow = "return document.documentElement.scrollWidth - document.documentElement.clientWidth"
                wait_until(lambda: self.browser.execute_script(overflow) == 0, "the screen to fit", WAIT_SECONDS)

    @contextmanager
    def on_a_phone(self):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
        try:
            yield
        finally:
            self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def script_errors(self):
        """With breaches of the content security policy, since the last call. Only Chromium's driver keeps them."""
        entries = self.browser.get_log("browser") if self.has_developer_tools else []
        return [entry["message"] for entry in entries if entry["source"] != "network"]

    def _look_for(self, selector, text):
        try:
            return self.browser.execute_script(FIND, selector, text)
        except StaleElementReferenceException:  # It went while Firefox was handing it over.
            return None

    def _act(self, selector, text, action):
        def attempt():
            try:
                action(self.find(selector, text))
            except StaleElementReferenceException:
                return False
            return True

        wait_until(attempt, f"{selector} to stay", WAIT_SECONDS)
