#include "engine/locks.h"

#include "base/digest.h"
#include "base/message.h"
#include "engine/likeness.h"
#include "engine/routes.h"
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
    uint64_t input; // a digest of the routes that lead in
} locked_node;

struct wj_locks {
    unsigned sharers; // besides whoever took them
    wj_arena arena;
    const char *path;
    locked_node *nodes;
    uint32_t port_count;
    uint64_t *ports;    // the route to each output
    const char **peers; // what `connect` says of each, or NULL if it says nothing
};

static bool is_locked(const wj_node_spec *spec)
{
    return spec->locked && !spec->is_implied;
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
    if (realpath(path, real))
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
    uint64_t digest = 0;
    wj_target_visit(&target, "", digest_leaf, &digest);
    return digest;
}

static bool take_node(wj_locks *self, const wj_routes *routes, const wj_vertex *vertex)
{
    const wj_node_spec *spec = vertex->spec;
    locked_node *node = wj_arena_take(&self->arena, 1, sizeof *node);
    if (!node)
        return false;
    *node = (locked_node){self->nodes,
                          wj_arena_print(&self->arena, "%s", spec->name),
                          spec->plugin,
                          wj_arena_take(&self->arena, spec->rows, sizeof *node->rows),
                          vertex->feed.channels,
                          vertex->instance->node.out_channels,
                          wj_routes_into(routes, vertex)};
    self->nodes = node;
    for (size_t row = 0; node->rows && row < spec->rows; row++)
        node->rows[row] = digest_row(routes->graph, vertex, row);
    return node->name && node->rows;
}

static bool take_ports(wj_locks *self, const wj_routes *routes)
{
    const wj_names *peers = &routes->graph->preset->connect_out;
    self->port_count = routes->graph->output.channels;
    self->ports = wj_arena_take(&self->arena, self->port_count, sizeof *self->ports);
    self->peers = wj_arena_take(&self->arena, self->port_count, sizeof *self->peers);
    bool is_whole = self->ports && self->peers;
    for (size_t port = 0; is_whole && port < self->port_count; port++) {
        self->ports[port] = routes->ports[port];
        if (port < peers->count)
            is_whole = (self->peers[port] = wj_arena_print(&self->arena, "%s", peers->names[port]));
    }
    return is_whole;
}

wj_status wj_locks_take(const wj_graph *graph, wj_locks **locks, wj_error *error)
{
    wj_routes routes;
    WJ_TRY(wj_routes_trace(&routes, graph, error));
    wj_locks *self = calloc(1, sizeof *self);
    bool is_whole = self && take_ports(self, &routes) &&
                    (self->path = wj_arena_print(&self->arena, "%s", graph->preset->path));
    for (size_t n = graph->preset->node_count; is_whole && n-- > 0;)
        if (is_locked(wj_graph_step(graph, n)->spec))
            is_whole = take_node(self, &routes, wj_graph_step(graph, n));
    wj_routes_free(&routes);
    *locks = is_whole ? self : NULL;
    if (!is_whole)
        wj_locks_release(self);
    return is_whole ? WJ_OK : wj_out_of_memory(error);
}

static wj_status check_node(const locked_node *node, const wj_routes *routes, wj_error *error)
{
    const wj_vertex *twin = wj_graph_find(routes->graph, node->name);
    if (!twin || !twin->spec->locked || twin->spec->plugin != node->plugin)
        return wj_fail(error, WJ_BAD_INPUT, "it lacks the locked %s '%s'", node->plugin->name, node->name);
    if (twin->feed.channels != node->in_channels || twin->instance->node.out_channels != node->out_channels)
        return wj_fail(error, WJ_BAD_INPUT, "it changes the channels of the locked node '%s'", node->name);
    for (size_t row = 0; row < twin->spec->rows; row++)
        if (digest_row(routes->graph, twin, row) != node->rows[row])
            return wj_fail(error, WJ_BAD_INPUT, "it changes the locked key %s/%s", node->name,
                           twin->spec->params[row].name);
    if (wj_routes_into(routes, twin) != node->input)
        return wj_fail(error, WJ_BAD_INPUT, "it changes what goes into the locked node '%s'", node->name);
    return WJ_OK;
}

static uint64_t locked_route(const wj_locks *self, size_t port)
{
    return port < self->port_count ? self->ports[port] : WJ_FREE_ROUTE;
}

// JACK adds up all that reaches a port, so a free output may not join a locked one there. Where a locked one
// is connected by hand, any port might be its.
static bool may_connect(const wj_locks *self, size_t port, const char *peer)
{
    if (locked_route(self, port) != WJ_FREE_ROUTE)
        return self->peers[port] && strcmp(self->peers[port], peer) == 0;
    if (port < self->port_count && self->peers[port] && strcmp(self->peers[port], peer) == 0)
        return true;
    for (size_t other = 0; other < self->port_count; other++)
        if (self->ports[other] != WJ_FREE_ROUTE &&
            (!self->peers[other] || strcmp(self->peers[other], peer) == 0))
            return false;
    return true;
}

static wj_status check(const wj_locks *self, const wj_routes *routes, wj_error *error)
{
    const size_t port_count = routes->graph->output.channels;
    const wj_names *peers = &routes->graph->preset->connect_out;
    for (const locked_node *node = self->nodes; node; node = node->next)
        WJ_TRY(check_node(node, routes, error));
    for (size_t port = 0; port < port_count || port < self->port_count; port++)
        if ((port < port_count ? routes->ports[port] : WJ_FREE_ROUTE) != locked_route(self, port))
            return wj_fail(error, WJ_BAD_INPUT, "it changes the way from the locked nodes to out_%zu",
                           port + 1);
    for (size_t port = 0; port < peers->count; port++)
        if (!may_connect(self, port, peers->names[port]))
            return wj_fail(error, WJ_BAD_INPUT, "it changes the connections of the locked nodes, at out_%zu",
                           port + 1);
    return WJ_OK;
}

wj_status wj_locks_check(const wj_locks *locks, const wj_graph *graph, wj_error *error)
{
    wj_routes routes;
    if (!locks)
        return WJ_OK;
    WJ_TRY(wj_routes_trace(&routes, graph, error));
    const wj_status status = check(locks, &routes, error);
    wj_routes_free(&routes);
    return status == WJ_OK ? WJ_OK : wj_within(error, "the locks of %s forbid this", locks->path);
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

wj_status wj_warn_of_open_routes(const wj_graph *graph, wj_error *error)
{
    wj_routes routes;
    bool is_heard[WJ_MAX_NODES] = {false};
    WJ_TRY(wj_routes_trace(&routes, graph, error));
    for (size_t t = 0; t < graph->preset->output.count; t++)
        wj_preset_mark_path(graph->preset, &graph->preset->output.taps[t], is_heard);
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_vertex *vertex = &graph->vertices[i];
        if (is_heard[i] && !vertex->spec->locked && !wj_keeps_channels(vertex) &&
            wj_routes_into(&routes, vertex) != WJ_FREE_ROUTE)
            wj_log("warning: %s: %s is not locked, so the network could use it to reroute or bypass the "
                   "output of "
                   "a locked node; give it 'locked: true'",
                   vertex->spec->origin, vertex->spec->name);
    }
    wj_routes_free(&routes);
    return WJ_OK;
}
