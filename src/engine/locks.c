#include "engine/locks.h"

#include "base/digest.h"
#include "base/message.h"
#include "engine/likeness.h"
#include "engine/routes.h"
#include "faust/program.h"
#include "formats/file.h"
#include "preset/params.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct locked_node {
    struct locked_node *next;
    const char *name;
    const wj_plugin *plugin;
    uint64_t *rows; // a digest of each key's value
    uint32_t in_channels, out_channels;
    uint64_t input;       // a digest of the routes that lead in
    uint64_t midi_source; // see digest_midi_source
    uint32_t midi_channel;
} locked_node;

struct wj_locks {
    unsigned sharers; // references, besides the creator's
    wj_arena arena;
    const char *path;
    locked_node *nodes;
    wj_file_use *files; // that they were made from
    uint32_t port_count;
    uint64_t *ports;    // the route to each output
    const char **peers; // what `connect` says of each, or NULL if it says nothing
};

static bool is_locked(const wj_node_spec *spec)
{
    return spec->locked && !spec->is_implied;
}

// A Faust program may not last as long as the locks. So its node goes by the family, and the program counts
// as the value of its first key.
static const wj_plugin *lasting_plugin(const wj_node_spec *spec)
{
    const wj_faust_program *program = wj_faust_program_of(spec->plugin);
    return program ? program->family : spec->plugin;
}

static wj_status trace_own_locks(wj_routes *routes, const wj_graph *graph, wj_error *error)
{
    bool follows[WJ_MAX_NODES];
    for (size_t i = 0; i < graph->preset->node_count; i++)
        follows[i] = is_locked(&graph->preset->nodes[i]);
    return wj_routes_trace(routes, graph, follows, error);
}

bool wj_has_locks(const wj_preset *preset)
{
    bool found = false;
    for (size_t i = 0; i < preset->node_count; i++)
        found |= is_locked(&preset->nodes[i]);
    return found && !preset->allows_any_scene;
}

// The same file may be named from another folder. Of a pattern, only the folders before it can be looked up.
static uint64_t digest_path(uint64_t digest, const char *path)
{
    char head[PATH_MAX], real[PATH_MAX];
    if (wj_real_path(path, real))
        return wj_digest_text(digest, real);
    const char *slash = memrchr(path, '/', strcspn(path, "{*")), *rest = slash ? slash + 1 : path;
    snprintf(head, sizeof head, "%.*s.", (int)(rest - path), path);
    return wj_digest_text(wj_digest_text(digest, realpath(head, real) ? real : head), rest);
}

static wj_status digest_leaf(void *context, const wj_target *leaf, const char *address)
{
    uint64_t *digest = context;
    const wj_param *param = leaf->param;
    const wj_value *value = leaf->value;
    if (param->flags & WJ_READOUT || (!value->given && !wj_param_has_default(param)))
        return WJ_OK;
    *digest = wj_digest_text(*digest, address);
    if (value->text && param->type > WJ_CHOICE)
        *digest = (param->type == WJ_FILE_IN ? digest_path : wj_digest_text)(*digest, value->text);
    for (size_t i = 0; value->numbers && !wj_target_is_list(leaf) && i < value->count; i++)
        *digest = wj_digest_number(*digest, value->numbers[i]);
    return WJ_OK;
}

static uint64_t digest_row(const wj_graph *graph, const wj_vertex *vertex, size_t row)
{
    const wj_target target = wj_preset_target(graph->preset, (size_t)(vertex - graph->vertices), row);
    if (vertex->spec->has_sample_counts && wj_param_is_delay(target.param))
        return vertex->spec->counts_digest;
    const wj_faust_program *program = row == 0 ? wj_faust_program_of(vertex->spec->plugin) : NULL;
    uint64_t digest = program ? wj_digest_text(0, program->name) : 0;
    (void)wj_target_visit(&target, "", digest_leaf, &digest);
    return digest;
}

// The name of the node whose MIDI it hears. The port has none.
static uint64_t digest_midi_source(const wj_graph *graph, const wj_vertex *vertex)
{
    const int source = vertex->spec->midi.from;
    return wj_digest_text(0, source == WJ_INPUT_NODE ? "" : graph->vertices[source].spec->name);
}

static bool record_file(wj_locks *self, const char *path, uint64_t stamp)
{
    wj_file_use *file = wj_arena_allocate(&self->arena, 1, sizeof *file);
    if (file) {
        *file = (wj_file_use){self->files, wj_arena_print(&self->arena, "%s", path), .stamp = stamp};
        self->files = file;
    }
    return file && file->path;
}

typedef struct file_search {
    wj_locks *locks;
    const wj_preset *preset;
} file_search;

// A pattern has no stamp. Its files are among those that the node declared.
static wj_status record_named_file(void *context, const wj_target *leaf, const char *address)
{
    (void)address;
    const file_search *search = context;
    const char *path = leaf->param->type == WJ_FILE_IN ? leaf->value->text : NULL;
    const uint64_t stamp = path ? wj_preset_file_stamp(search->preset, path) : 0;
    return !stamp || record_file(search->locks, path, stamp) ? WJ_OK : WJ_FAILED;
}

static bool record_files(wj_locks *self, const wj_graph *graph, const wj_vertex *vertex)
{
    bool is_whole = true;
    for (size_t row = 0; is_whole && row < vertex->spec->rows; row++) {
        const wj_target target = wj_preset_target(graph->preset, (size_t)(vertex - graph->vertices), row);
        is_whole =
            wj_target_visit(&target, "", record_named_file, &(file_search){self, graph->preset}) == WJ_OK;
    }
    for (const wj_file_use *input = vertex->instance->inputs; is_whole && input; input = input->next)
        is_whole = record_file(self, input->path, input->stamp);
    return is_whole;
}

static bool record_node(wj_locks *self, const wj_routes *routes, const wj_vertex *vertex)
{
    const wj_node_spec *spec = vertex->spec;
    locked_node *node = wj_arena_allocate(&self->arena, 1, sizeof *node);
    if (!node)
        return false;
    *node = (locked_node){self->nodes,
                          wj_arena_print(&self->arena, "%s", spec->name),
                          lasting_plugin(spec),
                          wj_arena_allocate(&self->arena, spec->rows, sizeof *node->rows),
                          vertex->feed.channels,
                          vertex->instance->node.out_channels,
                          wj_routes_into(routes, vertex),
                          digest_midi_source(routes->graph, vertex),
                          spec->midi.channel};
    self->nodes = node;
    for (size_t row = 0; node->rows && row < spec->rows; row++)
        node->rows[row] = digest_row(routes->graph, vertex, row);
    return node->name && node->rows && record_files(self, routes->graph, vertex);
}

static bool record_ports(wj_locks *self, const wj_routes *routes)
{
    const wj_names *peers = &routes->graph->preset->connect_out;
    self->port_count = routes->graph->output.channels;
    self->ports = wj_arena_allocate(&self->arena, self->port_count, sizeof *self->ports);
    self->peers = wj_arena_allocate(&self->arena, self->port_count, sizeof *self->peers);
    bool is_whole = self->ports && self->peers;
    for (size_t port = 0; is_whole && port < self->port_count; port++) {
        self->ports[port] = routes->ports[port];
        if (port < peers->count)
            is_whole = (self->peers[port] = wj_arena_print(&self->arena, "%s", peers->names[port]));
    }
    return is_whole;
}

wj_status wj_locks_create(const wj_graph *graph, wj_locks **locks, wj_error *error)
{
    wj_routes routes;
    WJ_TRY(trace_own_locks(&routes, graph, error));
    wj_locks *self = calloc(1, sizeof *self);
    bool is_whole = self && record_ports(self, &routes) &&
                    (self->path = wj_arena_print(&self->arena, "%s", graph->preset->path));
    for (size_t n = graph->preset->node_count; is_whole && n-- > 0;)
        if (is_locked(wj_graph_nth_vertex(graph, n)->spec))
            is_whole = record_node(self, &routes, wj_graph_nth_vertex(graph, n));
    wj_routes_free(&routes);
    *locks = is_whole ? self : NULL;
    if (!is_whole)
        wj_locks_release(self);
    return is_whole ? WJ_OK : wj_out_of_memory(error);
}

static const wj_vertex *find_counterpart(const locked_node *node, const wj_graph *graph)
{
    const wj_vertex *counterpart = wj_graph_find(graph, node->name);
    return counterpart && counterpart->spec->locked && lasting_plugin(counterpart->spec) == node->plugin
               ? counterpart
               : NULL;
}

static wj_status check_node(const locked_node *node, const wj_routes *routes, wj_error *error)
{
    const wj_vertex *counterpart = find_counterpart(node, routes->graph);
    if (!counterpart)
        return wj_fail(error, WJ_BAD_INPUT, "it lacks the locked %s '%s'", node->plugin->name, node->name);
    const uint32_t in_channels = counterpart->feed.channels,
                   out_channels = counterpart->instance->node.out_channels;
    if (in_channels != node->in_channels || out_channels != node->out_channels)
        return wj_fail(error, WJ_BAD_INPUT,
                       "it changes the channels of the locked node '%s', from %u in and %u out to %u and %u",
                       node->name, node->in_channels, node->out_channels, in_channels, out_channels);
    if (wj_routes_into(routes, counterpart) != node->input)
        return wj_fail(error, WJ_BAD_INPUT, "it changes what goes into the locked node '%s'", node->name);
    if (digest_midi_source(routes->graph, counterpart) != node->midi_source)
        return wj_fail(error, WJ_BAD_INPUT, "it changes the locked key %s/midi_from", node->name);
    return WJ_OK;
}

static uint64_t locked_route(const wj_locks *self, size_t port)
{
    return port < self->port_count ? self->ports[port] : WJ_FREE_ROUTE;
}

static bool is_named(const wj_locks *self, size_t port, const char *peer)
{
    return port < self->port_count && self->peers[port] && strcmp(self->peers[port], peer) == 0;
}

// JACK adds up all that reaches a port, so a free output may not join a locked one there. A port can have
// several names, so the only ones known to be safe are those that the starting preset gave its free outputs.
static bool may_connect(const wj_locks *self, size_t port, const char *peer)
{
    bool is_for_free = false, is_for_locked = false;
    for (size_t other = 0; other < self->port_count; other++)
        *(self->ports[other] == WJ_FREE_ROUTE ? &is_for_free : &is_for_locked) |= is_named(self, other, peer);
    return is_named(self, port, peer) ||
           (locked_route(self, port) == WJ_FREE_ROUTE && is_for_free && !is_for_locked);
}

static bool reaches_ports(const wj_locks *self)
{
    bool found = false;
    for (size_t port = 0; port < self->port_count; port++)
        found |= self->ports[port] != WJ_FREE_ROUTE;
    return found;
}

static wj_status check_routes(const wj_locks *self, const wj_routes *routes, wj_error *error)
{
    const size_t port_count = routes->graph->output.channels;
    const wj_names *peers = &routes->graph->preset->connect_out;
    for (const locked_node *node = self->nodes; node; node = node->next)
        WJ_TRY(check_node(node, routes, error));
    for (size_t port = 0; port < port_count || port < self->port_count; port++)
        if ((port < port_count ? routes->ports[port] : WJ_FREE_ROUTE) != locked_route(self, port))
            return wj_fail(error, WJ_BAD_INPUT, "it changes the way from the locked nodes to out_%zu",
                           port + 1);
    for (size_t port = reaches_ports(self) ? 0 : peers->count; port < peers->count; port++)
        if (!may_connect(self, port, peers->names[port]))
            return wj_fail(error, WJ_BAD_INPUT, "it changes the connections of the locked nodes, at out_%zu",
                           port + 1);
    return WJ_OK;
}

static wj_status forbid(const wj_locks *self, wj_status status, wj_error *error)
{
    return status == WJ_OK ? WJ_OK : wj_within(error, "the locks of %s forbid this", self->path);
}

wj_status wj_locks_check_routes(const wj_locks *locks, const wj_graph *graph, wj_error *error)
{
    wj_routes routes;
    bool follows[WJ_MAX_NODES] = {false};
    if (!locks)
        return WJ_OK;
    for (const locked_node *node = locks->nodes; node; node = node->next) {
        const wj_vertex *counterpart = find_counterpart(node, graph);
        if (counterpart)
            follows[counterpart - graph->vertices] = true;
    }
    WJ_TRY(wj_routes_trace(&routes, graph, follows, error));
    const wj_status status = check_routes(locks, &routes, error);
    wj_routes_free(&routes);
    return forbid(locks, status, error);
}

static wj_status check_values(const wj_locks *self, const wj_graph *graph, wj_error *error)
{
    for (const wj_file_use *file = self->files; file; file = file->next)
        if (wj_file_stamp(file->path) != file->stamp)
            return wj_fail(error, WJ_BAD_INPUT, "%s has changed since that was read; load it again first",
                           file->path);
    for (const locked_node *node = self->nodes; node; node = node->next) {
        const wj_vertex *counterpart = find_counterpart(node, graph);
        if (counterpart && counterpart->spec->midi.channel != node->midi_channel)
            return wj_fail(error, WJ_BAD_INPUT, "it changes the locked key %s/midi_channel", node->name);
        for (size_t row = 0; counterpart && row < counterpart->spec->rows; row++)
            if (digest_row(graph, counterpart, row) != node->rows[row])
                return wj_fail(error, WJ_BAD_INPUT, "it changes the locked key %s/%s", node->name,
                               counterpart->spec->params[row].name);
    }
    return WJ_OK;
}

wj_status wj_locks_check_values(const wj_locks *locks, const wj_graph *graph, wj_error *error)
{
    return locks ? forbid(locks, check_values(locks, graph, error), error) : WJ_OK;
}

uint32_t wj_locks_count_outputs(const wj_locks *locks)
{
    return locks->port_count;
}

wj_locks *wj_locks_share(wj_locks *locks)
{
    if (locks)
        locks->sharers++;
    return locks;
}

void wj_locks_release(wj_locks *locks)
{
    if (!locks || locks->sharers-- > 0)
        return;
    wj_arena_free(&locks->arena);
    free(locks);
}

wj_status wj_warn_of_gaps_in_locks(const wj_graph *graph, wj_error *error)
{
    wj_routes routes;
    bool is_heard[WJ_MAX_NODES] = {false};
    WJ_TRY(trace_own_locks(&routes, graph, error));
    for (size_t t = 0; t < graph->preset->output.count; t++)
        wj_preset_mark_path(graph->preset, &graph->preset->output.taps[t], is_heard);
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_vertex *vertex = &graph->vertices[i];
        if (is_heard[i] && !vertex->spec->locked && !wj_keeps_channels(vertex) &&
            wj_routes_into(&routes, vertex) != WJ_FREE_ROUTE)
            wj_log("warning: %s: %s is not locked, so the network could use it to reroute or bypass "
                   "the output of a locked node; give it 'locked: true'",
                   vertex->spec->origin, vertex->spec->name);
        if (vertex->spec->locked && vertex->instance->rates)
            wj_log(
                "%s has a response that states no rate, so it is tuned by the rate that it first plays at; "
                "%s would lock that too",
                vertex->spec->name,
                wj_spec_is_built_in(vertex->spec, "eq") ? "biquad_rate_hz" : "file_rate_hz");
    }
    wj_routes_free(&routes);
    return WJ_OK;
}
