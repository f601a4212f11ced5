// Catches a `derive` that writes past `coefficient_bytes`, by giving it a copy that has a margin behind it.
#include "cli/validate/validate.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_MARGIN_BYTES = 1 << 20, ALIGNMENT = 64, UNTOUCHED = 0xa5 };

static const wj_plugin *watched;
static wj_error *fault;

static void derive_with_margin(const wj_node *node, const wj_value *values, void *coefficients)
{
    const size_t bytes = node->coefficient_bytes, whole = 2 * bytes + LEAST_MARGIN_BYTES;
    void *memory = NULL;
    if (posix_memalign(&memory, ALIGNMENT, whole) != 0) {
        (void)wj_out_of_memory(fault);
        return;
    }
    unsigned char *copy = memory;
    memset(mempcpy(copy, coefficients, bytes), UNTOUCHED, whole - bytes);
    watched->derive(node, values, copy);
    memcpy(coefficients, copy, bytes);

    size_t end = whole;
    while (end > bytes && copy[end - 1] == UNTOUCHED)
        end--;
    if (end > bytes)
        (void)wj_fail(fault, WJ_FAILED, "'derive' writes up to byte %zu, but 'coefficient_bytes' is %zu", end,
                      bytes);
    free(memory);
}

const wj_plugin *wj_watch_derive(const wj_plugin *plugin, wj_error *overrun)
{
    static wj_plugin stand_in;
    watched = plugin;
    fault = overrun;
    stand_in = *plugin;
    stand_in.derive = plugin->derive ? derive_with_margin : NULL;
    return &stand_in;
}
