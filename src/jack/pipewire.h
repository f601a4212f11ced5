// PipeWire serves JACK clients through a libjack of its own, which `pw-jack` puts in the place of the
// system's.
#pragma once

#include <stdbool.h>

// Whether the libjack of this process is PipeWire's.
bool wj_jack_is_pipewire(void);
// Whether this user's PipeWire is running, and our libjack is another's.
bool wj_pipewire_is_out_of_reach(void);
// Whether a command that has found no JACK server should start again under `pw-jack`. It should not if a
// server was asked for by name; `server` is that option, or NULL.
bool wj_pipewire_can_stand_in(const char *server);
// Replaces this process with `pw-jack warpjack ARGUMENTS`. It returns only if that fails, with errno set.
void wj_pipewire_restart(int count, char **arguments);
