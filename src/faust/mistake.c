#include "faust/mistake.h"

#include "base/message.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CHARACTERS = 500, MAX_NAME_LENGTH = 128 };
static const double most_search_s = 3;

// Finds "3.dsp : 12" or "3.dsp:12".
static bool find_place(const wj_faust_source *source, const char *log, size_t *file, size_t *line)
{
    for (const char *dot = log; (dot = strstr(dot, ".dsp")); dot++) {
        const char *start = dot, *number = dot + strlen(".dsp");
        while (start > log && isdigit((unsigned char)start[-1]))
            start--;
        number += strspn(number, " :");
        *file = strtoul(start, NULL, 10);
        *line = strtoul(number, NULL, 10);
        if (start < dot && isdigit((unsigned char)*number) && *file<source->count && * line> 0)
            return true;
    }
    return false;
}

// Faust may print whole expressions, and a stack trace.
static void say_in_one_line(const char *log, bool has_place, wj_error *error)
{
    const char *start = strstr(log, "ERROR"), *failure = strstr(log, "ASSERT");
    char text[MOST_CHARACTERS + 1];
    size_t length = 0;
    if (!start && failure) {
        (void)wj_fail(error, WJ_BAD_INPUT, "Faust failed on this program, through a fault of its own");
        return;
    }
    // A place in a standard library stays in the message.
    const bool is_in_library = start && !has_place && memmem(log, (size_t)(start - log), ".lib", 4);
    start = start && !is_in_library ? start + strlen("ERROR") : log;
    if (has_place && strncmp(start, " (file", 6) == 0 && strchr(start, ')'))
        start = strchr(start, ')') + 1;
    start += strspn(start, " :\n");
    const char *subject = strncmp(start, "in ", 3) == 0 ? "a mistake " : "";
    for (; *start && length < MOST_CHARACTERS; start++)
        if (!isspace((unsigned char)*start))
            text[length++] = *start;
        else if (length > 0 && text[length - 1] != ' ')
            text[length++] = ' ';
    while (length > 0 && (text[length - 1] == ' ' || (*start && (unsigned char)text[length - 1] >= 0x80)))
        length--;
    text[length] = '\0';
    (void)wj_fail(error, WJ_BAD_INPUT, "%s%s%s", subject, text, *start ? "..." : "");
}

// The start of the next statement at the top level.
static const char *skip_statement(const char *text)
{
    for (int depth = 0; *text && (*text != ';' || depth > 0); text++) {
        depth += (*text == '{') - (*text == '}');
        if (*text == '"' && strchr(text + 1, '"'))
            text = strchr(text + 1, '"');
    }
    return text + (*text == ';');
}

static size_t line_of(const char *text, const char *place)
{
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static size_t last_line(const char *text)
{
    const char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    return line_of(text, end);
}

// The line of the last definition of a name that the log says is defined twice, or 0.
static size_t find_redefinition(const char *log, const char *text)
{
    static const char *const phrases[] = {"multiple definitions of symbol ", "in the definition of ",
                                          "redefinition of symbols are not allowed : ", NULL};
    const char *const *phrase = phrases;
    while (*phrase && !strstr(log, *phrase))
        phrase++;
    const char *name = *phrase ? strstr(log, *phrase) + strlen(*phrase) : "";
    const size_t length = wj_faust_measure_word(name);
    size_t line = 0;
    for (const char *each = text; length > 0 && *each; each = skip_statement(each)) {
        each += strspn(each, " \t\r\n");
        if (wj_faust_measure_word(each) == length && strncmp(each, name, length) == 0)
            line = line_of(text, each);
    }
    return line;
}

// What Faust notices only at the end of a file, it places beyond the last line.
static size_t correct_line(const char *log, const char *text, size_t line)
{
    if (line <= last_line(text))
        return line;
    line = find_redefinition(log, text);
    return line ? line : last_line(text);
}

static bool fails_alike(wj_tool *faust, const char *name, size_t length, const char *log)
{
    wj_phrase arguments;
    bool succeeded = true;
    snprintf(arguments.text, sizeof arguments.text, "-pn %.*s " WJ_FAUST_ARGUMENTS, (int)length, name);
    return wj_tool_run(faust, arguments.text, &succeeded, &(wj_error){0}) == WJ_OK && !succeeded &&
           strcmp(faust->log, log) == 0;
}

// Faust names no line for blocks that do not fit together, which is the commonest mistake. So each definition
// without parameters is compiled alone, and the first that fails in the same way is to blame, or else
// `process`. Returns 0 if there is neither.
static size_t find_definition(wj_tool *faust, const char *text)
{
    char log[sizeof faust->log];
    const double until_s = faust->spent_s + most_search_s;
    size_t line = 0;
    memcpy(log, faust->log, sizeof log);
    for (const char *name = text; *name; name = skip_statement(name)) {
        name += strspn(name, " \t\r\n");
        const size_t length = wj_faust_measure_word(name);
        const char next = name[length + strspn(name + length, " \t\r\n")];
        if (length == strlen("process") && strncmp(name, "process", length) == 0)
            line = line_of(text, name);
        else if (length > 0 && length < MAX_NAME_LENGTH && next == '=' && faust->spent_s < until_s &&
                 fails_alike(faust, name, length, log))
            return line_of(text, name);
    }
    return line;
}

// Adds the remedy, if the undefined symbol is the prefix of a standard library.
static void suggest_import(const char *text, wj_error *error)
{
    static const char undefined[] = "undefined symbol : ",
                      prefixes[] = " aa an ba co de dm dx ef en fd fi ho it ma mi no os pf pl pm qu re rm ro "
                                   "sf si so sp sy ve vl wa wd ";
    const char *name = error->message + strlen(undefined);
    if (strncmp(error->message, undefined, strlen(undefined)) != 0 || strlen(name) != 2 ||
        strstr(text, "\"stdfaust.lib\""))
        return;
    const char word[] = {' ', name[0], name[1], ' ', '\0'};
    if (strstr(prefixes, word))
        (void)wj_fail(error, WJ_BAD_INPUT, "%s%.2s; begin this file with import(\"stdfaust.lib\");",
                      undefined, word + 1);
}

wj_status wj_faust_report_mistake(wj_tool *faust, wj_faust_source *source, wj_error *error)
{
    static const char missing[] = "unable to open file ";
    size_t file = 0, line = 0;
    const bool has_place = find_place(source, faust->log, &file, &line);
    say_in_one_line(faust->log, has_place, error);
    if (has_place)
        suggest_import(source->files[file].text, error);
    if (has_place)
        return wj_faust_source_blame(source, file, correct_line(faust->log, source->files[file].text, line),
                                     error);
    for (file = 0; file < source->count; file++) // a name that a standard library has too
        if ((line = find_redefinition(faust->log, source->files[file].text)))
            return wj_faust_source_blame(source, file, line, error);
    const bool lacks_file = strncmp(error->message, missing, strlen(missing)) == 0;
    for (file = 0; lacks_file && file < source->count; file++) {
        const char *text = source->files[file].text, *import = strstr(text, error->message + strlen(missing));
        if (import)
            return wj_faust_source_blame(source, file, line_of(text, import), error);
    }
    line = find_definition(faust, source->files[0].text);
    return line ? wj_faust_source_blame(source, 0, line, error) : error->status;
}

// The definitions of an imported file count as the program's own. Those of a library or component do not.
static wj_status refuse_effect_in(wj_faust_source *source, size_t file, bool *is_seen, wj_error *error)
{
    const char *text = source->files[file].text;
    is_seen[file] = true;
    for (const char *name = text; *name; name = skip_statement(name)) {
        name += strspn(name, " \t\r\n");
        const size_t length = wj_faust_measure_word(name);
        const char *next = name + length + strspn(name + length, " \t\r\n(");
        if (length == strlen("effect") && strncmp(name, "effect", length) == 0 && *next == '=') {
            (void)wj_fail(error, WJ_BAD_INPUT,
                          "'effect' is not run behind the voices; make it the 'process' of a second faust "
                          "node after this one, "
                          "or rename it if each voice uses it");
            return wj_faust_source_blame(source, file, line_of(text, name), error);
        }
        if (length != strlen("import") || strncmp(name, "import", length) != 0 || *next != '"')
            continue;
        char *end = NULL;
        const size_t other = strtoul(next + 1, &end, 10);
        if (strncmp(end, ".dsp\"", strlen(".dsp\"")) == 0 && other < source->count && !is_seen[other])
            WJ_TRY(refuse_effect_in(source, other, is_seen, error));
    }
    return WJ_OK;
}

wj_status wj_faust_refuse_effect(wj_faust_source *source, wj_error *error)
{
    return refuse_effect_in(source, 0, (bool[WJ_FAUST_MAX_FILES]){0}, error);
}
