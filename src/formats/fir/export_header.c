#include "formats/fir/export_header.h"

#include "base/message.h"
#include "formats/table/cells.h"
#include "formats/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { LINE_BYTES = 1024, AUDACITY_LINES = 16 };
enum { LEAST_TITLE_RATE_HZ = 8000 }; // a lower fs may be a stop band's edge, or a loudspeaker's resonance

static const char rew_data_start[] = "* Data start";

static const struct {
    const char *words;
    wj_channel_order order;
} audacity_orders[] = {
    {"One column per channel", WJ_ORDER_COLUMNS},
    {"Left channel then Right channel on same line", WJ_ORDER_COLUMNS},
    {"One row per channel", WJ_ORDER_ROWS},
    {"Left and right channels on alternate lines", WJ_ORDER_ALTERNATE},
    {"Left channel first then right channel", WJ_ORDER_HALVES},
};

// Copies the start of a line, and returns the next line.
static char *copy_line(char *text, char line[LINE_BYTES])
{
    const size_t length = strcspn(text, "\n");
    *(char *)mempcpy(line, text, length < LINE_BYTES ? length : LINE_BYTES - 1) = '\0';
    return text + length + (text[length] == '\n');
}

static void erase(char *start, const char *end)
{
    for (; start < end; start++)
        *start = *start == '\n' ? '\n' : ' ';
}

// As in "2.0833333333333333E-5 // Sample interval (seconds)"
static wj_status read_rew_line(char *line, wj_export_header *header, wj_error *error)
{
    char *label = strstr(line, "//");
    wj_figure figure;
    if (wj_is_comment(line))
        return WJ_OK;
    if (label)
        *label++ = '\0';
    if (!wj_cell_read(wj_trim(line, " \t\"", " \t\",;"), &figure))
        return WJ_OK;
    if (!label)
        return wj_fail(error, WJ_BAD_INPUT, "a coefficient comes before '%s'", rew_data_start);
    if (strstr(label, "Response length"))
        header->count = figure.value;
    if (!strstr(label, "Sample interval"))
        return WJ_OK;
    if (figure.value > 1 || figure.value < 1.0 / WJ_MAX_EXPORT_RATE_HZ)
        return wj_fail(error, WJ_BAD_INPUT, "%g s cannot be the sample interval", figure.value);
    header->rate_hz = round(1 / figure.value);
    return WJ_OK;
}

static wj_status take_rew(const char *path, char *text, const char *end, wj_export_header *header,
                          wj_error *error)
{
    char line[LINE_BYTES];
    size_t number = 1;
    for (char *at = text; at < end; number++) {
        at = copy_line(at, line);
        if (read_rew_line(line, header, error) != WJ_OK)
            return wj_within(error, "%s:%zu", path, number);
    }
    erase(text, end);
    return WJ_OK;
}

static void read_number_after(const char *line, const char *label, double *number)
{
    const char *found = strstr(line, label);
    if (found && !wj_parse_number_prefix(found + strlen(label), number))
        *number = 0;
}

static wj_status read_audacity_line(const char *line, wj_export_header *header, wj_error *error)
{
    for (size_t i = 0; i < sizeof audacity_orders / sizeof *audacity_orders; i++)
        if (strcasestr(line, audacity_orders[i].words))
            header->order = audacity_orders[i].order;
    read_number_after(line, "Length processed:", &header->count);
    if (!strstr(line, "Sample values on"))
        return WJ_OK;
    if (strstr(line, "on dB scale"))
        return wj_fail(error, WJ_BAD_INPUT,
                       "the samples are in dB, which has lost their signs; export them on the linear scale");
    read_number_after(line, "Sample Rate:", &header->rate_hz);
    if (header->rate_hz < 1 || header->rate_hz > WJ_MAX_EXPORT_RATE_HZ)
        return wj_fail(error, WJ_BAD_INPUT, "%g Hz cannot be the sample rate", header->rate_hz);
    header->order = header->order ? header->order : WJ_ORDER_MONO;
    return WJ_OK;
}

// The user's own words, and the names of files, have letters.
static bool holds_samples(const char *line)
{
    const size_t length = strspn(line, "0123456789+-−.,;|eE\"[]{} \t");
    return strcspn(line, "0123456789") < length && (!line[length] || wj_is_comment(line + length));
}

// The header of Sample Data Export holds a file's name and the user's own words, so it runs to the first
// sample.
static wj_status take_audacity(const char *path, char *text, wj_export_header *header, wj_error *error)
{
    char line[LINE_BYTES], *end = text;
    wj_export_header found = {0};
    for (size_t number = 1; *end && number <= AUDACITY_LINES; number++) {
        char *next = copy_line(end, line);
        if (holds_samples(line) ||
            (found.order && wj_cell_classify(line) == WJ_CELL_BROKEN && !strchr(line, ' ')))
            break;
        if (read_audacity_line(line, &found, error) != WJ_OK)
            return wj_within(error, "%s:%zu", path, number);
        end = next;
    }
    if (!found.order)
        return WJ_OK;
    *header = found;
    erase(text, end);
    static const char second_half[] = "Right Channel.";
    char *middle = strstr(end, second_half);
    if (middle && (found.order == WJ_ORDER_HALVES || found.order == WJ_ORDER_ROWS))
        erase(middle, middle + strlen(second_half));
    return WJ_OK;
}

// The rate in a title such as "fs = 44100" or "# Sample rate: 44.1 kHz", or 0.
static double rate_of_title(const char *line)
{
    static const char *const labels[] = {"sample rate", "sampling rate",      "samplerate",
                                         "sample_rate", "sampling frequency", "fs"};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        const char *found = strcasestr(line, labels[i]);
        if (!found || (found > line && isalnum((unsigned char)found[-1])))
            continue;
        found += strlen(labels[i]);
        double rate = 0;
        const char *unit = wj_parse_number_prefix(found + strspn(found, " \t:="), &rate);
        if (unit && tolower((unsigned char)*unit) == 'k')
            rate *= 1000;
        if (unit && rate >= LEAST_TITLE_RATE_HZ && rate <= WJ_MAX_EXPORT_RATE_HZ)
            return round(rate);
    }
    return 0;
}

wj_status wj_export_header_read_titles(const wj_sheet *sheet, wj_export_header *header)
{
    for (wj_line line = {0}; wj_sheet_step(sheet, &line) && line.number < sheet->first_row.number;) {
        const double rate_hz = rate_of_title(line.text);
        if (rate_hz > 0 && header->rate_hz > 0 && rate_hz != header->rate_hz)
            return wj_sheet_refuse(sheet, line.number, "the rate could be %g Hz or %g Hz; state only one",
                                   header->rate_hz, rate_hz);
        header->rate_hz = rate_hz > 0 ? rate_hz : header->rate_hz;
    }
    return WJ_OK;
}

wj_status wj_export_header_take(const char *path, char *text, wj_export_header *header, wj_error *error)
{
    *header = (wj_export_header){0};
    const char *rew_end = strstr(text, rew_data_start);
    return rew_end ? take_rew(path, text, rew_end, header, error) : take_audacity(path, text, header, error);
}
