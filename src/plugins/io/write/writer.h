// What `write` shares with its file formats. It decides which frames go into which file, and when that gets
// its name; a format only turns frames into bytes.
#pragma once

#include "formats/picture.h"

#include <warpjack/plugin.h>

// The rows of the parameter table.
enum {
    WJ_WRITE_FILE,
    WJ_WRITE_KEEP,
    WJ_WRITE_SCALE,
    WJ_WRITE_RANGE_DB,
    WJ_WRITE_COLORS,
    WJ_WRITE_HISTORY,
    WJ_WRITE_TITLE,
    WJ_WRITE_SAVE,
    WJ_WRITE_DROPPED,
};

enum { WJ_WRITE_PIECE_BYTES = 32 << 20 };

typedef struct wj_write_frame {
    const void *data;
    size_t rows; // of a table
    wj_stamp stamp;
    wj_details details;
} wj_write_frame;

// The axes that hold from a frame on.
typedef struct wj_axes_move {
    int64_t index;
    double start[WJ_MAX_AXES], step[WJ_MAX_AXES];
} wj_axes_move;

typedef struct wj_axes_history {
    wj_axes_move *items; // from malloc
    size_t count;
} wj_axes_history;

typedef struct wj_write_format {
    const char *extension;
    bool grows_in_memory; // and `finish` writes all of it; otherwise `put` writes, and `finish` is quick
    bool has_axes_file;
    bool logs_tables;          // of a table, it keeps all frames unless `keep` says otherwise
    uint32_t most_synced_axes; // frames of up to so many come back from `read`, so their sync is saved too
    // Optional. Refuses frames that the format cannot hold.
    wj_status (*configure)(wj_node *node, const wj_value *values);
    // Adds a frame. Place 0 starts a file, and later places skip the frames that were dropped. What was there
    // before must stay readable, also if this fails or is killed.
    wj_status (*put)(wj_node *node, const wj_write_frame *frame, size_t place);
    // Optional. Makes the file whole. More frames may follow.
    wj_status (*finish)(wj_node *node);
    // Optional, for a recording whose file of axes is a part of it. Gives that file's text, from malloc, or
    // NULL.
    char *(*describe)(const wj_node *node);
} wj_write_format;

extern const wj_write_format wj_write_csv, wj_write_npy, wj_write_ply, wj_write_png, wj_write_sigmf,
    wj_write_svg, wj_write_tif, wj_write_tiff;

// The node's `setup`.
typedef struct wj_writer {
    const wj_write_format *format;
    char name[PATH_MAX];           // of the file, as the preset has it
    char path[PATH_MAX];           // the same, or with a number
    unsigned number, last_deleted; // the one in `path`; that of a file which was deleted as it grew, or 0
    bool keeps_all, keeps_sync;
    bool streams;      // its frames are so large that each goes to the file as it comes, in pieces
    bool may_replace;  // it is a view, and the preset itself says so
    bool is_recording; // it keeps all, live, and is no mere view of the newest frames
    size_t
        most_places; // of a waterfall, a table's figure, or an array or SigMF recording that is full; else 0
    wj_picture_style style;
    const char *title; // of a figure, or NULL

    wj_output file, axes_file;
    wj_output sync_file;           // it gets its name just before `file`
    bool needs_new_name, has_name; // live: `path` must not exist yet; `path` is this node's
    bool axes_step_aside, has_warned_of_axes;
    bool has_unsaved_frames, has_unsaved_axes;
    bool puts_fail, saves_fail; // and that has been said
    int64_t next_save_ns;

    bool has_had_frames;
    size_t count; // places in this file
    size_t rows;  // of a table, in those places
    int64_t first_index;
    double first_time_s;
    wj_stamp newest;           // of those places
    wj_axis axes[WJ_MAX_AXES]; // of the newest frame
    wj_axes_history moves;     // of a .npy of all frames
    wj_write_frame last;
    void *last_data; // a copy of that frame; or, if it `streams`, a piece of one

    uint64_t dropped, dropped_before; // frames that the disk refused; those that `publish` has reported
    bool has_lost_file;

    void *own;    // the format's, from wj_allocate
    void *buffer; // the format's, from malloc
} wj_writer;

// Adds a frame to the file, whole or not at all.
wj_status wj_saving_put(wj_node *node, const wj_write_frame *frame, size_t place);
// Makes the file whole.
wj_status wj_saving_finish(wj_node *node);
void wj_saving_discard(wj_writer *self);

// The rest of these are for a live run, which no failure stops. This warns of the first in a row, and clears
// it.
void wj_saving_warn(wj_node *node, bool *is_failing, wj_status status);
// Puts what is unsaved on the disk, under its name. After a failure the node gets a reminder.
void wj_saving_save(wj_node *node);
// The same, but at most about once a second.
void wj_saving_save_soon(wj_node *node);
// If the recording's file has been deleted, this says so, and later frames go to a new one.
void wj_saving_check_file(wj_node *node);
// Saves and closes. A recording's later frames go to a new file.
void wj_saving_end_file(wj_node *node);

// What the .png format has been given so far. It tells the user of rows that were merged, or channels summed.
wj_picture wj_png_picture(wj_node *node, size_t *frames_per_row);

// Whether these frames are tables with a column for their index or their time.
bool wj_stamps_are_in(const wj_shape *shape);
// Whether a cell of a table, counted through its rows, holds one of those. If so, it gives the exact value.
bool wj_stamps_find(const wj_shape *shape, const wj_write_frame *frame, size_t cell, double *exact);

// [configure] Sets `keeps_sync`.
wj_status wj_sync_configure(wj_node *node);
wj_status wj_sync_put(wj_node *node, const wj_write_frame *frame, size_t place);
// Puts `sync_file` on the disk, under the name that goes with `path`.
wj_status wj_sync_reveal(wj_node *node);
// Removes that of an array which frames without a sync have replaced.
wj_status wj_sync_remove_stale(wj_node *node);

// Adds the newest axes to `moves`, if they differ from those of the frames before this one.
wj_status wj_axes_note_move(wj_node *node, const wj_write_frame *frame, size_t place);
// Writes `axes_file`, which replaces only an earlier file of axes, and only when it is published.
wj_status wj_axes_write(wj_node *node);
wj_status wj_axes_publish(wj_node *node);
