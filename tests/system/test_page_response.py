"""The page's curves, handles, grids and spectra, in headless Chromium."""

import io

import numpy as np
import pytest
from PIL import Image

from support.cookbook import band
from support.page import Page, fader, field
from support.program import wait_until
from support.web import Web, respond

pytestmark = pytest.mark.full
PHONE = (390, 844)
BLUE, ORANGE = (0x56, 0xc2, 0xd6), (0xf0, 0xa0, 0x4b)
NODES = {
    "volume": {"plugin": "gain", "gain_db": -20, "limits": {"gain_db": [-80, 0]}},
    "tone": {"plugin": "eq", "bands": [band("peak", 1000, 0, q=1, channels=[1]), band("highshelf", 9000, -6)],
             "limits": {"bands": {"gain_db": [-12, 9]}}},
    "guard": {"plugin": "eq", "bands": [band("highpass", 40)], "locked": True},
    "both": {"plugin": "mix", "matrix": [[1, 0], [0, "-7 dB inverted"]]},
    "safety": {"plugin": "limiter"},
    "levels": {"plugin": "meter"},
}
HZ, GAIN, Q = (f"/tone/bands/1/{key}" for key in ("hz", "gain_db", "q"))
HANDLE, OUTPUTS = '[id="handle:/tone/bands/1"]', '[id="response:"]'


@pytest.fixture
def rig(cpu, cpu_rig):
    """Opens the page, and gives it with the host and the preset."""
    pytest.importorskip("selenium")
    preset = cpu.preset(NODES, inputs=2)
    host = cpu_rig.play(preset, "--http", "0", period=1024)

    def open_page(phone=None):
        page = Page(cpu_rig, Web(host).url, phone)
        page.find('[id="switch:/levels/bypass"]')
        page.centre('[id="response:tone"]')
        page.wait_for(HANDLE, "False", "hidden")
        return page, host, preset
    return open_page


def values(host):
    return [host.osc.get(path)[0] for path in (HZ, GAIN, Q)]


def heard_db(cpu_rig, hz):
    tone = np.sin(2 * np.pi * hz / 48000 * np.arange(24000))
    return 10 * np.log10(2 * np.mean(cpu_rig.loop([tone, tone], 2, 24000)[:, 12000:] ** 2, 1))


def drawn_error_px(page, selector, rows, colour):
    """How far a curve's pixels lie from `rows`, once the scale of the gain is fitted. Also gives that scale."""
    page.centre(selector)
    pixels = np.array(Image.open(io.BytesIO(page.find(f"{selector} canvas").screenshot_as_png)), int)[..., :3]
    area = np.abs(pixels[10:-22, 36:-12] - colour).max(2) < 40
    columns = np.nonzero((area.sum(0) > 0) & (area.sum(0) < 5))[0]
    if len(columns) < area.shape[1] / 3:
        return np.inf, 0
    heights = np.array([np.nonzero(area[:, column])[0].mean() for column in columns])
    gains = np.interp(10 * 2400 ** ((columns + 0.5) / area.shape[1]), rows["hz"], rows["gain_db"])
    fit = np.polyfit(gains, heights, 1)
    return np.percentile(np.abs(np.polyval(fit, gains) - heights), 98), -fit[0]


def assert_follows(cpu, cpu_rig, page, host, preset):
    """The sound and the drawing are both those of `warpjack response` for the values that the band now has."""
    hz, gain_db, q = values(host)
    paths = respond(cpu, preset, {HZ[1:]: hz, GAIN[1:]: gain_db, Q[1:]: q})
    expected = [np.interp(hz, paths[path]["hz"], paths[path]["gain_db"]) for path in [(1, 1), (2, 2)]]
    assert heard_db(cpu_rig, hz) == pytest.approx(expected, abs=0.05)
    assert expected[0] - expected[1] == pytest.approx(gain_db + 7, abs=0.05)
    for path, colour in [((1, 1), BLUE), ((2, 2), ORANGE)]:
        def is_drawn():
            error_px, px_per_db = drawn_error_px(page, OUTPUTS, paths[path], colour)
            return error_px < 1.5 and px_per_db > 4
        wait_until(is_drawn, f"the curve of {path}")


def test_a_mouse_and_keys_move_a_band_and_the_sound_and_the_curves_follow(cpu, cpu_rig, rig):
    from selenium.webdriver import Keys
    page, host, preset = rig()
    page.wait_for(f"{OUTPUTS} .remark", r"^left out as not linear: safety \(limiter\)$")
    assert heard_db(cpu_rig, 1000)[0] == pytest.approx(-20, abs=0.05)

    def drag(across, down, seconds=2):
        x, y = page.centre(HANDLE)
        page.act("Mouse", 2, type="mousePressed", x=x, y=y, button="left", clickCount=1)
        for share in np.linspace(0, 1, 21)[1:]:
            page.act("Mouse", seconds / 20, type="mouseMoved", x=x + share * across, y=y + share * down, button="left")
        page.act("Mouse", 0.01, type="mouseReleased", x=x + across, y=y + down, button="left", clickCount=1)
        page.settle()

    drag(1, 1)
    assert values(host) == [1000, 0, 1]
    start = page.centre(HANDLE) - page.centre('[id="response:tone"]', scrolls=False)
    drag(-60, 40)
    hz, gain_db, _ = values(host)
    assert 250 < hz < 450 and -8 < gain_db < -2
    end = page.centre(HANDLE) - page.centre('[id="response:tone"]', scrolls=False)
    assert end[0] - start[0] == pytest.approx(-57, abs=2)
    assert_follows(cpu, cpu_rig, page, host, preset)

    drag(0, 400)
    assert values(host)[1] == -12
    drag(0, -400, seconds=0.1)
    assert -12 < values(host)[1] <= -12 + 6 + 30 * 0.1
    drag(0, -400)
    assert values(host)[1] == 9

    page.press(HANDLE, Keys.DOWN * 4, Keys.RIGHT * 24, Keys.PAGE_UP)
    assert values(host) == pytest.approx([2 * hz, 7, 1.12], rel=0.02)
    for shift, q in [(0, 1.12), (1, 1.26)]:
        x, y = page.centre(HANDLE)
        page.act("Mouse", 1e4, type="mouseWheel", x=x, y=y, deltaX=0, deltaY=-100, modifiers=8 * shift)
        page.settle()
        assert values(host)[2] == pytest.approx(q)
    host.osc.send(HZ, 3000.0)
    page.wait_for(HANDLE, "3 kHz", "ariaLabel")
    assert_follows(cpu, cpu_rig, page, host, preset)
    assert not page.find('[id="handle:/guard/bands/1"]').is_enabled()

    cpu.preset({**NODES, "second": {"plugin": "limiter"}}, inputs=2)
    host.osc.command("/host/reload")
    page.centre("#responses")
    page.wait_for(f"{OUTPUTS} .remark", "second")
    assert not [line for line in page.driver.get_log("browser") if line["source"] != "network"]


def test_a_finger_moves_a_band_only_when_it_means_to(cpu, cpu_rig, rig):
    page, host, preset = rig(PHONE)
    plot = '[id="response:tone"] canvas'
    for selector, corners in [(HANDLE, [(0, -90)]), (HANDLE, [(40, -90)]), (plot, [(0, -90)])]:
        page.centre(selector)
        before = page.read("html", "scrollTop")
        page.touch(selector, *corners, offset=(-100 * (selector == plot), 0))
        assert page.read("html", "scrollTop") > before
    page.touch(plot, (150, 0), offset=(-100, 0))
    page.touch(HANDLE, offset=(8, 8))
    assert values(host) == [1000, 0, 1]

    page.touch(HANDLE, (-20, 0), (-50, 40))
    hz, gain_db, _ = values(host)
    assert 350 < hz < 600 and -8 < gain_db < -2
    assert_follows(cpu, cpu_rig, page, host, preset)

    # Only just after a tap does a finger that goes straight down take the handle along.
    page.wait_for(HANDLE, "^handle$", "className")
    page.driver.execute_script("""const later = setTimeout; // the 3 s must not run out on a slow machine
                                  window.setTimeout = (work, ms) => ms === 3000 || later(work, ms)""")
    page.touch(HANDLE)
    page.touch(HANDLE, (0, 40))
    assert values(host)[0] == hz and values(host)[1] < gain_db - 1

    page.touch('[id="handle:/tone/bands/2"]')
    page.find(fader("/tone/bands/2/q"))

    tops = [page.read(selector, "offsetTop") for selector in ["#front", "header", "main"]]
    assert tops == sorted(tops) and tops[0] < 100 and page.read("html", "scrollWidth") == PHONE[0]
    page.find('#front [data-path="/levels/peak_db"] .bars i')
    page.touch(fader("front:/volume/gain_db"), (-16, 0), (-56, 0))
    page.wait_for(field("/volume/gain_db"), "^-30$", "value")
    assert host.osc.get("/volume/gain_db") == [-30]


def test_a_mix_is_a_grid_of_levels(cpu, cpu_rig):
    pytest.importorskip("selenium")
    from selenium.webdriver import Keys
    from selenium.webdriver.support.select import Select
    matrix = np.eye(10, 70)
    matrix[1, 0], matrix[9, 69] = -0.5, 0.1
    host = cpu_rig.play(cpu.preset({"m": {"plugin": "mix", "matrix": matrix}}, inputs=70), "--http", "0", period=1024)
    page = Page(cpu_rig, Web(host).url)

    def cell(out, source):
        return f'[id="cell:/m/matrix/{out}/{source}"]'

    for selector, text in [(cell(1, 1), "^0.0$"), (cell(1, 2), "^·$"), (cell(2, 1), "^ø -6.0$")]:
        page.wait_for(selector, text)
    assert len(page.driver.find_elements("css selector", ".cells button")) == 64
    page.find(cell(2, 1)).click()
    page.type("level:/m/matrix/2/1", "-20", Keys.ENTER)
    page.type("level:/m/matrix/2/1", "0", Keys.ENTER)
    assert host.osc.get("/m/matrix/2/1") == pytest.approx([-0.1])
    for factor in -0.1, 0.1:
        page.touch('[id="invert:/m/matrix/2/1"]', pause_s=0.5)
        assert host.osc.get("/m/matrix/2/1") == pytest.approx([factor])
    page.press('[id="invert:/m/matrix/2/1"]', Keys.SHIFT)
    for is_held in False, True:
        page.act("Key", 0.5, type="keyDown", key="Enter", text="\r", windowsVirtualKeyCode=13, autoRepeat=is_held)
    page.settle()
    assert host.osc.get("/m/matrix/2/1") == pytest.approx([0.1])
    page.press(fader("level:/m/matrix/2/1"), Keys.HOME)
    assert host.osc.get("/m/matrix/2/1") == [0]

    for picker, start in zip(page.driver.find_elements("css selector", ".matrix select"), ["64", "8"]):
        Select(picker).select_by_value(start)
    page.wait_for(cell(10, 70), "^-20.0$")
    host.osc.send("/m/matrix", *[i / -1000 for i in range(700)])
    page.wait_for(cell(9, 65), "^ø -4.1$")
    host.osc.send("/m/matrix/10", *[i / 10 for i in range(70)])
    page.wait_for(cell(10, 66), r"^\+16.3$")
    assert not [line for line in page.driver.get_log("browser") if line["source"] != "network"]


def test_a_spectrum_has_a_logarithmic_axis_and_levels_below_full_scale(cpu, cpu_rig):
    pytest.importorskip("selenium")
    host = cpu_rig.play(cpu.preset({
        "tone": {"plugin": "oscillator", "hz": 93.75, "level_db": -20},
        "blocks": {"plugin": "frame", "length": 16384, "hop": 2048}, "analyser": {"plugin": "spectrum"}},
        output="tone"), "--http", "0", period=1024)
    page = Page(cpu_rig, Web(host).url)
    page.wait_for('[id="picture:analyser"] .note', r"^peak -20\.0 dB at 93\.8 Hz$")
    pixels = np.array(Image.open(io.BytesIO(page.find('[id="picture:analyser"] .plot').screenshot_as_png)), int)
    area = np.abs(pixels[10:-22, 36:-12, :3] - BLUE).max(2) < 70
    rows, columns = np.nonzero(area)
    assert 10 * 2400 ** (columns[rows.argmin()] / area.shape[1]) == pytest.approx(93.75, rel=0.03)
    assert 3 - 123 * rows.min() / area.shape[0] == pytest.approx(-20, abs=1.5)


def test_a_band_stays_in_its_plot_and_a_new_type_is_confirmed(cpu, cpu_rig):
    pytest.importorskip("selenium")
    from selenium.webdriver.support.select import Select
    nodes = {"tone": {"plugin": "eq", "bands": [band("peak", 1000, 0, q=20)]}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1), "--http", "0", period=1024)
    page, kind = Page(cpu_rig, Web(host).url), "/tone/bands/1/type"
    page.centre('[id="response:tone"]')
    page.wait_for(HANDLE, "False", "hidden")
    page.touch(HANDLE, (30, 0), (30, -320))
    assert host.osc.get(GAIN) == [9]
    Select(page.find(f'[id="choice:{kind}"]')).select_by_value("highpass")
    page.settle()
    assert host.osc.get(kind) == ["peak"]
    page.find(f'[id="sure:{kind}"]').click()
    wait_until(lambda: host.osc.get(kind) == ["highpass"], "the new type")
