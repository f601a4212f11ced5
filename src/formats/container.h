// Tells sound files by their first bytes.
#pragma once

#include "formats/file.h"

// Whether a file begins as the common sound formats do. Read as samples, its header would be a loud burst.
bool wj_has_sound_header(const char *path);
// Fails for the common formats that libsndfile cannot read, and says how to convert them.
wj_status wj_check_container(const char *path, wj_error *error);
