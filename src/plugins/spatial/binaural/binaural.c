// The keys of `binaural`, and which kind of set serves them. Each is a way to fill a bank and to choose from
// it:
//
//   free_field.c    blends three directions, which mesh.c finds, aligned by arrivals.c
//   room.c          takes the nearest place and view
//   decoder.c       makes a set for each channel of a scene, which harmonics.c turns
#include "base/message.h"
#include "formats/file.h"
#include "plugins/builtin.h"
#include "plugins/spatial/binaural/cpu.h"
#include "plugins/spatial/binaural/decoder.h"
#include "plugins/spatial/binaural/free_field.h"
#include "plugins/spatial/binaural/harmonics.h"
#include "plugins/spatial/binaural/load.h"
#include "plugins/spatial/binaural/room.h"
#include "plugins/spatial/binaural/setup.h"
#include "plugins/spatial/binaural/system_set.h"

enum { SOFA, INPUT, SOURCES, HEAD = SOURCES + WJ_SOURCE_ROWS, SPIN = HEAD + WJ_HEAD_ROWS, FADE_MS };

// A longer response has a room in it, whatever its file says.
static const double longest_blended_s = 0.1;

static const char *const inputs[] = {"sources", "ambix", NULL};

static const wj_param params[] = {
    [SOFA] = {"sofa", WJ_FILE_IN,
              .help = "a free-field or a room set; by default the system's, from libmysofa"},
    [INPUT] = {"input", WJ_CHOICE, .choices = inputs,
               .help = "a source on each channel, or an Ambisonic scene (ACN, SN3D)"},
    [SOURCES] = WJ_SOURCE_PARAMS,
    [HEAD] = WJ_HEAD_PARAMS,
    [SPIN] = {"spin_deg_s", WJ_NUMBER, WJ_LIVE, "deg/s", -720, 720,
              .help = "keeps a scene turning to the left"},
    [FADE_MS] = {"fade_ms", WJ_NUMBER, 0, "ms", 0, 10000, 5, .help = "how long a move takes"},
    {0},
};

typedef struct setup {
    wj_binaural halves;
    wj_flip flip;
    wj_free_field field; // has no shells if it is a room
    wj_room room;
    wj_harmonic_grid grid; // for turning a scene
} setup;

static bool is_zero(const wj_value *value)
{
    for (size_t i = 0; value->given && i < value->count; i++)
        if (value->numbers[i] != 0)
            return false;
    return true;
}

// A value from outside the preset, such as one that the state file has kept, must not stop a load.
static wj_status check_unused(wj_node *node, const wj_value *values, size_t row, const char *cause)
{
    if (!is_zero(&node->written[row]) && !is_zero(&values[row]))
        return wj_refuse(node, &values[row], "%s %s", params[row].name, cause);
    if (!is_zero(&values[row]))
        node->host->warn(node, "%s has no effect: it %s", params[row].name, cause);
    return WJ_OK;
}

static wj_status check_input(wj_node *node, const wj_value *values, uint32_t *order)
{
    const bool is_scene = wj_is_on(&values[INPUT]);
    *order = (uint32_t)sqrt(node->in_channels) - 1;
    if (is_scene && (*order > WJ_MOST_SCENE_ORDER || (*order + 1) * (*order + 1) != node->in_channels))
        return wj_refuse(node, &values[INPUT],
                         "a scene has 1, 4, 9, 16, 25, 36, 49 or 64 channels, but the input has %u",
                         node->in_channels);
    for (size_t row = SOURCES; is_scene && row <= SOURCES + WJ_DISTANCE; row++)
        WJ_TRY(check_unused(node, values, row, "places sources, but the input is a scene"));
    return is_scene ? WJ_OK : check_unused(node, values, SPIN, "turns a scene, so it needs 'input: ambix'");
}

static wj_status use_set(wj_node *node, wj_sofa *sofa, const char *path)
{
    setup *self = node->setup;
    WJ_TRY(wj_sofa_open(sofa, path, node->error));
    const bool is_room = sofa->is_room || (double)sofa->taps > longest_blended_s * sofa->rate_hz;
    if (is_room && self->halves.is_scene)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "a scene needs a free-field set of up to %g s, but %s is a room set",
                       longest_blended_s, path);
    if (is_room && !sofa->is_room)
        node->host->inform(node, "the responses of %s are longer than %g s, so it is played as a room set",
                           path, longest_blended_s);
    WJ_TRY(wj_load_sofa_responses(node, sofa, path));
    if (is_room)
        return wj_room_make(node, sofa, &self->room);
    WJ_TRY(wj_free_field_align(node));
    return wj_free_field_make(node, sofa->sets, sofa->count, &self->field);
}

static wj_status load(wj_node *node, const wj_value *file)
{
    setup *self = node->setup;
    char path[PATH_MAX];
    if (!file->given) {
        WJ_TRY(wj_system_set_find(node, path));
        WJ_TRY(wj_system_set_recall(node, path, &self->field));
        if (self->field.count > 0)
            return WJ_OK;
    }
    if (file->given && (wj_has_extension(file->text, ".wav") || wj_has_extension(file->text, ".npy")))
        return wj_refuse(
            node, file,
            "%s is no SOFA file; for SSR's 720 channels and other plain sets, use the plugin 'bank'",
            file->text);
    wj_sofa sofa;
    const wj_status status = use_set(node, &sofa, file->given ? file->text : path);
    if (status == WJ_OK && !file->given && self->field.count > 0)
        wj_system_set_keep(node, path, sofa.sets);
    wj_sofa_close(&sofa);
    return file->given ? wj_blame(node, file, status) : status;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    setup *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    uint32_t order = 0;
    node->out_channels = WJ_EARS;
    self->halves.is_scene = wj_is_on(&values[INPUT]);
    WJ_TRY(check_input(node, values, &order));
    WJ_TRY(wj_head_configure(node, values + HEAD, &self->flip));
    WJ_TRY(load(node, &values[SOFA]));

    const wj_shell *outermost = self->field.count ? &self->field.shells[self->field.count - 1] : NULL;
    node->coefficient_bytes = node->in_channels * sizeof(wj_bank_setting);
    if (outermost && self->halves.is_scene) {
        WJ_TRY(wj_make_decoder(node, outermost->mesh, order));
        WJ_TRY(wj_harmonic_grid_make(node, order, 2 * node->in_channels + 8, &self->grid));
        node->coefficient_bytes += sizeof(wj_scene_setting);
    }
    wj_bank_lay_out(node, wj_number(&values[FADE_MS]));
    if (self->halves.is_scene) // which has no distances
        return WJ_OK;
    return wj_sources_configure(node, params, SOURCES,
                                outermost ? outermost->radius_m : self->room.least_radius_m);
}

// The gains go into the matrix, since they belong to the channels before those are turned.
static void derive_scene(const wj_node *node, const wj_value *values, wj_rotation head,
                         wj_bank_setting *settings)
{
    wj_scene_setting *scene = (wj_scene_setting *)(settings + node->in_channels);
    scene->spin = (uint32_t)llround(wj_number(&values[SPIN]) / 360 / node->rate_hz * 0x1p32);
    wj_harmonic_rotation(&((const setup *)node->setup)->grid, head, scene->cells);
    for (uint32_t c = 0; c < node->in_channels; c++) {
        const wj_scene_row row = wj_scene_row_of(c);
        const float gain = (float)wj_source_of(values + SOURCES, c).gain;
        for (uint32_t out = row.first_input; out < row.first_input + row.width; out++)
            scene->cells[wj_scene_row_of(out).first_cell + c - row.first_input] *= gain;
        settings[c] = (wj_bank_setting){{{c}, .level = 1}, 1};
    }
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const setup *self = node->setup;
    const wj_head head = wj_head_of(values + HEAD, &self->flip);
    wj_bank_setting *settings = coefficients;
    if (self->halves.is_scene) {
        derive_scene(node, values, head.rotation, settings);
        return;
    }
    for (uint32_t i = 0; i < node->in_channels; i++) {
        const wj_source source = wj_source_of(values + SOURCES, i);
        settings[i] = self->field.count ? wj_free_field_choose(&self->field, wj_source_heard(source, &head))
                                        : wj_room_choose(&self->room, source, &head);
    }
}

const wj_plugin wj_binaural_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "binaural",
    .summary = "Moving sources, rooms or an Ambisonic scene on headphones, for a head that turns",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_binaural_cpu,
    .configure = configure,
    .derive = derive,
    .example = "ears: {plugin: binaural, azimuth_deg: [32, -30]}",
};
