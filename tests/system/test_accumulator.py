import numpy as np
import pytest
from scipy.io import wavfile

from support.program import example
from support.signals import RATE, accumulate


@pytest.mark.parametrize("period", [16, 100, 1024, 8192])
def test_the_example_is_bit_exact_from_the_first_sample(wj, period):
    wj.run("render", example("accumulator"), "--duration", 0.5, "--period", period, "-o", "ramps.wav")
    rate, samples = wavfile.read(wj.folder / "ramps.wav")
    assert rate == RATE
    expected = accumulate(RATE // 2, 0, [0.1, 9.386667, 700], [1024, 1024, 2000], 1024)
    assert samples.T.tobytes() == expected.tobytes()


@pytest.mark.parametrize("period", [48, 100])
@pytest.mark.long_under_asan
def test_100003_lanes_are_bit_exact(wj, period):
    random = np.random.default_rng(2)
    keys = {key: random.uniform(low, high, 100003)
            for key, low, high in [("start", -9, 9), ("increment", 0, 3), ("limit", 5, 50), ("wrap", 3, 60)]}
    for key, values in keys.items():
        np.save(wj.folder / f"{key}.npy", values)
    node = {"plugin": "accumulator", "lanes": 100003, **{key: f"{key}.npy" for key in keys}}
    out = wj.render({"a": node}, None, "--duration", 0.005, "--period", period)
    assert out.tobytes() == accumulate(240, **keys).tobytes()


def test_wrap_defaults_to_the_limit_of_each_lane(wj):
    node = {"plugin": "accumulator", "lanes": 2, "increment": 1, "limit": [3, 5]}
    out = wj.render({"a": node}, None, "--duration", 6 / RATE)
    assert out.tolist() == [[1, 2, 0, 1, 2, 0], [1, 2, 3, 4, 0, 1]]
