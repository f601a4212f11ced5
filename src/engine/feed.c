#include "engine/feed.h"

#include "base/message.h"
#include "engine/likeness.h"

#include <stdlib.h>

// The channels that a tap picks.
typedef struct source {
    const char *name;
    const float *samples; // NULL until the source is created
    uint32_t offered, picked, latency;
    bool on_device;
} source;

static source find_source(const wj_graph *graph, const wj_tap *tap)
{
    source found = {.name = "in", .samples = graph->input, .offered = graph->preset->inputs};
    if (tap->node != WJ_INPUT_NODE) {
        const wj_vertex *vertex = &graph->vertices[tap->node];
        found = (source){.name = vertex->spec->name,
                         .samples = vertex->instance->output,
                         .offered = vertex->instance->node.out_channels,
                         .latency = vertex->latency,
                         .on_device = vertex->instance->node.on_device};
    }
    found.picked = tap->count ? tap->count : found.offered;
    if (found.samples)
        found.samples += (size_t)tap->first * graph->format.period;
    return found;
}

wj_status wj_feed_plan(const wj_graph *graph, const wj_wiring *wiring, wj_feed *feed, wj_error *error)
{
    *feed = (wj_feed){.wiring = wiring};
    for (size_t i = 0; i < wiring->count; i++) {
        const wj_tap *tap = &wiring->taps[i];
        const source from = find_source(graph, tap);
        if (tap->first + from.picked > from.offered)
            return wj_fail(error, WJ_BAD_INPUT, "%s: %s has %s, so there is no channel %u", tap->origin,
                           from.name, wj_say_count(from.offered, "channel").text, tap->first + from.picked);
        feed->channels += from.picked;
        if (feed->channels > WJ_MAX_CHANNELS)
            return wj_fail(error, WJ_BAD_INPUT, "%s: this joins more than the limit of %d channels",
                           tap->origin, WJ_MAX_CHANNELS);
        feed->latency = from.latency > feed->latency ? from.latency : feed->latency;
    }
    return WJ_OK;
}

static wj_status allocate_lines(const wj_graph *graph, wj_feed *feed, wj_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < feed->wiring->count; i++) {
        const source from = find_source(graph, &feed->wiring->taps[i]);
        if (from.latency < feed->latency)
            count += from.picked * ((size_t)feed->latency - from.latency + graph->format.period);
    }
    if (count == 0)
        return WJ_OK;
    wj_lines *lines = feed->lines = calloc(1, sizeof *lines);
    if (!lines)
        return wj_out_of_memory(error);
    lines->references = 1;
    lines->samples = wj_store_allocate(&lines->store, feed->gatherer, 0, count, sizeof(float), error);
    return error->status;
}

static void lay_wires(const wj_graph *graph, const wj_feed *feed, wj_wire *wires)
{
    const uint32_t period = graph->format.period;
    size_t used = 0;
    for (size_t i = 0; i < feed->wiring->count; i++) {
        const source from = find_source(graph, &feed->wiring->taps[i]);
        const uint32_t delay = feed->latency - from.latency;
        for (size_t c = 0; c < from.picked; c++) {
            *wires++ = (wj_wire){from.samples + c * period,
                                 delay && feed->lines ? feed->lines->samples + used : NULL, delay};
            used += delay ? (size_t)delay + period : 0;
        }
    }
}

static wj_status build_gather(wj_graph *graph, wj_feed *feed, const wj_backend *consumer, wj_error *error)
{
    wj_store *store = &graph->store;
    const uint32_t period = graph->format.period;
    wj_wire *wires = wj_store_allocate(store, &wj_cpu_backend, 0, feed->channels, sizeof *wires, error);
    wj_wire *local_wires = wj_store_allocate(store, feed->gatherer, 0, feed->channels, sizeof *wires, error);
    float *out = wj_store_allocate(store, feed->gatherer, consumer->is_device ? 0 : WJ_STORE_SHARED,
                                   feed->channels, period * sizeof *out, error);
    WJ_TRY(error->status);
    lay_wires(graph, feed, wires);
    WJ_TRY(feed->gatherer->upload(feed->gatherer, graph->engine->loader_stream, local_wires, wires,
                                  feed->channels * sizeof *wires, error));
    wj_store_release(store, wires);
    feed->gather =
        (wj_gather){local_wires, out, wj_engine_clock(graph->engine, feed->gatherer), feed->channels, period};
    feed->samples = out;
    return WJ_OK;
}

wj_status wj_feed_build(wj_graph *graph, wj_feed *feed, const wj_instance *reader, const wj_graph *previous,
                        const wj_feed *old, wj_error *error)
{
    if (feed->channels == 0)
        return WJ_OK;
    const source first = find_source(graph, &feed->wiring->taps[0]);
    const wj_backend *consumer = reader ? reader->backend : &wj_cpu_backend;
    const bool reaches_host = reader && reader->plugin->flags & WJ_READS_INPUT_ONCE && !first.on_device;
    if (feed->wiring->count == 1 && (first.on_device == consumer->is_device || reaches_host)) {
        feed->samples = first.samples;
        return WJ_OK;
    }

    // Only the device can reach both its own memory and the host's, so it gathers if either end is on it.
    bool needs_device = consumer->is_device;
    for (size_t i = 0; i < feed->wiring->count; i++)
        needs_device |= find_source(graph, &feed->wiring->taps[i]).on_device;
    feed->gatherer = needs_device ? graph->engine->backend : &wj_cpu_backend;
    if (old && old->lines && old->gatherer == feed->gatherer && wj_feeds_match(previous, old, graph, feed))
        (feed->lines = old->lines)->references++;
    else
        WJ_TRY(allocate_lines(graph, feed, error));
    return build_gather(graph, feed, consumer, error);
}

void wj_feed_free(wj_feed *feed)
{
    if (!feed->lines || --feed->lines->references > 0)
        return;
    wj_store_free(&feed->lines->store);
    free(feed->lines);
}
