#include "formats/table/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static const wj_unit units[] = {
    {WJ_METRES, 1, "metres", "m metre metres meter meters metern mètres"},
    {WJ_METRES, 1e3, "kilometres", "km kilometre kilometres kilometer kilometers"},
    {WJ_METRES, 1e-1, "decimetres", "dm"},
    {WJ_METRES, 1e-2, "centimetres",
     "cm centimetre centimetres centimeter centimeters centimètres zentimeter zentimetern"},
    {WJ_METRES, 1e-3, "millimetres",
     "mm millimetre millimetres millimeter millimeters millimètres millimetern"},
    {WJ_METRES, 1e-6, "micrometres", "um µm μm micron microns micrometres micrometers"},
    {WJ_METRES, 0.0254, "inches", "in inch inches zoll \" ″"},
    {WJ_METRES, 0.3048, "feet", "ft foot feet"},
    {WJ_DEGREES, 1, "degrees", "deg degs degree degrees ° º"},
    {WJ_DEGREES, 180 / M_PI, "radians", "rad rads radian radians radiant bogenmaß"},
    {WJ_DEGREES, 0.18 / M_PI, "milliradians", "mrad"},
    {WJ_DEGREES, 1e-3, "millidegrees", "mdeg millidegrees"},
    {WJ_DEGREES, 0.9, "gons", "gon gons gradians"},
    {WJ_DEGREES, 360, "turns", "revs revolutions turns"},
    {WJ_SECONDS, 1, "seconds", "s sec secs second seconds"},
    {WJ_SECONDS, 1e-3, "milliseconds", "ms msec milliseconds"},
    {WJ_SECONDS, 1e-6, "microseconds", "us µs μs microseconds"},
};

bool wj_is_among(const char *word, const char *list)
{
    const size_t length = strlen(word);
    while (*list) {
        const size_t listed = strcspn(list, " ");
        if (listed == length && strncasecmp(word, list, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}

const wj_unit *wj_unit_find(const char *word)
{
    for (size_t i = 0; *word && i < sizeof units / sizeof *units; i++)
        if (wj_is_among(word, units[i].words))
            return &units[i];
    return NULL;
}

const char *wj_quantity_name(wj_quantity quantity)
{
    return (const char *[]){"plain numbers", "metres", "degrees", "seconds"}[quantity];
}

static bool is_letter(unsigned char c)
{
    return isalpha(c) || c >= 0x80;
}

static bool continues_word(unsigned char last, unsigned char c)
{
    return isdigit(last) ? isdigit(c) : is_letter(c) && !(islower(last) && isupper(c));
}

void wj_words_split(wj_words *words, const char *text)
{
    words->count = 0;
    bool starts_clause = false;
    for (const char *at = text; *at && words->count < WJ_MAX_WORDS;) {
        size_t length = 1;
        if (is_letter(*at) || isdigit((unsigned char)*at)) {
            while (continues_word(at[length - 1], at[length]))
                length++;
            char *word = words->at[words->count].text;
            for (size_t i = 0; i < length && i + 1 < WJ_WORD_BYTES; i++)
                *word++ = (char)tolower((unsigned char)at[i]);
            *word = '\0';
            words->at[words->count].before = at > text ? at[-1] : '\0';
            words->at[words->count].starts_clause = starts_clause;
            words->at[words->count++].after = at[length];
            starts_clause = false;
        } else {
            starts_clause |= strchr(",;.([", *at) != NULL;
        }
        at += length;
    }
}

const wj_unit *wj_unit_of_name(const wj_words *name)
{
    return name->count > 0 ? wj_unit_find(name->at[name->count - 1].text) : NULL;
}

wj_sureness wj_unit_sureness(const wj_words *title, size_t word)
{
    const char *previous = word > 0 ? title->at[word - 1].text : "";
    const char *next = word + 1 < title->count ? title->at[word + 1].text : "";
    const char before = title->at[word].before, after = title->at[word].after;
    const bool is_bracketed = before == '(' || before == '[';
    const bool ends_clause =
        !*next || (title->at[word + 1].starts_clause && wj_is_among(previous, "in unit units"));
    if (strcmp(title->at[word].text, "in") == 0 && !ends_clause && !is_bracketed)
        return WJ_UNIT_ABSENT; // the preposition
    if (wj_is_among(previous, "unit units") || (word > 1 && wj_is_among(previous, "in are is") &&
                                                wj_is_among(title->at[word - 2].text, "unit units")))
        return WJ_UNIT_DECLARED;

    // It may belong to a number of the title's own, or be a part of km/h or yyyy-mm-dd.
    const size_t value = word + 1 + wj_is_among(next, "is of");
    const bool labels_number = value < title->count && isdigit((unsigned char)*title->at[value].text) &&
                               !title->at[value].starts_clause;
    const bool follows_number =
        isdigit((unsigned char)*previous) && !is_bracketed && !title->at[word].starts_clause;
    const bool is_part = (before && strchr("-.'", before)) || (*next && after && strchr("-/", after));
    if (labels_number || follows_number || is_part || strcmp(previous, "from") == 0)
        return WJ_UNIT_ABSENT;
    const bool is_set_apart = is_bracketed || before == '_' || before == '/' || title->count == 1;
    return is_set_apart || wj_is_among(previous, "in to are scale") ? WJ_UNIT_IMPLIED : WJ_UNIT_MENTIONED;
}
