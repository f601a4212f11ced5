#include "plugins/audio/eq/eq.h"

#include "base/message.h"
#include "dsp/ramp.h"
#include "dsp/units.h"
#include "formats/eq/eq_file.h"
#include "plugins/builtin.h"

enum { MAX_SECTIONS = 512 }; // of a channel
enum { BANDS, FILE_KEY, SHELF_FC };
enum { MIDDLE, CORNER };
enum { TYPE, HZ, GAIN_DB, Q, ORDER };

static const char *const types[] = {
    [WJ_PEAK] = "peak",
    [WJ_LOWSHELF] = "lowshelf",
    [WJ_HIGHSHELF] = "highshelf",
    [WJ_LOWPASS] = "lowpass",
    [WJ_HIGHPASS] = "highpass",
    [WJ_BANDPASS] = "bandpass",
    [WJ_NOTCH] = "notch",
    [WJ_ALLPASS] = "allpass",
    [WJ_LR_LOWPASS] = "lr-lowpass",
    [WJ_LR_HIGHPASS] = "lr-highpass",
    NULL,
};

static const char *const shelf_places[] = {[MIDDLE] = "middle", [CORNER] = "corner", NULL};

static const wj_param band_fields[] = {
    [TYPE] = {"type", WJ_CHOICE, .choices = types, .help = "the response; lr is Linkwitz-Riley"},
    [HZ] = {"hz", WJ_NUMBER, WJ_LIVE | WJ_REQUIRED, "Hz", 1, 96000,
            .help = "the centre, the cutoff, or the middle of a shelf"},
    [GAIN_DB] = {"gain_db", WJ_NUMBER, WJ_LIVE, "dB", -60, 60, .help = "of a peak or a shelf"},
    [Q] = {"q", WJ_NUMBER, WJ_LIVE, NULL, 0.01, 100, WJ_BUTTERWORTH_Q,
           .help = "higher is narrower, or more resonant"},
    [ORDER] = {"order", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_BAND_ORDER,
               .help = "of a lowpass or highpass, 6 dB an octave each; 2 unless given, or 4 for lr"},
    {0},
};

static const wj_param params[] = {
    [BANDS] = {"bands", WJ_RECORD, WJ_LIST | WJ_LIVE, .fields = band_fields,
               .help = "filters in series, on every channel"},
    [FILE_KEY] = {"file", WJ_FILE_IN, WJ_OPTIONAL,
                  .help = "filters and preamp from REW, Equalizer APO or AutoEq, besides the bands"},
    [SHELF_FC] = {"shelf_fc", WJ_CHOICE, .choices = shelf_places,
                  .help = "what Fc is in a file's LS or HS with a Q; the corner to Equalizer APO"},
    {0},
};

typedef struct eq_setup {
    wj_eq_layout layout;
    wj_eq_file file;
} eq_setup;

static wj_band band_of(const wj_value *fields)
{
    const wj_band_type type = (wj_band_type)wj_count(&fields[TYPE]);
    const uint32_t usual_order = wj_band_is_linkwitz_riley(type) ? 4 : 2;
    return (wj_band){type, fields[ORDER].given ? wj_count(&fields[ORDER]) : usual_order,
                     wj_number(&fields[HZ]), wj_number(&fields[GAIN_DB]), wj_number(&fields[Q])};
}

static wj_status check_band(wj_node *node, const wj_value *fields, size_t number)
{
    const wj_band band = band_of(fields);
    const char *type = types[band.type];
    // Live, the value may be a fader's, and a refusal would keep a saved state from loading.
    if (band.hz >= node->rate_hz / 2 && node->offline)
        return wj_refuse(node, &fields[HZ], "band %zu is at %g Hz, but must be below half the rate, %g Hz",
                         number, band.hz, node->rate_hz / 2);
    if (wj_band_is_linkwitz_riley(band.type) && band.order % 2 != 0)
        return wj_refuse(node, &fields[ORDER], "the order of an %s must be even, not %u", type, band.order);
    if (band.order != 2 && band.type != WJ_LOWPASS && band.type != WJ_HIGHPASS &&
        !wj_band_is_linkwitz_riley(band.type))
        return wj_refuse(node, &fields[ORDER], "the order of type %s is always 2, not %u", type, band.order);
    if (band.gain_db != 0 && !wj_band_has_gain(band.type))
        node->host->warn(node, "gain_db has no effect on band %zu (%s)", number, type);
    if (band.q != WJ_BUTTERWORTH_Q && (band.order == 1 || wj_band_is_linkwitz_riley(band.type)))
        node->host->warn(node, "q has no effect on band %zu (%s of order %u)", number, type, band.order);
    return WJ_OK;
}

static wj_status admit(const wj_eq_source *source, const char *path, wj_error *error)
{
    (void)error; // it is the node's
    wj_node *node = source->context;
    return node->host->declare_inner_input(node, source->path, path);
}

static void warn_of_file(wj_node *node, const wj_eq_source *source, const wj_eq_file *file)
{
    const char *path = source->path;
    if (file->shelves_with_q > 0)
        node->host->warn(
            node, "%s has LS or HS with a Q, whose Fc is taken as the shelf's %s", path,
            source->shelves_by_corner
                ? "corner, as in Equalizer APO"
                : "middle, as AutoEq means it; for Equalizer APO's reading, give 'shelf_fc: corner'");
    if (file->widths_of_0 > 0)
        node->host->warn(node, "%s has %s with a Q of 0, left out as in Equalizer APO", path,
                         wj_say_count(file->widths_of_0, "filter").text);
    if (*file->skipped_command)
        node->host->warn(node, "%s has '%s:' among REW's notes, where it is taken for a note", path,
                         file->skipped_command);
    if (file->stacks_exports)
        node->host->warn(node,
                         "%s has two exports for the same channels; to part them, put a line such as "
                         "'Channel: R' before each",
                         path);
}

static wj_status load_file(wj_node *node, const wj_value *values, wj_eq_file *file)
{
    const wj_eq_source source = {values[FILE_KEY].text,
                                 node->rate_hz,
                                 node->in_channels,
                                 wj_count(&values[SHELF_FC]) == CORNER,
                                 admit,
                                 node};
    WJ_TRY(wj_blame(node, &values[FILE_KEY], wj_eq_file_load(&source, file, node->error)));
    warn_of_file(node, &source, file);
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    eq_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    const wj_value *bands = &values[BANDS], *file = &values[FILE_KEY];
    if (file->given)
        WJ_TRY(load_file(node, values, &setup->file));

    uint32_t sections = 0;
    for (uint32_t row = 0; row <= setup->file.last_named_channel; row++) {
        uint32_t count = 0;
        for (size_t i = 0; i < setup->file.count; i++)
            count += wj_eq_filter_applies(&setup->file.filters[i], row);
        sections = count > sections ? count : sections;
    }
    for (size_t i = 0; i < bands->count; i++) {
        WJ_TRY(check_band(node, bands->items[i].fields, i + 1));
        sections += wj_band_sections(band_of(bands->items[i].fields));
    }
    if (sections > MAX_SECTIONS)
        return wj_refuse(node, bands->count > 0 ? bands : file,
                         "a channel would have %u second-order sections, and the limit is %d", sections,
                         MAX_SECTIONS);

    setup->layout = (wj_eq_layout){setup->file.last_named_channel + 1, sections > 0 ? sections : 1,
                                   wj_ramp_frames(node->rate_hz)};
    node->coefficient_bytes =
        sizeof(wj_section) * setup->layout.rows * setup->layout.sections + bands->count * sizeof(bool);
    return WJ_OK;
}

static void derive_row(const wj_node *node, const wj_value *bands, uint32_t row, wj_section *sections)
{
    const eq_setup *setup = node->setup;
    wj_section *next = sections;
    for (size_t i = 0; i < setup->file.count; i++)
        if (wj_eq_filter_applies(&setup->file.filters[i], row))
            wj_band_design(setup->file.filters[i].band, node->rate_hz, next++);
    for (size_t i = 0; i < bands->count; i++) {
        const wj_band band = band_of(bands->items[i].fields);
        wj_band_design(band, node->rate_hz, next);
        next += wj_band_sections(band);
    }
    while (next < sections + setup->layout.sections)
        *next++ = (wj_section){.from_input = 1};

    const float preamp = (float)wj_db_to_gain(setup->file.preamp_db[row]);
    sections->from_input *= preamp;
    sections->from_band *= preamp;
    sections->from_low *= preamp;
}

// Warns once each time that a band goes past half the rate, however long a fader stays there.
static void check_fit(const wj_node *node, const wj_value *bands, bool *is_past)
{
    for (size_t i = 0; i < bands->count; i++) {
        const double hz = wj_number(&bands->items[i].fields[HZ]), top_hz = node->rate_hz / 2;
        if (hz >= top_hz && !is_past[i])
            node->host->warn((wj_node *)node,
                             "band %zu is at %g Hz, and the whole signal lies below half the rate, %g Hz",
                             i + 1, hz, top_hz);
        is_past[i] = hz >= top_hz;
    }
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_eq_layout *layout = node->setup;
    wj_section *sections = coefficients;
    for (uint32_t row = 0; row < layout->rows; row++, sections += layout->sections)
        derive_row(node, &values[BANDS], row, sections);
    check_fit(node, &values[BANDS], (bool *)sections);
}

static void destroy(wj_node *node)
{
    eq_setup *setup = node->setup;
    if (setup)
        wj_eq_file_free(&setup->file);
}

const wj_plugin wj_eq_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "eq",
    .summary = "Parametric equaliser and crossover filters",
    .flags = WJ_KEEPS_CHANNELS | WJ_READS_INPUT_ONCE,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_eq_cpu,
    .configure = configure,
    .derive = derive,
    .destroy = destroy,
    .example = "tone: {plugin: eq, bands: [{type: peak, hz: 2500, gain_db: -4, q: 2}, "
               "{type: highpass, hz: 40, order: 4}]}",
};
