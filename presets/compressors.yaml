# A compressor on each of 64 channels, from Faust's library. /squeeze/controls/threshold sets them all,
# /squeeze/controls/threshold/7 sets the seventh, and /squeeze/controls/reduction shows what each is doing.
#   warpjack run compressors
version: 1
inputs: 64
nodes:
  squeeze:
    plugin: faust
    code: |
      threshold = hslider("[1] threshold [unit: dB]", -20, -60, 0, 0.1) : smooth;
      ratio = hslider("[2] ratio [scale: log]", 4, 1, 20, 0.1) : smooth;
      attack = hslider("[3] attack [unit: ms]", 5, 0.1, 200, 0.1) / 1000;
      release = hslider("[4] release [unit: ms]", 120, 5, 2000, 1) / 1000;
      smooth = si.smooth(0.999 * 1');    // which starts at the slider's value, and not at 0
      show(gain) = attach(gain, 0 - ba.linear2db(gain) : hbargraph("[5] reduction [unit: dB]", 0, 40));
      process = _ <: _ * (co.compression_gain_mono(ratio, threshold, attack, release) : show);
