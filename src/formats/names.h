// Names for recordings. A recording takes a name that no file has and that nothing else in this process will
// write, and then keeps it, through every later load. Any thread but the process thread.
#pragma once

#include "formats/file.h"

// A recording keeps its time through a gap of up to this long, with silence or zeros. After a longer one it
// goes on in the next file.
enum { WJ_MAX_GAP_S = 10 };

// A name is reserved while a preset has it as an output. These take a path from wj_output_resolve.
wj_status wj_name_reserve(const char *resolved, wj_error *error);
void wj_name_release(const char *resolved);
wj_status wj_name_note_recording(const char *resolved, wj_error *error);

bool wj_name_is_reserved(const char *path);
bool wj_name_is_recorded(const char *path);

// Gives the first of x.ext, x-2.ext, x-3.ext and so on that is free, starting at `*number`, which counts from
// 1. `name` may be reserved, since the caller did that. The file must still be created exclusively.
wj_status wj_name_find_free(const char *name, unsigned *number, char path[PATH_MAX], wj_error *error);
