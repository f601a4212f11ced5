#include "formats/axes_file.h"

#include "base/message.h"
#include "formats/file.h"
#include "formats/sigmf.h"
#include "formats/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_OWN_BYTES = 16 << 20 };
static const double most_sound_hz = 1e7; // as for --rate

void wj_axes_name(const char *array, char path[PATH_MAX + 8])
{
    snprintf(path, PATH_MAX + 8, "%.*s%s", (int)(strrchr(array, '.') - array), array,
             wj_has_extension(array, WJ_SIGMF_DATA) ? WJ_SIGMF_META : ".json");
}

// The caller frees it. NULL unless the file has a list of axes.
static json_t *load(const char *path, bool warns_of_damage)
{
    char *text = NULL;
    if (wj_text_load(path, MAX_OWN_BYTES, &text, &(wj_error){0}) != WJ_OK)
        return NULL;
    json_error_t damage;
    json_t *root = json_loads(text, 0, &damage);
    if (!root && warns_of_damage && strstr(text, "\"axes\""))
        wj_log("warning: %s:%d is not valid JSON, so the rate there is not used", path, damage.line);
    free(text);
    if (json_array_size(json_object_get(root, "axes")) > 0)
        return root;
    json_decref(root);
    return NULL;
}

bool wj_is_axes_file(const char *path)
{
    json_t *root = load(path, false), *axes = json_object_get(root, "axes");
    bool fits = root && json_object_size(root) == 1U + json_is_array(json_object_get(root, "columns")) +
                                                      json_is_array(json_object_get(root, "moves")) +
                                                      json_is_true(json_object_get(root, "power")) +
                                                      json_is_number(json_object_get(root, "sample_hz")) +
                                                      json_is_number(json_object_get(root, "unsigned_zero")) +
                                                      json_is_number(json_object_get(root, "samples")) +
                                                      json_is_string(json_object_get(root, "digest"));
    for (size_t i = 0; fits && i < json_array_size(axes); i++)
        fits = json_unpack_ex(json_array_get(axes, i), NULL, JSON_VALIDATE_ONLY | JSON_STRICT,
                              "{s:s, s:s, s:F, s:F}", "name", "unit", "start", "step") == 0;
    json_decref(root);
    return fits;
}

// The digest keeps a rate from passing to another array that is saved under the same name. A file may be far
// too long to read for that, so it is of the samples' size and of pieces from all over them.
static wj_status digest_array(const wj_array *array, char text[17], wj_error *error)
{
    enum { PIECES = 64, PIECE_BYTES = 4096 };
    const uint64_t bytes = array->count * wj_array_element_bytes(array);
    const uint64_t stride = bytes / PIECES > PIECE_BYTES ? bytes / PIECES : PIECE_BYTES;
    uint64_t digest = bytes;
    for (uint64_t at = 0; at < bytes; at += stride) {
        char piece[PIECE_BYTES] = {0};
        WJ_TRY(wj_input_read(array->fd, array->path, piece,
                             bytes - at < PIECE_BYTES ? bytes - at : PIECE_BYTES, array->data_offset + at,
                             error));
        digest = XXH3_64bits_withSeed(piece, sizeof piece, digest);
    }
    snprintf(text, 17, "%016" PRIx64, digest);
    return WJ_OK;
}

// An array that `write` saves may still grow, so only the length of its rows is noted.
static bool is_of_another(const json_t *root, const wj_array *array)
{
    const json_t *samples = json_object_get(root, "samples");
    const char *noted = json_string_value(json_object_get(root, "digest"));
    char digest[17];
    if (samples)
        return json_number_value(samples) != (double)array->dims[array->rank - 1];
    return noted && (digest_array(array, digest, &(wj_error){0}) != WJ_OK || strcmp(noted, digest) != 0);
}

wj_axes_notes wj_axes_read_notes(const wj_array *array)
{
    wj_axes_notes notes = {0};
    if (array->dataset || array->rank == 0 || !wj_has_extension(array->path, ".npy"))
        return notes;
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.json", array->path); // where they go if the usual name is taken
    json_t *root = load(path, true);
    if (!root) {
        wj_axes_name(array->path, path);
        root = load(path, true);
    }
    json_t *axes = json_object_get(root, "axes");
    const char *unit = "";
    double step = 0;
    notes.is_checked = json_object_get(root, "samples") || json_object_get(root, "digest");
    if (is_of_another(root, array)) {
        wj_log("warning: %s has changed since %s was saved, so the rate there is not used", array->path,
               path);
    } else if ((notes.is_checked || json_array_size(axes) == array->rank) &&
               json_unpack(json_array_get(axes, json_array_size(axes) - 1), "{s:s, s:F}", "unit", &unit,
                           "step", &step) == 0) {
        const double hz = strcmp(unit, "s") == 0 && step > 0
                              ? 1 / step
                              : json_number_value(json_object_get(root, "sample_hz"));
        notes.sample_hz = hz >= 1e-3 && hz <= 1e15 ? hz : 0;
        notes.unsigned_zero = json_number_value(json_object_get(root, "unsigned_zero"));
    }
    json_decref(root);
    return notes;
}

double wj_axes_read_sound_rate(const wj_array *array)
{
    const wj_axes_notes notes = wj_axes_read_notes(array);
    return notes.is_checked && notes.sample_hz <= most_sound_hz ? round(notes.sample_hz) : 0;
}

wj_status wj_axes_check_rate_file(const char *array, wj_error *error)
{
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.json", array);
    if (lstat(path, &(struct stat){0}) == 0 && !wj_is_axes_file(path))
        return wj_fail(error, WJ_BAD_INPUT, "%s holds something else, and the rate would go there", path);
    return WJ_OK;
}

static int add_axis(json_t *root, const char *name, const char *unit, double start, double step)
{
    return json_array_append_new(
        json_object_get(root, "axes"),
        json_pack("{s:s, s:s, s:f, s:f}", "name", name, "unit", unit, "start", start, "step", step));
}

wj_status wj_axes_save_rate(const char *array, const char *const *names, double rate_hz, wj_error *error)
{
    char path[PATH_MAX + 8], digest[17];
    snprintf(path, sizeof path, "%s.json", array);
    WJ_TRY(wj_axes_check_rate_file(array, error));
    wj_array saved;
    WJ_TRY(wj_array_open_stream(&saved, array, error));
    const wj_status digested = digest_array(&saved, digest, error);
    wj_array_close(&saved);
    WJ_TRY(digested);
    json_t *root = json_pack("{s:[], s:s}", "axes", "digest", digest);
    int failed = 0;
    for (; *names; names++)
        failed |= add_axis(root, *names, "", 1, 1);
    failed |= add_axis(root, "time", "s", 0, 1 / rate_hz);
    char *text = failed ? NULL : json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    const wj_status status = text ? wj_output_save_text(path, text, error) : wj_out_of_memory(error);
    free(text);
    json_decref(root);
    return status;
}
