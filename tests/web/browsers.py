"""Real browsers, which ask nothing of the network. Chromium has the light theme, and Firefox the dark one."""

import os

import pytest
from selenium import webdriver

from tests.support.servers import find_program

# It takes about half the time of the whole browser. Through Debian's script in /usr/bin, it would outlive its driver.
HEADLESS_SHELL = "/usr/lib/chromium/chromium-headless-shell"
WIDTH = 1200
HEIGHT = 900
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    f"--window-size={WIDTH},{HEIGHT}",
]
FIREFOX_PREFERENCES = {
    "layout.css.prefers-color-scheme.content-override": 0,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "browser.safebrowsing.downloads.enabled": False,
    "dom.push.connection.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtab.preload": False,
}


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = find_program(HEADLESS_SHELL)
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium refuses to start as root with its sandbox.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    browser = webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver")))
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
    return browser


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program("firefox-esr")
    for flag in ("--headless", f"--width={WIDTH}", f"--height={HEIGHT}"):
        options.add_argument(flag)
    for name, value in (FIREFOX_PREFERENCES | {"browser.download.dir": str(downloads)}).items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver")))


BROWSERS = {"chromium": chromium, "firefox": firefox}
# The main journeys run in both browsers. For the others, that is not worth the time.
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
