// The ports that `connect` names. "desk:Line 1-2" may be a run of two names, or the name of one port. Mostly
// the number of our own ports tells which, and else the ports that JACK has.
#pragma once

#include "preset/preset.h"

#include <string.h>

enum { WJ_MAX_PEERS = 4096, WJ_MAX_PEER_LENGTH = 1024 };

// Whether a name that looks like a run is that of one port.
typedef bool wj_port_test(void *context, const char *name);

// Returns how many ports a list names, and gives the name at `index` if it has one. Each item of the list
// ends with a newline. Without `is_port`, all that looks like a run is one.
size_t wj_ports_pick(const char *list, wj_port_test *is_port, void *context, size_t index,
                     char name[WJ_MAX_PEER_LENGTH + 1]);

// Gives `ports` a name for each of `channels`, or fails if no reading has that many. Where only JACK can tell
// which is meant, each of those is the whole list. `noun` is what the channels are to the preset.
wj_status wj_ports_fit(wj_arena *arena, wj_names *ports, size_t channels, const char *noun, wj_error *error);

static inline bool wj_is_port_list(const char *name)
{
    return strchr(name, '\n');
}
