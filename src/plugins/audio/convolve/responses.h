// Finds the files of `convolve`, reads each once, and cuts filters from them.
#pragma once

#include "base/arena.h"
#include "plugins/audio/convolve/convolve.h"

enum { WJ_FORMAT_AUTO, WJ_FORMAT_TEXT, WJ_FORMAT_FIRST_RAW };

// What the user says of files that have no header.
typedef struct wj_headerless {
    uint32_t format, channels;
    double rate_hz; // or 0
    bool checks_format;
} wj_headerless;

typedef struct wj_response {
    const char *path;
    float *samples; // [channels][frames], on loan
    uint32_t channels, frames;
    size_t matrix_inputs, matrix_outputs; // 0 unless it is an array [in][out][tap]
    double stated_rate_hz;                // by the file or the user, or else 0
    uint64_t digest;                      // of the samples, if there is no stated rate
    double rate_hz;                       // that it is taken to have
} wj_response;

// Fills in a response that has only its path, except for `rate_hz`.
wj_status wj_read_response(wj_node *node, wj_headerless headerless, wj_response *response);

typedef struct wj_library {
    wj_node *node;
    wj_headerless headerless;
    uint32_t latency; // that the user declares, in the files' frames
    wj_arena arena;
    void *responses, *excerpts, *uses; // search trees
    struct wj_excerpt *last_excerpt;
    struct wj_use *last_use;
    double lowest_rate_hz, highest_rate_hz; // of the files that filters came from
} wj_library;

// How a filter is made from a response.
typedef struct wj_cut {
    const wj_response *response;
    uint32_t channel;
    uint32_t offset, length; // in the file's frames; a length of 0 takes the rest
    uint32_t delay;          // in the graph's frames
    float gain;
} wj_cut;

// Whether the path of an item of `ir` stands for a file for each "in", "out" or "rate".
bool wj_path_counts(const wj_value *item, const char *name);
// The response that an item of `ir` names for a route. Channels count from 0.
wj_status wj_library_open(wj_library *library, const wj_value *item, uint32_t in, uint32_t out,
                          const wj_response **response);
// The item of `ir` whose file for that route is nearest to the graph's rate.
wj_status wj_library_choose(wj_library *library, const wj_value *ir, uint32_t in, uint32_t out,
                            const wj_value **item);
// Adds a route to the node's setup, which must have room for it and for a filter. Equal cuts share one.
wj_status wj_library_route(wj_library *library, uint32_t in, uint32_t out, wj_cut cut);
// After the last route: brings the filters to the graph's rate, and sets the node's latency.
wj_status wj_library_make_filters(wj_library *library);
void wj_library_close(wj_library *library);
