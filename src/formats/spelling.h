// One name, two spellings: an accented letter is one character on Linux and Windows (NFC), and a letter with
// a mark behind it in names from macOS (NFD). They look the same, but a Linux file system tells them apart.
#pragma once

#include <warpjack/status.h>

#include <limits.h>
#include <stdbool.h>

// Gives each name in the path of an input the spelling that it has on the disk. A name that is there as it
// stands, or in neither spelling, is left. A pattern may have * and fields such as {out}.
wj_status wj_path_respell(char path[PATH_MAX], bool is_pattern, wj_error *error);
