// Finds the sync and its levels. The history is long enough that no ramp is lost meanwhile.
#include "plugins/radar/frame/framer.h"

#include <string.h>

enum { STRIDE = 64, CONVINCING_EDGES = 8, MAX_DESCRIBED = 8 };

typedef struct description {
    char text[900];
} description;

static bool is_candidate(const wj_framer *self, uint32_t channel)
{
    return self->is_auto ? channel != self->index : channel == self->sync;
}

static const char *verdict(const wj_probe *probe)
{
    const struct wj_tally *tally = &probe->tally;
    if (probe->top == probe->bottom)
        return probe->top == 0 ? "silent" : "constant";
    if (wj_probe_is_sync(probe, false))
        return "looks like a sync";
    if (wj_probe_is_faint(probe))
        return "too faint";
    if (tally->edges < CONVINCING_EDGES)
        return "too few edges";
    return tally->steep < tally->edges - tally->edges / 4 ? "edges too slow" : "edges too close together";
}

static description describe(const wj_node *node, const wj_probe *probes)
{
    const wj_framer *self = node->setup;
    description all = {"no sync found"};
    char *end = all.text + sizeof all.text;
    if (!self->is_auto)
        snprintf(all.text, sizeof all.text,
                 self->search.is_doubtful ? "channel %u is unlike a sync, but is used as one"
                                          : "no sync found on channel %u",
                 self->sync);
    for (uint32_t c = 0; c < node->in_channels && c < MAX_DESCRIBED; c++) {
        const wj_probe *probe = &probes[c];
        char *at = all.text + strlen(all.text);
        const float low = self->polarity > 0 ? probe->bottom : -probe->top,
                    swing = probe->top - probe->bottom;
        if (swing == 0)
            snprintf(at, (size_t)(end - at), "; channel %u: %s", c + 1, verdict(probe));
        else
            snprintf(at, (size_t)(end - at), "; channel %u: %s (%.3g to %.3g, %u edges in %.2g s)", c + 1,
                     verdict(probe), low, low + swing, probe->tally.edges,
                     (double)(probe->samples - probe->tally.from) / node->rate_hz);
    }
    return all;
}

static void warn(void *context)
{
    wj_node *node = context;
    wj_search *search = &((wj_framer *)node->setup)->search;
    if (atomic_exchange(&search->has_news, false))
        node->host->warn(node, "%s", describe(node, search->reported).text);
}

wj_status wj_search_create(wj_node *node)
{
    wj_search *search = &((wj_framer *)node->setup)->search;
    search->gauges = wj_allocate(node, WJ_MEMORY_HOST, node->in_channels, sizeof(wj_gauge));
    search->widest = wj_allocate(node, WJ_MEMORY_HOST, node->in_channels, sizeof(wj_probe));
    search->reported = wj_allocate(node, WJ_MEMORY_HOST, node->in_channels, sizeof(wj_probe));
    WJ_TRY(node->error->status);
    return node->offline ? WJ_OK : wj_worker_start(&search->worker, warn, node, node->error);
}

// A stop is a train of edges, so there a pulse that does not recur is a spike.
WJ_REALTIME static wj_reading read_gauge(const wj_framer *self, uint32_t channel)
{
    const wj_gauge *gauge = &self->search.gauges[channel - 1];
    const wj_reading reading = wj_gauge_read(gauge, self->spike, !self->is_auto);
    return self->pause && reading.probe == &gauge->raw ? (wj_reading){0} : reading;
}

// Pulses take longer, since the start of a square wave with a few spikes can pass for them.
WJ_REALTIME static bool convinces(const wj_framer *self, const wj_gauge *gauge, const wj_probe *probe)
{
    if (probe != &gauge->lasting)
        return probe->tally.edges >= 2 * CONVINCING_EDGES;
    return probe->tally.edges >= CONVINCING_EDGES || (!self->is_auto && !probe->is_rough);
}

// The channel that is the sync, or 0. Until the `last` call of a window it takes a longer look, so that all
// the channels have had their chance.
WJ_REALTIME static uint32_t choose(const wj_node *node, bool last)
{
    const wj_framer *self = node->setup;
    uint32_t best = 0;
    double least_unrest = 0;
    bool is_convincing = last;
    for (uint32_t channel = 1; channel <= node->in_channels; channel++) {
        const wj_probe *probe = is_candidate(self, channel) ? read_gauge(self, channel).probe : NULL;
        if (!probe)
            continue;
        is_convincing |= convinces(self, &self->search.gauges[channel - 1], probe);
        if (!best || wj_probe_unrest(probe) < least_unrest) {
            best = channel;
            least_unrest = wj_probe_unrest(probe);
        }
    }
    return is_convincing ? best : 0;
}

WJ_REALTIME static void settle(wj_framer *self, uint32_t channel, wj_reading reading)
{
    wj_search *search = &self->search;
    wj_marker *marker = &self->marker;
    search->is_over = true;
    if (self->is_auto)
        self->sync = channel;
    wj_trigger_tune(&marker->trigger, reading.probe, reading.spike, self->interpolates);
    marker->trigger.takes_any_rhythm = !self->is_auto && !self->pause;
    marker->position = search->position > 2 * search->window ? search->position - 2 * search->window : 0;
    marker->trigger.is_high =
        marker->position > 0 && wj_framer_sync_sample(self, channel, marker->position) > marker->trigger.up;
}

// What a named channel is cut by, though it is unlike a sync.
WJ_REALTIME static const wj_probe *last_resort(const wj_framer *self)
{
    const wj_gauge *gauge = &self->search.gauges[self->sync - 1];
    return self->pause ? &gauge->recurring : &gauge->raw;
}

WJ_REALTIME static void end_window(wj_node *node)
{
    wj_framer *self = node->setup;
    wj_search *search = &self->search;
    for (uint32_t c = 0; c < node->in_channels; c++) {
        const wj_probe *probe = &search->gauges[c].raw;
        if (probe->top - probe->bottom > search->widest[c].top - search->widest[c].bottom ||
            !search->widest[c].samples)
            search->widest[c] = *probe;
    }
    const bool obeys = !self->is_auto && wj_probe_is_usable(last_resort(self));
    if (obeys)
        settle(self, self->sync, (wj_reading){last_resort(self)});
    const bool is_doubtful = obeys && last_resort(self)->is_rough;
    // A render can wait until its end to say that there is none.
    if (!search->has_reported && (obeys ? is_doubtful : !node->offline)) {
        search->has_reported = true;
        search->is_doubtful = is_doubtful;
        memcpy(search->reported, search->widest, node->in_channels * sizeof(wj_probe));
        search->has_news = true;
        if (!node->offline)
            wj_worker_wake(&search->worker);
    }
    memset(search->gauges, 0, node->in_channels * sizeof(wj_gauge));
}

WJ_REALTIME void wj_search_run(wj_node *node)
{
    wj_framer *self = node->setup;
    wj_search *search = &self->search;
    while (!search->is_over && (self->has_ended || search->position + STRIDE <= self->now)) {
        const bool is_final = search->position + STRIDE > self->now;
        const uint64_t end = is_final ? self->now : search->position + STRIDE;
        for (uint32_t c = 0; c < node->in_channels; c++)
            for (uint64_t at = search->position; at < end; at++)
                wj_framer_gauge(self, &search->gauges[c], c + 1, at);
        search->position = end;

        const bool ends_window = is_final || search->gauges[0].raw.samples >= search->window;
        const uint32_t channel = choose(node, ends_window);
        if (channel)
            settle(self, channel, read_gauge(self, channel));
        else if (ends_window)
            end_window(node);
        if (is_final)
            return;
    }
}

wj_status wj_search_conclude(wj_node *node)
{
    const wj_search *search = &((wj_framer *)node->setup)->search;
    if (!node->offline)
        return WJ_OK;
    warn(node);
    return search->is_over ? WJ_OK
                           : wj_fail(node->error, WJ_BAD_INPUT, "%s", describe(node, search->widest).text);
}
