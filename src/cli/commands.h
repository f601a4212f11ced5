// The commands, and the steps that they share.
#pragma once

#include "base/message.h"
#include "cli/options.h"
#include "session/session.h"

#include <limits.h>

wj_status wj_command_run(const wj_options *options, wj_error *error);
wj_status wj_command_render(const wj_options *options, wj_error *error);
wj_status wj_command_check(const wj_options *options, wj_error *error);
wj_status wj_command_response(const wj_options *options, wj_error *error);
wj_status wj_command_measure(const wj_options *options, wj_error *error);
wj_status wj_command_import(const wj_options *options, wj_error *error);
wj_status wj_command_plugins(const wj_options *options, wj_error *error);
wj_status wj_command_presets(const wj_options *options, wj_error *error);
wj_status wj_command_bench(const wj_options *options, wj_error *error);
wj_status wj_command_doctor(const wj_options *options, wj_error *error);

// Finds NAME.yaml here, or else among the presets that come with the program. A name with a dot or a slash is
// never one, so a user's missing file cannot start something else.
bool wj_find_named_preset(const char *name, char path[PATH_MAX]);
// As wj_say_guess, among those names.
wj_phrase wj_say_near_preset(const char *name);

// Finds the built-in and the outside plugins. Call it once.
wj_status wj_open_catalogue(wj_catalogue *catalogue, wj_error *error);
// Finds a plugin of that catalogue, or an LV2 one. With `moves_inside`, its nodes run in this process from
// now on.
wj_status wj_find_plugin_or_uri(const char *name, bool moves_inside, const wj_plugin **plugin,
                                wj_error *error);
// Gives the outside plugins their CUDA halves, where they have them. Those plugins then run in this process.
wj_status wj_load_cuda_halves(wj_error *error);
// Opens the catalogue, and describes the preset that the options name.
wj_status wj_find_preset(const wj_options *options, wj_preset_source *source, wj_error *error);
// Loads the preset with its `--set`s, and notes the files that the options name.
wj_status wj_load_preset(const wj_options *options, wj_preset **preset, wj_error *error);
// The same from a source that wj_find_preset gave.
wj_status wj_load_found_preset(const wj_options *options, const wj_preset_source *source, wj_preset **preset,
                               wj_error *error);
// Loads the CUDA module and wakes its driver. It gives WJ_UNAVAILABLE if there is no module.
wj_status wj_init_cuda(wj_engine *engine, int device, wj_error *error);
// Picks the back end and wakes its driver. On success the caller closes the engine.
wj_status wj_choose_engine(const wj_options *options, wj_engine *engine, wj_error *error);
// Which back end `auto` chose and why, or nothing.
wj_phrase wj_say_engine(const wj_options *options, const wj_engine *engine);
// Logs that. Call it once the input is known to be good, so that bad input gets only its own message.
void wj_announce_engine(const wj_options *options, const wj_engine *engine);

// What `check` runs at, and `render` starts from, given an input's rate or 0.
wj_format wj_offline_format(const wj_options *options, double input_rate_hz);
// Gets the calling thread ready to build graphs, opening the engine if need be.
wj_status wj_open_here(wj_engine *engine, wj_error *error);
// Plans and builds a graph on the calling thread, opening the engine if need be. It takes over the preset.
// Whatever the result, the caller frees `*graph`.
wj_status wj_build_here(wj_engine *engine, wj_preset *preset, wj_format format, wj_graph **graph,
                        wj_error *error);

// These take over the object, which may be NULL after a failed allocation.
wj_status wj_save_json(const char *path, json_t *object, wj_error *error);
wj_status wj_print_json(json_t *object, wj_error *error);
