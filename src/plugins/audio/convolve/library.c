#include "plugins/audio/convolve/library.h"

#include "base/message.h"
#include "formats/file.h"

#include <math.h>
#include <search.h>
#include <string.h>

// The length of the {NAME} or {NAME:02} that `text` starts with, or 0.
static size_t match_field(const char *text, const char *name, int *width)
{
    const size_t length = strlen(name);
    if (text[0] != '{' || strncmp(text + 1, name, length) != 0)
        return 0;
    const char *rest = text + 1 + length;
    *width = 0;
    if (rest[0] == ':' && rest[1] == '0' && rest[2] >= '1' && rest[2] <= '9') {
        *width = rest[2] - '0';
        rest += 3;
    }
    return *rest == '}' ? (size_t)(rest + 1 - text) : 0;
}

// A path with braces is no pattern if a file has that very name. The host has the same rule.
static bool is_pattern(const wj_value *item)
{
    return strchr(item->text, '{') && !wj_file_stamp(item->text);
}

bool wj_path_has_field(const wj_value *item, const char *name)
{
    const char *at = item->text;
    while (*at && !match_field(at, name, &(int){0}))
        at++;
    return *at && is_pattern(item);
}

// The numbers are the user's. False if the path is too long.
static bool fill_in(const wj_library *library, const char *pattern, uint32_t in, uint32_t out,
                    char path[PATH_MAX])
{
    const char *const names[] = {library->in_field, "out", "rate"};
    const double numbers[] = {in, out, library->node->rate_hz};
    size_t used = 0;
    for (const char *at = pattern; *at && used < PATH_MAX;) {
        size_t field = 0, length = 0;
        int width = 0;
        while (field < sizeof names / sizeof *names && !(length = match_field(at, names[field], &width)))
            field++;
        used += (size_t)(length ? snprintf(path + used, PATH_MAX - used, "%0*.0f", width, numbers[field])
                                : snprintf(path + used, PATH_MAX - used, "%c", *at));
        at += length ? length : 1;
    }
    return used < PATH_MAX;
}

bool wj_library_has_file(const wj_library *library, const wj_value *item, uint32_t number)
{
    char path[PATH_MAX];
    return fill_in(library, item->text, number, 1, path) && wj_file_stamp(path);
}

static wj_status expand(const wj_library *library, const char *pattern, uint32_t in, uint32_t out,
                        char path[PATH_MAX])
{
    wj_node *node = library->node;
    if (!fill_in(library, pattern, in + 1, out + 1, path))
        return wj_fail(node->error, WJ_BAD_INPUT, "the path is too long");
    if (strchr(path, '{') && strcmp(path, pattern) == 0)
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "there is no file %s; a pattern takes {%s}, {out} and {rate}, or {%s:02} for 01, 02...", pattern,
            library->in_field, library->in_field);
    return WJ_OK;
}

static int compare_responses(const void *a, const void *b)
{
    return strcmp(((const wj_response *)a)->path, ((const wj_response *)b)->path);
}

static wj_status open_path(wj_library *library, const wj_value *item, const char *path,
                           const wj_response **response)
{
    wj_node *node = library->node;
    const wj_response **known = tfind(&(wj_response){.path = path}, &library->responses, compare_responses);
    if (known) {
        *response = *known;
        return WJ_OK;
    }
    wj_response *added = wj_arena_allocate(&library->arena, 1, sizeof *added);
    *response = added;
    if (!added || !(added->path = wj_arena_print(&library->arena, "%s", path)) ||
        !tsearch(added, &library->responses, compare_responses))
        return wj_out_of_memory(node->error);
    if (path != item->text)
        WJ_TRY(node->host->declare_input(node, path));
    WJ_TRY(wj_read_response(node, library->headerless, added));
    added->rate_hz = added->stated_rate_hz != 0        ? added->stated_rate_hz
                     : wj_path_has_field(item, "rate") ? node->rate_hz
                                                       : round(node->host->first_rate(node, added->digest));
    return node->error->status;
}

wj_status wj_library_open(wj_library *library, const wj_value *item, uint32_t in, uint32_t out,
                          const wj_response **response)
{
    wj_node *node = library->node;
    if (!is_pattern(item))
        return wj_blame(node, item, open_path(library, item, item->text, response));
    char path[PATH_MAX];
    path[0] = '\0';
    WJ_TRY(wj_blame(node, item, expand(library, item->text, in, out, path)));
    return wj_blame(node, item, open_path(library, item, path, response));
}

// Every file is read, so that a bad one shows now and not when the rate changes.
wj_status wj_library_choose(wj_library *library, const wj_value *ir, uint32_t in, uint32_t out,
                            const wj_value **item)
{
    enum { MAX_CHOICES = 64 };
    wj_node *node = library->node;
    double rates_hz[MAX_CHOICES], least = INFINITY;
    *item = ir->items;
    if (ir->count > MAX_CHOICES)
        return wj_refuse(node, ir, "ir lists %zu files, and the limit is %d: one for each rate", ir->count,
                         MAX_CHOICES);
    for (size_t i = 0; ir->count > 1 && i < ir->count; i++) {
        const wj_response *response = NULL;
        WJ_TRY(wj_library_open(library, &ir->items[i], in, out, &response));
        rates_hz[i] = response->stated_rate_hz;
        if (rates_hz[i] == 0)
            return wj_refuse(node, &ir->items[i], "a list has one file for each rate, but %s states no rate",
                             response->path);
        for (size_t j = 0; j < i; j++)
            if (rates_hz[j] == rates_hz[i])
                return wj_refuse(node, &ir->items[i],
                                 "a list has one file for each rate, but %s and %s are both at %.0f Hz",
                                 ir->items[j].text, ir->items[i].text, rates_hz[i]);
        // The small offset breaks a tie in favour of the higher rate, whose file covers the whole band.
        const double distance = fabs(log(rates_hz[i] / node->rate_hz) - 1e-9);
        if (distance < least) {
            least = distance;
            *item = &ir->items[i];
        }
    }
    return WJ_OK;
}

void wj_library_close(wj_library *library)
{
    wj_arena_tree_free(library->responses);
    wj_arena_free(&library->arena);
}
