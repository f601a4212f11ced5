#include "engine/volume.h"

#include "base/message.h"
#include "engine/likeness.h"
#include "engine/timed_number.h"
#include "preset/params.h"

#include <math.h>

// As it will be once all that is set has come due.
typedef struct volume {
    double level_db;
    int64_t due_ns;
} volume;

static bool is_bypassed(const wj_node_spec *spec)
{
    return wj_is_on(&spec->values[spec->rows - 1]);
}

static double number_of(const wj_node_spec *spec, const char *key)
{
    return wj_number(&spec->values[wj_spec_built_in_row(spec, key)]);
}

// That of its loudest channel, so that a balance does not change the tone.
static volume volume_of_gain(const wj_vertex *gain)
{
    const wj_node_spec *spec = gain->spec;
    const wj_value *levels = &spec->values[wj_spec_built_in_row(spec, "gain_db")];
    volume found = {levels->numbers[0], gain->timeline.last ? gain->timeline.last->due_ns : WJ_AT_ONCE};
    for (size_t c = 1; c < levels->count; c++)
        found.level_db = fmax(found.level_db, levels->numbers[c]);
    if (is_bypassed(spec))
        found.level_db = 0;
    return found;
}

// These never hold sound up, whatever their keys and the rate.
static bool is_prompt(const wj_node_spec *spec)
{
    static const char *const names[] = {"compressor", "eq", "gain", "gate", "loudness", "meter", "mix"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (wj_spec_is_built_in(spec, names[i]))
            return true;
    return false;
}

// Whether the gain comes after the follower, and sound may take time between them.
static bool is_far_behind(const wj_graph *graph, const wj_vertex *gain, const wj_vertex *follower)
{
    enum { APART, NEAR, FAR };
    uint8_t places[WJ_MAX_NODES];
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_vertex *vertex = wj_graph_nth_vertex(graph, n);
        const wj_wiring *from = &vertex->spec->from;
        uint8_t place = APART;
        for (const wj_tap *tap = from->taps; tap < from->taps + from->count - vertex->spec->key_taps; tap++)
            if (tap->node != WJ_INPUT_NODE && places[tap->node] > place)
                place = places[tap->node];
        if (place == NEAR && (!is_prompt(vertex->spec) || vertex->latency > follower->latency))
            place = FAR;
        if (vertex == gain)
            return place == FAR;
        places[vertex - graph->vertices] = vertex == follower ? NEAR : place;
    }
    return false;
}

wj_status wj_graph_check_volumes(const wj_graph *graph, wj_error *error)
{
    for (const wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count;
         vertex++) {
        const wj_node_spec *spec = vertex->spec;
        if (!spec->volume.row || spec->volume.node == WJ_HOST_VOLUME_NODE)
            continue;
        const wj_vertex *gain = &graph->vertices[spec->volume.node];
        if (is_far_behind(graph, gain, vertex))
            return wj_fail(
                error, WJ_BAD_INPUT,
                "%s: %s follows %s, which comes so much later that a rise would meet sound that is "
                "still boosted; put %s before %s, or right after it",
                spec->origin, spec->name, gain->spec->name, gain->spec->name, spec->name);
    }
    return WJ_OK;
}

// A kept node takes its values from one graph at a time.
static const wj_vertex *find_owner(const wj_vertex *vertex, const wj_graph *successor)
{
    const wj_vertex *heir = wj_graph_find(successor, vertex->spec->name);
    return heir && heir->instance == vertex->instance && !successor->is_held ? heir : vertex;
}

static void follow(wj_graph *graph, size_t node, volume now)
{
    wj_vertex *vertex = &graph->vertices[node];
    const wj_target target = wj_preset_target(graph->preset, node, vertex->spec->volume.row);
    if (wj_number(target.value) == now.level_db)
        return;
    // Without memory for a timed change, it comes a little early.
    const bool is_timed = !graph->format.offline && now.due_ns > graph->now_ns &&
                          (!vertex->timeline.last || vertex->timeline.last->due_ns <= now.due_ns) &&
                          wj_timeline_record(&vertex->timeline, &target, now.due_ns, &(wj_error){0}) == WJ_OK;
    target.value->numbers[0] = now.level_db;
    wj_timeline_mark_stale(&vertex->timeline, is_timed ? now.due_ns : WJ_AT_ONCE);
    if (is_timed)
        graph->last_due_ns = wj_later_of(graph->last_due_ns, now.due_ns);
}

// Of a `delay`, the longest channel counts, and until a glide has ended, where that began.
static double delay_ms_of(const wj_graph *graph, wj_vertex *vertex)
{
    const wj_node_spec *spec = vertex->spec;
    const wj_value *delays = &spec->values[wj_spec_built_in_row(spec, "delay_ms")],
                   *bound = &spec->values[wj_spec_built_in_row(spec, "max_ms")];
    double longest = 0;
    for (size_t c = 0; c < delays->count; c++)
        longest = fmax(longest, delays->numbers[c]);
    longest = bound->given ? fmin(longest, wj_number(bound)) : longest;
    const double now_s = graph->format.offline ? graph->rendered_s : (double)graph->now_ns / 1e9;
    if (now_s > vertex->glide.end_s)
        vertex->glide.from_ms = 0;
    if (longest != vertex->glide.to_ms) {
        vertex->glide.from_ms = fmax(vertex->glide.from_ms, vertex->glide.to_ms);
        vertex->glide.to_ms = longest;
        vertex->glide.end_s = now_s + number_of(spec, "glide_ms") / 1000;
    }
    return fmax(vertex->glide.from_ms, longest);
}

// How long a node holds sound up, besides its latency.
static double lateness_ms_of(const wj_graph *graph, wj_vertex *vertex)
{
    if (vertex->spec->plugin->output != WJ_PORT_SIGNAL || is_bypassed(vertex->spec))
        return 0;
    return wj_spec_is_built_in(vertex->spec, "delay")
               ? delay_ms_of(graph, vertex)
               : vertex->instance->node.late_frames * 1000.0 / graph->format.rate_hz;
}

// Such a plugin does not say how long it rings. In this time, a hall of 3 s falls by 30 dB.
static const double unknown_tail_ms = 1500;

static bool has_unknown_tail(const wj_node_spec *spec)
{
    return spec->plugin->output == WJ_PORT_SIGNAL && !is_bypassed(spec) &&
           (spec->plugin->flags & WJ_IS_OUTSIDE || wj_spec_has_foreign_controls(spec));
}

// The slowest way that sound takes from one node to a place in the graph.
typedef struct way {
    bool exists, has_unknown_tail;
    double delayed_ms; // by delays and late filters
} way;

static way slowest_of(const wj_tap *taps, size_t count, const way *ways)
{
    way slowest = {0};
    for (const wj_tap *tap = taps; tap < taps + count; tap++) {
        const way each = tap->node == WJ_INPUT_NODE ? (way){0} : ways[tap->node];
        slowest.exists |= each.exists;
        slowest.has_unknown_tail |= each.has_unknown_tail;
        slowest.delayed_ms = fmax(slowest.delayed_ms, each.delayed_ms);
    }
    return slowest;
}

// From the output of one node to that of another, or with NULL to the graph's. It is 0 if no sound goes
// there.
static double time_between_ms(const wj_graph *graph, const wj_vertex *first, const wj_vertex *last,
                              const double *lateness_ms)
{
    way ways[WJ_MAX_NODES] = {0};
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_vertex *vertex = wj_graph_nth_vertex(graph, n);
        const wj_node_spec *spec = vertex->spec;
        const size_t i = (size_t)(vertex - graph->vertices);
        const way in = slowest_of(spec->from.taps, spec->from.count - spec->key_taps, ways);
        ways[i] = in.exists ? (way){true, in.has_unknown_tail || has_unknown_tail(spec),
                                    in.delayed_ms + lateness_ms[i]}
                            : (way){.exists = vertex == first};
    }
    const wj_wiring *output = &graph->preset->output;
    const way found = last ? ways[last - graph->vertices] : slowest_of(output->taps, output->count, ways);
    const double latency = (double)(last ? last->latency : graph->output.latency) - first->latency;
    return !found.exists ? 0
                         : fmax(0, latency) * 1000 / graph->format.rate_hz + found.delayed_ms +
                               (found.has_unknown_tail ? unknown_tail_ms : 0);
}

static void set_wait(wj_vertex *vertex, double wait_ms)
{
    double *held = vertex->spec->values[vertex->spec->volume.row + 1].numbers;
    if (*held != wait_ms)
        wj_timeline_mark_stale(&vertex->timeline, WJ_AT_ONCE);
    *held = wait_ms;
}

static void describe_boost(wj_graph *graph)
{
    double most_db = 0, flat_db = -INFINITY, least_flat_db = INFINITY;
    for (const wj_node_spec *spec = graph->preset->nodes;
         spec < graph->preset->nodes + graph->preset->node_count; spec++) {
        if (!spec->volume.row || spec->volume.node != WJ_HOST_VOLUME_NODE || is_bypassed(spec) ||
            number_of(spec, "attenuate_mid") != 0)
            continue;
        most_db += fmax(number_of(spec, "low_db"), number_of(spec, "high_db"));
        flat_db = fmax(flat_db, number_of(spec, "reference_db"));
        least_flat_db = fmin(least_flat_db, number_of(spec, "reference_db"));
    }
    graph->plan.boost.most_db = (float)most_db;
    graph->plan.boost.flat_db = (float)flat_db;
    graph->plan.boost.least_flat_db = (float)least_flat_db;
}

// The volume or the boost, whichever comes later in the chain, must wait for the sound between them.
static void set_waits(wj_graph *graph)
{
    double lateness_ms[WJ_MAX_NODES] = {0}, rise_ms = 0;
    for (size_t i = 0; i < graph->preset->node_count; i++)
        lateness_ms[i] = lateness_ms_of(graph, &graph->vertices[i]);
    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count;
         vertex++) {
        const wj_followed_volume followed = vertex->spec->volume;
        if (followed.row && followed.node == WJ_HOST_VOLUME_NODE)
            rise_ms = fmax(rise_ms, time_between_ms(graph, vertex, NULL, lateness_ms));
        else if (followed.row)
            set_wait(vertex, time_between_ms(graph, &graph->vertices[followed.node], vertex, lateness_ms));
    }
    describe_boost(graph);
    graph->plan.boost.lag = (uint32_t)fmin(round(rise_ms * graph->format.rate_hz / 1000), UINT32_MAX);
}

void wj_graph_start_volumes(wj_graph *graph)
{
    for (wj_node_spec *spec = graph->preset->nodes; spec < graph->preset->nodes + graph->preset->node_count;
         spec++)
        if (spec->volume.row && spec->volume.node != WJ_HOST_VOLUME_NODE)
            spec->values[spec->volume.row].numbers[0] =
                volume_of_gain(&graph->vertices[spec->volume.node]).level_db;
    set_waits(graph);
}

void wj_graph_follow_volumes(wj_graph *graph, const wj_graph *successor)
{
    const wj_timed_number *host = graph->engine->volume_db;
    bool has_followers = false;
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_vertex *vertex = &graph->vertices[i];
        const wj_followed_volume followed = vertex->spec->volume;
        has_followers |= followed.row > 0;
        if (!followed.row || find_owner(vertex, successor) != vertex)
            continue;
        if (followed.node != WJ_HOST_VOLUME_NODE)
            follow(graph, i, volume_of_gain(find_owner(&graph->vertices[followed.node], successor)));
        else if (host)
            follow(graph, i, (volume){host->latest, host->latest_ns});
    }
    if (has_followers)
        set_waits(graph);
}
