"""Chromium and Firefox, driven alike, on local files and with no network."""

import base64
import csv
import io
import os
import shutil
from contextlib import contextmanager

from conftest import missing
from pypdf import PdfReader
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

BROWSERS = ("chromium", "firefox")
# This runs before the page's own scripts. The page's policy turns any request into a violation.
_WATCH = """() => {
  window.faults = [];
  addEventListener("error", (event) => faults.push(event.message));
  addEventListener("unhandledrejection", ({ reason }) => faults.push(`${reason} ${reason.stack}`));
  addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
}"""


def _program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or missing(f"{names[0]} is not on PATH")


def _chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = _program("chromium"), True
    quiet = "gpu", "quic", "background-networking", "component-update", "sync", "dev-shm-usage"
    for argument in "--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet):
        options.add_argument(argument)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    # Without a mouse, the page takes a drag for scrolling.
    options.add_argument("--blink-settings=primaryPointerType=4,availablePointerTypes=4")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = _program("firefox-esr", "firefox"), True
    options.add_argument("--headless")
    for name, setting in {
        "network.dns.disabled": True,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "ui.primaryPointerCapabilities": 6,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }.items():
        options.set_preference(name, setting)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


@contextmanager
def opened(name, downloads):
    driver = {"chromium": _chromium, "firefox": _firefox}[name](downloads)
    try:
        driver.script.add_preload_script(_WATCH)
        yield Browser(driver, downloads)
    finally:
        driver.quit()


class Browser:
    """What a reader can do. Elements are named by CSS selectors."""

    def __init__(self, driver, downloads):
        self.driver, self._downloads = driver, downloads

    def visit(self, path, width=1200, place=""):
        self.driver.get("about:blank")
        self.resize(width)
        self.driver.get(path.as_uri() + place)
        self.wait_for("document.body.dataset.ready || faults.length")
        assert self.faults() == []
        return self

    def resize(self, width, height=800):
        window, size = self.driver.current_window_handle, {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=window, viewport=size)

    def faults(self):
        return self.value("window.faults ?? []")

    def value(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def each(self, selector, expression="e.innerText"):
        """The value of an expression of `e` for every such element."""
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.value(f"{found}.map((e) => {expression})", selector)

    def text(self, selector):
        return " ".join(" ".join(self.each(selector)).split())

    def wait_for(self, expression):
        WebDriverWait(self.driver, 40, 0.05).until(lambda _: self.value(expression))

    def element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self._centred(selector).click()

    def fill(self, selector, text):
        """A line's end presses Enter. Keys are slow, so only a line's last ones are typed."""
        box = self.element(selector)
        for line in text.splitlines(keepends=True):
            # A box for numbers takes no value that ends in a point.
            start = line.removesuffix("\n")[:-1].rstrip(".")
            self.value("arguments[0].focus(), (arguments[0].value = arguments[1])", box, start)
            self.press(Keys.END, line[len(start) :].replace("\n", Keys.ENTER))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def point_at(self, selector):
        """The start of a chain of actions of the mouse."""
        return ActionChains(self.driver, duration=0).move_to_element(self._centred(selector))

    def drag(self, selector, *path):
        """Drag along points that are given from an element's centre."""
        box = self.value("arguments[0].getBoundingClientRect().toJSON()", self._centred(selector))
        actions = ActionChains(self.driver, duration=0).w3c_actions
        for at, (x, y) in enumerate(path):
            x, y = box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y
            actions.pointer_action.move_to_location(x, y)
            if not at:
                actions.pointer_action.pointer_down()
        actions.pointer_action.pause(0.2).pointer_up()
        actions.perform()

    def download(self):
        self.click("#download")
        path = self._downloads / "rules.csv"
        WebDriverWait(self.driver, 60, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        text = path.read_text(encoding="utf-8-sig")
        path.unlink()
        return list(csv.DictReader(io.StringIO(text)))

    def sheets(self):
        """The text of each printed sheet, without white space."""
        reader = PdfReader(io.BytesIO(base64.b64decode(self.driver.print_page())))
        return ["".join(sheet.extract_text().split()) for sheet in reader.pages]

    def _centred(self, selector):
        element = self.element(selector)
        self.value("arguments[0].scrollIntoView({block: 'center'})", element)
        return element
