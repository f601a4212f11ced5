#include "formats/axes_file.h"

#include "formats/file.h"
#include "formats/sigmf.h"
#include "formats/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OWN_BYTES = 16 << 20 };

void wj_axes_name(const char *array, char path[PATH_MAX + 8])
{
    snprintf(path, PATH_MAX + 8, "%.*s%s", (int)(strrchr(array, '.') - array), array,
             wj_has_extension(array, WJ_SIGMF_DATA) ? WJ_SIGMF_META : ".json");
}

// The caller frees it. NULL unless the file has a list of axes.
static json_t *load(const char *path)
{
    char *text = NULL;
    if (wj_text_load(path, MAX_OWN_BYTES, &text, &(wj_error){0}) != WJ_OK)
        return NULL;
    json_t *root = json_loads(text, 0, NULL);
    free(text);
    if (json_array_size(json_object_get(root, "axes")) > 0)
        return root;
    json_decref(root);
    return NULL;
}

bool wj_is_axes_file(const char *path)
{
    json_t *root = load(path), *axes = json_object_get(root, "axes");
    bool fits = root && json_object_size(root) == 1U + json_is_array(json_object_get(root, "columns")) +
                                                      json_is_array(json_object_get(root, "moves")) +
                                                      json_is_true(json_object_get(root, "power")) +
                                                      json_is_number(json_object_get(root, "sample_hz")) +
                                                      json_is_number(json_object_get(root, "unsigned_zero")) +
                                                      json_is_string(json_object_get(root, "digest"));
    for (size_t i = 0; fits && i < json_array_size(axes); i++)
        fits = json_unpack_ex(json_array_get(axes, i), NULL, JSON_VALIDATE_ONLY | JSON_STRICT,
                              "{s:s, s:s, s:F, s:F}", "name", "unit", "start", "step") == 0;
    json_decref(root);
    return fits;
}

wj_axes_notes wj_axes_read_notes(const char *array, size_t rank)
{
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.json", array); // where they go if the usual name is taken
    json_t *root = load(path);
    wj_axes_name(array, path);
    root = root ? root : load(path);
    json_t *axes = json_object_get(root, "axes");
    wj_axes_notes notes = {0};
    const char *unit = "";
    double step = 0;
    if (json_array_size(axes) == rank &&
        json_unpack(json_array_get(axes, rank - 1), "{s:s, s:F}", "unit", &unit, "step", &step) == 0) {
        const double hz = strcmp(unit, "s") == 0 && step > 0
                              ? 1 / step
                              : json_number_value(json_object_get(root, "sample_hz"));
        notes.sample_hz = hz >= 1e-3 && hz <= 1e15 ? hz : 0;
        notes.unsigned_zero = json_number_value(json_object_get(root, "unsigned_zero"));
        const char *digest = json_string_value(json_object_get(root, "digest"));
        notes.digest = digest ? strtoull(digest, NULL, 16) : 0;
    }
    json_decref(root);
    return notes;
}
