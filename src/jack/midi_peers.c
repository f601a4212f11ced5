#include "jack/midi_peers.h"

#include "base/message.h"
#include "preset/ports.h"

#include <fnmatch.h>

enum { MAX_ALIAS = 1024 }; // more than any libjack allows

void wj_midi_patterns_keep(wj_midi_patterns *patterns, const wj_names *list)
{
    wj_arena_free(&patterns->arena);
    *patterns = (wj_midi_patterns){0};
    if (!wj_names_copy(&patterns->arena, &patterns->list, list)) {
        patterns->list.count = 0;
        wj_log("warning: out of memory, so MIDI ports that appear will not be connected");
    }
}

// Names often have brackets, as in "a2j:Keys [24] (capture)", so all but the star is escaped.
static bool fits(const char *pattern, const char *name)
{
    char escaped[2 * WJ_MAX_PEER_LENGTH + 1], *end = escaped;
    for (; *pattern; *end++ = *pattern++)
        if (*pattern != '*')
            *end++ = '\\';
    *end = '\0';
    return fnmatch(escaped, name, 0) == 0;
}

bool wj_midi_port_fits(jack_client_t *jack, const char *name, const wj_names *patterns)
{
    char aliases[2][MAX_ALIAS];
    const char *names[] = {name, aliases[0], aliases[1]};
    const jack_port_t *port = jack ? jack_port_by_name(jack, name) : NULL;
    if (port && jack_port_is_mine(jack, port))
        return false;
    const int alias_count = port ? jack_port_get_aliases(port, (char *[]){aliases[0], aliases[1]}) : 0;
    const size_t name_count = alias_count < 1 ? 1 : alias_count == 1 ? 2 : 3;
    for (size_t p = 0; p < patterns->count; p++)
        for (size_t n = 0; n < name_count; n++)
            if (fits(patterns->names[p], names[n]))
                return true;
    return false;
}
