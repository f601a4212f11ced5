#include "plugins/array/camera/inputs.h"

#include "base/message.h"
#include "formats/acoular.h"
#include "formats/file.h"

#include <stdlib.h>

#define MOST_FACTOR 1e12

static int rate_name(const wj_words *name)
{
    int rating = 0;
    for (size_t i = 0; i < name->count; i++)
        rating |= wj_is_among(name->at[i].text, "factor factors")
                      ? 2
                      : wj_is_among(name->at[i].text, "calibration gain");
    return rating;
}

static wj_status take_factors(wj_node *node, const char *path, wj_table table, uint32_t channels,
                              wj_camera_input *inputs, uint32_t count)
{
    if (table.rows != channels)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s has %s, but the input has %s", path,
                       wj_say_count(table.rows, "factor").text, wj_say_count(channels, "channel").text);
    for (wj_camera_input *input = inputs; input < inputs + count; input++) {
        const double factor = table.cells[input->channel];
        if (!(fabs(factor) <= MOST_FACTOR && fabs(factor) >= 1 / MOST_FACTOR))
            return wj_fail(node->error, WJ_BAD_INPUT,
                           "%s: channel %u cannot be multiplied by %g; to leave it out, put it in 'skip'",
                           path, input->channel + 1, factor);
        input->factor = (float)factor;
    }
    return WJ_OK;
}

static wj_status calibrate(wj_node *node, const char *path, uint32_t channels, wj_camera_input *inputs,
                           uint32_t count)
{
    const wj_table_layout layout = {(const char *[]){"factor"}, 1, 1, WJ_PLAIN_NUMBER, rate_name, channels};
    wj_table table;
    WJ_TRY(wj_has_extension(path, ".xml") ? wj_acoular_load_factors(path, &table, node->error)
                                          : wj_table_load(path, layout, &table, node->error));
    const wj_status status = take_factors(node, path, table, channels, inputs, count);
    free(table.cells);
    return status;
}

wj_status wj_camera_read_inputs(wj_node *node, const wj_value *skip, const wj_value *calibration,
                                uint32_t channels, wj_camera_input *inputs, uint32_t *count)
{
    for (uint32_t channel = 0; channel < channels; channel++)
        inputs[channel] = (wj_camera_input){channel, 1};
    for (const wj_value *item = skip->items; item && item < skip->items + skip->count; item++)
        for (size_t i = 0; i < item->count; i++) {
            if (item->numbers[i] > channels)
                return wj_refuse(node, skip, "there is no channel %g to skip: the input has %s",
                                 item->numbers[i], wj_say_count(channels, "channel").text);
            inputs[(size_t)item->numbers[i] - 1].factor = 0;
        }
    *count = 0;
    for (uint32_t channel = 0; channel < channels; channel++)
        if (inputs[channel].factor != 0)
            inputs[(*count)++] = inputs[channel];
    if (*count == 0)
        return wj_refuse(node, skip, "every channel is skipped");
    return calibration->given
               ? wj_blame(node, calibration, calibrate(node, calibration->text, channels, inputs, *count))
               : WJ_OK;
}
