#include "base/message.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_NAME = 200 }; // that is suggested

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

static bool are_alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Counts the letters that are wrong, missing, extra or swapped with the next. It ignores case.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(above[j - 1] + !are_alike(a[i - 1], b[j - 1]), 1 + MIN(above[j], row[j - 1]));
            if (i > 1 && j > 1 && are_alike(a[i - 1], b[j - 2]) && are_alike(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

// A name is near if it takes two slips at most, and one at most for every three letters. So is one that the
// word begins, or that begins the word, if that makes half of it. A key without its unit, such as "gain" for
// "gain_db", is the likeliest slip of all.
void wj_guess_offer(wj_guess *guess, const char *name)
{
    const size_t word_length = strlen(guess->word), name_length = strlen(name);
    const size_t shorter = MIN(word_length, name_length), longer = MAX(word_length, name_length);
    if (longer > LONGEST_NAME)
        return;
    const bool starts_alike = shorter > 0 && strncasecmp(guess->word, name, shorter) == 0;
    const size_t distance =
        starts_alike && name[shorter] == '_' ? 0 : edit_distance(guess->word, word_length, name, name_length);
    const bool is_near =
        (distance <= 2 && 3 * distance <= longer) || (starts_alike && shorter >= 3 && 2 * shorter >= longer);
    if (is_near && (!guess->best || distance < guess->distance)) {
        guess->best = name;
        guess->distance = distance;
    }
}

wj_phrase wj_say_guess(const wj_guess *guess)
{
    wj_phrase phrase = {""};
    if (guess->best)
        snprintf(phrase.text, sizeof phrase.text, "; did you mean '%s'?", guess->best);
    return phrase;
}

const char *wj_find_guess(const char *message)
{
    const char *end = message + strlen(message), *guess = strrchr(message, ';');
    int length = 0;
    if (guess)
        (void)sscanf(guess, "; did you mean '%*[^']'?%n", &length);
    return guess && guess + length == end ? guess : end;
}
