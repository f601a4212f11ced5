// The preset that an import is writing: its nodes, their names and wiring, and the comments around them.
#pragma once

#include "base/message.h"
#include "preset/import/import.h"

#include <stdbool.h>
#include <stdint.h>

enum { WJ_DRAFT_CHANNELS = 256, WJ_DRAFT_NODES = 1024, WJ_DRAFT_VOLUME = 0 };
enum { WJ_SIDE_IN, WJ_SIDE_OUT };

// One channel of a node. Both count from 0.
typedef struct wj_lead {
    uint32_t node, channel;
} wj_lead;

// Either text may be NULL.
typedef struct wj_draft_port {
    const char *label, *connection;
    size_t on_card;        // from 1; 0 if that is the port's own number
    bool is_on_other_card; // than the first port
} wj_draft_port;

typedef struct wj_draft {
    wj_import *import;
    wj_error *error;
    const char *peer;
    const char *place; // what is being read, as in "rig.yml:12: filter 'bass'"

    // What the reader has learnt of the devices. Any may stay 0.
    const char *title, *cards[2];
    size_t period;
    bool dithers;
    wj_draft_port ports[2][WJ_DRAFT_CHANNELS];

    struct {
        const char *name;
        size_t channels;
    } nodes[WJ_DRAFT_NODES];
    size_t node_count, inputs, outputs;
    size_t side_taps;
    FILE *body, *notes;
    char *body_text;
    size_t body_bytes, note_bytes, counted_bytes, lines;
    bool lacks_memory;
} wj_draft;

// Whatever the result, close the draft. That gives the import its text, and returns `status` or a failure.
wj_status wj_draft_open(wj_draft *draft, wj_import *import, const char *peer, wj_error *error);
wj_status wj_draft_close(wj_draft *draft, wj_status status);

// A text that lasts as long as the import. Without memory it is empty, and closing the draft fails.
#define wj_draft_text(draft, ...) wj_draft_keep(draft, wj_arena_print(&(draft)->import->arena, __VA_ARGS__))
const char *wj_draft_keep(wj_draft *draft, const char *text);

// Fails with a message about the draft's place.
wj_status wj_draft_fail(wj_draft *draft, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Tells the user of a difference from the peer, once.
void wj_draft_note(wj_draft *draft, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Writes the first node, WJ_DRAFT_VOLUME, and gives its leads.
wj_status wj_draft_start(wj_draft *draft, size_t inputs, double highest_db, wj_lead *leads);
// Writes a meter for the page, `output` and `connect`.
wj_status wj_draft_finish(wj_draft *draft, wj_lead *leads, size_t count);

typedef struct wj_node_head {
    const char *name; // the user's; it is made valid and unique
    const char *plugin;
    const wj_lead *from;
    size_t inputs, outputs;
    const char *comment; // may be NULL
    bool is_unlocked;
} wj_node_head;

// Fails if the preset has grown past its limits.
wj_status wj_draft_check_room(wj_draft *draft);
// Begins a node, whose keys the caller writes next, and gives a lead for each output. `leads` may be `from`.
wj_status wj_draft_node(wj_draft *draft, wj_node_head head, wj_lead *leads);
// What several filters' names begin with, or else `otherwise`. Start with `so_far` at NULL.
const char *wj_draft_shared_name(wj_draft *draft, const char *so_far, const char *name,
                                 const char *otherwise);

// Writes our own text, never the user's.
void wj_draft_write(wj_draft *draft, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Writes the user's text as a value.
void wj_draft_quote(wj_draft *draft, const char *text);
// Ends the line, with the user's text as a comment unless that is NULL.
void wj_draft_end_line(wj_draft *draft, const char *comment);
// Notes that what is written next stands for the draft's place.
void wj_draft_mark(wj_draft *draft);
