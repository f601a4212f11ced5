// The keys of `bank`, and which channels of which files are each set.
#include "base/message.h"
#include "dsp/units.h"
#include "plugins/audio/convolve/cuts.h"
#include "plugins/audio/convolve/library.h"
#include "plugins/builtin.h"
#include "plugins/spatial/bank/cpu.h"

enum { SETS, OUTPUTS, SELECT, YAW_DEG, GAIN_DB, FADE_MS, COUNT, FORMAT };

static const wj_param params[] = {
    [SETS] = {"sets", WJ_FILE_IN, WJ_REQUIRED | WJ_LIST | WJ_PATTERN,
              .help = "one file of all the sets, a list with a file for each, or a path with {set}"},
    [OUTPUTS] = {"outputs", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_CHANNELS,
                 .help = "responses in each set"},
    [SELECT] = {"select", WJ_INTEGER, WJ_LIVE | WJ_PER_INPUT, NULL, 1, WJ_MOST_RESPONSES, 1,
                .help = "the set that the input goes through"},
    [YAW_DEG] = {"yaw_deg", WJ_NUMBER, WJ_LIVE | WJ_OPTIONAL, "deg", -360, 360,
                 .help = "counts on from select, with the sets as one turn of a head to the left"},
    [GAIN_DB] = {"gain_db", WJ_NUMBER, WJ_LIVE | WJ_PER_INPUT, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB,
                 .help = "the level of the input, with its tail"},
    [FADE_MS] = {"fade_ms", WJ_NUMBER, 0, "ms", 0, 10000, 5, .help = "how long a change of set takes"},
    [COUNT] = {"count", WJ_INTEGER, WJ_READOUT, .min = 0, .max = WJ_MOST_RESPONSES,
               .help = "how many sets there are, and so the top of select"},
    WJ_HEADERLESS_PARAMS(FORMAT),
    {0},
};

// An array with three axes states its outputs. The channels of any other file are pairs, as SSR has them.
static wj_status use_one_file(wj_library *library, wj_cutter *cutter, const wj_value *values)
{
    wj_node *node = library->node;
    const wj_response *file = NULL;
    WJ_TRY(wj_library_open(library, values[SETS].items, 0, 0, &file));
    const uint32_t outputs = node->out_channels = values[OUTPUTS].given  ? wj_count(&values[OUTPUTS])
                                                  : file->matrix_outputs ? (uint32_t)file->matrix_outputs
                                                  : file->channels % 2   ? file->channels
                                                                         : 2;
    if (file->matrix_outputs && file->matrix_outputs != outputs)
        return wj_refuse(node, &values[OUTPUTS], "outputs is %u, but %s has %zu in each set", outputs,
                         file->path, file->matrix_outputs);
    if (file->channels % outputs != 0)
        return wj_refuse(node, &values[OUTPUTS], "%s has %s, which cannot be taken %u at a time", file->path,
                         wj_say_count(file->channels, "channel").text, outputs);
    if (!values[OUTPUTS].given && !file->matrix_outputs && file->channels > 2)
        node->host->inform(node, "%s is taken as %s of %u outputs; 'outputs' sets that", file->path,
                           wj_say_count(file->channels / outputs, "set").text, outputs);
    WJ_TRY(wj_bank_make_room(node, file->channels / outputs));
    for (uint32_t c = 0; c < file->channels; c++)
        WJ_TRY(wj_cutter_add_route(cutter, c / outputs, c % outputs, (wj_cut){file, c, .gain = 1}));
    return WJ_OK;
}

// The sets are the files from number 1 up to the first that is missing.
static uint32_t count_numbered_files(wj_library *library, const wj_value *item)
{
    enum { LOOKS_PAST = 100 };
    wj_node *node = library->node;
    uint32_t sets = 1;
    while (sets <= WJ_MOST_RESPONSES && wj_library_has_file(library, item, sets + 1))
        sets++;
    if (wj_library_has_file(library, item, 0))
        node->host->warn(node, "sets count from 1, so number 0 of %s is left out", item->text);
    for (uint32_t later = sets + 2; later < sets + LOOKS_PAST; later++) {
        if (wj_library_has_file(library, item, later)) {
            node->host->warn(node, "%s has no number %u, so number %u and any after it are left out",
                             item->text, sets + 1, later);
            break;
        }
    }
    return sets;
}

static wj_status add_set(wj_library *library, wj_cutter *cutter, const wj_value *item, uint32_t set)
{
    wj_node *node = library->node;
    const bool is_per_output = wj_path_has_field(item, "out");
    for (uint32_t out = 0; out < node->out_channels; out++) {
        const wj_response *file = NULL;
        WJ_TRY(wj_library_open(library, item, set, out, &file));
        const uint32_t wanted = is_per_output ? 1 : node->out_channels;
        if (file->channels != wanted)
            return wj_refuse(node, item, "%s has %s, but each file of these sets needs %u", file->path,
                             wj_say_count(file->channels, "channel").text, wanted);
        WJ_TRY(wj_blame(node, item,
                        wj_cutter_add_route(cutter, set, out, (wj_cut){file, out % wanted, .gain = 1})));
    }
    return WJ_OK;
}

static wj_status use_many_files(wj_library *library, wj_cutter *cutter, const wj_value *values)
{
    wj_node *node = library->node;
    const wj_value *list = &values[SETS];
    for (const wj_value *item = list->items; item < list->items + list->count; item++) {
        if (list->count > 1 && wj_path_has_field(item, "set"))
            return wj_refuse(node, item,
                             "a path with {set} names all the sets, so it cannot be one of a list");
        if (!values[OUTPUTS].given && wj_path_has_field(item, "out"))
            return wj_refuse(node, item, "a path with {out} needs 'outputs'");
    }
    const wj_response *first = NULL;
    WJ_TRY(wj_library_open(library, list->items, 0, 0, &first));
    node->out_channels = values[OUTPUTS].given ? wj_count(&values[OUTPUTS]) : first->channels;
    const size_t sets =
        wj_path_has_field(list->items, "set") ? count_numbered_files(library, list->items) : list->count;
    WJ_TRY(wj_bank_make_room(node, sets));
    for (uint32_t set = 0; set < sets; set++)
        WJ_TRY(add_set(library, cutter, &list->items[list->count > 1 ? set : 0], set));
    return WJ_OK;
}

static wj_status load(wj_library *library, wj_cutter *cutter, const wj_value *values)
{
    const wj_value *sets = &values[SETS];
    if (sets->count == 0)
        return wj_refuse(library->node, sets, "sets is an empty list");
    const bool has_many =
        sets->count > 1 || wj_path_has_field(sets->items, "set") || wj_path_has_field(sets->items, "out");
    WJ_TRY((has_many ? use_many_files : use_one_file)(library, cutter, values));
    return wj_blame(library->node, sets, wj_cutter_make_filters(cutter, library->headerless.rate_hz));
}

static double highest_selected(const wj_value *values)
{
    double highest = 0;
    for (size_t i = 0; i < values[SELECT].count; i++)
        highest = fmax(highest, values[SELECT].numbers[i]);
    return highest;
}

// The preset gets the count before any fader is laid over `select`. See wj_preset_target.
static wj_status declare_count(wj_node *node, uint32_t sets)
{
    const size_t rows = sizeof params / sizeof *params;
    double *found = wj_allocate(node, WJ_MEMORY_HOST, rows, sizeof *found);
    WJ_TRY(node->error->status);
    for (size_t row = 0; row < rows; row++)
        found[row] = row == COUNT ? (double)sets : (double)NAN;
    node->found_defaults = found;
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_bank *bank = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *bank);
    WJ_TRY(node->error->status);
    wj_library library = {node, wj_headerless_from(&values[FORMAT]), "set"};
    wj_cutter cutter = {node};
    const wj_status status = load(&library, &cutter, values);
    wj_cutter_close(&cutter);
    wj_library_close(&library);
    WJ_TRY(status);
    // A number that came over OSC was held to the last set, and must not stop a reload or a restart.
    if (highest_selected(node->written) > bank->shape.sets && highest_selected(values) > bank->shape.sets)
        return wj_refuse(node, &values[SELECT], "select is %.0f, but the bank has only %s",
                         highest_selected(values), wj_say_count(bank->shape.sets, "set").text);
    WJ_TRY(wj_bank_take_responses(node));
    wj_bank_lay_out(node, wj_number(&values[FADE_MS]));
    node->coefficient_bytes = node->in_channels * sizeof(wj_bank_setting) + sizeof(bool);
    return declare_count(node, bank->shape.sets);
}

// After the settings comes a flag, so that a kept value past the last set is warned of once.
static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const uint32_t sets = ((const wj_bank *)node->setup)->shape.sets;
    wj_bank_setting *settings = coefficients;
    const double turns = values[YAW_DEG].given ? wj_number(&values[YAW_DEG]) / 360 : 0;
    const uint32_t steps = (uint32_t)lround((turns + 1) * sets);
    for (uint32_t i = 0; i < node->in_channels; i++) {
        const uint32_t selected = (uint32_t)fmin(values[SELECT].numbers[i], sets) - 1;
        settings[i] = (wj_bank_setting){{{(selected + steps) % sets}, .level = 1},
                                        (float)wj_db_to_gain(values[GAIN_DB].numbers[i])};
    }
    wj_publish(node->host->readout((wj_node *)node, COUNT), sets);
    bool *is_held = (bool *)(settings + node->in_channels);
    const double highest = highest_selected(values);
    if (highest > sets && !*is_held)
        node->host->warn((wj_node *)node, "select is %.0f, but stays at the last set, which is %u", highest,
                         sets);
    *is_held = highest > sets;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_cpu_bank *bank = NULL;
    WJ_TRY(wj_cpu_bank_create(node, &bank));
    node->state = bank;
    return WJ_OK;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    wj_cpu_bank_play(node->state, block);
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "bank", .create = create, .process = process};

const wj_plugin wj_bank_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "bank",
    .summary = "Long FIR filters that change at once: each input goes through one of many sets",
    .flags = WJ_READS_INPUT_ONCE,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "rooms: {plugin: bank, sets: example.wav, outputs: 1, select: 1, gain_db: -30}",
};
