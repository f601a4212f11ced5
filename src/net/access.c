#include "net/access.h"

#include "formats/text.h"

#include <arpa/inet.h>
#include <string.h>

enum { MAPPED_BITS = 96 };

static bool parse_network(char *text, struct wj_network *network)
{
    char *bits_text = text;
    const char *host = strsep(&bits_text, "/");
    *network = (struct wj_network){{[10] = 0xff, 0xff}};
    const bool is_v4 = inet_pton(AF_INET, host, network->host + MAPPED_BITS / 8) == 1;
    const size_t most = is_v4 ? 32 : 128;
    size_t bits = most;
    if ((!is_v4 && inet_pton(AF_INET6, host, network->host) != 1) ||
        (bits_text && !wj_parse_count(bits_text, strlen(bits_text), most, &bits)))
        return false;
    network->bits = (unsigned)(128 - most + bits);
    return true;
}

wj_status wj_access_add(wj_access *access, const char *key, const char *text, wj_error *error)
{
    for (size_t length = 0;; text += length + 1) {
        char one[128];
        length = strcspn(text, ",");
        snprintf(one, sizeof one, "%.*s", (int)length, text);
        if (access->count == WJ_MAX_NETWORKS)
            return wj_fail(error, WJ_BAD_INPUT, "%s takes at most %d networks", key, WJ_MAX_NETWORKS);
        if (!parse_network(one, &access->networks[access->count++]))
            return wj_fail(error, WJ_BAD_INPUT, "%s takes a network such as 192.168.1.0/24, not '%.*s'", key,
                           (int)length, text);
        if (!text[length])
            return WJ_OK;
    }
}

bool wj_access_allows(const wj_access *access, const wj_peer *peer)
{
    uint8_t host[16];
    wj_peer_get_host(peer, host);
    for (const struct wj_network *network = access->networks; network < access->networks + access->count;
         network++) {
        const unsigned whole = network->bits / 8, rest = network->bits % 8;
        if (memcmp(host, network->host, whole) == 0 &&
            (rest == 0 || (host[whole] ^ network->host[whole]) >> (8 - rest) == 0))
            return true;
    }
    return access->count == 0;
}
