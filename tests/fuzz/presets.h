// The targets for presets, `--set` and the state file.
#pragma once

void fuzz_preset(const char *path);
// These two change the preset below.
void fuzz_settings(const char *path);
void fuzz_state(const char *path);

#define FUZZ_RIG                                                                                             \
    "version: 1\ninputs: 2\noutput: [safety.1-2, in]\nconnect: {in: 'a:b_1-2'}\nosc: {send: "                \
    "['127.0.0.1:9']}\nnodes:\n"                                                                             \
    "  level: &level {plugin: gain, gain_db: [-6 dB, 0], mute: no, limits: {gain_db: [-80, 0]}}\n"           \
    "  tone: {plugin: eq, bands: [{type: peak, hz: 1e3}, {hz: 50, q: 2}], limits: {bands: {q: [0.5, 4]}}}\n" \
    "  late: {plugin: delay, delay_ms: [12 samples, 343 mm], glide_ms: 5}\n"                                 \
    "  bank: {plugin: oscillator, hz: [100, 200], shape: saw}\n"                                             \
    "  both:\n    plugin: mix\n    from: [tone, bank]\n    matrix: [[1, 0, 1], [0, 1, 1]]\n"                 \
    "  room: {plugin: convolve, noise: {seconds: 1}}\n  counts: {plugin: histogram, bins: 9, min: 0, max: "  \
    "1}\n"                                                                                                   \
    "  safety: {plugin: limiter, from: room, locked: true}\n"
