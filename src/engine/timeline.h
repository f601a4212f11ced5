// The changes to one node that wait for their time. Control thread.
//
// A node's values are kept as they will be once all of those have come due. But coefficients are derived from
// all the values together, so a change that is due sooner needs the values of its own time. The timeline
// keeps what each change replaced, and can take the values back and forth.
#pragma once

#include "engine/command_queue.h"
#include "preset/target.h"

#define WJ_END_OF_TIME INT64_MAX

static inline int64_t wj_later_of(int64_t a_ns, int64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

static inline int64_t wj_earlier_of(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

typedef struct wj_edit {
    struct wj_edit *earlier, *later;
    int64_t due_ns;
    wj_value *value; // NULL for a reset that has not been sent
    size_t row, first, count;
    // What the value held before. While the edit is undone: what it holds after.
    bool given;
    double numbers[];
} wj_edit;

typedef struct wj_timeline {
    wj_edit *first, *last; // by time; those that have come due, in the order of setting
    wj_edit *undone;       // the first edit that the values lack, or NULL
    bool is_stale;         // the process thread lacks coefficients, from this time on:
    int64_t stale_from_ns;
    uint64_t inherited_resets; // if not 0, the serial of a reset that the graph before may never deliver
} wj_timeline;

// Gives the node's values all the edits that are due by this time, and no others. A caller must seek back to
// WJ_END_OF_TIME before it returns.
void wj_timeline_seek(wj_timeline *self, wj_node_spec *spec, int64_t time_ns);
// At the timeline's current position, records that the target is about to be set, or with NULL that the node
// is reset.
wj_status wj_timeline_record(wj_timeline *self, const wj_target *target, int64_t due_ns, wj_error *error);
// Whether any of the target's numbers is set for a time after this.
bool wj_timeline_sets_later(const wj_timeline *self, const wj_target *target, int64_t time_ns);
void wj_timeline_mark_stale(wj_timeline *self, int64_t from_ns);
// The time of the first change that has not been sent, or WJ_END_OF_TIME.
int64_t wj_timeline_first_unsent_ns(const wj_timeline *self);
// Records that all that is due by this time has been sent, and forgets the resets among it.
void wj_timeline_mark_sent(wj_timeline *self, int64_t until_ns);
// Forgets the edits of values that are due by this time, since they will never be undone.
void wj_timeline_prune(wj_timeline *self, int64_t time_ns);
// Forgets all, and leaves the values as they are.
void wj_timeline_clear(wj_timeline *self);
