"""A tab of Chromium or Firefox, behind the same few calls. Playwright cannot drive a stock Firefox; Selenium can."""

import os
import shutil
import time
from contextlib import contextmanager
from functools import partial

import pytest

_PATIENCE_S = 30
# geckodriver turns off updates and telemetry. Without names, nothing else can leave loopback either.
_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


class Tab:
    def wait_for(self, expression, expected=True):
        deadline, found = time.monotonic() + _PATIENCE_S, None
        while time.monotonic() < deadline:
            try:
                if (found := self.evaluate(f"document.readyState === 'complete' && ({expression})")) == expected:
                    return
            except self.script_error as error:  # A page that is loading lacks its elements, or goes away.
                found = error
            time.sleep(0.05)
        pytest.fail(f"{expression} gave {found!r}, not {expected!r}, at {self.evaluate('location.href')}")


class ChromiumTab(Tab):
    def __init__(self, page):
        from playwright.sync_api import Error

        self.script_error = Error
        self.open, self.evaluate, self.reload = page.goto, page.evaluate, page.reload
        self.click, self.type = page.click, page.keyboard.type
        # A script's own `history.back()` may take the page away before the script's result is sent.
        self.back, self.forward = (partial(go, wait_until="commit") for go in (page.go_back, page.go_forward))


class FirefoxTab(Tab):
    def __init__(self, driver):
        from selenium.common import WebDriverException

        self.script_error = WebDriverException
        self._driver, self.open, self.reload = driver, driver.get, driver.refresh

    def evaluate(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def back(self):
        self.evaluate("history.back()")

    def forward(self):
        self.evaluate("history.forward()")

    def click(self, selector):
        self._driver.find_element("css selector", selector).click()

    def type(self, text):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self._driver).send_keys(text.replace("\n", Keys.ENTER)).perform()


@contextmanager
def firefox():
    program, geckodriver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not program or not geckodriver:
        pytest.skip("firefox or geckodriver is not installed")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = os.path.realpath(program)
    options.add_argument("-headless")
    for name, value in _OFFLINE.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(geckodriver, env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"})
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1280, 800)
        driver.implicitly_wait(_PATIENCE_S)
        yield driver
