#include "web/listen_set.h"

#include "base/message.h"
#include "control/packet.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ADDRESSES = 16384 };

// The index of the first entry that does not sort before `address`.
static size_t lower_bound(const wj_listen_set *set, const char *address)
{
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (strcmp(set->addresses[middle], address) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool contains(const wj_listen_set *set, const char *address)
{
    const size_t at = lower_bound(set, address);
    return at < set->count && strcmp(set->addresses[at], address) == 0;
}

wj_status wj_listen_set_add(wj_listen_set *set, const char *address, wj_error *error)
{
    if (address[0] != '/' || strlen(address) > WJ_MAX_ADDRESS_LENGTH)
        return wj_fail(error, WJ_BAD_INPUT, "DATA must be an address");
    if (contains(set, address))
        return WJ_OK;
    if (set->count == MAX_ADDRESSES)
        return wj_fail(error, WJ_BAD_INPUT, "the limit is %d addresses; listen to a container",
                       MAX_ADDRESSES);
    const size_t at = lower_bound(set, address);
    if (!set->addresses)
        set->addresses = calloc(MAX_ADDRESSES, sizeof(char *));
    char *copy = set->addresses ? strdup(address) : NULL;
    if (!copy)
        return wj_out_of_memory(error);
    memmove(set->addresses + at + 1, set->addresses + at, (set->count++ - at) * sizeof(char *));
    set->addresses[at] = copy;
    return WJ_OK;
}

void wj_listen_set_remove(wj_listen_set *set, const char *address)
{
    if (!contains(set, address))
        return;
    const size_t at = lower_bound(set, address);
    free(set->addresses[at]);
    memmove(set->addresses + at, set->addresses + at + 1, (--set->count - at) * sizeof(char *));
}

void wj_listen_set_clear(wj_listen_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->addresses[i]);
    free(set->addresses);
    *set = (wj_listen_set){0};
}

bool wj_listen_set_covers(const wj_listen_set *set, const char *address)
{
    char above[WJ_MAX_ADDRESS_LENGTH + 1];
    snprintf(above, sizeof above, "%s", address);
    for (char *slash = NULL; (slash = strrchr(above, '/')); *slash = '\0')
        if (contains(set, above))
            return true;
    return contains(set, "/");
}

size_t wj_listen_set_below(const wj_listen_set *set, const char *address, size_t *first)
{
    char bound[WJ_MAX_ADDRESS_LENGTH + 2];
    snprintf(bound, sizeof bound, "%s/", address);
    *first = lower_bound(set, bound);
    snprintf(bound, sizeof bound, "%s%c", address, '/' + 1);
    return lower_bound(set, bound) - *first;
}
