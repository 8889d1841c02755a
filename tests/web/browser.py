"""Real Chromium, which asks nothing of the network."""

import csv
import os
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.support.select import Select

from tests.support.servers import find_program
from tests.support.waiting import wait_until

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1100,900",
]


@contextmanager
def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium")
    for flag in FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium refuses to start as root with its sandbox.
        options.add_argument("--no-sandbox")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver"))) as browser:
        yield browser


def console_errors(browser):
    """Script errors and breaches of the content security policy, since the last call. Not the API's refusals."""
    return [entry["message"] for entry in browser.get_log("browser") if entry["source"] != "network"]


def find(browser, selector, text=""):
    """Wait for a visible element that holds the text. The page may be redrawn meanwhile."""

    def probe():
        return browser.execute_script(
            """return [...document.querySelectorAll(arguments[0])].find((each) =>
                each.checkVisibility() && !each.matches(":disabled") && each.textContent.includes(arguments[1]))""",
            selector,
            text,
        )

    return wait_until(probe, f"{selector} with {text!r}", float(os.environ.get("PAGE_WAIT_SECONDS", 180)))


def click(browser, text, selector="button"):
    find(browser, selector, text).click()


def choose(browser, selector, value):
    Select(find(browser, selector)).select_by_value(value)


def give_key(browser, key):
    find(browser, "dialog[open] input").send_keys(f"{key}\n")


def download(browser, button, path):
    """Click the button, and wait for the file that it saves."""
    path.unlink(missing_ok=True)
    click(browser, button)
    wait_until(lambda: path.exists() and path.stat().st_size, path.name)
    return path


def download_rows(browser, button, path):
    return list(csv.DictReader(download(browser, button, path).read_text().splitlines()))
