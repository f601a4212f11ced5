"""Filters as text: several channels, index columns, and Audacity's exports."""

import itertools

import numpy as np

from support.signals import accuracy_db, noise
from support.tables import check_read, check_refused, holds, read

H = np.round(noise(2, 24).astype(float) / 4, 5)


def audacity(h, header, index, layout, rate=96000, scale="linear", words=""):
    """What Sample Data Export writes. `index` is none, count, time or csv."""
    is_stereo, count = len(h) == 2, h.shape[1]
    order = {"same": "Left channel then Right channel on same line.\n",
             "first": "Left channel first then right channel.\n",
             "alternate": "Left and right channels on alternate lines.\n"}[layout] if is_stereo else ""
    if index == "csv" and layout != "alternate":
        order = "One column per channel.\n" if layout == "same" else "One row per channel.\n"
    name, channels = "/takes/2.txt", "2 channels (stereo)" if is_stereo else "1 channel (mono)"
    values = f"Sample values on {scale} scale."
    length = f"Length processed: {count} samples"
    text = {"none": f"{words}\n{order}\n" if words else "",
            "minimal": f"Sample Rate: {rate} Hz.  {values}\n{order}\n{words}\n",
            "standard": f"{name}   {channels}\n{order}Sample Rate: {rate} Hz. {values}\n"
                        f"{length} 0.00025 seconds.\n{words}\n",
            "all": f"{name}\nSample Rate: {rate} Hz. {values} {channels}.\n{order}{length}, 0.00025 seconds.\n"
                   "Peak amplitude: 0.50000 (linear) -6.02060 dB.  Unweighted RMS: -9.10000 dB.\n"
                   f"DC offset: 0.00100 linear, -60.00000 dB.\n{words}\n\n"}[header]

    def sample(channel, i, is_followed=False):
        value = h[channel, i] if scale == "linear" else 20 * np.log10(abs(h[channel, i]))
        if index == "csv":
            return f"{value:.5f}" + ("," if is_followed or layout == "first" else "\n")
        before = {"none": "", "count": f"{i + 1}\t", "time": f"{i / rate:.5f}\t"}[index]
        return f"{before}{value:.5f}" + ("\t" if is_followed else "\n")
    if is_stereo and layout == "first":
        left, right = ("".join(sample(channel, i) for i in range(count)) for channel in (0, 1))
        form = "{}\n{}" if header == "none" else "Left Channel.\n\n{}\n\nRight Channel.\n\n{}"
        return text + form.format(left, right)
    return text + "".join(sample(channel, i, layout == "same" and channel + 1 < len(h))
                          for i in range(count) for channel in range(len(h)))


LAYOUTS = list(itertools.product([1, 2], ["none", "minimal", "standard", "all"], ["none", "count", "time", "csv"],
                                 ["same", "alternate", "first"], ["", "Take 2, left wall"]))


def test_every_layout_of_audacity(tmp_path):
    texts = [audacity(H[:channels], *form, words=words) for channels, *form, words in LAYOUTS]
    for (channels, header, index, layout, words), text, result in zip(LAYOUTS, texts, read(tmp_path, "taps", texts)):
        states_order = words and (channels == 2 or index == "csv" and layout != "alternate")
        is_one_column = (index == "none" or index == "csv" and layout != "first") and (channels, layout) != (2, "same")
        if header == "none" and is_one_column and not states_order:
            assert "one channel or two" in result["refusal"], text
        else:
            assert holds(result, H[:channels]), (text, result)
            assert result["rate_hz"] == (96000 if header != "none" or index == "time" else 0), text


def test_a_first_line_settles_what_a_bare_export_holds(tmp_path):
    bare = audacity(H, "none", "none", "alternate")
    check_read(tmp_path, "taps", ["Left and right channels on alternate lines\n" + bare], H)
    check_read(tmp_path, "taps", [head + bare for head in ("One column per channel\n", "tap\n", "# mine\n\n")],
               [H.T.ravel()])
    check_read(tmp_path, "taps", [bare + "0.12345\n"], [[*H.T.ravel(), 0.12345]])
    check_refused(tmp_path, "taps", {"Linker und rechter Kanal abwechselnd.\n\n" + bare: "one channel or two"})


def test_a_lone_0_is_a_tap_unless_pandas_may_have_written_it(tmp_path):
    check_refused(tmp_path, "taps", {text: ":1: '0' could be pandas' name for the column, or a value" for text in [
        "0\n0.5\n0.25\n", "0\n1e-05\n1.0\n", '"0"\n"0.5"\n', '0\n"0,5"\n"0,25"\n']})
    check_read(tmp_path, "taps", ["0\n0.5\n0\n", "0.0\n0.5\n0.0\n", "h\n0\n0.5\n0.0\n"], [[0, 0.5, 0]])


def test_audacity_in_db_is_refused(tmp_path):
    check_refused(tmp_path, "taps", {audacity(H[:channels], *form, scale="dB", words=words): "in dB"
                                     for channels, *form, words in LAYOUTS
                                     if (channels, *form, words) != (2, "none", "none", "first", "")})


def test_one_channel(tmp_path):
    check_read(tmp_path, "taps", [
        "0.5,0.25,0.125\n", "0.5 0.25 0.125", "[0.5, 0.25, 0.125]", "0,5;0,25;0,125", "h\n0.5\n0.25\n0.125\n",
        "Filter 1\n0.5\n0.25\n0.125\n", "Woofer (-3 dB)\n0.5\n0.25\n0.125\n", "Left, minimum phase\n0,5\n0,25\n0,125\n",
        "0,5,\n0,25,\n0,125\n", "\t0.5\n0.25\t\n  0.125;\n", ",0\n0,0.5\n1,0.25\n2,0.125\n",
        "n,h\n7,0.5\n8,0.25\n9,0.125\n",
        "float h[] = {\n0.5,\n0.25,\n0.125\n};\n", "Woofer [dB SPL calibrated]\n0.5\n0.25\n0.125\n",
        "float h[3] = {0.5,\n0.25,\n0.125};\n", "h = [0.5\n0.25\n0.125];\n",
        "1 0.5\n2 0.25\n3 0.125\n", "name,h\na,0.5\nb,0.25\nc,0.125\n", "０.５\n0.25\n0.125\n",
    ], [[0.5, 0.25, 0.125]])


def test_several_channels(tmp_path):
    check_read(tmp_path, "taps", [
        "0.5\t0.1\n0.25\t0.2\n", "0,5 0,1\n0,25 0,2\n", "L,R\n0.5,0.1\n0.25,0.2\n", ",0,1\n0,0.5,0.1\n1,0.25,0.2\n",
        "One row per channel\n0.5,0.25\n0.1,0.2\n", "n,Right,Left\n1,0.1,0.5\n2,0.2,0.25\n",
        "[[0.5, 0.1],\n [0.25, 0.2]]\n", "h = [0.5 0.1;\n0.25 0.2];\n", "0.5,0.1,\n0.25,0.2,\n",
        "One column per channel\n[0.5 0.1\n0.25 0.2]\n",
    ], [[0.5, 0.25], [0.1, 0.2]])
    check_read(tmp_path, "taps", ["left,right\n1,0\n0,1\n"], np.eye(2))


def test_a_column_of_times_gives_the_rate(tmp_path):
    cases = [("", 1, 44100), ("time,h\n", 1, 50000), ("t (ms),h\n", 1000, 48000), ("t,h\nus,-\n", 1e6, 8000)]
    texts = [head + "".join(f"{i * scale / rate:.9g},{tap}\n" for i, tap in enumerate(H[0]))
             for head, scale, rate in cases]
    for (*_, rate), result in zip(cases, read(tmp_path, "taps", texts)):
        assert holds(result, H[:1]) and result["rate_hz"] == rate


def test_a_title_gives_the_rate(tmp_path):
    rates = {"fs = 44100": 44100, "# Sampling rate: 88.2 kHz": 88200, "% Lowpass, Fs=48000 Hz": 48000,
             "Woofer, Fs 32 Hz": 0, "# coeffs 16384": 0}
    for rate, result in zip(rates.values(), read(tmp_path, "taps", [title + "\n0.5\n0.25\n" for title in rates])):
        assert holds(result, [[0.5, 0.25]]) and result["rate_hz"] == rate


def test_what_may_be_no_filter_or_has_lost_a_tap_is_refused(tmp_path):
    stereo = audacity(H, "minimal", "none", "alternate")
    check_refused(tmp_path, "taps", {
        'tap\n0.5\n""\n0.125\n': ":3: this empty row", '""\n0.5\n': ":1: this empty row",
        "0.5,0.1\n,\n0.25,0.2\n": ":2: this empty row", "0.5,,0.125\n": ":1: this row has no value",
        "0,5;;\n;;\n0,25;;\n": ":2: this empty row", "0,1\n1e-05,0.1\n0.5,0.2\n": "the numbers of the columns",
        "float h[] = {\n0.5, 0.2,\n0.1, 0.3,\n0.2, 0.1\n};\n": "one list", "[0.5 0.2\n 0.1 0.3]\n": "one list",
        "0.5, 0.2,\n0.1, 0.3\n": "one list", "# fs = 44100\n# fs = 48000\n0.5\n": "44100 Hz or 48000 Hz",
        "# name: h\n# type: matrix\n 0.5\n 0.25\n\n# name: fs\n# type: scalar\n48000\n": ":6: '# name: fs' begins",
        "tap\nabout 0.5\n0.25\n": ":2: 'about 0.5' could be a title, or a value",
        "0.5,0.25,0.1\n0.1,0.2,0.3\n": "2 channels of 3 taps, or 3 of 2",
        "0,1\n1,10\n2,100\n": "a decimal comma, or two columns",
        "20 75.3 -10\n25 76.1 -12\n32 77.0 -15\n": "frequencies",
        "* Freq(Hz) SPL(dB) Phase(degrees)\n20 75.3 -10\n25 76.1 -12\n": "'Freq(Hz)' holds no taps",
        "n,h\n0,\n1,\n": "no value for 'h'", "n\th\n0\t\n1\t\n": "no value for 'h'", "(0.5)\n": "or positive",
        "level (dB)\n-6\n-12\n": "holds no taps", "re,im\n0.5,0.1\n0.2,0.1\n": "'im' holds no taps",
        "time,h\n0,0.5\n0.1,0.2\n0.15,0.1\n": "evenly spaced", stereo + "0.10000\n": "49 rows do not divide",
        audacity(H[:1], "standard", "none", "same") + "0.1\n": "has 25 coefficients, but its header says 24",
    })


def test_a_stereo_export_plays_as_an_array_at_its_rate_does(cpu):
    (cpu.folder / "h.txt").write_text(audacity(H, "standard", "count", "alternate"))
    np.save(cpu.folder / "h.npy", H)
    text, array = (cpu.render({"c": {"plugin": "convolve", **keys}}, np.eye(1, 200).repeat(2, 0))
                   for keys in ({"ir": "h.txt"}, {"ir": "h.npy", "file_rate_hz": 96000}))
    assert accuracy_db(text, array) > 120
