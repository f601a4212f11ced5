"""The page's view of sources from above, in headless Chromium."""

import numpy as np
import pytest

from support.page import Page
from support.program import wait_until
from support.speakers import pan, ring
from support.web import Web

pytestmark = pytest.mark.full
FLOOR = '[id="room:p"] .floor'


def source(number, node="p"):
    return f'[id="source:{node}:{number}"]'


@pytest.fixture
def host(cpu, cpu_rig):
    pytest.importorskip("selenium")
    nodes = {"p": pan(cpu, ring(12, 2.5), azimuth_deg=[0, 90], limits={"distance_m": [0, 4]}),
             "ears": {"plugin": "binaural", "from": "in", "azimuth_deg": [30, -30], "flip": "yaw"},
             "fixed": {"plugin": "pan", "from": "in", "speakers": "speakers.npy", "locked": True}}
    return cpu_rig.play(cpu.preset(nodes, inputs=2, output=list(nodes)), "--http", "0", period=1024)


def shows(page, selector, ahead_m, left_m):
    """The view is 10 m across."""
    def is_there():
        offset = page.centre(FLOOR) - page.centre(selector, scrolls=False)
        return np.allclose(offset * 10 / page.read(FLOOR, "clientWidth"), [left_m, ahead_m], atol=0.04)
    wait_until(is_there, f"{selector} in its place")


def place(host, number):
    azimuth, distance = (host.osc.get(f"/p/{key}/{number}")[0] for key in ("azimuth_deg", "distance_m"))
    return distance * np.cos(np.radians(azimuth)), distance * np.sin(np.radians(azimuth))


def test_it_follows_sources_and_the_head_and_a_mouse_or_a_key_moves_a_source(host, cpu_rig):
    from selenium.webdriver import ActionChains, Keys
    page = Page(cpu_rig, Web(host).url)
    shows(page, source(1), 2.5, 0)
    shows(page, source(2), 0, 2.5)
    shows(page, f"{FLOOR} .speaker:nth-of-type(10)", 0, -2.5)
    host.osc.send("/p/xyz", 2, -1, -2, 0)
    shows(page, source(2), -1, -2)
    host.osc.send("/ypr", -40, 0, 0)
    wait_until(lambda: "rotate(-40)" in page.find('[id="room:ears"] .head').get_dom_attribute("transform"), "the head")

    metre = page.read(FLOOR, "clientWidth") // 10
    ActionChains(page.driver).click_and_hold(page.find(source(1))).move_by_offset(-2 * metre, metre).release().perform()
    shows(page, source(1), 1.5, 2)
    assert place(host, 1) == pytest.approx((1.5, 2), abs=0.04)
    page.press(source(1), Keys.DOWN * 6, Keys.LEFT * 10)
    shows(page, source(1), 0, 4)
    assert not page.find(source(1, "fixed")).is_enabled()
    assert not [line for line in page.driver.get_log("browser") if line["source"] != "network"]


def test_a_finger_drags_a_source_without_scrolling_and_a_tap_does_nothing(host, cpu_rig):
    page = Page(cpu_rig, Web(host).url, phone=(390, 800))
    shows(page, source(2), 0, 2.5)
    page.touch(source(2), (1, 1), offset=(8, 8))
    assert place(host, 2) == pytest.approx((0, 2.5))
    metre = page.read(FLOOR, "clientWidth") / 10
    page.touch(source(2), (0, 2 * metre), (4 * metre, 2 * metre), offset=(8, 8))
    assert place(host, 2) == pytest.approx((-2, -1.5), abs=0.04)
