// The nodes of `faust`, whose keys depend on their code. Loader thread.
#pragma once

#include "preset/preset.h"

struct wj_reader;
struct yaml_node_s;

// Compiles the node's code to C, and puts that program in the place of the family. The preset holds it.
wj_status wj_read_faust(struct wj_reader *reader, const struct yaml_node_s *body, wj_node_spec *spec);
// Once the back end is known: a program that is to run on a device leaves its child. One that stays there is
// compiled now, since a child has less time than a compiler.
wj_status wj_preset_place_faust(wj_preset *preset, bool has_device, wj_error *error);
void wj_preset_release_faust(wj_preset *preset);
// [control] Logs each control that has been moved, and that the node's new program lacks.
void wj_warn_of_lost_controls(const wj_preset *old_preset, const wj_preset *preset);
