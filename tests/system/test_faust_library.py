"""Programs from each of Faust's standard libraries, against Faust's own C over one second."""

import re

import numpy as np
import pytest

from support import faust
from support.program import ROOT, Program
from support.signals import RATE, accuracy_db, noise

# Sliders keep Faust from working the coefficients out itself.
SLIDERS = ('s(x) = hslider("s%x", x, 0, x * 2, 0.001); hz = hslider("hz", 440, 20, 5000, 1); '
           'gate = ba.pulsen(6000, 16000); process = ')
LIBRARY = {
    "aa.hardclip": "*(3) : aa.hardclip",
    "aa.arctan": "*(3) : aa.arctan",
    "an.amp_follower_ar": "an.amp_follower_ar(0.002, 0.1)",
    "an.mth_octave_analyzer": "an.mth_octave_analyzer(3, 1, 8000, 5)",
    "an.goertzel": "an.goertzelComp(hz, 256)",
    "ba.sAndH": "ba.sAndH(ba.pulse(100))",
    "ba.slidingRMS": "ba.slidingRMS(500)",
    "ba.tabulate": "ba.tabulate(1, sin, 1000, -1, 1, _).cub",
    "co.compressor_mono": "co.compressor_mono(s(4), -20, 0.005, 0.1)",
    "co.compressor_stereo": "co.compressor_stereo(s(4), -20, 0.005, 0.1)",
    "co.limiter_lad_mono": "co.limiter_lad_mono(0.005, 0.1, 0.002, 0.05, 0.1)",
    "de.fdelay4": "+ ~ (de.fdelay4(1024, hz / 3) * 0.9)",
    "de.sdelay": "de.sdelay(4096, 256, 100 + 1000 * gate)",
    "dm.zita_light": "dm.zita_light",
    "dm.phaser2_demo": "dm.phaser2_demo",
    "ef.cubicnl": "ef.cubicnl(0.7, 0.1)",
    "ef.echo": "ef.echo(1, 0.1, 0.7)",
    "ef.gate_mono": "*(gate) : ef.gate_mono(-30, 0.001, 0.01, 0.02)",
    "ef.transpose": "ef.transpose(1024, 256, s(5))",
    "en.adsr": "*(en.adsr(0.01, 0.05, 0.5, 0.1, gate))",
    "en.adsre": "*(en.adsre(0.01, 0.05, 0.5, 0.1, gate))",
    "fd.model1D": "fd.linInterp1D(8, 3) : fd.model1D(8, 1, 1, par(i, 8, (0.25, 1.49, 0.25, 0, -0.999, 0))) "
                  ": fd.linInterp1DOut(8, 5)",
    "fi.lowpass": "fi.lowpass(5, hz * 4)",
    "fi.highpass6e": "fi.highpass6e(hz * 4)",
    "fi.peak_eq": "fi.peak_eq(s(9), hz * 2, 200)",
    "fi.resonbp": "fi.resonbp(hz, 20, 1)",
    "fi.svf": "fi.svf.bell(hz, 2, s(6))",
    "fi.fb_comb": "fi.fb_comb(1024, hz, 1, 0.8)",
    "fi.conv": "fi.conv(par(i, 40, 1 / (i + 1)))",
    "ho.encoder": "ho.encoder(3, _, s(1)) : ho.decoder(3, 8)",
    "it.interpolate_cosine": "it.interpolate_cosine(os.lf_sawpos(3))",
    "ma.chebychev": "ma.chebychev(5)",
    "ma.erf": "_ <: ma.erf + ma.J0 + ma.cbrt + ma.log1p + ma.hypot(1)",
    "mi.oscil": "mi.oscil(1, 0.1, 0.001, 0, 0, 0)",
    "no.pink_noise": "no.pink_noise",
    "no.multinoise": "no.multinoise(3)",
    "no.gnoise": "no.gnoise(6)",
    "os.osc": "os.osc(hz)",
    "os.osc, smoothed": "os.osc(ba.midikey2hz(60 + 12 * gate) : si.smoo)",
    "os.oscrs": "os.oscrs(hz)",
    "os.sawtooth": "os.sawtooth(hz)",
    "os.square": "os.square(hz)",
    "os.oscsin, modulated": "os.oscsin(hz + 200 * sin(2 * ma.PI * os.lf_sawpos(110)))",
    "pf.flanger_mono": "pf.flanger_mono(512, 200 + 100 * os.lf_triangle(2), 1, 0.5, 0)",
    "pm.ks": "pm.ks(pm.f2l(hz), 0.1, pm.impulseExcitation(gate))",
    "pm.djembe": "pm.djembe(hz / 4, 0.3, 0.5, 1, gate)",
    "pm.clarinetModel": "pm.clarinetModel(pm.f2l(hz), 0.8, 0.5, 0.5)",
    "qu.quantize": "abs * 1000 + 100 : qu.quantize(hz, qu.ionian)",
    "re.mono_freeverb": "re.mono_freeverb(0.8, 0.5, 0.5, 0)",
    "re.jcrev": "re.jcrev",
    "re.zita_rev1_stereo": "re.zita_rev1_stereo(20, 200, 6000, s(3), 2, 48000)",
    "re.dattorro_rev": "re.dattorro_rev_default",
    "ro.hadamard": "ro.hadamard(4)",
    "si.smooth": "si.smooth(ba.tau2pole(s(1) / 1000))",
    "sp.spat": "sp.spat(4, os.lf_sawpos(2), 0.8)",
    "sy.dubDub": "sy.dubDub(hz / 4, 1000, 3, gate)",
    "sy.fm": "sy.fm((hz, 220), (200))",
    "ve.moog_vcf": "ma.tanh : ve.moog_vcf(0.7, hz * 3)",
    "ve.korg35LPF": "ve.korg35LPF(s(1) / 2, 3)",
    "ve.diodeLadder": "ve.diodeLadder(s(1) / 2, 3)",
    "ve.crybaby": "ve.crybaby(os.lf_trianglepos(2))",
    "wa.peaking2": "wa.peaking2(hz * 2, 6, 1, 0)",
    "wd.buildtree": "\\(x).(wd.buildtree(u : (wd.series : (r, c))) with { u(i) = wd.u_voltage(i, x); "
                    "r(i) = wd.resistor(i, 4700); c(i) = wd.capacitor_Vout(i, 1e-7); })",
    "rwtable, waveform": "\\(x).(rwtable(100, ba.time / 100, ba.period(100), x, ba.period(37)) "
                         "+ (waveform{1, -2.5, 3} : !, _) + x@(gate * 7) + prefix(2, x) "
                         "+ control(x : + ~ *(0.5), gate))",
}
NODES = {name: faust.node_with_reference(f"{SLIDERS}{code};") for name, code in LIBRARY.items()}
IN_CI = ["re.mono_freeverb", "os.osc, smoothed", "rwtable, waveform"]
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")  # in the figure of an exact result


def compare(program, name, one_ulp=False, instances=2):
    """Gives the accuracy of the node, or with `one_ulp` that of the reference with other maths functions."""
    reference = faust.Reference(NODES[name]["code"], program.folder)
    signals = noise(instances if reference.inputs else 1, reference.inputs, RATE) / 2
    expected = np.concatenate([reference(signal) for signal in signals])
    if one_ulp:
        other = faust.Reference(NODES[name]["code"], program.folder, one_ulp)
        return accuracy_db(np.concatenate([other(signal) for signal in signals]), expected)
    arguments = (np.concatenate(signals),) if reference.inputs else (None, "--duration", 1)
    return accuracy_db(program.render({"it": NODES[name]}, *arguments, "--period", 250), expected)


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.full] * (name not in IN_CI)) for name in NODES])
def test_the_cpu_gives_what_faust_gives(cpu, name):
    """Not always to the bit: Faust may order the terms of a sum differently for the reference."""
    assert compare(cpu, name) > 100


@pytest.mark.gpu
@pytest.mark.parametrize("name", NODES)
def test_both_back_ends_agree_with_faust(tmp_path, name):
    assert compare(Program(tmp_path, "cpu"), name) > 100
    assert compare(Program(tmp_path, "cuda"), name) > 80


@pytest.mark.parametrize("name", ["re.mono_freeverb", "rwtable, waveform"])
@pytest.mark.plain_build
def test_the_layout_of_the_gpu_gives_the_same_on_the_cpu(cpu, name, monkeypatch):
    monkeypatch.setenv("CC", "cc -DLANES=32")
    assert compare(cpu, name, instances=35) > 120


@pytest.mark.full
@pytest.mark.parametrize("name", NODES)
def test_the_manual_lists_the_programs_that_one_ulp_upsets(cpu, name):
    listed = dict(re.findall(r"^\| `(\S+)` \| (\d+) dB \|$", (ROOT / "docs/faust.md").read_text(), re.M))
    figure = compare(cpu, name, one_ulp=True)
    assert figure == pytest.approx(int(listed[name]), abs=3) if name in listed else figure > 80
