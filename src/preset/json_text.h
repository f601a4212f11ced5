// File names in JSON. A name is any bytes, but a JSON string must be UTF-8, so other names are written with
// percent signs behind a mark that no path starts with: "bytes://caf%E9.wav".
#pragma once

#include <jansson.h>

// NULL only if there is no memory.
json_t *wj_text_to_json(const char *text);
// Turns such a string back in place, and returns it.
char *wj_text_from_json(char *text);
