#include "formats/sigmf.h"

#include "base/message.h"
#include "formats/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_META_BYTES = 64 << 20, MOST_CHANNELS = 1 << 20 };
static const json_int_t most_count = (json_int_t)1 << 56, most_frame = (json_int_t)1 << 32;

#define BOTH_ORDERS(type) type "_le", type "_be"
#define TYPES(kind)                                                                                          \
    BOTH_ORDERS(kind "f32"), BOTH_ORDERS(kind "f64"), BOTH_ORDERS(kind "i32"), BOTH_ORDERS(kind "i16"),      \
        BOTH_ORDERS(kind "u32"), BOTH_ORDERS(kind "u16"), kind "i8", kind "u8"
const char *const wj_sigmf_types[] = {TYPES("c"), TYPES("r"), NULL};

void wj_sigmf_read_type(const char *name, wj_scalar *part, bool *is_complex)
{
    *is_complex = name[0] == 'c';
    *part = (wj_scalar){name[1], strtoul(name + 2, NULL, 10) / 8, strstr(name, "_be")};
}

void wj_sigmf_name(const char *path, const char *extension, char other[PATH_MAX])
{
    snprintf(other, PATH_MAX, "%.*s%s", (int)(strlen(path) - strlen(extension)), path, extension);
}

// Some programs give bytes an order too.
static wj_status read_datatype(const json_t *global, wj_sigmf *meta, wj_error *error)
{
    const char *name = json_string_value(json_object_get(global, "core:datatype"));
    if (!name)
        return wj_fail(error, WJ_BAD_INPUT, "'global' has no core:datatype");
    for (const char *const *type = wj_sigmf_types; *type; type++) {
        const char *rest = strncmp(name, *type, strlen(*type)) == 0 ? name + strlen(*type) : "?";
        if (!*rest || (strchr(*type, '8') && (strcmp(rest, "_le") == 0 || strcmp(rest, "_be") == 0))) {
            wj_sigmf_read_type(*type, &meta->part, &meta->is_complex);
            return WJ_OK;
        }
    }
    return wj_fail(error, WJ_BAD_INPUT,
                   "core:datatype is '%.40s', and must be such as cf32_le, ri16_be or cu8", name);
}

// Leaves `count` as it is if the key is missing.
static wj_status read_count(const json_t *object, const char *key, uint64_t *count, wj_error *error)
{
    const json_t *value = json_object_get(object, key);
    const double number = json_number_value(value);
    if (value &&
        !(json_is_number(value) && number >= 0 && number <= (double)most_count && number == floor(number)))
        return wj_fail(error, WJ_BAD_INPUT, "%s must be a whole number from 0 to 2^56", key);
    if (value)
        *count = json_is_integer(value) ? (uint64_t)json_integer_value(value) : (uint64_t)number;
    return WJ_OK;
}

static wj_status read_global(json_t *global, wj_sigmf *meta, wj_error *error)
{
    const json_t *rate = json_object_get(global, "core:sample_rate"),
                 *dataset = json_object_get(global, "core:dataset");
    uint64_t channels = 1;
    WJ_TRY(read_datatype(global, meta, error));
    WJ_TRY(read_count(global, "core:num_channels", &channels, error));
    WJ_TRY(read_count(global, "core:trailing_bytes", &meta->trailing_bytes, error));
    meta->channels = channels;
    meta->sample_hz = json_number_value(rate);
    if (channels < 1 || channels > MOST_CHANNELS)
        return wj_fail(error, WJ_BAD_INPUT, "core:num_channels must be from 1 to %d", MOST_CHANNELS);
    if (rate && !(meta->sample_hz >= 1e-6 && meta->sample_hz <= 1e15))
        return wj_fail(error, WJ_BAD_INPUT, "core:sample_rate must be a number from 1e-6 to 1e15");
    if (json_is_true(json_object_get(global, "core:metadata_only")))
        return wj_fail(error, WJ_BAD_INPUT, "it has core:metadata_only, and so no samples");
    if (dataset && (json_string_length(dataset) == 0 || json_string_length(dataset) >= sizeof meta->dataset))
        return wj_fail(error, WJ_BAD_INPUT, "core:dataset must name a file");
    snprintf(meta->dataset, sizeof meta->dataset, "%s", dataset ? json_string_value(dataset) : "");
    return WJ_OK;
}

// In a recording that goes on from another, captures may count from its `core:offset`.
static wj_status read_captures(const json_t *list, uint64_t offset, wj_sigmf *meta, wj_error *error)
{
    const size_t count = json_array_size(list);
    if (list && !json_is_array(list))
        return wj_fail(error, WJ_BAD_INPUT, "'captures' must be a list");
    meta->capture_count = count > 0 ? count : 1;
    if (!(meta->captures = calloc(meta->capture_count, sizeof *meta->captures)))
        return wj_out_of_memory(error);
    meta->captures->global_index = -1;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        wj_sigmf_capture *capture = &meta->captures[i];
        uint64_t global_index = UINT64_MAX;
        WJ_TRY(read_count(item, "core:sample_start", &capture->start, error));
        WJ_TRY(read_count(item, "core:global_index", &global_index, error));
        WJ_TRY(read_count(item, "core:header_bytes", &capture->header_bytes, error));
        offset = i == 0 && capture->start < offset ? 0 : offset;
        if (capture->start < offset || (i > 0 && capture->start - offset < capture[-1].start))
            return wj_fail(error, WJ_BAD_INPUT,
                           "the captures are not in the order of their core:sample_start");
        capture->start -= offset;
        capture->global_index = global_index == UINT64_MAX ? -1 : (int64_t)global_index;
        capture->is_dropped = json_is_true(json_object_get(item, "warpjack:dropped"));
    }
    return WJ_OK;
}

static bool read_axis(json_t *item, wj_axis *axis)
{
    const char *name = NULL, *unit = NULL;
    json_int_t count = 0;
    if (json_unpack(item, "{s:s, s:s, s:F, s:F, s:I}", "name", &name, "unit", &unit, "start", &axis->start,
                    "step", &axis->step, "count", &count) != 0 ||
        strlen(name) >= sizeof axis->name || strlen(unit) >= sizeof axis->unit || count < 1 ||
        count > most_frame)
        return false;
    snprintf(axis->name, sizeof axis->name, "%s", name);
    snprintf(axis->unit, sizeof axis->unit, "%s", unit);
    axis->count = (size_t)count;
    return true;
}

static wj_status read_frame(json_t *frame, wj_shape *shape, wj_error *error)
{
    json_t *axes = NULL;
    int is_power = false, has_sync = false;
    if (!frame)
        return WJ_OK;
    bool is_good = json_unpack(frame, "{s:o, s?F, s?F, s?F, s?F, s?b, s?b}", "axes", &axes, "interval_s",
                               &shape->interval_s, "carrier_hz", &shape->carrier_hz, "center_offset_hz",
                               &shape->center_offset_hz, "wave_speed", &shape->wave_speed, "power", &is_power,
                               "sync", &has_sync) == 0 &&
                   json_array_size(axes) >= 1 && json_array_size(axes) <= WJ_MAX_AXES &&
                   shape->interval_s >= 0 && shape->interval_s <= 1e9 && shape->wave_speed >= 0;
    double elements = 1;
    for (; is_good && shape->rank < json_array_size(axes); shape->rank++) {
        is_good = read_axis(json_array_get(axes, shape->rank), &shape->axes[shape->rank]);
        elements *= (double)shape->axes[shape->rank].count;
    }
    shape->is_power = is_power;
    shape->has_sync = has_sync;
    return is_good && elements <= (double)most_frame
               ? WJ_OK
               : wj_fail(error, WJ_BAD_INPUT, "warpjack:frame is not as warpjack writes it");
}

static wj_status read_root(json_t *root, wj_sigmf *meta, wj_error *error)
{
    json_t *global = json_object_get(root, "global");
    uint64_t offset = 0;
    WJ_TRY(read_global(global, meta, error));
    WJ_TRY(read_count(global, "core:offset", &offset, error));
    WJ_TRY(read_captures(json_object_get(root, "captures"), offset, meta, error));
    return read_frame(meta->channels == 1 ? json_object_get(global, "warpjack:frame") : NULL, &meta->shape,
                      error);
}

wj_status wj_sigmf_load(const char *path, wj_sigmf *meta, wj_error *error)
{
    char *text = NULL;
    json_error_t fault;
    *meta = (wj_sigmf){0};
    WJ_TRY(wj_text_load(path, MOST_META_BYTES, &text, error));
    json_t *root = json_loads(text, 0, &fault);
    free(text);
    if (!root)
        return wj_fail(error, WJ_BAD_INPUT, "%s:%d: this is not JSON: %s", path, fault.line, fault.text);
    const wj_status status = read_root(root, meta, error);
    json_decref(root);
    return status == WJ_OK ? WJ_OK : wj_within(error, "%s", path);
}

static json_t *append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *describe_global(const wj_shape *shape)
{
    const wj_axis *last = &shape->axes[shape->rank - 1];
    json_t *axes = json_array();
    for (const wj_axis *axis = shape->axes; axis <= last; axis++)
        axes = append(axes,
                      json_pack("{s:s, s:s, s:f, s:f, s:I}", "name", axis->name, "unit", axis->unit, "start",
                                axis->start, "step", axis->step, "count", (json_int_t)axis->count));
    const double rate_hz = strcmp(last->unit, "s") == 0 && last->step > 0 ? 1 / last->step : 0;
    const bool is_whole = fabs(rate_hz - round(rate_hz)) < 1e-12 * rate_hz; // but for the two divisions
    // clang-format off
    return json_pack("{s:s, s:s, s:o*, s:s, s:[{s:s, s:s, s:b}], s:{s:o, s:f, s:f, s:f, s:f, s:b, s:b}}",
                     "core:datatype", shape->element == WJ_COMPLEX64 ? "cf32_le" : "rf32_le",
                     "core:version", "1.2.0",
                     "core:sample_rate", rate_hz > 0 ? json_real(is_whole ? round(rate_hz) : rate_hz) : NULL,
                     "core:recorder", "warpjack",
                     "core:extensions", "name", "warpjack", "version", "1.0.0", "optional", true,
                     "warpjack:frame", "axes", axes, "interval_s", shape->interval_s, "carrier_hz", shape->carrier_hz,
                     "center_offset_hz", shape->center_offset_hz, "wave_speed", shape->wave_speed,
                     "power", shape->is_power, "sync", shape->has_sync);
    // clang-format on
}

char *wj_sigmf_describe(const wj_shape *shape, const wj_sigmf_capture *captures, size_t count)
{
    json_t *list = json_array();
    for (const wj_sigmf_capture *capture = captures; capture < captures + count; capture++)
        list = append(list, json_pack("{s:I, s:I, s:o*}", "core:sample_start", (json_int_t)capture->start,
                                      "core:global_index", (json_int_t)capture->global_index,
                                      "warpjack:dropped", capture->is_dropped ? json_true() : NULL));
    json_t *root =
        json_pack("{s:o, s:o, s:[]}", "global", describe_global(shape), "captures", list, "annotations");
    char *text = root ? json_dumps(root, JSON_INDENT(2)) : NULL;
    json_decref(root);
    return text;
}
