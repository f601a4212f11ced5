#include "web/query.h"

#include "web/namespace.h"
#include "web/reply.h"

#include <netdb.h>
#include <string.h>

// The most entries that one work item describes, which keeps it to a few milliseconds, and the most in a
// reply for the root.
enum { WORK_ITEM_BUDGET = 2048, ROOT_BUDGET = 16384 };

// The first three are OSCQuery's own, and the rest are extensions.
static const char *const attributes[] = {"FULL_PATH", "CONTENTS", "TYPE",    "ACCESS",   "VALUE",
                                         "RANGE",     "UNIT",     "TAGS",    "CLIPMODE", "DESCRIPTION",
                                         "CURVE",     "WORDS",    "OMITTED", "LABEL",    "POINTS"};
enum { FIRST_EXTENSION = 3, ATTRIBUTE_COUNT = sizeof attributes / sizeof *attributes };

// The arguments and the result of `describe_path`, which runs on the control thread.
typedef struct lookup {
    const wj_osc *osc;
    const char *path;
    size_t budget;
    json_t *entry;
    wj_error error;
} lookup;

static void describe_path(void *argument)
{
    lookup *self = argument;
    self->entry = wj_namespace_describe(self->osc, self->path, &self->budget, &self->error);
}

// Describes the root's nodes, one in each work item, so that the control thread can do its other work in
// between.
static void fill_root(wj_web *web, json_t *root)
{
    json_t *contents = json_object_get(root, "CONTENTS");
    size_t used = 0;
    for (void *at = json_object_iter(contents); at && used < ROOT_BUDGET;
         at = json_object_iter_next(contents, at)) {
        const char *path = json_string_value(json_object_get(json_object_iter_value(at), "FULL_PATH"));
        lookup node = {web->host.osc, path, WORK_ITEM_BUDGET};
        if (path && wj_work_queue_submit_and_wait(&web->queue, describe_path, &node) && node.entry)
            json_object_iter_set_new(contents, at, node.entry);
        used += WORK_ITEM_BUDGET - node.budget;
    }
}

// This needs no work item, since the OSC socket does not change once it is open.
static json_t *host_info(const wj_web *web)
{
    json_t *extensions = json_pack("{s:b, s:b, s:b}", "LISTEN", true, "PATH_CHANGED", true, "HTML", true);
    for (size_t i = FIRST_EXTENSION; i < ATTRIBUTE_COUNT; i++)
        json_object_set_new(extensions, attributes[i], json_true());
    json_t *info = json_pack("{s:o, s:o}", "NAME", wj_json_text(web->host.name), "EXTENSIONS", extensions);
    const wj_osc *osc = web->host.osc;
    if (osc->outbox.fd >= 0) {
        json_object_set_new(info, "OSC_PORT", json_integer(wj_port_of(&osc->local)));
        json_object_set_new(info, "OSC_TRANSPORT", json_string("UDP"));
    }
    // Without OSC_IP, a client sends to the host that it has just asked.
    char host[INET6_ADDRSTRLEN];
    if (osc->outbox.fd >= 0 && !wj_peer_is_wildcard(&osc->local) &&
        getnameinfo((const struct sockaddr *)&osc->local.address, osc->local.length, host, sizeof host, NULL,
                    0, NI_NUMERICHOST) == 0)
        json_object_set_new(info, "OSC_IP", json_string(host));
    return info;
}

static int reply_attribute(struct mg_connection *connection, json_t *entry, const char *attribute)
{
    const bool is_readable = json_integer_value(json_object_get(entry, "ACCESS")) & 1;
    json_t *part = json_pack("{s:O*}", attribute, json_object_get(entry, attribute));
    json_decref(entry);
    if (is_readable || strcmp(attribute, "VALUE") != 0)
        return wj_reply_json(connection, part);
    json_decref(part);
    return wj_reply_text(connection, 204, "");
}

int wj_reply_query(wj_web *web, struct mg_connection *connection, const char *path, const char *attribute)
{
    if (strcmp(attribute, "HOST_INFO") == 0)
        return wj_reply_json(connection, host_info(web));
    bool is_known = !*attribute;
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
        is_known |= strcmp(attribute, attributes[i]) == 0;
    if (!is_known)
        return wj_reply_text(connection, 400, "there is no such attribute; ?HOST_INFO lists them");

    char address[WJ_MAX_ADDRESS_LENGTH + 1];
    const size_t length = strlen(path);
    if (path[0] != '/' || length >= sizeof address)
        return wj_reply_text(connection, 404, "there is no such address");
    snprintf(address, sizeof address, "%.*s", (int)length - (length > 1 && path[length - 1] == '/'), path);
    lookup wanted = {web->host.osc, address, WORK_ITEM_BUDGET};
    if (!wj_work_queue_submit_and_wait(&web->queue, describe_path, &wanted))
        return wj_reply_json(connection, NULL);
    if (!wanted.entry)
        return wj_reply_text(connection, 404, wanted.error.message);
    if (length == 1 && (!*attribute || strcmp(attribute, "CONTENTS") == 0))
        fill_root(web, wanted.entry);
    return *attribute ? reply_attribute(connection, wanted.entry, attribute)
                      : wj_reply_json(connection, wanted.entry);
}
