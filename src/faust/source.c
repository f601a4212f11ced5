#include "faust/source.h"

#include "base/message.h"
#include "formats/file.h"
#include "formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 16 * 1000 * 1000 };

typedef struct copier {
    wj_faust_source *source;
    size_t file, line;
    FILE *out;
    wj_error *error;
} copier;

wj_status wj_faust_source_blame(wj_faust_source *source, size_t file, size_t line, wj_error *error)
{
    const wj_faust_file *own = &source->files[file];
    source->has_place = true;
    if (own->is_one_line && line > 1)
        return wj_within(error, "%s:%zu: in line %zu of the code", own->path, own->first_line, line);
    return wj_within(error, "%s:%zu", own->path, own->first_line + line - 1);
}

static bool is_library_name(const char *name)
{
    const char *each = name;
    while (isalnum((unsigned char)*each) || (*each && strchr("._-", *each)))
        each++;
    return !*each && wj_has_extension(name, ".lib");
}

static bool lies_beside(const char *neighbour, const char *name, char path[PATH_MAX])
{
    const char *slash = strrchr(neighbour, '/');
    const int folder = slash && name[0] != '/' ? (int)(slash - neighbour) + 1 : 0;
    return snprintf(path, PATH_MAX, "%.*s%s", folder, neighbour, name) < PATH_MAX && access(path, F_OK) == 0;
}

static wj_status add_file(wj_faust_source *source, const char *path, size_t *index, wj_error *error)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        return wj_fail(error, WJ_BAD_INPUT, "there is no file '%s'", path);
    for (*index = 0; *index < source->count; ++*index)
        if (source->files[*index].real && strcmp(source->files[*index].real, real) == 0)
            return WJ_OK;
    if (source->count == WJ_FAUST_MAX_FILES)
        return wj_fail(error, WJ_BAD_INPUT, "the program has more than the limit of %d files",
                       WJ_FAUST_MAX_FILES);
    wj_faust_file *file = &source->files[source->count++];
    *file = (wj_faust_file){wj_arena_print(&source->arena, "%s", path),
                            wj_arena_print(&source->arena, "%s", real), 1};
    return file->path && file->real ? WJ_OK : wj_out_of_memory(error);
}

// A name is looked for beside the file that has it, then beside the first, and then among Faust's libraries.
static wj_status copy_import(copier *self, const char *name)
{
    wj_faust_source *source = self->source;
    const char *main = source->files[0].path;
    char path[PATH_MAX];
    size_t index = 0;
    if (strstr(name, "://"))
        return wj_fail(self->error, WJ_BAD_INPUT, "cannot import '%s': code is never fetched from a URL",
                       name);
    const bool is_own =
        lies_beside(source->files[self->file].path, name, path) || lies_beside(main, name, path);
    if (!is_own && is_library_name(name)) {
        (void)source->admit(source->context, main, path, &(wj_error){0}); // so that --watch sees it arrive
        fprintf(self->out, "\"%s\"", name);
        return WJ_OK;
    }
    WJ_TRY(source->admit(source->context, main, path, self->error));
    WJ_TRY(add_file(source, path, &index, self->error));
    fprintf(self->out, "\"%zu.dsp\"", index);
    return WJ_OK;
}

static void keep_lines(copier *self, const char *from, const char *end)
{
    for (; from < end; from++) {
        if (*from == '\n') {
            fputc('\n', self->out);
            self->line++;
        }
    }
}

// Faust's strings have no escapes, and it writes them into its C as they are. Each is to stay on one line
// there.
static wj_status copy_string(copier *self, const char *text, size_t length, bool is_import)
{
    char *plain = strndup(text, length);
    if (!plain)
        return wj_out_of_memory(self->error);
    for (char *each = plain; *each; each++)
        if (iscntrl((unsigned char)*each))
            *each = ' ';
    const wj_status status = is_import ? copy_import(self, plain) : WJ_OK;
    if (!is_import)
        fprintf(self->out, "\"%s\"", plain);
    free(plain);
    return status;
}

// The end of a comment, or of a section of documentation, that starts at `text`. NULL if none starts there.
static const char *skip_comment(const char *text, bool *is_closed)
{
    const char *closer = strncmp(text, "/*", 2) == 0       ? "*/"
                         : strncmp(text, "<mdoc>", 6) == 0 ? "</mdoc>"
                                                           : NULL;
    if (!closer)
        return strncmp(text, "//", 2) == 0 ? text + strcspn(text, "\n") : NULL;
    const char *end = strstr(text + 2, closer);
    *is_closed = end;
    return end ? end + strlen(closer) : text;
}

size_t wj_faust_measure_word(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && strncmp(text, word, length) == 0;
}

static wj_status copy_text(copier *self, const char *text)
{
    bool is_import = false, is_closed = true;
    for (const char *end = NULL; *text; text = end) {
        const size_t word = wj_faust_measure_word(text);
        if ((end = skip_comment(text, &is_closed))) {
            if (!is_closed)
                return wj_fail(self->error, WJ_BAD_INPUT, "this comment never ends");
            fputc(' ', self->out);
            keep_lines(self, text, end);
        } else if (*text == '"') {
            if (!(end = strchr(text + 1, '"')))
                return wj_fail(self->error, WJ_BAD_INPUT, "this string never ends");
            WJ_TRY(copy_string(self, text + 1, (size_t)(end++ - text) - 1, is_import));
            keep_lines(self, text, end);
            is_import = false;
        } else {
            end = text + (word ? word : 1);
            if (word)
                is_import = is_word(text, word, "import") || is_word(text, word, "library") ||
                            is_word(text, word, "component");
            fwrite(text, 1, (size_t)(end - text), self->out);
            self->line += *text == '\n';
        }
    }
    return WJ_OK;
}

static wj_status copy_file(wj_faust_source *source, size_t index, const char *text, wj_error *error)
{
    wj_faust_file *file = &source->files[index];
    char *copy = NULL;
    size_t bytes = 0;
    copier self = {source, index, 1, open_memstream(&copy, &bytes), error};
    if (!self.out)
        return wj_out_of_memory(error);
    if (!file->real)
        fputs("import(\"stdfaust.lib\"); ", self.out);
    const wj_status status = copy_text(&self, text);
    file->text = fclose(self.out) == 0 && copy ? wj_arena_print(&source->arena, "%s\n", copy) : NULL;
    free(copy);
    if (status != WJ_OK)
        return wj_faust_source_blame(source, index, self.line, error);
    return file->text ? WJ_OK : wj_out_of_memory(error);
}

wj_status wj_faust_source_read(wj_faust_source *source, wj_faust_file main, wj_error *error)
{
    if (main.text)
        source->files[source->count++] = main;
    else
        WJ_TRY(add_file(source, main.path, &(size_t){0}, error));
    for (size_t i = 0; i < source->count; i++) {
        const char *text = source->files[i].text;
        char *loaded = NULL;
        if (!text)
            WJ_TRY(wj_text_load(source->files[i].path, MAX_FILE_BYTES, &loaded, error));
        const wj_status status = copy_file(source, i, text ? text : loaded ? loaded : "", error);
        free(loaded);
        WJ_TRY(status);
    }
    return WJ_OK;
}
