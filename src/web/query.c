#include "web/query.h"

#include "web/namespace.h"
#include "web/reply.h"

#include <netdb.h>
#include <string.h>

// Entries for one errand, which keeps it to a few milliseconds, and for the root.
enum { ERRAND_BUDGET = 2048, ROOT_BUDGET = 16384 };

// The first three are OSCQuery's own, and the rest are extensions.
static const char *const attributes[] = {"FULL_PATH", "CONTENTS", "TYPE",   "ACCESS",   "VALUE",
                                         "RANGE",     "UNIT",     "TAGS",   "CLIPMODE", "DESCRIPTION",
                                         "CURVE",     "WORDS",    "OMITTED"};
enum { FIRST_EXTENSION = 3, ATTRIBUTE_COUNT = sizeof attributes / sizeof *attributes };

typedef struct question {
    const wj_osc *osc;
    const char *path;
    size_t budget;
    json_t *entry;
    wj_error error;
} question;

static void answer(void *argument)
{
    question *self = argument;
    self->entry = wj_namespace_describe(self->osc, self->path, &self->budget, &self->error);
}

// A node at a time, so that the control thread can do its other work in between.
static void fill_root(wj_web *web, json_t *root)
{
    json_t *contents = json_object_get(root, "CONTENTS");
    size_t used = 0;
    for (void *at = json_object_iter(contents); at && used < ROOT_BUDGET;
         at = json_object_iter_next(contents, at)) {
        const char *path = json_string_value(json_object_get(json_object_iter_value(at), "FULL_PATH"));
        question node = {web->host.osc, path, ERRAND_BUDGET};
        if (path && wj_desk_ask(&web->desk, answer, &node) && node.entry)
            json_object_iter_set_new(contents, at, node.entry);
        used += ERRAND_BUDGET - node.budget;
    }
}

// The OSC socket does not change once it is open.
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
    question asked = {web->host.osc, address, ERRAND_BUDGET};
    if (!wj_desk_ask(&web->desk, answer, &asked))
        return wj_reply_json(connection, NULL);
    if (!asked.entry)
        return wj_reply_text(connection, 404, asked.error.message);
    if (length == 1 && (!*attribute || strcmp(attribute, "CONTENTS") == 0))
        fill_root(web, asked.entry);
    return *attribute ? reply_attribute(connection, asked.entry, attribute)
                      : wj_reply_json(connection, asked.entry);
}
