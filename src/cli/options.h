// The command line.
#pragma once

#include "engine/live.h"
#include "net/access.h"

typedef enum wj_subcommand {
    WJ_RUN,
    WJ_RENDER,
    WJ_CHECK,
    WJ_RESPONSE,
    WJ_MEASURE,
    WJ_IMPORT,
    WJ_PLUGINS,
    WJ_PRESETS,
    WJ_BENCH,
    WJ_DOCTOR,
    WJ_COMMAND_COUNT
} wj_subcommand;

typedef enum wj_backend_choice { WJ_BACKEND_AUTO, WJ_BACKEND_CUDA, WJ_BACKEND_CPU } wj_backend_choice;
typedef enum wj_context_choice { WJ_CONTEXT_FIRST_CALL, WJ_CONTEXT_EARLY } wj_context_choice;
typedef enum wj_launch_choice { WJ_LAUNCH_AHEAD, WJ_LAUNCH_IN_PERIOD } wj_launch_choice;

// A number that was not given is 0, and a text is NULL, unless the option has a default.
typedef struct wj_options {
    char **arguments;    // from the command's name on
    const char *operand; // the preset, plugin or workload
    const char **settings;
    size_t setting_count;
    int backend, context, launch;
    double device;
    const char *name, *server, *osc, *http, *state, *stats;
    const char *input, *output, *events, *midi;
    wj_access access;
    double deadline_ms, wait_s; // infinite for `none` and `forever`
    double pipeline, duration_s, tail_s, period, rate_hz, bits;
    double volume_db, level_db;
    const char *play, *listen, *band;
    bool announce, watch, json, markdown, validate, small, odd, help;
} wj_options;

// Reads the arguments after the command's name. Whatever the result, the caller frees `settings`.
wj_status wj_options_parse(wj_subcommand command, int count, char **arguments, wj_options *options,
                           wj_error *error);
void wj_options_print_help(wj_subcommand command);
