// The keys that tell `read` and `receive` what bare samples are.
#pragma once

#include "formats/sigmf.h"
#include "plugins/io/samples.h"

// These rows lie together in a plugin's table. The functions take the value of the first.
enum {
    WJ_KEY_FORMAT,
    WJ_KEY_SHAPE,
    WJ_KEY_LAYOUT,
    WJ_KEY_SWAP_IQ,
    WJ_KEY_OFFSET,
    WJ_KEY_SAMPLE_HZ,
    WJ_KEY_INTERVAL_MS,
    WJ_SAMPLE_KEYS
};

extern const char *const wj_layout_names[];

// `need` is WJ_REQUIRED or WJ_OPTIONAL.
// clang-format off
#define WJ_SAMPLE_ROWS(need) \
    {"format", WJ_CHOICE, need, .choices = wj_sigmf_types, .help = "of bare samples, by its name in SigMF"}, \
    {"shape", WJ_INTEGER, (need) | WJ_UP_TO_LENGTH, NULL, 1, 1 << 30, 1, .length = WJ_MAX_AXES, \
     .help = "of one frame of bare samples, such as [channels, samples]"}, \
    {"layout", WJ_CHOICE, .choices = wj_layout_names, .help = "the order of the numbers in such a frame"}, \
    {"swap_iq", WJ_SWITCH, .help = "for samples that have Q in the place of I"}, \
    {"offset", WJ_NUMBER, WJ_OPTIONAL, NULL, -0x1p32, 0x1p32, \
     .help = "is taken off every number; 127.5 for an RTL-SDR"}, \
    {"sample_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1e-6, 1e15, \
     .help = "makes a frame's last axis time, sampled at this rate"}, \
    {"interval_ms", WJ_NUMBER, WJ_OPTIONAL, "ms", 1e-6, 1e7, .help = "from the start of one frame to that of the next"}
// clang-format on

// Gives the output plain axes of these lengths.
void wj_set_plain_axes(wj_shape *shape, size_t rank, const size_t *dims);
// Sets the output's axes from `shape`.
wj_status wj_read_shape_key(wj_node *node, const wj_value *keys);
// Once the output has its axes, and `samples` its type: sets the rest of both from `layout`, `swap_iq`,
// `offset`, `sample_hz` and `interval_ms`.
wj_status wj_read_order_and_times(wj_node *node, const wj_value *keys, wj_samples *samples);
// All of that, for samples that say nothing of themselves.
wj_status wj_read_sample_keys(wj_node *node, const wj_value *keys, wj_samples *samples);
