// Text files and numbers, as people save and type them.
#pragma once

#include <warpjack/status.h>

#include <stdbool.h>
#include <stddef.h>

// Reads UTF-8, UTF-16 or Windows-1252 with any line ends, and gives UTF-8 with '\n'. The caller frees it.
wj_status wj_text_load(const char *path, size_t max_bytes, char **text, wj_error *error);

// Puts ASCII in place of the minus sign, no-break spaces and the full-width characters of East Asian
// keyboards.
void wj_fold_to_ascii(char *text);
// Cuts these characters off the two ends, in place, and returns the new start.
char *wj_trim(char *text, const char *at_start, const char *at_end);

// Reads the finite decimal number that `text` starts with. Returns what follows it and any spaces, or NULL.
const char *wj_parse_number_prefix(const char *text, double *number);
// The same for a text that holds nothing else.
bool wj_parse_number(const char *text, double *number);
// Reads digits alone, worth at most `max`.
bool wj_parse_count(const char *text, size_t length, size_t max, size_t *count);
