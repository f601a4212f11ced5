#include "base/message.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void wj_log(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    // Names from files and the network must not forge a line or drive the terminal.
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    fprintf(stderr, "warpjack: %s\n", line);
}

wj_status wj_within(wj_error *error, const char *format, ...)
{
    const wj_error cause = *error;
    char context[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return wj_fail(error, cause.status, "%s: %s", context, cause.message);
}

wj_phrase wj_say_bytes(double bytes)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1000;
    wj_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return phrase;
}

wj_phrase wj_say_number(double number)
{
    wj_phrase phrase = {""};
    for (int digits = 15; digits <= 17 && (!*phrase.text || strtod(phrase.text, NULL) != number); digits++)
        snprintf(phrase.text, sizeof phrase.text, "%.*g", digits, number);
    return phrase;
}

wj_phrase wj_say_count(size_t count, const char *noun)
{
    wj_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return phrase;
}

// Levenshtein's distance, ignoring case and whatever lies past the length of any real name.
static size_t edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 64 };
    const size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            const size_t replace = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            const size_t shift = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
            diagonal = row[j + 1];
            row[j + 1] = replace < shift ? replace : shift;
        }
    }
    return row[b_length];
}

void wj_guess_offer(wj_guess *guess, const char *name)
{
    // A key without its unit, such as "gain" for "gain_db", is the likeliest slip of all.
    const size_t length = strlen(guess->word);
    const bool lacks_unit = strncmp(guess->word, name, length) == 0 && name[length] == '_';
    const size_t distance = lacks_unit ? 0 : edit_distance(guess->word, name);
    if (!guess->best || distance < guess->distance) {
        guess->best = name;
        guess->distance = distance;
    }
}

wj_phrase wj_say_guess(const wj_guess *guess)
{
    wj_phrase phrase = {""};
    if (guess->best)
        snprintf(phrase.text, sizeof phrase.text,
                 guess->distance <= 2 ? "; did you mean '%s'?" : "; the nearest is '%s'", guess->best);
    return phrase;
}

const char *wj_find_guess(const char *message)
{
    const char *end = message + strlen(message), *guess = strrchr(message, ';');
    int length = 0;
    if (guess && (sscanf(guess, "; did you mean '%*[^']'?%n", &length) < 0 || length == 0))
        (void)sscanf(guess, "; the nearest is '%*[^']'%n", &length);
    return guess && guess + length == end ? guess : end;
}
