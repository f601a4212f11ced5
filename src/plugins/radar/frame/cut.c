// From marks to frames.
#include "dsp/sinc.h"
#include "plugins/radar/frame/framer.h"

enum { TAPS = 2 * WJ_FRAMER_REACH, MAX_INDEX = 1 << 24 };

static const double kaiser_beta = 9;

WJ_REALTIME static void copy_channel(const wj_framer *self, const float *in, uint64_t start, float *out)
{
    for (size_t i = 0; i < self->length; i++)
        out[i * self->parts] = in[(start + i) & (self->ring - 1)];
}

WJ_REALTIME static void shift_channel(const wj_framer *self, const float *in, uint64_t start,
                                      const float *taps, float *out)
{
    for (size_t i = 0; i < self->length; i++) {
        float sum = 0;
        for (size_t k = 0; k < TAPS; k++)
            sum += taps[k] * in[(start + i + k - WJ_FRAMER_REACH) & (self->ring - 1)];
        out[i * self->parts] = sum;
    }
}

WJ_REALTIME static void copy_frame(const wj_framer *self, wj_edge edge, float *frame)
{
    float taps[TAPS] = {0};
    for (int k = 0; self->interpolates && k < TAPS; k++)
        taps[k] =
            (float)wj_kaiser_sinc((double)edge.lead + k - WJ_FRAMER_REACH, 1, WJ_FRAMER_REACH, kaiser_beta);
    uint32_t channel = 1;
    for (size_t c = 0; c < self->channels; c++, channel++) {
        while (channel == self->sync || channel == self->index)
            channel++;
        float *out = frame + c / self->parts * self->length * self->parts + c % self->parts;
        if (self->interpolates)
            shift_channel(self, wj_framer_history(self, channel), edge.at, taps, out);
        else
            copy_channel(self, wj_framer_history(self, channel), edge.at, out);
    }
}

// Once the input has ended we are on the frame thread, and past the host's ring.
WJ_REALTIME static float *claim(wj_node *node)
{
    const wj_framer *self = node->setup;
    return self->has_ended ? self->frame : node->host->claim_frame(node);
}

WJ_REALTIME static wj_status commit(wj_node *node, wj_stamp stamp, wj_details details)
{
    const wj_framer *self = node->setup;
    if (self->has_ended)
        return node->host->emit(node, &(wj_batch){1, self->frame, &stamp, self->has_sync ? &details : NULL});
    if (self->has_sync)
        *node->host->claim_details(node) = details;
    node->host->commit_frame(node, stamp);
    return WJ_OK;
}

WJ_REALTIME static wj_status end_stop(wj_node *node)
{
    wj_framer *self = node->setup;
    if (self->stop.ramps == 0)
        return WJ_OK;
    self->next_index++;
    float *frame = claim(node);
    const wj_stop_mean mean = wj_stop_end(&self->stop, frame);
    wj_stop_log_add(&self->stops, &mean);
    return frame ? commit(node, mean.stamp, mean.details) : WJ_OK;
}

WJ_REALTIME static void add_to_stop(wj_framer *self, const wj_mark *mark, wj_stamp stamp, wj_details details)
{
    // The sync stopped within this ramp, was at rest on this side when the stream began, or stepped in a
    // pause.
    const bool never_ends = mark->ramp == 0 || mark->ramp >= (double)self->pause;
    if (never_ends && (self->stop.ramps > 0 || mark->edge.at == 0 || self->stops.newest > 1)) {
        self->stops.left_out++;
        return;
    }
    copy_frame(self, mark->edge, self->frame);
    const bool is_bounce = mark->period > 0 && mark->period < (double)self->spacing;
    wj_stop_add(&self->stop, self->frame, stamp, details, is_bounce);
}

// What could not be measured, as before a gap, is taken to be as it last was.
WJ_REALTIME static wj_details details_of(const wj_node *node, const wj_mark *mark)
{
    wj_details *last = &((wj_framer *)node->setup)->measured[mark->edge.rises];
    last->edge = mark->edge.rises ? 1 : -1;
    if (mark->ramp > 0)
        last->ramp_s = mark->ramp / node->rate_hz;
    if (mark->period > 0)
        last->period_s = mark->period / node->rate_hz;
    return *last;
}

wj_status wj_check_index(const wj_framer *self, wj_error *error)
{
    if (!self->has_bad_index)
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT,
                   "the index on channel %u is %.9g, not a whole number; integers in a file are scaled as "
                   "sound, so save it as float",
                   self->index, self->bad_index);
}

// Returns false if the index channel holds no pulse's number.
WJ_REALTIME static bool read_index(wj_framer *self, uint64_t at, int64_t *index)
{
    const float number = wj_framer_history(self, self->index)[at & (self->ring - 1)];
    const bool is_whole = number == roundf(number);
    if (!is_whole && !self->has_bad_index) {
        self->bad_index = number;
        self->has_bad_index = true;
        if (self->index_worker.is_running)
            wj_worker_wake(&self->index_worker);
    }
    if (!is_whole || number < 0 || number > MAX_INDEX)
        return false;
    *index = (int64_t)number;
    if (self->next_carried > 0 && *index > self->next_carried)
        self->missed += (uint64_t)(*index - self->next_carried);
    self->next_carried = *index + 1;
    return true;
}

// The first frame after a gap skips the indices of those that the gap took, so that what follows sees them as
// dropped. A sync that kept its beat has counted them already, and stops are not numbered by time.
WJ_REALTIME static void pass_gap(wj_framer *self, const wj_mark *mark)
{
    wj_gap *gap = &self->gap;
    if (gap->samples == 0 || gap->is_passed || mark->edge.at < gap->to)
        return;
    gap->is_passed = true;
    self->lost_samples += gap->samples;
    if (!self->has_sync)
        self->next_index += (int64_t)((gap->samples + self->hop - 1) / self->hop);
    else if (!mark->skips && !self->is_steady && !self->pause)
        self->next_index += mark->missed > 0 ? (int64_t)mark->missed : 1;
}

WJ_REALTIME static bool is_spliced(const wj_framer *self, const wj_mark *mark)
{
    const uint64_t at = mark->edge.at, reach = self->interpolates ? WJ_FRAMER_REACH : 0;
    return wj_framer_spans_gap(self, at > reach ? at - reach : 0, at + self->length + reach);
}

WJ_REALTIME static wj_status cut(wj_node *node, const wj_mark *mark)
{
    wj_framer *self = node->setup;
    if (mark->follows_pause)
        WJ_TRY(end_stop(node));
    if (mark->skips)
        self->next_index += (int64_t)mark->missed;
    pass_gap(self, mark);
    if (is_spliced(self, mark)) {
        self->next_index += !self->pause;
        return WJ_OK;
    }
    const double start =
        (double)(mark->edge.at + self->lost_samples) - (self->interpolates ? mark->edge.lead : 0);
    wj_stamp stamp = {self->next_index, start / node->rate_hz};
    if (self->index && !read_index(self, mark->edge.at, &stamp.index))
        return WJ_OK;
    if (self->pause) {
        add_to_stop(self, mark, stamp, details_of(node, mark));
        return WJ_OK;
    }
    self->next_index++;
    const wj_details details = details_of(node, mark);
    float *frame = claim(node);
    if (!frame)
        return WJ_OK;
    copy_frame(self, mark->edge, frame);
    return commit(node, stamp, details);
}

WJ_REALTIME wj_status wj_cut_frames(wj_node *node)
{
    wj_framer *self = node->setup;
    const uint64_t position = self->marker.position;
    const bool is_final = self->has_ended && position == self->now;
    const size_t reach = self->interpolates && !is_final ? WJ_FRAMER_REACH : 0;
    for (; self->finished < self->begun; self->finished++) {
        const wj_mark *mark = &self->marks[self->finished & (self->mark_ring - 1)];
        const bool is_measured = mark->period > 0 || position >= mark->deadline || is_final;
        if (mark->edge.at + self->length + reach > position || !is_measured)
            return is_final ? end_stop(node) : WJ_OK;
        WJ_TRY(cut(node, mark));
    }
    return is_final || position - self->marker.last_edge_at >= self->pause ? end_stop(node) : WJ_OK;
}
