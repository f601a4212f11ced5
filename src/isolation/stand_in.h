// The host's descriptor of a plugin whose code is in a child: its tables, and functions that call the child.
// All of this is for the loader, or for the main thread before there is one.
#pragma once

#include "isolation/child.h"
#include "isolation/tables.h"

enum { WJ_IS_STAND_IN = 1 << 29 }; // among a plugin's flags

// How a child finds a plugin.
typedef struct wj_identity {
    const char *library;  // the path of an outside plugin, or NULL
    const char *built_in; // else the name of a built-in family
    const char *member;   // or NULL
    uint64_t layout;      // as the host knows it, or 0
} wj_identity;

// It lasts as long as the process.
typedef struct wj_stand_in {
    wj_plugin plugin; // first
    wj_half half;
    wj_identity identity;
    unsigned abilities;        // of wj_ability
    const wj_plugin *built_in; // the descriptor of the built-in family, if it is one or a member of one
    struct wj_stand_in *members, *next;
    wj_arena arena;
} wj_stand_in;

// NULL if it is no stand-in.
static inline wj_stand_in *wj_stand_in_of(const wj_plugin *plugin)
{
    return plugin->flags & WJ_IS_STAND_IN ? (wj_stand_in *)plugin : NULL;
}

static inline bool wj_has_frames(const wj_plugin *plugin)
{
    return plugin->input == WJ_PORT_FRAMES || plugin->output == WJ_PORT_FRAMES;
}

static inline bool wj_plugin_can(const wj_plugin *plugin, enum wj_ability ability)
{
    return (wj_stand_in_of(plugin) ? wj_stand_in_of(plugin)->abilities : wj_abilities_of(plugin)) & ability;
}

void wj_ipc_carry_identity(wj_ipc *ipc, wj_identity *identity);

// For a built-in family whose members are other people's code.
void wj_stand_in_for_family(wj_stand_in *self, const wj_plugin *family);
// Reads a child's description of a plugin: an error, and then the descriptor.
wj_status wj_stand_in_read(wj_stand_in *self, wj_ipc *ipc, wj_error *error);

// Has a child describe the plugin, which sets `identity.layout`.
wj_status wj_stand_in_describe(wj_stand_in *self, wj_error *error);
// These are the plugin's functions of the same names.
wj_status wj_stand_in_find_member(wj_stand_in *family, const char *name, wj_stand_in **member, bool *is_new,
                                  wj_error *error);
wj_status wj_stand_in_set_defaults(const wj_stand_in *self, const wj_value *keys, wj_value *values,
                                   wj_error *error);

// Those three leave a spare child running, which has read the plugin's files already. This gives a child for
// a node of the plugin: the spare one if it has loaded no other library, and otherwise a new one.
wj_status wj_stand_in_take_child(const wj_stand_in *self, wj_child **child, wj_error *error);
void wj_end_spare_child(void);
