// The target for `import`, and a seed for each peer.
#pragma once

void fuzz_import(const char *path);

#define FUZZ_BRUTEFIR                                                                                        \
    "sampling_rate: 48000; filter_length: 64,4; logic: \"cli\" { port: 1; }; safety_limit: 6; # all\n"       \
    "coeff \"c\" { filename: \"dirac pulse\"; attenuation: 3; blocks: 2; };\n"                               \
    "input 0, 1 { device: \"jack\" { ports: \"a:b\"/\"c\", \"\"; }; channels: 4/1,0; mute: true; };\n"       \
    "output \"l\\\"\", \"r\" { channels: 1; mapping: 0,0; delay: 0,3; };\n"                                  \
    "filter 0 { from_inputs: 0/6/-1, 1//0.5; to_filters: \"b\"; coeff: \"c\"; delay: 1; };\n"                \
    "filter \"b\" { from_filters: 0/3; to_outputs: \"r\", 0; coeff: -1; };\n"

#define FUZZ_CAMILLA                                                                                         \
    "title: \"a\\nb\"\ndevices: {samplerate: 48000, capture: {channels: 2}, playback: {channels: 1}}\n"      \
    "filters:\n  é: {type: Biquad, parameters: {type: Lowshelf, freq: 90, gain: 3, slope: 6}}\n"            \
    "  g: {type: BiquadCombo, parameters: {type: GraphicEqualizer, gains: [1, 2]}}\n"                        \
    "  in: {type: Delay, parameters: {delay: 3, unit: mm}}\n  v: {type: Conv, parameters: {type: Values, "   \
    "values: [1, 2]}}\n"                                                                                     \
    "mixers:\n  m: {channels: {in: 2, out: 1}, mapping: [{dest: 0, sources: [{channel: 1, gain: -7}]}]}\n"   \
    "processors:\n  c: {type: Compressor, parameters: {channels: 2, attack: 1, release: 1, threshold: 0, "   \
    "factor: 2}}\n"                                                                                          \
    "pipeline:\n- {type: Filter, channels: [1], names: [é, g, in, v]}\n- {type: Processor, name: c}\n- "    \
    "{type: Mixer, name: m}\n"

#define FUZZ_JCONVOLVER                                                                                      \
    "/jack/client 'a b'\n/convolver/new 2 2 64 512 0.5\n/cd x\\ y\n/input/name 1 \"l\" a:b\n# one\n"         \
    "/impulse/dirac 1 1 0.5 3\n/impulse/hilbert 1 2 -1 40 64\n/impulse/copy 2 1 1 2\n"
