#include "plugins/audio/eq/eq.h"

#include "base/message.h"
#include "dsp/ramp.h"
#include "dsp/units.h"
#include "formats/eq/eq_file.h"
#include "plugins/builtin.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_SECTIONS = 512 }; // of a channel
enum { BANDS, FILE_KEY, SHELF_FC, BIQUAD_RATE_HZ };
enum { MIDDLE, CORNER };
enum { TYPE, HZ, GAIN_DB, Q, ORDER, CHANNELS, TO_HZ, TO_Q, B, A };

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
    [WJ_BIQUAD] = "biquad",
    [WJ_LINKWITZ] = "linkwitz",
    NULL,
};

static const char *const shelf_places[] = {[MIDDLE] = "middle", [CORNER] = "corner", NULL};

static const wj_param band_fields[] = {
    // A fader stops before the types that need keys of their own.
    [TYPE] = {"type", WJ_CHOICE, .max = WJ_LR_HIGHPASS, .choices = types,
              .help = "the response; lr is Linkwitz-Riley"},
    [HZ] = {"hz", WJ_NUMBER, WJ_LIVE | WJ_OPTIONAL, "Hz", 1, 96000,
            .help = "the centre, the cutoff, or the middle of a shelf; every type but biquad needs it"},
    [GAIN_DB] = {"gain_db", WJ_NUMBER, WJ_LIVE, "dB", -60, 60, .help = "of a peak or a shelf"},
    [Q] = {"q", WJ_NUMBER, WJ_LIVE, NULL, 0.01, 100, WJ_BUTTERWORTH_Q,
           .help = "higher is narrower, or more resonant"},
    [ORDER] = {"order", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_BAND_ORDER,
               .help = "6 dB an octave each; 2 unless given, or 4 for lr; a shelf or allpass may have 1"},
    [CHANNELS] = {"channels", WJ_INTEGER, WJ_LIST | WJ_OPTIONAL, NULL, 1, WJ_MAX_CHANNELS, .length = 1,
                  .help = "those that it applies to; all unless given"},
    [TO_HZ] = {"to_hz", WJ_NUMBER, WJ_LIVE | WJ_OPTIONAL, "Hz", 1, 96000,
               .help = "the cutoff that a linkwitz puts in the place of hz"},
    [TO_Q] = {"to_q", WJ_NUMBER, WJ_LIVE | WJ_OPTIONAL, NULL, 0.01, 100, WJ_BUTTERWORTH_Q,
              .help = "and the Q that it puts in the place of q; 0.707 unless given"},
    // No limit could bound the gain of these, so they are kept from the network.
    [B] = {"b", WJ_NUMBER, WJ_OPTIONAL | WJ_OWNER_ONLY | WJ_UP_TO_LENGTH, NULL, -1e6, 1e6, .length = 3,
           .help = "a biquad's numerator: b0, b1, b2"},
    [A] = {"a", WJ_NUMBER, WJ_OPTIONAL | WJ_OWNER_ONLY | WJ_UP_TO_LENGTH, NULL, -1e6, 1e6, .length = 3,
           .help = "its denominator: a0, a1, a2; 1 unless given"},
    {0},
};

static const wj_param params[] = {
    [BANDS] = {"bands", WJ_RECORD, WJ_LIST | WJ_LIVE, .fields = band_fields, .help = "filters in series"},
    [FILE_KEY] = {"file", WJ_FILE_IN, WJ_OPTIONAL,
                  .help = "filters and preamp from REW, Equalizer APO or AutoEq, besides the bands"},
    [SHELF_FC] = {"shelf_fc", WJ_CHOICE, .choices = shelf_places,
                  .help = "what Fc is in a file's LS or HS with a Q; the corner to Equalizer APO"},
    [BIQUAD_RATE_HZ] = {"biquad_rate_hz", WJ_INTEGER, WJ_OPTIONAL | WJ_OWNER_ONLY, "Hz", 1000, 1536000,
                        .help = "the rate that b and a are for; without it, the one that they first play at"},
    {0},
};

typedef struct eq_setup {
    wj_eq_layout layout;
    wj_eq_file file;
    double *own_rates_hz; // [bands]: what each biquad's coefficients are for
    uint32_t *filled;     // [rows]: how many sections each has so far, while they are counted or derived
} eq_setup;

static wj_band band_of(const wj_value *fields)
{
    const wj_band_type type = (wj_band_type)wj_count(&fields[TYPE]);
    const uint32_t usual_order = wj_band_is_linkwitz_riley(type) ? 4 : 2;
    wj_band band = {type,
                    fields[ORDER].given ? wj_count(&fields[ORDER]) : usual_order,
                    type == WJ_BIQUAD ? 0 : wj_number(&fields[HZ]),
                    wj_number(&fields[GAIN_DB]),
                    wj_number(&fields[Q]),
                    wj_number(&fields[TO_HZ]),
                    wj_number(&fields[TO_Q]),
                    .a = {1}};
    memcpy(band.b, fields[B].numbers, fields[B].count * sizeof(double));
    if (fields[A].given)
        memcpy(band.a, fields[A].numbers, fields[A].count * sizeof(double));
    return band;
}

static bool uses(wj_band_type type, size_t field)
{
    return field == HZ ? type != WJ_BIQUAD : type == (field == B || field == A ? WJ_BIQUAD : WJ_LINKWITZ);
}

// Those that only some types have.
static wj_status check_own_keys(wj_node *node, const wj_value *fields, size_t number)
{
    static const size_t keys[] = {HZ, TO_HZ, TO_Q, B, A};
    const wj_band_type type = (wj_band_type)wj_count(&fields[TYPE]);
    for (const size_t *key = keys; key < keys + sizeof keys / sizeof *keys; key++) {
        const wj_param *param = &band_fields[*key];
        const wj_value *value = &fields[*key];
        if (value->given && !uses(type, *key))
            node->host->warn(node, "%s has no effect on band %zu (%s)", param->name, number, types[type]);
        else if (!value->given && uses(type, *key) && *key != TO_Q && *key != A)
            return wj_refuse(node, value, "the key '%s' is missing in band %zu (%s)", param->name, number,
                             types[type]);
        // Live, the value may be a fader's, and a refusal would keep a saved state from loading.
        else if ((*key == HZ || *key == TO_HZ) && wj_number(value) >= node->rate_hz / 2 && node->offline)
            return wj_refuse(node, value, "band %zu is at %g Hz, but must be below half the rate, %g Hz",
                             number, wj_number(value), node->rate_hz / 2);
    }
    return WJ_OK;
}

static wj_status check_order(wj_node *node, const wj_value *order, wj_band band)
{
    const char *type = types[band.type];
    const bool may_be_first =
        band.type == WJ_LOWSHELF || band.type == WJ_HIGHSHELF || band.type == WJ_ALLPASS;
    if (wj_band_is_linkwitz_riley(band.type) && band.order % 2 != 0)
        return wj_refuse(node, order, "the order of an %s must be even, not %u", type, band.order);
    if (band.type == WJ_LOWPASS || band.type == WJ_HIGHPASS || wj_band_is_linkwitz_riley(band.type) ||
        band.order == 2 || (band.order == 1 && may_be_first))
        return WJ_OK;
    return wj_refuse(node, order, "the order of type %s is %s 2, not %u", type,
                     may_be_first ? "1 or" : "always", band.order);
}

// Raises `*last` to the highest of them.
static wj_status check_channels(wj_node *node, const wj_value *channels, size_t number, uint32_t *last)
{
    if (channels->given && channels->count == 0)
        return wj_refuse(node, channels, "band %zu has no channels; for all, leave the key out", number);
    for (const wj_value *item = channels->items; item < channels->items + channels->count; item++) {
        if (wj_count(item) > node->in_channels)
            return wj_refuse(node, item, "band %zu is for channel %u, but the input has %s", number,
                             wj_count(item), wj_say_count(node->in_channels, "channel").text);
        for (const wj_value *other = channels->items; other < item; other++)
            if (wj_count(other) == wj_count(item))
                return wj_refuse(node, item, "band %zu names channel %u twice", number, wj_count(item));
        *last = wj_count(item) > *last ? wj_count(item) : *last;
    }
    return WJ_OK;
}

static wj_status check_band(wj_node *node, const wj_value *fields, size_t number)
{
    const wj_band band = band_of(fields);
    const char *type = types[band.type];
    WJ_TRY(check_own_keys(node, fields, number));
    WJ_TRY(check_order(node, &fields[ORDER], band));
    if (band.type == WJ_BIQUAD && !wj_biquad_is_stable(band.a))
        return wj_refuse(node, &fields[A],
                         "band %zu is unstable: a is [a0, a1, a2] as in SciPy, and its poles must lie inside "
                         "the unit circle; miniDSP gives a1 and a2 with the other sign",
                         number);
    if (band.gain_db != 0 && !wj_band_has_gain(band.type))
        node->host->warn(node, "gain_db has no effect on band %zu (%s)", number, type);
    if (band.q != WJ_BUTTERWORTH_Q &&
        (band.order == 1 || band.type == WJ_BIQUAD || wj_band_is_linkwitz_riley(band.type)))
        node->host->warn(node, "q has no effect on band %zu (%s of order %u)", number, type, band.order);
    return WJ_OK;
}

// Coefficients hold no frequencies, so without a rate they keep the one that they first played at. State
// files hold the digest, so it must stay the XXH3 of b and a as doubles.
static wj_status find_own_rates(wj_node *node, const wj_value *values, double *rates_hz)
{
    const wj_value *bands = &values[BANDS], *stated = &values[BIQUAD_RATE_HZ];
    bool has_warned = false;
    for (size_t i = 0; i < bands->count; i++) {
        const wj_band band = band_of(bands->items[i].fields);
        if (band.type != WJ_BIQUAD)
            continue;
        const double terms[] = {band.b[0], band.b[1], band.b[2], band.a[0], band.a[1], band.a[2]};
        rates_hz[i] = stated->given ? wj_number(stated)
                                    : node->host->first_rate(node, XXH3_64bits(terms, sizeof terms));
        if (rates_hz[i] != node->rate_hz && !has_warned)
            node->host->warn(node, "band %zu is a biquad %s %.0f Hz, so it is redesigned for %.0f Hz%s",
                             i + 1, stated->given ? "for" : "that first played at", rates_hz[i],
                             node->rate_hz,
                             stated->given ? "" : "; if it is for another rate, give biquad_rate_hz");
        has_warned |= rates_hz[i] != node->rate_hz;
    }
    return node->error->status;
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

// Adds sections to a row. Without `coefficients`, they are only counted.
static void append(const eq_setup *setup, wj_section *coefficients, uint32_t row, const wj_section *sections,
                   uint32_t count)
{
    if (coefficients)
        memcpy(coefficients + (size_t)row * setup->layout.sections + setup->filled[row], sections,
               count * sizeof *sections);
    setup->filled[row] += count;
}

static void fill_rows(const wj_node *node, const wj_value *bands, wj_section *coefficients)
{
    const eq_setup *setup = node->setup;
    const uint32_t rows = setup->layout.rows;
    wj_section sections[WJ_MAX_BAND_ORDER / 2];
    memset(setup->filled, 0, rows * sizeof *setup->filled);
    for (size_t i = 0; i < setup->file.count; i++) {
        wj_band_design(setup->file.filters[i].band, node->rate_hz, sections);
        for (uint32_t row = 0; row < rows; row++)
            if (wj_eq_filter_applies(&setup->file.filters[i], row))
                append(setup, coefficients, row, sections, 1);
    }
    for (size_t i = 0; i < bands->count; i++) {
        const wj_value *channels = &bands->items[i].fields[CHANNELS];
        wj_band band = band_of(bands->items[i].fields);
        band.own_rate_hz = setup->own_rates_hz[i];
        wj_band_design(band, node->rate_hz, sections);
        for (uint32_t n = 0; n < (channels->given ? channels->count : rows); n++)
            append(setup, coefficients, channels->given ? wj_count(&channels->items[n]) - 1 : n, sections,
                   wj_band_sections(band));
    }
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    eq_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    const wj_value *bands = &values[BANDS], *file = &values[FILE_KEY];
    if (file->given)
        WJ_TRY(load_file(node, values, &setup->file));

    uint32_t last_named = setup->file.last_named_channel;
    for (size_t i = 0; i < bands->count; i++) {
        WJ_TRY(check_band(node, bands->items[i].fields, i + 1));
        WJ_TRY(check_channels(node, &bands->items[i].fields[CHANNELS], i + 1, &last_named));
    }
    wj_eq_layout *layout = &setup->layout;
    *layout = (wj_eq_layout){last_named + 1, 1, wj_ramp_frames(node->rate_hz)};
    setup->filled = wj_allocate(node, WJ_MEMORY_HOST, layout->rows, sizeof *setup->filled);
    setup->own_rates_hz = wj_allocate(node, WJ_MEMORY_HOST, bands->count + 1, sizeof *setup->own_rates_hz);
    WJ_TRY(node->error->status);
    WJ_TRY(find_own_rates(node, values, setup->own_rates_hz));
    fill_rows(node, bands, NULL);
    for (uint32_t row = 0; row < layout->rows; row++)
        layout->sections = setup->filled[row] > layout->sections ? setup->filled[row] : layout->sections;
    if (layout->sections > MAX_SECTIONS)
        return wj_refuse(node, bands->count > 0 ? bands : file,
                         "a channel would have %u second-order sections, and the limit is %d",
                         layout->sections, MAX_SECTIONS);
    node->coefficient_bytes =
        sizeof(wj_section) * layout->rows * layout->sections + bands->count * sizeof(bool);
    return WJ_OK;
}

// Warns once each time that a band goes past half the rate, however long a fader stays there.
static void check_fit(const wj_node *node, const wj_value *bands, bool *is_past)
{
    for (size_t i = 0; i < bands->count; i++) {
        const double hz = band_of(bands->items[i].fields).hz, top_hz = node->rate_hz / 2;
        if (hz >= top_hz && !is_past[i])
            node->host->warn((wj_node *)node,
                             "band %zu is at %g Hz, and the whole signal lies below half the rate, %g Hz",
                             i + 1, hz, top_hz);
        is_past[i] = hz >= top_hz;
    }
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const eq_setup *setup = node->setup;
    const uint32_t last_in_file = setup->file.last_named_channel;
    wj_section *sections = coefficients;
    fill_rows(node, &values[BANDS], sections);
    for (uint32_t row = 0; row < setup->layout.rows; row++, sections += setup->layout.sections) {
        for (uint32_t i = setup->filled[row]; i < setup->layout.sections; i++)
            sections[i] = (wj_section){.from_input = 1};
        wj_section_scale(
            sections, (float)wj_db_to_gain(setup->file.preamp_db[row < last_in_file ? row : last_in_file]));
    }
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
