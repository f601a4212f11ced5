// Messages for the user. None of this is for the process thread.
#pragma once

#include <warpjack/status.h>

#include <stddef.h>

// Writes one line to standard error.
void wj_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
// From now on, a line that would have to wait for the log's reader is dropped, and counted in a later one.
// Call it before any thread starts.
void wj_log_never_wait(void);

// Puts "CONTEXT: " before the message of `error`, and returns its status.
wj_status wj_within(wj_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline wj_status wj_out_of_memory(wj_error *error)
{
    (void)wj_fail(error, WJ_NO_MEMORY, "out of memory");
    return WJ_NO_MEMORY;
}

// A short text by value, to pass `.text` straight to printf.
typedef struct wj_phrase {
    char text[256];
} wj_phrase;

// "1.5 GB"
wj_phrase wj_say_bytes(double bytes);
// The fewest digits that read back as the same number.
wj_phrase wj_say_number(double number);
// "1 channel", "2 channels"
wj_phrase wj_say_count(size_t count, const char *noun);

// Finds the valid name that a wrong one may be a slip for: start with {.word = wrong} and offer each name.
typedef struct wj_guess {
    const char *word;
    const char *best; // NULL while none is near
    size_t distance;
} wj_guess;

void wj_guess_offer(wj_guess *guess, const char *name);
// "; did you mean 'gain'?", or nothing if no name was near.
wj_phrase wj_say_guess(const wj_guess *guess);
// Where a message ends with those words, or else its end.
const char *wj_find_guess(const char *message);
