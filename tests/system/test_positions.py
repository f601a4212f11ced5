"""Positions and head angles that come as one message."""

import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.osc import bundle, encode
from support.signals import accuracy_db, noise
from support.sofa import cartesian, save_sofa
from support.speakers import pan, play, ring

EARS = {"plugin": "binaural", "sofa": "ears.sofa", "azimuth_deg": [40, -110], "elevation_deg": [10, 30]}
POSE = {"yaw_deg": 50, "pitch_deg": -20, "roll_deg": 35}


@pytest.fixture(autouse=True)
def ears(cpu):
    """A small set, in which every direction sounds different."""
    azimuths, elevations = [0, 90, 180, 270, 0, 0], [0, 0, 0, 0, 90, -90]
    save_sofa(cpu.folder / "ears.sofa", noise(6, 2, 32), cartesian(azimuths, elevations))


def quaternion(yaw, pitch, roll):
    """A nose that goes up turns about -y."""
    return np.roll(Rotation.from_euler("ZYX", [yaw, -pitch, roll], degrees=True).as_quat(), 1)


def test_xyz_in_a_render_places_one_source(cpu):
    x = noise(2, 500)
    out = play(cpu, {"p": pan(cpu, ring(4))}, x, [(0, "/p/xyz", 2, -3, 4, 0)])
    assert accuracy_db(out, np.outer([1, 0, 0, 0], x[0]) + np.outer([0, 0.8, 0.6, 0], x[1]) * 2 / 5) > 120


@pytest.mark.parametrize("row, saying", [("3,1,0,0", "p has only 2 sources"), ("1.5,1,0,0", "a whole number"),
                                         ("1,1,0", "it takes 4 numbers, not 3")])
def test_a_wrong_xyz_stops_a_render_before_it_starts(cpu, row, saying):
    (cpu.folder / "e.csv").write_text(f"0.5,/p/xyz,{row}\n")
    preset = cpu.preset({"o": {"plugin": "oscillator", "channels": 2}, "p": pan(cpu, ring(4))})
    cpu.refuses("render", preset, "-o", "o.npy", "--duration", 1, "--events", "e.csv", saying=saying)


def test_xyz_keeps_to_limits_locks_bundles_and_times_and_is_fed_back_and_kept(cpu, cpu_rig):
    nodes = {"p": pan(cpu, ring(4), limits={"azimuth_deg": [0, 270], "distance_m": [1, 5]}),
             "fixed": pan(cpu, ring(4), locked=True, **{"from": "in"})}
    preset = cpu.preset(nodes, inputs=2, output=list(nodes))
    host = cpu_rig.play(preset, "--state", "state.json")
    listener = host.client()
    listener.command("/host/subscribe")
    listener.drain()
    host.osc.send("/p/xyz", 2, 0, -8, 0)
    assert listener.expect("/p/distance_m/2") == [5] and listener.expect("/p/azimuth_deg/2") == [270]
    assert "locked" in host.osc.refused("/fixed/xyz", 1, 0, 1, 0)
    assert "finite" in host.osc.refused("/p/xyz", 1, 0, float("nan"), 0)
    host.osc.send_raw(bundle(encode("/p/xyz", 1, 0, 1, 0), encode("/p/xyz", 3, 0, 1, 0)))
    assert "only 2 sources" in host.osc.expect("/host/error")[1]
    host.osc.send_raw(bundle(encode("/p/xyz", 1, 0, 3, 0), at=time.time() + 3600))
    assert host.osc.get("/p/distance_m") == [2, 5]
    host.osc.send_raw(bundle(encode("/p/xyz", 1, 0, 0, 4), at=time.time() + 0.05))
    assert listener.expect("/p/elevation_deg/1") == [90]
    host.quit()
    host = cpu_rig.play(preset, "--state", "state.json")
    assert [host.osc.get(f"/p/{key}") for key in ("azimuth_deg", "distance_m")] == [[0, 270], [4, 5]]


def test_the_default_distance_follows_the_loudspeakers_through_a_reload(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"p": pan(cpu, ring(4))}, inputs=2))
    host.osc.command("/host/reload")
    assert host.osc.get("/p/distance_m") == [2]
    pan(cpu, ring(4, 3))
    host.osc.command("/host/reload")
    assert host.osc.get("/p/distance_m") == [3]


def heard(cpu, events=(), **keys):
    rows = [(0, *event) for event in events or [("/ears/mute", 0)]]
    return play(cpu, {"ears": {**EARS, **keys}}, noise(2, 1000), rows)


def test_each_form_of_a_pose_is_heard_as_its_angles(cpu):
    expected = heard(cpu, **POSE)
    turn, other = quaternion(50, -20, 35), ("/ears/ypr", 80, -10, 25)
    # The tracker's pose on that head, if it sits there as it did when `other` meant straight ahead.
    mount = Rotation.from_euler("YX", [10, 25], degrees=True)
    mounted = Rotation.from_euler("ZYX", [50 + 80, 20, 35], degrees=True) * mount
    for events, keys in [
        ([("/ears/ypr", 410, 340, 35)], {}), ([("/ears/quaternion", *(-2 * turn))], {}),
        ([("/ears/ypr", -50, -20, -35)], {"flip": ["yaw", "roll"]}),
        ([("/ears/quaternion", *quaternion(50, 20, 35))], {"flip": "pitch"}),
        ([other, ("/ears/tare",), ("/quaternion", *np.roll(mounted.as_quat(), 1))], {"flip": []}),
    ]:
        assert accuracy_db(heard(cpu, events, **keys), expected) > 90, events
    assert accuracy_db(heard(cpu), expected) < 10


def test_a_head_that_steps_aside_hears_the_source_from_there(cpu):
    expected = heard(cpu, azimuth_deg=-45, elevation_deg=0, distance_m=8 ** 0.5)
    assert accuracy_db(heard(cpu, [("/xyz", 0, 2, 0)], azimuth_deg=0, elevation_deg=0, distance_m=2), expected) > 90


def test_a_wrong_flip_is_refused(cpu):
    cpu.refuses("check", cpu.preset({"ears": {**EARS, "flip": ["yaw", "tilt"]}}, inputs=2), saying="cannot have 'tilt'")


def test_trackers_addresses_reach_every_head_that_is_not_locked_unless_they_are_mapped(cpu, cpu_rig):
    nodes = {name: {**EARS, "from": "in", "locked": name == "c"} for name in "abc"}
    host = cpu_rig.play(cpu.preset(nodes, inputs=2, output=list(nodes), osc={"map": {"/second": "b/ypr"}}))

    def pose(name):
        return [host.osc.get(f"/{name}/{key}")[0] for key in POSE]

    turn = quaternion(50, -20, 35).tolist()
    for messages in [[("/ypr", 50, -20, 35)], [("/SceneRotator/ypr", 50, -20, 35)], [("/quat", *turn)],
                     [("/yaw", 50), ("/SceneRotator/pitch", -20), ("/roll", 35)],
                     [("/SceneRotator/quaternions", *turn)], [("/xyzypr", 1, 2, 3, 50, -20, 35)],
                     [("/xyzquat", 1, 2, 0, *turn)]]:
        host.osc.send("/ypr", 0, 0, 0)
        for message in messages:
            host.osc.send(*message)
        assert pose("a") == pose("b") == pytest.approx(list(POSE.values()), abs=1e-4), messages
    assert host.osc.get("/a/head_m") == [1, 2, 0] and pose("c") == [0, 0, 0]
    host.osc.send("/second", 1, 2, 3)
    assert pose("b") == [1, 2, 3] != pose("a")
    host.osc.command("/b/tare")
    assert host.osc.get("/b/tare_deg") == [1, 2, 3]
    assert "no rotation" in host.osc.refused("/quat", 0, 0, 0, 0)


def test_an_azimuth_wraps_when_it_is_set_or_ramped(cpu):
    nodes, x = {"p": pan(cpu, ring(4))}, np.ones((1, 48000))
    assert play(cpu, nodes, x[:, :100], [(0, "/p/azimuth_deg", 450)])[:, -1] == pytest.approx([0, 1, 0, 0], abs=1e-6)
    out = play(cpu, nodes, x, [(0, "/host/ramp", "p/azimuth_deg", 810, 0.9)])
    assert list(out[:, ::4800].argmax(axis=0)) == [0, 1, 2, 3, 0, 1, 2, 3, 0, 1]


def test_a_single_angle_can_be_mapped_and_a_flip_set_and_cleared(cpu, cpu_rig):
    degrees = {"to": "ears/yaw_deg", "from": [-360, 360], "range": [-360, 360]}
    host = cpu_rig.play(cpu.preset({"ears": {**EARS, "limits": {"yaw_deg": [-90, 90]}}}, inputs=2,
                                   osc={"map": {"/head2/yaw": degrees, "/plain": "ears/yaw_deg"}}))
    for sent, expected in (40, 40), (350, -10):
        host.osc.send("/head2/yaw", sent)
        assert host.osc.get("/ears/yaw_deg") == pytest.approx([expected])
    host.osc.send("/plain", 40)
    host.osc.send("/plain", 50)
    assert '"[a, b]"' in host.osc.refused("/ears/flip", "yaw", "roll")
    host.osc.command("/ears/flip", "[yaw, roll]")
    assert host.osc.get("/ears/flip") == ["yaw", "roll"]
    host.osc.command("/ears/flip", "[]")
    assert host.osc.get("/ears/flip") == []
    host.quit()
    assert host.log.count("is mapped as a fader") == 1 and "/plain sent 40" in host.log
