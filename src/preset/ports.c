#include "preset/ports.h"

#include "base/message.h"
#include "formats/text.h"

#include <ctype.h>

// One line of a list. "system:capture_1-8" is the stem "system:capture_" with 1 to 8.
typedef struct item {
    char text[WJ_MAX_PEER_LENGTH + 1];
    int stem_length;
    size_t first, count; // the count is 0 for a plain name
    bool descends;
} item;

static bool take_item(const char **list, item *self)
{
    if (!**list)
        return false;
    const size_t length = strcspn(*list, "\n");
    snprintf(self->text, sizeof self->text, "%.*s", (int)length, *list);
    *list += length + 1;

    const char *dash = strrchr(self->text, '-'), *digits = dash;
    while (digits && digits > self->text && isdigit((unsigned char)digits[-1]))
        digits--;
    size_t last = 0;
    self->count = 0;
    if (dash && wj_parse_count(digits, (size_t)(dash - digits), WJ_MAX_CHANNELS, &self->first) &&
        wj_parse_count(dash + 1, strlen(dash + 1), WJ_MAX_CHANNELS, &last)) {
        self->stem_length = (int)(digits - self->text);
        self->descends = last < self->first;
        self->count = 1 + (self->descends ? self->first - last : last - self->first);
    }
    return true;
}

// JACK numbers its own ports singly, so a run of them that is too long can be refused at once.
static bool may_be_port(void *context, const char *name)
{
    (void)context;
    static const char capture[] = "system:capture_", playback[] = "system:playback_";
    return strncmp(name, capture, strlen(capture)) != 0 && strncmp(name, playback, strlen(playback)) != 0;
}

static bool is_run(const item *self, wj_port_test *is_port, void *context)
{
    return self->count > 0 && !(is_port && is_port(context, self->text));
}

static void name_in_run(const item *self, size_t index, char name[WJ_MAX_PEER_LENGTH + 1])
{
    snprintf(name, WJ_MAX_PEER_LENGTH + 1, "%.*s%zu", self->stem_length, self->text,
             self->descends ? self->first - index : self->first + index);
}

size_t wj_ports_pick(const char *list, wj_port_test *is_port, void *context, size_t index,
                     char name[WJ_MAX_PEER_LENGTH + 1])
{
    size_t total = 0;
    for (item each; take_item(&list, &each);) {
        const bool as_run = is_run(&each, is_port, context);
        const size_t count = as_run ? each.count : 1;
        if (index >= total && index - total < count && as_run)
            name_in_run(&each, index - total, name);
        else if (index == total)
            memcpy(name, each.text, sizeof each.text);
        total += count;
    }
    return total;
}

static size_t count_ports(const char *list, wj_port_test *is_port)
{
    return wj_ports_pick(list, is_port, NULL, SIZE_MAX, (char[WJ_MAX_PEER_LENGTH + 1]){0});
}

// How many ways of reading a list give that many ports: 0, 1, or 2 for several.
static unsigned count_readings(const char *list, size_t channels)
{
    uint8_t ways[WJ_MAX_PEERS + 1] = {1}; // to each number of ports, with the items so far
    for (item each; take_item(&list, &each);) {
        const bool as_port = !is_run(&each, may_be_port, NULL);
        for (size_t total = channels + 1; total-- > 0;) {
            const unsigned sum = (as_port && total >= 1 ? ways[total - 1] : 0) +
                                 (each.count > 0 && total >= each.count ? ways[total - each.count] : 0);
            ways[total] = (uint8_t)(sum < 2 ? sum : 2);
        }
    }
    return ways[channels];
}

static bool spell_out(wj_arena *arena, const char *list, wj_port_test *is_port, const char **names)
{
    char name[WJ_MAX_PEER_LENGTH + 1];
    for (item each; take_item(&list, &each);) {
        const bool as_run = is_run(&each, is_port, NULL);
        for (size_t i = 0; i < (as_run ? each.count : 1); i++) {
            if (as_run)
                name_in_run(&each, i, name);
            if (!(*names++ = wj_arena_print(arena, "%s", as_run ? name : each.text)))
                return false;
        }
    }
    return true;
}

wj_status wj_ports_fit(wj_arena *arena, wj_names *ports, size_t channels, const char *noun, wj_error *error)
{
    if (!ports->origin)
        return WJ_OK;
    const size_t most = count_ports(ports->written, NULL), fewest = count_ports(ports->written, may_be_port);
    if (fewest > WJ_MAX_PEERS || (channels > WJ_MAX_PEERS && most > WJ_MAX_PEERS))
        return wj_fail(error, WJ_BAD_INPUT, "%s: this list is longer than the limit of %d", ports->origin,
                       WJ_MAX_PEERS);
    const unsigned readings = channels <= WJ_MAX_PEERS ? count_readings(ports->written, channels) : 0;
    if (readings == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s: connect names %s, but the preset has %s", ports->origin,
                       wj_say_count(most, "port").text, wj_say_count(channels, noun).text);
    ports->count = channels;
    if (!(ports->names = wj_arena_allocate(arena, channels + 1, sizeof *ports->names)))
        return wj_out_of_memory(error);
    if (readings == 1 && (channels == most || channels == fewest))
        return spell_out(arena, ports->written, channels == most ? NULL : may_be_port, ports->names)
                   ? WJ_OK
                   : wj_out_of_memory(error);
    for (size_t i = 0; i < channels; i++)
        ports->names[i] = ports->written;
    return WJ_OK;
}
