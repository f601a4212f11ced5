// What the parts of the HTTP server share. Unless it says otherwise, a function here is for the server's
// threads, and reaches the graph only by way of the desk. Those that reply return the HTTP status.
#pragma once

#include "engine/viewer.h"
#include "web/desk.h"
#include "web/links.h"
#include "web/web.h"

#include <civetweb.h>

// The callback's time over the last half second.
typedef struct wj_recent {
    int64_t since_ns;
    uint64_t buckets[WJ_STATS_BUCKETS]; // as they were then
    wj_durations durations;
} wj_recent;

struct wj_web {
    wj_web_host host;
    char names[3][256]; // that this machine goes by
    struct mg_context *context;
    int port;
    wj_desk desk;
    wj_viewer *viewer;
    wj_links links;

    // The control thread's own.
    uint64_t loads; // that clients have been told of
    wj_recent recent;
};

typedef struct wj_asset {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} wj_asset;

// The files of page/, ending with zeros.
extern const wj_asset wj_assets[];

// guard.c
void wj_guard_learn_names(wj_web *web, const char *endpoint);
// Replies to a request that may not go on, or else returns 0.
int wj_guard_check(const wj_web *web, struct mg_connection *connection);
bool wj_find_sender(const struct mg_connection *connection, wj_peer *sender);

// reply.c
// Sends the headers, and returns whether `size` bytes should follow.
bool wj_reply_begin(struct mg_connection *connection, int status, const char *type, size_t size);
int wj_reply(struct mg_connection *connection, int status, const char *type, const void *body, size_t size);
int wj_reply_text(struct mg_connection *connection, int status, const char *text);
// Takes over `json`, which is NULL if there was no memory or the host is stopping.
int wj_reply_json(struct mg_connection *connection, json_t *json);
// [any] These give what JSON can hold of any bytes and any number.
json_t *wj_json_text(const char *text);
json_t *wj_json_number(double number);

// query.c
int wj_reply_query(wj_web *web, struct mg_connection *connection, const char *path, const char *attribute);

// rig.c
int wj_reply_rig(wj_web *web, struct mg_connection *connection);
int wj_reply_status(wj_web *web, struct mg_connection *connection);
// [control]
void wj_recent_update(wj_recent *recent, const wj_stats *stats);

// picture.c
int wj_reply_picture(wj_web *web, struct mg_connection *connection, const char *query);
// [any] What a node's pictures will be like.
json_t *wj_describe_frames(const wj_shape *shape);
