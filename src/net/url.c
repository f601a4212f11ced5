#include "net/url.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *const prefixes[] = {[WJ_UDP] = "udp://", [WJ_TCP] = "tcp://", [WJ_ZMQ] = "zmq://"};

void wj_url_name(wj_url *url)
{
    snprintf(url->text, sizeof url->text, "%s%s", prefixes[url->scheme], wj_peer_say(&url->peer).text);
}

static wj_status parse_address(const char *text, wj_url *url, wj_error *error)
{
    const char *address = text + strlen(prefixes[url->scheme]);
    char spelt[300];
    if (!strchr(address, ':') || strlen(address) > 256)
        return wj_fail(error, WJ_BAD_INPUT, "'%.300s' is not %sHOST:PORT", text, prefixes[url->scheme]);
    const bool is_any = strncmp(address, "*:", 2) == 0,
               is_empty = *address == ':' && !strchr(address + 1, ':');
    snprintf(spelt, sizeof spelt, "%s%s", is_any ? "0.0.0.0" : is_empty ? "127.0.0.1" : "", address + is_any);
    WJ_TRY(wj_peer_parse(spelt, AF_UNSPEC, &url->peer, error));
    wj_url_name(url);
    return WJ_OK;
}

wj_status wj_url_parse(const char *text, wj_url *url, wj_error *error)
{
    for (wj_scheme scheme = WJ_UDP; scheme <= WJ_ZMQ; scheme++) {
        *url = (wj_url){scheme};
        if (strncmp(text, prefixes[scheme], strlen(prefixes[scheme])) == 0)
            return parse_address(text, url, error);
    }
    if (strstr(text, "://"))
        return wj_fail(error, WJ_BAD_INPUT, "'%s' must start with udp://, tcp:// or zmq://, or name a FIFO",
                       text);
    *url = (wj_url){WJ_STANDARD_INPUT, .text = "standard input"};
    if (strcmp(text, "-") == 0)
        return WJ_OK;
    struct stat info;
    url->scheme = WJ_FIFO;
    if (stat(text, &info) != 0)
        return wj_fail(error, WJ_BAD_INPUT, "'%s' is neither a URL such as udp://:4098, nor a FIFO: %s", text,
                       strerror(errno));
    if (!S_ISFIFO(info.st_mode))
        return wj_fail(error, WJ_BAD_INPUT, "%s is not a FIFO; the plugin 'read' takes files", text);
    if (!realpath(text, url->text)) // a pipe in /dev/fd has none
        snprintf(url->text, sizeof url->text, "%s", text);
    return WJ_OK;
}
