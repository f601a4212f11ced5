#include "preset/import/filter_files.h"

#include "formats/container.h"
#include "formats/fir/coefficients.h"
#include "formats/raw.h"
#include "formats/text.h"
#include "preset/import/yaml_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SIDE_TAPS = 1 << 22, MAX_RAW_TAPS = 1 << 28, MAX_TEXT_BYTES = 256 * 1000 * 1000 };
enum { S8 = 1, S16LE = 2, S16BE = 2, S24LE3 = 3, S24BE3 = 3, S24LE4 = 4, S24BE4 = 4 };
enum { S32LE = 4, S32BE = 4, F32LE = 4, F32BE = 4, F64LE = 8, F64BE = 8 };

#define WITH_BYTES(name, encoding) {name, encoding},
static const struct {
    const char *name;
    size_t bytes;
} raw_formats[] = {WJ_RAW_FORMATS(WITH_BYTES)};
enum { RAW_FORMAT_COUNT = sizeof raw_formats / sizeof *raw_formats };

static wj_status blame(wj_draft *draft)
{
    return wj_within(draft->error, "%s", draft->place);
}

const char *wj_draft_own_folder(wj_draft *draft)
{
    char folder[PATH_MAX];
    wj_path_split(draft->import->path, folder);
    return wj_draft_text(draft, "%s", folder);
}

static const char *with_rate(wj_draft *draft, const char *path)
{
    for (const char *field = NULL; (field = strstr(path, "{rate}"));)
        path = wj_draft_text(draft, "%.*s%.0f%s", (int)(field - path), path, draft->import->rate_hz,
                             field + strlen("{rate}"));
    return path;
}

static bool find_real_folder(const char *path, char real[PATH_MAX + 1], const char **name)
{
    char folder[PATH_MAX];
    *name = wj_path_split(path, folder);
    if (!realpath(folder, real))
        return false;
    if (real[1])
        memcpy(real + strlen(real), "/", 2);
    return true;
}

// Only the folder's links are followed, since people switch filters by moving a link. An absolute path stays
// so, unless it leads into the preset's folder.
static wj_status name_from_preset(wj_draft *draft, const char *path, bool was_absolute, wj_filter_file *file)
{
    const char *field = file->is_pattern ? strstr(path, "{rate}") : NULL, *name = NULL;
    const char *fixed = field ? wj_draft_text(draft, "%.*s", (int)(field - path), path) : path;
    char from[PATH_MAX + 1], to[PATH_MAX + 1];
    if (!find_real_folder(draft->import->preset_path ? draft->import->preset_path : "preset", from, &name) ||
        !find_real_folder(fixed, to, &name))
        return wj_draft_fail(draft, "cannot find the way from the preset's folder to %s", path);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    file->path = wj_draft_text(draft, "%s%s%s", to + shared, name, field ? field : "");
    for (const char *at = from + shared; *at; at++)
        if (*at == '/')
            file->path = was_absolute ? path : wj_draft_text(draft, "../%s", file->path);
    return WJ_OK;
}

static wj_status locate(wj_draft *draft, wj_file_request request, wj_filter_file *file, const char **found)
{
    const bool is_absolute = *request.name == '/';
    file->is_pattern = request.fills_in_rate && strstr(request.name, "{rate}");
    if (strlen(request.name) >= PATH_MAX / 2)
        return wj_draft_fail(draft, "the file's path is too long");
    for (size_t i = 0; i < 2; i++) {
        const char *path =
            is_absolute ? request.name : wj_draft_text(draft, "%s/%s", request.folders[i], request.name);
        *found = file->is_pattern ? with_rate(draft, path) : path;
        if (wj_file_stamp(*found))
            return name_from_preset(draft, path, is_absolute, file);
    }
    const char *name = file->is_pattern ? with_rate(draft, request.name) : request.name;
    if (is_absolute || strcmp(request.folders[0], request.folders[1]) == 0)
        return wj_draft_fail(draft, "there is no file '%s'",
                             is_absolute || strcmp(request.folders[0], ".") == 0 ? name : *found);
    return wj_draft_fail(draft, "there is no file '%s' in '%s' or '%s'", name, request.folders[0],
                         request.folders[1]);
}

static wj_status describe_sound(wj_draft *draft, const char *path, wj_filter_file *file)
{
    wj_sound_reader sound;
    if (wj_sound_open(&sound, path, draft->error) != WJ_OK)
        return blame(draft);
    file->rate_hz = sound.rate_hz;
    file->channels = sound.channels;
    file->frames = sound.frames;
    wj_sound_close(&sound);
    return WJ_OK;
}

// A peer reads a WAV file as raw by skipping its header. We read the header.
static wj_status describe_skipped_header(wj_draft *draft, const char *path, size_t skip, size_t bytes,
                                         wj_filter_file *file)
{
    struct {
        char name[4];
        uint32_t bytes;
    } chunk = {0};
    int fd = -1;
    WJ_TRY(describe_sound(draft, path, file));
    if (wj_input_open(path, &fd, &(uint64_t){0}, draft->error) != WJ_OK)
        return blame(draft);
    const bool is_read =
        skip >= sizeof chunk && pread(fd, &chunk, sizeof chunk, (off_t)(skip - sizeof chunk)) > 0;
    close(fd);
    if (!is_read || memcmp(chunk.name, "data", 4) != 0 || chunk.bytes != file->frames * bytes)
        return wj_draft_fail(draft, "%s is a sound file, and not one channel of that format after %s", path,
                             wj_say_count(skip, "byte").text);
    return WJ_OK;
}

static wj_status describe_raw(wj_draft *draft, const char *path, size_t format, size_t skip,
                              wj_filter_file *file)
{
    const size_t bytes = raw_formats[format].bytes;
    if (skip % bytes != 0)
        return wj_draft_fail(draft,
                             "skipping %s of %s is not a whole number of samples; cut them off the file",
                             wj_say_count(skip, "byte").text, path);
    if (wj_has_extension(path, ".txt") || wj_has_extension(path, ".csv") || wj_has_extension(path, ".tsv") ||
        wj_names_array(path))
        return wj_draft_fail(draft, "%s holds raw samples, but is named like another format; rename it",
                             path);
    wj_sound_reader raw;
    wj_status status = wj_raw_open(&raw, path, format, 1, draft->error);
    if (status == WJ_OK && raw.frames > MAX_RAW_TAPS)
        status =
            wj_fail(draft->error, WJ_BAD_INPUT, "%s has more than the limit of %d taps", path, MAX_RAW_TAPS);
    float *taps = status == WJ_OK ? malloc(raw.frames * sizeof *taps) : NULL;
    if (status == WJ_OK && !taps)
        status = wj_out_of_memory(draft->error);
    wj_error doubt = {0};
    file->skips_check = status == WJ_OK && wj_raw_read(&raw, format, taps, &doubt) != WJ_OK;
    if (file->skips_check && skip == 0)
        wj_draft_note(draft, "%s. It is read as %s does", doubt.message, draft->peer);
    file->format = raw_formats[format].name;
    file->offset = skip / bytes;
    file->frames = raw.frames > file->offset ? raw.frames - file->offset : 0;
    free(taps);
    wj_sound_close(&raw);
    return status == WJ_OK ? WJ_OK : blame(draft);
}

// One number a line, as the peers take it.
static wj_status parse_taps(wj_draft *draft, const char *path, char *text, wj_file_request request,
                            double *taps, size_t *count)
{
    char *rest = text;
    for (size_t number = 1; rest && (request.most_taps == 0 || *count < request.most_taps); number++) {
        const char *line = wj_trim(strsep(&rest, "\n"), " \t", " \t");
        if (number > request.skip_lines && *line && !wj_parse_number(line, &taps[(*count)++]))
            return wj_draft_fail(draft, "line %zu of %s is not one number", number, path);
    }
    return WJ_OK;
}

// Our own reader of text knows headers and tables, so it may find other taps. Then the peer's go into a copy.
static wj_status match_text(wj_draft *draft, const char *path, const double *taps, size_t count,
                            size_t most_offset, wj_filter_file *file)
{
    wj_coefficients ours = {0};
    bool is_same = false;
    if (wj_coefficients_load(path, &ours, &(wj_error){0}) == WJ_OK && ours.channels == 1)
        for (size_t offset = 0; !is_same && offset <= most_offset && offset + count <= ours.count; offset++) {
            size_t i = 0;
            while (i < count && fabs(ours.taps[offset + i] - taps[i]) <= 1e-6 * fabs(taps[i]) + 1e-30)
                i++;
            is_same = i == count;
            file->offset = offset;
        }
    free(ours.taps);
    file->format = "text";
    file->rate_hz = ours.rate_hz;
    file->frames = count;
    file->has_more = file->offset + count < ours.count;
    return is_same ? WJ_OK : wj_draft_make_file(draft, strrchr(path, '/') + 1, taps, count, file);
}

// Loading a text changes its line ends, and so the bytes to skip are counted in the file itself.
static wj_status count_skipped_lines(wj_draft *draft, const char *path, wj_file_request *request)
{
    FILE *stream = fopen(path, "rbe");
    int last = stream ? '\n' : EOF;
    for (size_t i = 0; i < request->skip_bytes && last != EOF; i++) {
        last = getc(stream);
        request->skip_lines += last == '\n';
    }
    if (stream)
        fclose(stream);
    return last == '\n' ? WJ_OK
                        : wj_draft_fail(draft, "skipping %s of %s does not lead to the start of a line",
                                        wj_say_count(request->skip_bytes, "byte").text, path);
}

static wj_status describe_text(wj_draft *draft, const char *path, wj_file_request request,
                               wj_filter_file *file)
{
    char *text = NULL;
    if (wj_text_load(path, MAX_TEXT_BYTES, &text, draft->error) != WJ_OK)
        return blame(draft);
    size_t count = 0;
    double *taps = malloc((strlen(text) / 2 + 1) * sizeof *taps);
    wj_status status = taps ? count_skipped_lines(draft, path, &request) : wj_out_of_memory(draft->error);
    if (status == WJ_OK)
        status = parse_taps(draft, path, text, request, taps, &count);
    if (status == WJ_OK && count > 0)
        status = match_text(draft, path, taps, count, request.skip_lines, file);
    free(taps);
    free(text);
    return status;
}

static wj_status describe(wj_draft *draft, const char *path, wj_file_request *request, wj_filter_file *file)
{
    if (!request->format)
        return describe_sound(draft, path, file);
    if (strcasecmp(request->format, "text") == 0)
        return describe_text(draft, path, *request, file);
    size_t format = 0;
    while (format < RAW_FORMAT_COUNT && strcasecmp(raw_formats[format].name, request->format) != 0)
        format++;
    if (format == RAW_FORMAT_COUNT)
        return wj_draft_fail(draft, "the format '%s' has no equal here", request->format);
    const size_t bytes = raw_formats[format].bytes;
    if (request->most_bytes > 0)
        request->most_taps = (request->most_bytes + bytes - 1) / bytes;
    return wj_has_sound_header(path) ? describe_skipped_header(draft, path, request->skip_bytes, bytes, file)
                                     : describe_raw(draft, path, format, request->skip_bytes, file);
}

wj_status wj_draft_find_file(wj_draft *draft, wj_file_request request, wj_filter_file *file)
{
    const char *path = "";
    *file = (wj_filter_file){.channels = 1};
    WJ_TRY(locate(draft, request, file, &path));
    WJ_TRY(describe(draft, path, &request, file));
    if (file->frames == 0)
        return wj_draft_fail(draft, "%s has no taps to read", path);
    if (request.most_taps > 0 && request.most_taps < file->frames) {
        file->frames = request.most_taps;
        file->has_more = true;
    }
    if (draft->import->rate_hz == 0)
        draft->import->rate_hz = file->rate_hz;
    if (file->rate_hz != 0 && file->rate_hz != draft->import->rate_hz)
        wj_draft_note(draft, "%s is at %.0f Hz, and is resampled. %s plays it out of tune at %.0f Hz",
                      file->path, file->rate_hz, draft->peer, draft->import->rate_hz);
    return WJ_OK;
}

static const char *print_taps(wj_draft *draft, const double *taps, size_t count)
{
    static const char heading[] = "One column per channel\n";
    enum { LINE_ROOM = 20 };
    char *text = wj_arena_allocate(&draft->import->arena, sizeof heading + count * LINE_ROOM, 1);
    char *end = text ? stpcpy(text, heading) : NULL;
    for (size_t i = 0; end && i < count; i++)
        end += snprintf(end, LINE_ROOM, "%.10g\n", taps[i]);
    return wj_draft_keep(draft, text);
}

wj_status wj_draft_make_file(wj_draft *draft, const char *name, const double *taps, size_t count,
                             wj_filter_file *file)
{
    wj_import *import = draft->import;
    if (!import->preset_path)
        return wj_draft_fail(draft, "these taps need a file beside the preset, so name the preset with -o");
    if ((draft->side_taps += count) > MAX_SIDE_TAPS)
        return wj_draft_fail(draft, "the taps that need new files pass the limit of %d", MAX_SIDE_TAPS);
    const char *text = print_taps(draft, taps, count);
    size_t number = 1;
    wj_side_file **side = &import->side_files;
    for (; *side && strcmp((*side)->text, text) != 0; side = &(*side)->next)
        number++;
    if (!*side) {
        char folder[PATH_MAX], stem[WJ_NODE_NAME_ROOM + 1], word[WJ_NODE_NAME_ROOM + 1];
        const char *preset = wj_path_split(import->preset_path, folder);
        wj_make_node_name(wj_draft_text(draft, "%.*s", (int)strcspn(preset, "."), preset), stem);
        wj_make_node_name(name, word);
        if (!(*side = wj_arena_allocate(&import->arena, 1, sizeof **side)))
            return wj_out_of_memory(draft->error);
        **side =
            (wj_side_file){wj_draft_text(draft, "%s-%s-%zu.txt", *stem ? stem : "taps", word, number), text};
    }
    *file = (wj_filter_file){.path = (*side)->name, .channels = 1, .frames = count};
    return WJ_OK;
}
