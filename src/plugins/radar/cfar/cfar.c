#include "plugins/builtin.h"
#include "plugins/radar/cfar/detector.h"
#include "plugins/radar/channels.h"

#define MAX_CELLS (1 << 27)
#define MAX_CHANNELS 4096

enum { CELL_AVERAGING, ORDERED_STATISTIC };

static const wj_param count_fields[] = {
    {"n", WJ_INTEGER, 0, NULL, 0, INT32_MAX, .help = "detections in the frame"},
    {0},
};

static const wj_param detection_fields[] = {
    {"frame", WJ_INTEGER, 0, NULL, 0, INT32_MAX, .help = "the frame's index"},
    {"range_m", WJ_NUMBER, 0, "m", -FLT_MAX, FLT_MAX, .help = "0 in a spectrum"},
    {"speed_mps", WJ_NUMBER, 0, "m/s", -FLT_MAX, FLT_MAX, .help = "away from the radar; 0 in a profile"},
    {"snr_db", WJ_NUMBER, 0, "dB", -300, 300, .help = "over the noise around it"},
    {0},
};

static const wj_param place_fields[] = {
    {"azimuth_deg", WJ_NUMBER, 0, "deg", -180, 180, .help = "from +x toward +y"},
    {"elevation_deg", WJ_NUMBER, 0, "deg", -90, 90, .help = "toward +z"},
    {"x", WJ_NUMBER, 0, "m", -FLT_MAX, FLT_MAX, .help = "ahead"},
    {"y", WJ_NUMBER, 0, "m", -FLT_MAX, FLT_MAX, .help = "to the left"},
    {"z", WJ_NUMBER, 0, "m", -FLT_MAX, FLT_MAX, .help = "up"},
    {0},
};

static const wj_param params[] = {
    [WJ_CFAR_METHOD] = {"method", WJ_CHOICE,
                        .choices = (const char *const[]){"cell-averaging", "ordered-statistic", NULL},
                        .help = "the noise is the training cells' mean, or follows their upper quartile"},
    [WJ_CFAR_FALSE_ALARM] = {"false_alarm", WJ_NUMBER, WJ_LIVE, NULL, 1e-12, 0.1, 1e-6,
                             .help = "detections that noise gives, for each cell of a frame"},
    [WJ_CFAR_GUARD] = {"guard", WJ_INTEGER, 0, "cells", 0, 1024, 2,
                       .help = "independent cells that are passed over on each side"},
    [WJ_CFAR_TRAIN] = {"train", WJ_INTEGER, 0, "cells", 1, WJ_CFAR_MAX_CELLS >> 1, 16,
                       .help = "independent cells on each side that measure the noise"},
    [WJ_CFAR_MAX_DETECTIONS] = {"max_detections", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, 1 << 16,
                                .help = "keeps only the strongest so many of a frame; all if left out"},
    [WJ_CFAR_ANTENNAS] = WJ_ANTENNA_KEYS(0),
    [WJ_CFAR_LEFT_OUT] = {"left_out", WJ_INTEGER, WJ_READOUT,
                          .help = "detections so far that were past max_detections"},
    [WJ_CFAR_COUNT] = {"count", WJ_MESSAGE, WJ_READOUT, .fields = count_fields,
                       .help = "for every frame, ahead of its detections"},
    [WJ_CFAR_DETECTION] = {"detection", WJ_MESSAGE, WJ_READOUT, .fields = detection_fields,
                           .help = "for every detection"},
    [WJ_CFAR_PLACE] = {"place", WJ_MESSAGE, WJ_READOUT, .fields = place_fields,
                       .help = "with antennas, after every detection"},
    {0},
};

static wj_status check_input(wj_node *node)
{
    const wj_shape *in = node->in_shape;
    if (in->element == WJ_INT64 || in->columns || in->rank < 1)
        return wj_fail(node->error, WJ_BAD_INPUT, "it takes profiles, spectra or range-Doppler maps");
    if (wj_shape_elements(in) > MAX_CELLS)
        return wj_fail(node->error, WJ_BAD_INPUT, "a frame has %zu cells, and the limit is %d",
                       wj_shape_elements(in), MAX_CELLS);
    return WJ_OK;
}

static wj_status check_plan(wj_node *node, const wj_value *values, wj_cfar_plan plan)
{
    if (plan.channels > MAX_CHANNELS)
        return wj_fail(node->error, WJ_BAD_INPUT, "a frame has %d channels, and the limit is %d",
                       plan.channels, MAX_CHANNELS);
    if (plan.size[0] < 2 * (plan.guard + 1) && plan.size[1] < 2 * (plan.guard + 1))
        return wj_refuse(node, &values[WJ_CFAR_GUARD],
                         "a guard of %d leaves no training cells in frames this small", plan.guard);
    if (wj_cfar_arms(plan) * plan.train > WJ_CFAR_MAX_CELLS)
        return wj_refuse(node, &values[WJ_CFAR_TRAIN], "on a map, train is at most %d",
                         WJ_CFAR_MAX_CELLS / 4);
    return WJ_OK;
}

static wj_status add_angles(wj_node *node, const wj_value *keys, wj_detector *self)
{
    if (!keys[WJ_ANTENNAS_FILE].given)
        return wj_antennas_check_unused(node, keys);
    self->locator = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self->locator);
    WJ_TRY(node->error->status);
    node->out_shape->axes[1].count += WJ_LOCATOR_COLUMNS;
    WJ_TRY(wj_antennas_load(node, keys, (size_t)self->plan.channels, &self->locator->antennas));
    return wj_locator_prepare(node, &keys[WJ_ANTENNAS_FILE], self->plan, self->locator);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    // Without antennas, a table ends at time_s.
    static const char *const by_speed[] = {"frame",       "range_m",       "speed_mps", "snr_db", "time_s",
                                           "azimuth_deg", "elevation_deg", "x",         "y",      "z",
                                           NULL};
    static const char *const by_pitch[] = {
        "frame", "range_m", "frequency_hz", "snr_db", "time_s", "azimuth_deg", "elevation_deg", "x", "y",
        "z",     NULL};
    WJ_TRY(check_input(node));
    wj_detector *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);

    const wj_shape *in = node->in_shape;
    const bool is_map = self->is_map = in->rank - wj_channel_axes(in) >= 2;
    const wj_axis *last = &in->axes[in->rank - 1], *first = last - is_map;
    const bool has_speed = wj_axis_is(first, "speed"), has_pitch = !is_map && wj_axis_is(first, "frequency");
    const size_t rows = is_map ? first->count : 1;
    self->is_spectrum = !is_map && (has_speed || has_pitch);
    self->plan = (wj_cfar_plan){.size = {(int)rows, (int)last->count},
                                .channels = (int)(wj_shape_elements(in) / (rows * last->count)),
                                .guard = (int)wj_count(&values[WJ_CFAR_GUARD]),
                                .train = (int)wj_count(&values[WJ_CFAR_TRAIN]),
                                .is_complex = in->element == WJ_COMPLEX64,
                                .is_power = in->is_power,
                                .is_ordered = wj_count(&values[WJ_CFAR_METHOD]) == ORDERED_STATISTIC,
                                .rows_wrap = is_map && has_speed,
                                .spares_ends = self->is_spectrum && first->start == 0};
    WJ_TRY(check_plan(node, values, self->plan));
    const wj_value *limit = &values[WJ_CFAR_MAX_DETECTIONS];
    const size_t most = limit->given ? wj_count(limit) : wj_cfar_most_hits(self->plan);
    *node->out_shape =
        (wj_shape){.element = WJ_FLOAT32,
                   .rank = 2,
                   .axes = {{"detection", "", 0, 1, most}, {"column", "", 0, 1, WJ_CFAR_COLUMNS}},
                   .max_batch = 1,
                   .interval_s = in->interval_s,
                   .columns = has_pitch ? by_pitch : by_speed,
                   .is_on_host = true};
    node->coefficient_bytes = sizeof(double);
    return add_angles(node, &values[WJ_CFAR_ANTENNAS], self);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    *(double *)coefficients = wj_number(&values[WJ_CFAR_FALSE_ALARM]);
}

static wj_status survey(wj_node *node, const float *frame, wj_cfar_survey *sums)
{
    const wj_detector *self = node->setup;
    const wj_cfar_plan plan = self->plan;
    for (int row = 0; row < plan.size[0]; row++)
        for (int column = 0; column < plan.size[1]; column++)
            self->powers[row * plan.size[1] + column] = wj_cfar_survey_cell(plan, frame, row, column, sums);
    for (size_t channel = 0, at = 0; plan.channels > 1 && channel < (size_t)plan.channels; channel++) {
        self->loudness[channel] = 0;
        while (at < (channel + 1) * wj_cfar_cells(plan))
            self->loudness[channel] += wj_cfar_loudness(plan, frame, at++);
    }
    return WJ_OK;
}

static wj_status search(wj_node *node, bool has_new_levels, uint32_t *count)
{
    (void)has_new_levels;
    const wj_detector *self = node->setup;
    const wj_cfar_plan plan = self->plan;
    for (int row = 0; row < plan.size[0]; row++)
        for (int column = 0; column < plan.size[1]; column++) {
            const float snr = wj_cfar_test(plan, self->levels, self->powers, row, column);
            if (snr > 0)
                self->hits[(*count)++] = (wj_cfar_hit){(uint32_t)(row * plan.size[1] + column), snr};
        }
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_detector *self = node->setup;
    self->survey = survey;
    self->search = search;
    return wj_detector_create(node);
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "cfar", .create = create, .consume = wj_detector_consume};

const wj_plugin wj_cfar_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "cfar",
    .summary = "Detects targets at a constant rate of false alarms",
    .flags = WJ_OBSERVES,
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "pulses: {plugin: frame, length: 200, iq: true}\n"
               "profiles: {plugin: range, waveform: stepped, start_hz: 1e9, step_hz: 1e6}\n"
               "targets: {plugin: cfar, false_alarm: 1e-3}",
};
