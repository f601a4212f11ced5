// Small pictures of what frame nodes emit, drawn on the frame thread for whoever is looking.
#pragma once

#include "engine/instance.h"

enum { WJ_WATERFALL_ROWS = 256 };

typedef struct wj_viewer wj_viewer;

// What is looked at. The instance is only compared, and may be gone.
typedef struct wj_subject {
    const void *instance;
    char name[WJ_MAX_NAME_LENGTH + 1];
    size_t slice; // along the first of three axes
    bool is_wide; // the first few rows of the newest frame, with many more columns than an image has
} wj_subject;

typedef enum wj_view_kind { WJ_VIEW_IMAGE, WJ_VIEW_WATERFALL, WJ_VIEW_TABLE } wj_view_kind;

// A cell that stands for several elements holds the one of greatest magnitude.
typedef struct wj_view {
    uint64_t serial; // rises with each new picture; 0 if there is none yet
    wj_view_kind kind;
    wj_axis y, x;
    wj_stamp stamp; // of the newest frame
    float *values;  // [y][x]
} wj_view;

wj_viewer *wj_viewer_new(void);
// Once no frame lane runs.
void wj_viewer_free(wj_viewer *viewer);

wj_view_kind wj_view_kind_of(const wj_shape *shape);
// The slice that is shown unless another is asked for.
size_t wj_view_usual_slice(const wj_shape *shape);

// [any but process and control] Has pictures drawn for the next few seconds, and copies the newest unless its
// serial is `seen`. The caller frees `view->values`, which is NULL if there is nothing new.
wj_status wj_viewer_look(wj_viewer *viewer, const wj_subject *subject, uint64_t seen, wj_view *view,
                         wj_error *error);
// [frame] Shows a node's batch. One that `may_end` is pictured even if nobody looks, since there may be no
// later frame. It fails only if the device does.
wj_status wj_viewer_show(wj_viewer *viewer, const wj_instance *instance, const wj_batch *batch, bool may_end,
                         wj_stream *stream, wj_error *error);
