"""The web page in headless Chromium."""

import colorsys
import io
import re

import numpy as np
import pytest
from PIL import Image

from support import faust, midi
from support.lv2 import WITNESS
from support.page import Page, fader, field
from support.program import ROOT, wait_until
from support.web import RADAR, Web

MARKUP = "<img src=x onerror=alert(1)>"
VOLUME, ROOM, TRIM, CHORD = "/host/volume_db", "/room/gain_db", "/trim/gain_db", "/chord/hz"
NODES = {
    "level": {"plugin": "gain", "gain_db": -12, "limits": {"gain_db": [-60, 0]}},
    "meter": {"plugin": "meter"},
    "safety": {"plugin": "limiter", "ceiling_db": -1, "locked": True},
    **RADAR,
    "scene": {**RADAR["scene"], "points": [{"y": 30, "vy": 0.3}]},
}


def check_fader(page, host, rig):
    from selenium.webdriver import ActionChains, Keys

    def gain_db():
        return 20 * np.log10(rig.loop(np.full((2, 8192), 0.25), 2, 8192)[0, -1] / 0.25)

    level = "/level/gain_db"
    assert gain_db() == pytest.approx(-12, abs=0.01)
    ActionChains(page.driver).click_and_hold(page.find(fader(level))).move_by_offset(-5, 0).move_by_offset(-40, 0) \
        .release().perform()
    page.wait_for(field(level), "^-22$", "value")
    wait_until(lambda: gain_db() == pytest.approx(-22, abs=0.01), "the sound to follow")
    page.press(fader(level), Keys.HOME)
    assert host.osc.get(level) == [-60]
    page.type(level, "-57.5", Keys.ENTER)
    assert host.osc.get(level) == [-57.5]
    host.osc.send(level, -15.0)
    page.wait_for(fader(level), "^750$", "value")
    assert not page.find(fader("/safety/ceiling_db")).is_enabled()
    page.type(VOLUME, "-10", Keys.ENTER)
    wait_until(lambda: gain_db() == pytest.approx(-25, abs=0.01), "the volume to act")
    page.find("#mute").click()
    wait_until(lambda: host.osc.get("/host/mute") == [1], "the mute")


def check_picture(page, host):
    """The map spans 100 m, and the target is its brightest spot: above the middle, since it moves away."""
    def shows_it():
        range_m = float(page.wait_for('[id="picture:map"] .note', r"peak at range (\S+) m, speed 0\.[23]")[1])
        pixels = np.array(Image.open(io.BytesIO(page.find('[id="picture:map"] canvas').screenshot_as_png)))
        area = pixels[22:-40, 56:-66, :3].sum(axis=2)
        row, column = np.unravel_index(area.argmax(), area.shape)
        return abs(100 * column / area.shape[1] - range_m) < 3 and 0.2 < row / area.shape[0] < 0.4

    wait_until(shows_it, "the target in the picture")
    host.osc.command("/scene/reset")
    page.wait_for('[id="picture:map"] .note', r"peak at range (29|3[0-3])\b")
    page.wait_for('[id="picture:found"] tbody', r"\d")


@pytest.mark.full
def test_the_page_plays_and_shows_the_rig(cpu, cpu_rig):
    pytest.importorskip("selenium")
    preset = cpu.preset(NODES, inputs=2, output="safety", scenes="any")
    cpu.preset({"other": {"plugin": "gain"}}, f"{MARKUP}.yaml", inputs=2)
    cpu.preset({"bad": {"plugin": "none"}}, f"bad{MARKUP}.yaml")
    host = cpu_rig.play(preset, "--http", "0")
    web = Web(host)
    page = Page(cpu_rig, web.url)
    check_fader(page, host, cpu_rig)
    check_picture(page, host)

    page.find('#presets [value^="bad"]').click()
    page.find("#load").click()
    page.wait_for("#errors", re.escape(MARKUP))
    page.find("#presets option").click()
    page.find("#load").click()
    page.find('[id="fader:/other/gain_db"]')
    assert MARKUP in page.read("#name") and len(page.driver.find_elements("tag name", "img")) == 1
    assert not [line for line in page.driver.get_log("browser") if line["source"] != "network"]

    host.quit()
    page.wait_for("#state", "no connection")
    cpu_rig.play(preset, "--http", web.port)
    page.wait_for('[id="field:/level/gain_db"]', "^-12$", "value")


@pytest.mark.full
def test_tracks_are_drawn_from_above(cpu, cpu_rig):
    """With the walkers stopped, the dots must lie as the three targets do, to scale."""
    pytest.importorskip("selenium")
    stopped = [f"--set=scene/points/{point}/{key}=0" for point in (1, 2) for key in ("vx", "vy")]
    host = cpu_rig.play(ROOT / "presets/mmwave.yaml", "--http", "0", *stopped, period=1024)
    page = Page(cpu_rig, Web(host).url)
    canvas = '[id="picture:tracks"] canvas'
    page.wait_for(canvas, r"^track 1 at 9\.[45].*; track 2 at 2\.[45].*; track 3 at [78][^;]*$", "ariaLabel")
    page.wait_for('[id="picture:found"] canvas', "detection at", "ariaLabel")
    pixels = np.array(Image.open(io.BytesIO(page.find(canvas).screenshot_as_png)), int)[..., :3]
    colours = [255 * np.array(colorsys.hls_to_rgb(number * 137.5 / 360 % 1, 0.65, 0.75)) for number in (1, 2, 3)]
    down, across = np.transpose([np.median(np.nonzero(np.abs(pixels - each).max(2) < 3), 1) for each in colours])
    dots, places = across - 1j * down, np.array([9.5 + 1j, 2.5 - 3j, 8 - 3.2j])
    scales = np.diff(dots) / np.diff(places)
    assert scales[0].real > 10 and scales == pytest.approx([scales[0].real] * 2, rel=0.08)
    assert not [line for line in page.driver.get_log("browser") if line["source"] != "network"]


@pytest.mark.full
def test_a_map_of_power_is_shaded_by_10_log10(cpu, cpu_rig):
    """Two microphones half a wave apart hear a tone in step. Seen from 30 degrees, that is 13.6 dB down."""
    pytest.importorskip("selenium")
    from selenium.webdriver.support.select import Select
    (cpu.folder / "mics.csv").write_text("x,y\n0,0\n0.1,0\n")
    host = cpu_rig.play(cpu.preset({
        "tone": {"plugin": "oscillator", "hz": 1715, "channels": 2}, "blocks": {"plugin": "frame", "length": 4096},
        "map": {"plugin": "camera", "mics": "mics.csv", "azimuth_deg": {"start": 30, "step": 60, "count": 2},
                "elevation_deg": {"start": 0, "step": 0.01, "count": 2}}}),
        "--http", "0", period=1024)
    page = Page(cpu_rig, Web(host).url)
    page.wait_for('[id="picture:map"] .note', "peak at azimuth 90")
    Select(page.find('[id="picture:map"] select')).select_by_value("20")
    pixels = np.array(Image.open(io.BytesIO(page.find('[id="picture:map"] canvas').screenshot_as_png)), int)[..., :3]
    bar = pixels[22:-40, -51][::-1]
    level = np.abs(bar - pixels[len(pixels) // 2, 70]).sum(1).argmin() / len(bar)
    assert level == pytest.approx(1 - 13.6 / 20, abs=0.05)


@pytest.mark.full
def test_an_lv2_plugin_has_its_names_lists_and_buttons(cpu, cpu_rig):
    pytest.importorskip("selenium")
    from selenium.webdriver.support.select import Select
    host = cpu_rig.play(cpu.preset({"p": WITNESS}, inputs=2), "--http", "0", period=1024)
    page = Page(cpu_rig, Web(host).url)
    page.wait_for('[data-path="/p/controls/mode"] .label', "^Way of working$")
    modes = Select(page.find('[id="choice:/p/controls/mode"]'))
    assert [option.text for option in modes.options] == ["Down", "Off", "1/10", "Up high"]
    assert modes.first_selected_option.text == "Off"
    modes.select_by_visible_text("Up high")
    wait_until(lambda: host.osc.get("/p/controls/mode") == [3], "the choice")
    host.osc.send("/p/controls/mode", 0.1)
    page.wait_for('[id="choice:/p/controls/mode"]', "^2$", "selectedIndex")
    page.wait_for('[data-path="/p/controls/kick"] button', "^Kick it$")
    for total in 8, 16:
        page.find('[data-path="/p/controls/kick"] button').click()
        page.wait_for('[data-path="/p/controls/kicks"] output', f"^{total}$")


DESK = {
    "chord": {"plugin": "oscillator", "hz": [200, 300], "channels": 4},
    "room": {"plugin": "convolve", "noise": {"seconds": 0.01}, "gain_db": -30},
    "trim": {"plugin": "gain", "gain_db": [0, 0, -12, -12], "mute": [0, 1, 0, 0], "limits": {"gain_db": [-30, 3]}},
    "tone": {"plugin": "eq", "bands": [{"type": "highpass", "hz": 2000}]},
    "sum": {"plugin": "mix", "matrix": [[0.1, 0, 0, 0]]},
    "safety": {"plugin": "limiter"},
    "many": {"plugin": "oscillator", "level_db": [-20 - i / 4 for i in range(100)]},
}


@pytest.fixture
def desk(cpu, cpu_rig):
    """Opens the page on a rig with many kinds of control, and gives it with the host's OSC client."""
    pytest.importorskip("selenium")
    host = cpu_rig.play(cpu.preset(DESK, output=["safety", "many"]), "--http", "0", period=1024)

    def open_page(phone=None):
        page = Page(cpu_rig, Web(host).url, phone)
        for name in DESK:
            page.find(f'[id="switch:/{name}/bypass"]')
        page.find(fader("/tone/bands/1/hz"))
        return page, host.osc
    return open_page


def near(*values):
    return pytest.approx(list(values), abs=1e-4)


@pytest.mark.full
@pytest.mark.parametrize("phone", [(360, 640), (740, 360)], ids=["upright", "on its side"])
def test_a_finger_moves_a_fader_only_by_dragging_it_sideways(desk, phone):
    page, osc = desk(phone)
    for offset in [-40, 0, 40]:
        page.touch(fader(ROOM), offset=(offset, 0))
    page.touch(fader(ROOM), (6, 2), (-4, 0), offset=(30, 0))
    assert osc.get(ROOM) == [-30]
    for corners in [[(0, -90)], [(40, -90)], [(8, 0), (8, -90)], [(0, -30), (90, -40)]]:
        page.centre(fader(ROOM))
        before = page.read("html", "scrollTop")
        page.touch(fader(ROOM), *corners, offset=(30, 0))
        assert page.read("html", "scrollTop") > before and osc.get(ROOM) == [-30]
    page.touch(fader(ROOM), (70, -60))
    assert osc.get(ROOM) == [-30]

    # Wherever it lands, the first 16 px are free and then 4 px are a decibel.
    page.touch(fader(ROOM), (-16, 0), (-56, 10), offset=(40, 0))
    assert osc.get(ROOM) == [-40]
    page.touch(fader(ROOM), (16, 0), (96, 0), offset=(-40, 0))
    assert osc.get(ROOM) == [-20]
    page.touch(fader(ROOM), (160, 0), offset=(-40, 0), seconds=0.1)
    assert -20 < osc.get(ROOM)[0] <= -20 + 6 + 30 * 0.1

    page.touch(fader(TRIM), (-16, 0), (-56, 0))
    top = osc.get(TRIM)[0]
    assert -6 < top < -2 and osc.get(TRIM) == near(top, top, top - 12, top - 12)
    for sweep_px, top in [(-156, -18), (156, 3)]:
        for _ in range(3):
            page.touch(fader(TRIM), (sweep_px, 0), offset=(-sweep_px / 4, 0))
        assert osc.get(TRIM) == near(top, top, top - 12, top - 12)

    # A finger that goes past the bottom and comes back is where it began.
    osc.send(ROOM, -140.0)
    page.wait_for(field(ROOM), "^-140$", "value")
    page.touch(fader(ROOM), (-16, 0), (-116, 0), (-16, 0))
    assert osc.get(ROOM) == [-140]


@pytest.mark.full
@pytest.mark.parametrize("phone", [(360, 640), (740, 360)], ids=["upright", "on its side"])
def test_one_tap_can_mute_and_cannot_make_it_louder(desk, phone):
    page, osc = desk(phone)
    page.centre(fader("/many/level_db"))
    for selector in ["#mute", "#volume"]:
        script = "return document.elementFromPoint(arguments[1], arguments[2])?.closest(arguments[0])"
        assert page.driver.execute_script(script, selector, *page.centre(selector, scrolls=False))
    assert page.read("html", "scrollTop") > phone[1] and page.read("html", "scrollWidth") == phone[0]
    osc.send(VOLUME, -30.0)
    page.wait_for(field(VOLUME), "^-30$", "value")
    page.touch(fader(VOLUME), offset=(40, 0))
    page.touch(fader(VOLUME), (-16, 0), (-56, 0))
    assert osc.get(VOLUME) == [-40]
    for pause_s, is_muted in [(2, 1), (0.2, 1), (0.2, 1), (2, 1), (4, 1), (0.5, 0)]:
        page.touch("#mute", pause_s=pause_s)
        assert osc.get("/host/mute") == [is_muted]

    for path, expected in [("/room/bypass", [0, 1, 1, 0]), ("/trim/mute", [1, 1, 0])]:
        for value in expected:
            page.touch(f'[id="switch:{path}"]')
            assert osc.get(path) == [value] and page.read(f'[id="switch:{path}"]', "checked") == value
    assert not any(page.find(f'[id="switch:/{name}/bypass"]').is_enabled() for name in ["trim", "safety"])


@pytest.mark.full
def test_keys_and_the_wheel_take_small_steps_and_keep_differences(desk):
    from selenium.webdriver import Keys
    page, osc = desk()
    page.press(fader(TRIM), Keys.ARROW_DOWN)
    assert osc.get(TRIM) == near(-0.03, -0.03, -12.03, -12.03)
    page.press(fader(TRIM), Keys.HOME, Keys.PAGE_DOWN)
    assert osc.get(TRIM) == near(-18, -18, -30, -30)
    page.wait_for("#errors", "can go no lower")
    osc.send(TRIM + "/2", -10.0)
    page.wait_for(fader(TRIM), "^606$", "value")
    page.press(fader(TRIM), Keys.PAGE_UP, Keys.END)
    assert osc.get(TRIM) == near(-16.35, -8.35, -28.35, -28.35)
    page.press(fader(CHORD), Keys.PAGE_UP)
    low, high = osc.get(CHORD)
    assert low > 200 and high / low == pytest.approx(1.5)
    wait_until(page.find(fader("/many/level_db")).is_enabled, "the values that OSCQuery leaves out")
    page.press(fader("/many/level_db"), Keys.PAGE_DOWN)
    assert osc.get("/many/level_db") == near(*np.array(DESK["many"]["level_db"]) - 3)
    assert not page.find(fader("/safety/rms_db")).is_enabled()

    def turn_wheel(path, px, shift):
        x, y = page.centre(fader(path))
        page.act("Mouse", 1, type="mouseWheel", x=x, y=y, deltaX=0, deltaY=px, modifiers=8 * shift)
        page.settle()

    page.press(fader(TRIM), Keys.SHIFT)
    turn_wheel(ROOM, -100, shift=True)
    turn_wheel(TRIM, -100, shift=False)
    assert osc.get(ROOM) == [-30] and osc.get(TRIM) == near(-16.35, -8.35, -28.35, -28.35)
    turn_wheel(TRIM, 100, shift=True)
    assert osc.get(TRIM) == near(-16.9, -8.9, -28.9, -28.9)

    page.press(fader(ROOM), Keys.SHIFT)
    for _ in range(10):
        page.act("Key", 0.01, type="rawKeyDown", key="PageUp", autoRepeat=True)
    page.settle()
    assert -30 < osc.get(ROOM)[0] <= -30 + 6 + 30 * 0.1
    page.press('[id="choice:/chord/shape"]', Keys.ARROW_DOWN, Keys.END, "n")
    assert osc.get("/chord/shape") == ["sine"]


@pytest.mark.full
def test_a_slip_in_a_typed_value_is_not_played(desk):
    from selenium.webdriver import Keys
    page, osc = desk()
    page.type(ROOM, "-2", Keys.TAB)
    assert osc.get(ROOM) == [-30] and page.read(field(ROOM), "value") == "-30"
    page.type(ROOM, "100", Keys.ENTER, Keys.ENTER)
    assert osc.get(ROOM) == [-30] and page.read(field(ROOM), "validationMessage") == "The range is -144 to 60"

    page.find('[id="node:sum"] .group summary').click()
    page.find('[id="node:sum"] .group .group summary').click()
    for path, text, saying, before, after in [(ROOM, "30", "60 dB higher", [-30], [30]),
                                              (TRIM, "-1", "11 dB higher, and gives all", [0, 0, -12, -12], [-1]),
                                              ("/sum/matrix/1/1", "02", "20 times", [0.1], [2])]:
        page.type(path, text, Keys.ENTER)
        assert osc.get(path) == near(*before) and saying in page.read(field(path), "validationMessage")
        page.press(field(path), Keys.ENTER)
        assert osc.get(path) == after


ODD_GAINS = faust.node('process = *(hslider("push", 0.1, 0, 1, 0.01) * hslider("wet [unit: %]", 10, 0, 100, 1) / 100);')


@pytest.mark.full
@faust.needs_faust
def test_a_number_of_any_name_without_a_unit_or_in_percent_counts_as_a_level(cpu, cpu_rig):
    pytest.importorskip("selenium")
    from selenium.webdriver import Keys
    host = cpu_rig.play(cpu.preset({"f": ODD_GAINS}, inputs=1), "--http", "0", period=1024)
    page = Page(cpu_rig, Web(host).url)
    for path, top in ("/f/controls/push", 1), ("/f/controls/wet", 100):
        page.type(path, str(top), Keys.ENTER)
        assert "10 times" in page.read(field(path), "validationMessage") and host.osc.get(path) == near(top / 10)


@pytest.mark.full
def test_a_midi_control_is_learnt_and_forgotten_on_a_phone(cpu, cpu_rig):
    pytest.importorskip("selenium")
    level, nodes = "/level/gain_db", {name: NODES[name] for name in ("level", "meter", "safety")}
    host = cpu_rig.play(cpu.preset(nodes, inputs=2, midi={}), "--http", "0")
    keys, page = midi.Keyboard(cpu_rig), Page(cpu_rig, Web(host).url, phone=(390, 844))
    page.find(fader(level))
    page.touch("#learn")
    assert not page.driver.find_elements("css selector", '[data-learns^="/safety"], [data-learns$="peak_db"]')
    page.touch('[id="switch:/level/mute"]')
    page.wait_for("#learning-hint", "for /level/mute")
    page.touch("#learning-end")
    page.wait_for("#learning-hint", "Choose")
    assert host.osc.get("/host/learn") == [""] and host.osc.get("/level/mute") == [0]

    page.touch(fader(level))
    page.wait_for("#learning-hint", f"for {level}")
    keys.send((midi.CONTROLLER, 70, 127))
    page.wait_for(f'[data-learns="{level}"]', "cc 70, channel 1")
    keys.send((midi.CONTROLLER, 70, 64), (midi.CONTROLLER, 70, 0))
    page.wait_for(field(level), "^-60$", "value")
    assert page.driver.execute_script("return document.documentElement.scrollWidth") == 390

    page.driver.refresh()
    page.wait_for("#learnt", f"{level}cc 70")
    page.touch("#midi h2")
    page.touch("#learnt button")
    page.wait_for("#learnt-count", "^0 learnt")
    assert "no control" in host.osc.refused("/host/forget", level)
    assert not [line for line in page.driver.get_log("browser") if line["source"] != "network"]


@pytest.mark.full
def test_nodes_that_crash_are_named(cpu, cpu_rig):
    pytest.importorskip("selenium")
    nodes = {"shaky": {"plugin": "reckless"}, "level": {"plugin": "gain"},
             "broken": {"plugin": "reckless", "how": "abort"}}
    host = cpu_rig.play(cpu.preset(nodes, inputs=1), "--http", "0")
    page = Page(cpu_rig, Web(host).url)
    host.osc.send("/shaky/how", "segfault")
    page.wait_for("#failures", "^broken is out of action · shaky was restarted once$")
    assert page.find("#failures").is_displayed()
    host.process.terminate()
    host.wait_for_exit(1)


@pytest.mark.full
def test_a_lost_request_is_sent_again_and_only_a_silent_host_ends_the_connection(cpu, cpu_rig):
    pytest.importorskip("selenium")
    host = cpu_rig.play(cpu.preset({"level": NODES["level"]}, inputs=1), "--http", "0", period=1024)
    page = Page(cpu_rig, Web(host).url)
    page.driver.execute_script("""
        const real = fetch, card = document.querySelector('#nodes .card');
        document.body.losses = {'/status.json': 3, '/level': 2};
        window.fetch = (path, options) =>
          document.body.losses[path]-- > 0 ? Promise.reject(new TypeError('lost')) : real(path, options);
        card.isFirst = true;
        card.querySelector('.body').replaceChildren();
        card.dispatchEvent(new Event('toggle'));""")
    wait_until(lambda: page.read("body", "losses")["/status.json"] < 0, "the status to be read again")
    page.find(fader("/level/gain_db"))
    assert page.read("#nodes .card", "isFirst") and page.read("#errors") == ""

    page.driver.execute_script("""window.isImpatient = true;
                                  window.fetch = () => Promise.reject(new TypeError('lost'));
                                  WebSocket.prototype.send = () => {};""")
    page.wait_for("#state", "no connection")
