// The thread of a source whose samples come at their own pace: `receive`, and `read` of standard input.
#pragma once

#include "base/message.h"
#include "net/board.h"
#include "net/incoming.h"
#include "plugins/io/intake.h"

// The readouts, which lie together in the table.
enum { WJ_RECEIVED, WJ_LOST, WJ_LATE, WJ_MALFORMED, WJ_DENIED, WJ_RESTARTS, WJ_DROPPED, WJ_RECEPTION_COUNTS };

// The node's `setup`.
typedef struct wj_reception {
    wj_intake intake;
    wj_url url;
    wj_incoming incoming;
    wj_assembler assembler;
    wj_board board;       // its card has the length 0 if there is none
    size_t first_readout; // or 0 for none

    // The thread's own.
    double *readouts[WJ_RECEPTION_COUNTS];
    uint64_t counts[WJ_RECEPTION_COUNTS], told[WJ_RECEPTION_COUNTS];
    int64_t told_ns[WJ_RECEPTION_COUNTS];
    bool has_told_of_refusal, has_told_of_board;
    uint16_t told_report;
} wj_reception;

// [configure] Makes the setup, from the keys of sample_keys.h. `waits` is as below.
wj_status wj_reception_configure(wj_node *node, const wj_value *url, const wj_value *keys, bool waits);

// An assembler that fills the node's intake. Unless it `waits`, it drops the frames that find that full.
wj_assembler wj_assembler_for_intake(wj_node *node, bool waits);
// "byte is", "3 bytes are"
wj_phrase wj_say_left_out(uint64_t bytes);
