# A cloud of 4,096 plucked strings for any MIDI keyboard that JACK shows: 128 voices, of 32 strings each. It needs a
# GPU. A CPU can play it with --set cloud/voices=16 --set cloud/instances=4.
#   warpjack run strings --backend cuda
version: 1
nodes:
  cloud:
    plugin: faust
    voices: 128
    instances: 32
    code: |
      freq = nentry("freq", 220, 8, 13000, 1);
      gain = nentry("gain", 0.5, 0, 1, 0.01);
      gate = button("gate");
      spread = hslider("[1] spread [unit: cents]", 14, 0, 100, 1);
      scatter = hslider("[2] scatter [unit: ms]", 30, 0, 80, 1);
      ring = hslider("[3] ring [unit: s]", 6, 0.1, 30, 0.1);
      release = hslider("[4] release [unit: s]", 0.8, 0.05, 30, 0.01);

      // Each string gets its own tuning, moment and place, from 0 to 1.
      own(step) = ma.frac(nentry("instance", 1, 1, 65536, 1) * step);
      hz = max(24, min(5000, freq * 2 ^ ((own(0.618034) - 0.5) * spread / 1200)));
      struck = gate : de.delay(4095, own(0.754878) * scatter * ma.SR / 1000);
      pluck = no.noise * en.ar(0.001, 1 / hz, struck) * gain : fi.lowpass(1, 1000 + 6000 * gain);
      kept = select2(gate, 0.001 ^ (1 / (hz * release)), 0.001 ^ (1 / (hz * ring)));
      string = + ~ (de.fdelay4(4090, ma.SR / hz - 1.5) <: (_ + mem) / 2 * kept);
      process = pluck * 2 : string : fi.dcblocker : sp.panner(own(0.569840));
  safety: {plugin: limiter, ceiling_db: -1}
midi:
  connect: "*"
connect: {out: system:playback_1-2}
