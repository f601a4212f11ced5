// The commands under /host, for all who name them: a preset's map, OSC and OSCQuery.
#pragma once

#include "preset/target.h"

typedef enum wj_host_command {
    WJ_HOST_MUTE,
    WJ_HOST_VOLUME,
    WJ_HOST_RAMP,
    WJ_HOST_LOAD,
    WJ_HOST_PREPARE,
    WJ_HOST_GO,
    WJ_HOST_RELOAD,
    WJ_HOST_SAVE,
    WJ_HOST_LEARN,
    WJ_HOST_LEARNT,
    WJ_HOST_FORGET,
    WJ_HOST_QUIT,
    WJ_HOST_SUBSCRIBE,
    WJ_HOST_UNSUBSCRIBE,
    WJ_HOST_STATUS,
    WJ_HOST_COMMANDS,
} wj_host_command;

typedef enum wj_argument {
    WJ_TAKES_PRESS,
    WJ_TAKES_SWITCH,
    WJ_TAKES_LEVEL,
    WJ_TAKES_NAME,
    WJ_TAKES_SEVERAL
} wj_argument;

typedef struct wj_command_spec {
    const char *address;
    wj_argument argument;
    bool needs_graph;
    const char *help; // NULL keeps it off the surfaces that build themselves from OSCQuery
} wj_command_spec;

extern const wj_command_spec wj_host_commands[WJ_HOST_COMMANDS];
// The unit and range of /host/volume_db.
extern const wj_param wj_volume_param;
// It has no `value`.
wj_target wj_volume_target(void);

wj_status wj_find_host_command(const char *address, wj_host_command *command, wj_error *error);
