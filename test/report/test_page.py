"""The page in headless Chromium."""

import os
import shutil

import pytest

from uav_mod.report.files import report_files
from uav_mod.results import Status

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync"
TITLE = '<img src=x onerror="document.body.remove()"></script></title>&amp; vol d\'été.mp4'
PIECES = [
    (1, range(1, 61), (100, 100), (40, 0), 0.9),
    (2, range(11, 41), (300, 300), (0, -10), 0.8),
    (3, range(81, 91), (500, 200), (-20, 0), 0.6),
]


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def settle(self):
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(arguments[0], 20)))"
        )

    def ids(self, selector=".card"):
        self.settle()
        return self.run("return [...document.querySelectorAll(arguments[0])].map((card) => +card.dataset.id)", selector)

    def chosen(self):
        return self.ids('.card[aria-selected="true"]')

    def press(self, *keys):
        webdriver.ActionChains(self.browser, 0).send_keys(*keys).perform()

    def pointer_at(self, selector, across, down=0.5):
        canvas = self[selector]
        offset = round((across - 0.5) * canvas.size["width"]), round((down - 0.5) * canvas.size["height"])
        return webdriver.ActionChains(self.browser, 0).move_to_element_with_offset(canvas, *offset)

    def place_of(self, selector, colour):
        """The middle of the canvas's pixels of that colour, in shares of its size."""
        self.settle()
        return self.run(
            """const [canvas, pen] = [arguments[0], arguments[0].getContext("2d")];
            const pixels = pen.getImageData(0, 0, canvas.width, canvas.height).data, found = [];
            for (let at = 0; at < pixels.length; at += 4)
              if (pixels[at + 3] > 90 && arguments[1].every((value, part) => Math.abs(pixels[at + part] - value) < 48))
                found.push([(at / 4) % canvas.width / canvas.width, at / 4 / canvas.width / canvas.height]);
            return [0, 1].map((axis) => found.reduce((sum, point) => sum + point[axis], 0) / found.length)""",
            self[selector],
            colour,
        )


CHOSEN, BLIND = (0xD9, 0x57, 0x0A), (0xB0, 0x34, 0x4B)


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as chrome:
        chrome.execute_cdp_cmd("Browser.grantPermissions", {"permissions": ["clipboardReadWrite"]})
        yield chrome


@pytest.fixture
def open_page(browser, tmp_path):
    def show(review, width=1400, fragment=""):
        (tmp_path / "report.html").write_bytes(dict(report_files(review))["report.html"])
        screen = {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get((tmp_path / "report.html").as_uri() + fragment)
        return Page(browser)

    yield show
    assert browser.get_log("browser") == []  # A script's error or a request would be logged here.


@pytest.fixture(scope="module")
def review(review_of):
    blind = dict.fromkeys(range(66, 76), Status.FROZEN)
    return review_of(PIECES, blind=blind, origin=(47, 8), stamp_s=1.8e9, title=TITLE)


def test_the_flight_at_a_glance(open_page, review):
    page = open_page(review)
    assert (page["h1"].text, page.ids(), page.chosen()) == (TITLE, [1, 2, 3], [1])
    assert page.run("return [...document.images].filter((image) => image.naturalWidth).length") == 3 * 2 + 3
    assert page["#blind li"].get_attribute("textContent") == "0:06.5 to 0:07.5: the picture was frozen"
    assert page.place_of("#timeline", BLIND)[0] == pytest.approx(0.7, abs=0.02)


def test_each_filter(open_page, review):
    page = open_page(review)
    limits = {"min-duration": ("2", [1, 2]), "max-distance": ("2,5", [3]), "min-speed": ("1.5", [1, 3])}
    for name, (text, shown) in (limits | {"min-score": ("2", []), "min-time": ("0:07", [3])}).items():
        page[f"[name={name}]"].send_keys(text)
        assert (page.ids(), page["#count"].text) == (shown, f"{len(shown)} of 3 tracks")
        page["#reset"].click()
        assert page.ids() == [1, 2, 3]
    page.pointer_at("#timeline", 0.45).click_and_hold().move_by_offset(60, 0).release().perform()
    assert page.ids() == [1]


def test_a_choice_in_any_view_shows_in_the_others(open_page, review):
    page = open_page(review)
    page['.card[data-id="2"]'].click()
    assert page["#details-title"].text == "Track 2"
    assert page.place_of("#timeline", CHOSEN)[0] == pytest.approx(0.23, abs=0.04)
    second = page.place_of("#plan", CHOSEN)
    page.pointer_at("#timeline", 0.85).click().perform()
    assert page.chosen() == [3]
    assert page.place_of("#plan", CHOSEN)[1] < second[1]  # It is further north.
    page.pointer_at("#plan", *second).click().perform()
    assert page.chosen() == [2]


def test_by_keyboard_alone(open_page, review):
    page = open_page(review)
    for _ in range(20):
        if not page.ids(".card:focus"):
            page.press(Keys.TAB)
    page.press(Keys.END, Keys.LEFT)
    assert page.chosen() == page.ids(".card:focus") == [2]
    for key, text in (("t", "0:01.0"), ("c", "46.999739, 8.000300")):
        page.press(key)
        page.settle()
        assert page.run("return navigator.clipboard.readText()") == text
    page['[aria-label="Copy UTC"]'].send_keys(Keys.ENTER)
    page.settle()
    assert page.run("return navigator.clipboard.readText()") == "2027-01-15T08:00:01.000Z"


def test_a_narrow_screen(open_page, review):
    page = open_page(review, width=340)
    assert not page["#details"].is_displayed()
    page.run("arguments[0].click()", page['.card[data-id="3"]'])
    assert page["#copyable button"].is_displayed()
    assert page.run("return document.documentElement.scrollWidth") <= 340
    page["#close"].click()
    assert page.chosen() == []


def test_of_2000_tracks_only_those_near_the_screen_are_drawn(open_page, review_of):
    pieces = [(each, [1], (each * 71 % 600, each * 37 % 350), (9, 0)) for each in range(2000)]
    review = review_of(pieces, 1)
    last = review.tracks[-1].ids[0]
    page = open_page(review, fragment=f"#track-{last}")
    assert (len(page.ids()), page.chosen()) == (2000, [last])
    assert last in page.ids(".card:has(img)")
    assert len(page.ids(".card:has(img)")) < 100


def test_a_flight_with_no_time_no_tracks_and_no_end(open_page, review_of):
    text = open_page(review_of([], 1, timed=False, complete=False))["body"].text
    assert all(words in text for words in ("Nothing was seen to move", "--fps", "ended early, at frame 1"))
    assert "Speed" not in text
