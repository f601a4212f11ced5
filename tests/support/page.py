"""The web page in headless Chromium."""

import re
import shutil
import time

import numpy as np

from support.program import PATIENCE_S, wait_until

# On a busy machine, the page must not take a slow answer for a lost connection.
PATIENT = f"""{{
    const timeout = AbortSignal.timeout.bind(AbortSignal);
    AbortSignal.timeout = ms => timeout(window.isImpatient ? ms : {1000 * PATIENCE_S});
}}"""


def fader(path):
    return f'[id="fader:{path}"]'


def field(path):
    return f'[id="field:{path}"]'


class Page:
    def __init__(self, rig, url, phone=None):
        """`phone` is the width and height of a touch screen."""
        from selenium import webdriver
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in ["headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-gpu", "no-proxy-server",
                     "disable-background-networking", "disable-component-update", "window-size=1440,1400",
                     "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
            options.add_argument(f"--{flag}")
        service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
        self.driver = rig.enter_context(webdriver.Chrome(service=service, options=options))
        if phone:
            self.tell("Emulation.setDeviceMetricsOverride", width=phone[0], height=phone[1], deviceScaleFactor=1,
                      mobile=True)
            self.tell("Emulation.setTouchEmulationEnabled", enabled=True)
        self.tell("Page.addScriptToEvaluateOnNewDocument", source=PATIENT)
        self.driver.set_script_timeout(4 * PATIENCE_S)
        self.driver.get(url)
        self.find("#nodes .card")
        self.settle()
        self.clock_s = time.time()

    def tell(self, command, **parameters):
        self.driver.execute_cdp_cmd(command, parameters)

    def act(self, kind, after_s, **parameters):
        """Input carries the time of a clock of our own, so a gesture has its speed on any machine."""
        self.clock_s += after_s
        self.tell(f"Input.dispatch{kind}Event", timestamp=self.clock_s, **parameters)

    def settle(self):
        """Waits until warpjack has taken all that the page sent, and the page is built, drawn and at rest."""
        self.driver.execute_async_script("""
            const frames = async count => { while (count--) await new Promise(requestAnimationFrame); };
            (async () => {
              const {isBuilding, roundTrip} = await import('/link.js');
              const isBusy = () => isBuilding() || document.querySelector('[aria-busy=true]');
              for (let last; last !== scrollY || isBusy(); await frames(4)) last = isBusy() ? null : scrollY;
              await roundTrip();
              arguments[0]();
            })();""")

    def centre(self, selector, scrolls=True):
        element = self.find(selector)
        if scrolls:
            self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        self.settle()
        script = """const {x, y, width, height} = arguments[0].getBoundingClientRect();
                    return [x + width / 2, y + height / 2]"""
        return np.array(self.driver.execute_script(script, element), float)

    def touch(self, selector, *corners, offset=(0, 0), seconds=2, pause_s=2):
        """Puts a finger on an element, and draws it through `corners`, which count from there."""
        start = self.centre(selector) + offset
        legs = zip([(0, 0), *corners], corners)
        path = [start + place for begin, end in legs for place in np.linspace(begin, end, 11)[1:]]
        self.act("Touch", pause_s, type="touchStart", touchPoints=[dict(zip("xy", start))])
        for place in path:
            self.act("Touch", seconds / len(path), type="touchMove", touchPoints=[dict(zip("xy", place))])
        self.act("Touch", 0.05, type="touchEnd", touchPoints=[])
        self.settle()

    def press(self, selector, *keys):
        self.find(selector).send_keys(*keys)
        self.settle()

    def type(self, path, text, *keys):
        from selenium.webdriver import Keys
        self.press(field(path), Keys.CONTROL, "a", Keys.NULL, text, *keys)

    def find(self, selector):
        return wait_until(lambda: self.driver.find_elements("css selector", selector), selector)[0]

    def read(self, selector, name="textContent"):
        script = "return document.querySelector(arguments[0])?.[arguments[1]]"
        return self.driver.execute_script(script, selector, name)

    def wait_for(self, selector, pattern, name="textContent"):
        return wait_until(lambda: re.search(pattern, str(self.read(selector, name))), f"{pattern} in {selector}")
