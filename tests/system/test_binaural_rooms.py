"""`binaural` with room sets, and the SOFA files that it refuses."""

import numpy as np
import pytest
from scipy.io import wavfile

from support.datasets import needs_reader
from support.moving import play, through_sets
from support.signals import accuracy_db, noise
from support.sofa import KEMAR, cartesian, needs_kemar, responses, save_sofa

pytestmark = needs_reader


def follow_the_head(wj, views, taps):
    h, x, step = noise(views, 2, taps), noise(1, taps + 6400, seed=2), 360 / views
    name = save_sofa(wj.folder / "room.sofa", h.astype(float), [[3, 2, 1]], "SingleRoomSRIR",
                     ListenerPosition=[[1, 2, 1]], ListenerView=cartesian(np.arange(views) * step))
    selected = np.arange(x.shape[1] // 64 + 1) // 50 * 7 % views
    events = [(64 * n, "/e/yaw_deg", (selected[n] + 0.4 * (-1) ** (n // 50)) * step - 360 * (selected[n] > views / 2))
              for n in range(0, len(selected), 50)]
    out = play(wj, {"e": {"plugin": "binaural", "sofa": name}}, x, events)
    assert accuracy_db(out, through_sets(x, h, selected[None], 64, 240)) > 110


def test_a_room_follows_the_head_with_its_tail(wj):
    follow_the_head(wj, 36, 6400)


@pytest.mark.full
def test_360_views_of_a_second_load_and_play(wj):
    follow_the_head(wj, 360, 48000)


@pytest.mark.parametrize("convention", ["MultiSpeakerBRIR", "SingleRoomMIMOSRIR", "SingleRoomDRIR"])
def test_a_source_takes_the_nearest_place_at_the_heads_angle(cpu, convention):
    h, speakers, yaws = noise(4, 2, 3, 20), cartesian([30, -30, 110], 0, [2, 2, 3]), [0, 90, 180, 270]
    delays = np.arange(24).reshape(4, 2, 3)
    views = np.c_[yaws, np.zeros(4), np.ones(4)]
    if convention == "SingleRoomDRIR":
        name = save_sofa(cpu.folder / "a.sofa", h.swapaxes(1, 2).reshape(12, 2, 20), np.tile(speakers, (4, 1)),
                         convention, ListenerView=("spherical", views.repeat(3, axis=0)),
                         Data_Delay=delays.swapaxes(1, 2).reshape(12, 2))
    else:
        name = save_sofa(cpu.folder / "a.sofa", h if convention == "MultiSpeakerBRIR" else h.swapaxes(2, 3),
                         [[0, 0, 0]], convention, ListenerView=("spherical", views),
                         EmitterPosition=speakers[:, :, None], Data_Delay=delays)
    out = responses(cpu, 3, 50, sofa=name, azimuth_deg=[-10, 80, 60], yaw_deg=-100, pitch_deg=20)
    expected = [[np.roll(np.pad(h[3, ear, e], (0, 30)), delays[3, ear, e]) for ear in (0, 1)] for e in (1, 2, 0)]
    assert accuracy_db(out, np.array(expected)) > 110
    far = responses(cpu, 3, 50, sofa=name, azimuth_deg=[-10, 80, 60], yaw_deg=-100, distance_m=[4, 6, 1])
    assert accuracy_db(far, out * np.array([0.5, 0.5, 1])[:, None, None]) > 110


def test_with_one_view_the_sources_move_against_the_head(cpu):
    h = noise(8, 2, 20)
    name = save_sofa(cpu.folder / "a.sofa", h, cartesian(np.arange(8) * 45), "SingleRoomSRIR")
    assert accuracy_db(responses(cpu, 2, 20, sofa=name, azimuth_deg=[0, 140], yaw_deg=85), h[[6, 1]]) > 110


def test_a_spherical_view_needs_no_length(cpu):
    """TH Köln's rooms give it none."""
    h, views = noise(4, 2, 1, 20), [[yaw, 0, 0] for yaw in (0, 90, 180, 270)]
    name = save_sofa(cpu.folder / "a.sofa", h, [[0, 0, 0]], "MultiSpeakerBRIR", ListenerView=("spherical", views),
                     EmitterPosition=[[3, 0, 0]])
    assert accuracy_db(responses(cpu, 1, 20, sofa=name, yaw_deg=-80)[0], h[3, :, 0]) > 110


def test_with_one_view_at_each_place_the_sources_move_against_the_head(cpu):
    """The head turns about its neck, so each view is measured at another place."""
    h, views = noise(4, 2, 20), cartesian([0, 90, 180, 270])
    name = save_sofa(cpu.folder / "a.sofa", h, [[3, 0, 0]], "SingleRoomSRIR", ListenerView=views,
                     ListenerPosition=views / 10)
    assert accuracy_db(responses(cpu, 1, 20, sofa=name, yaw_deg=80)[0], h[1]) > 110


def test_responses_that_nothing_tells_apart_get_a_warning(cpu):
    name = save_sofa(cpu.folder / "a.sofa", noise(4, 2, 20), np.zeros((4, 3)), "SingleRoomSRIR")
    done = cpu.run("check", cpu.preset({"e": {"plugin": "binaural", "sofa": name}}, inputs=1))
    assert "all 4 pairs of responses have one place and one view" in done.stderr


def refuses(cpu, name, words, inputs=1, **keys):
    cpu.refuses("check", cpu.preset({"e": {"plugin": "binaural", "sofa": name, **keys}}, inputs=inputs), saying=words)


def test_files_that_do_not_fit_are_refused_with_the_cause(cpu):
    good = {"responses": np.ones((4, 2, 8)), "sources": cartesian([0, 90, 180, 270])}
    for changes, words in [({"convention": "SimpleHeadphoneIR"}, "has the convention SimpleHeadphoneIR; it takes"),
                           ({"convention": "GeneralTF", "responses": None}, "has the convention GeneralTF"),
                           ({"convention": ""}, "names no convention"),
                           ({"responses": np.ones((4, 32, 8))}, "has 32 receivers"),
                           ({"responses": np.ones((4, 2))}, "must be [measurement][receiver][sample]"),
                           ({"responses": np.full((4, 2, 8), np.nan)}, "nan in measurement 1"),
                           ({"sources": None}, "has no SourcePosition"),
                           ({"sources": np.ones((3, 3))}, "SourcePosition does not fit the 4 measurements"),
                           ({"sources": np.zeros((4, 3))}, "the source is at the listener"),
                           ({"sources": ("", np.ones((4, 3)))}, "does not say whether"),
                           ({"sources": ("spherical harmonics", np.ones((4, 3)))}, "the type 'spherical harmonics'"),
                           ({"Data_Delay": [[0, 1e9]]}, "the limit is a second"),
                           ({"ListenerView": [[np.inf, 0, 0]]}, "ListenerView has inf"),
                           ({"rate": 0}, "is at 0 Hz"),
                           ({"Data_SamplingRate": [48000, 48000, 44100, 48000]}, "differ in their rate")]:
        refuses(cpu, save_sofa(cpu.folder / "a.sofa", **{**good, **changes}), words)


def test_keys_that_do_not_fit_the_input_are_refused(cpu):
    name = save_sofa(cpu.folder / "a.sofa", np.ones((1, 2, 8)), [[1, 0, 0]], "SingleRoomSRIR")
    refuses(cpu, name, "a scene needs a free-field set", 4, input="ambix")
    refuses(cpu, name, "but the input has 5", 5, input="ambix")
    refuses(cpu, name, "but the input has 81", 81, input="ambix")
    refuses(cpu, name, "azimuth_deg places sources", 4, input="ambix", azimuth_deg=3)
    refuses(cpu, name, "needs 'input: ambix'", spin_deg_s=3)


@needs_kemar
def test_a_damaged_file_is_refused(cpu):
    whole = KEMAR.read_bytes()
    for damaged in b"", b"RIFF" * 100, whole[:2000], whole[:-1000], whole[:500000] + bytes(1000) + whole[501000:]:
        (cpu.folder / "a.sofa").write_bytes(damaged)
        refuses(cpu, "a.sofa", ["a.sofa", "cannot read"])


@pytest.mark.parametrize("convention", ["SimpleFreeFieldHRIR", "SingleRoomSRIR"])
def test_a_move_to_a_nearer_radius_does_not_overshoot(wj, convention):
    radii = np.repeat([0.5, 2], 4)
    h = np.eye(1, 40, 20) * np.ones((8, 2, 1)) / radii[:, None, None]
    name = save_sofa(wj.folder / "a.sofa", h, cartesian(np.arange(8) * 90, 0, radii), convention)
    out = play(wj, {"e": {"plugin": "binaural", "sofa": name, "distance_m": 2}}, np.ones((1, 3000)),
               [(640, "/e/distance_m", 0.9)])[0, 100:2900]
    assert [out[0], out[-1], out.max()] == pytest.approx([1 / 2, 1 / 0.9, 1 / 0.9], rel=1e-4)


def test_a_set_at_the_scale_of_integers_is_refused_and_a_wav_is_sent_to_bank(cpu):
    name = save_sofa(cpu.folder / "a.sofa", np.full((1, 2, 4), 16384.0), [[1, 0, 0]], "SingleRoomSRIR")
    cpu.refuses("check", cpu.preset({"e": {"plugin": "binaural", "sofa": name}}, inputs=1), saying="84 dB over")
    wavfile.write(cpu.folder / "ssr.wav", 48000, noise(8, 720))
    cpu.refuses("check", cpu.preset({"e": {"plugin": "binaural", "sofa": "ssr.wav"}}, inputs=1), saying="'bank'")
