#include "cli/options.h"

#include "base/message.h"
#include "formats/text.h"
#include "preset/import/import.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RUN = 1 << WJ_RUN,
    RENDER = 1 << WJ_RENDER,
    CHECK = 1 << WJ_CHECK,
    RESPONSE = 1 << WJ_RESPONSE,
    MEASURE = 1 << WJ_MEASURE,
    IMPORT = 1 << WJ_IMPORT,
    PLUGINS = 1 << WJ_PLUGINS,
    PRESETS = 1 << WJ_PRESETS,
    BENCH = 1 << WJ_BENCH,
    DOCTOR = 1 << WJ_DOCTOR
};
enum { FIRST_LONG_CODE = 256 };

typedef enum kind {
    FLAG,
    FILE_NAME,
    TEXT,
    SINGLE_TEXT, // which may not be given twice
    SETTING,
    NETWORK,
    WORD,
    LISTED_NUMBER,
    NUMBER,
    WHOLE,
    NUMBER_OR_ENDLESS
} kind;

typedef struct option_row {
    const char *name;
    const char *argument; // for a WORD or a LISTED_NUMBER, its choices
    unsigned commands;
    kind kind;
    size_t offset;
    const char *help;
    double min, max;
    char letter;
} option_row;

#define AT(field) offsetof(wj_options, field)

// clang-format off
static const option_row rows[] = {
    {"input", "FILE", RENDER, FILE_NAME, AT(input), "a sound file, or .npy as [channel][sample]", .letter = 'i'},
    {"output", "FILE", RENDER, FILE_NAME, AT(output), "a .wav, .flac or .npy", .letter = 'o'},
    {"output", "FILE", RESPONSE, FILE_NAME, AT(output), "a table as .csv, or a figure as .svg", .letter = 'o'},
    {"output", "FILE", IMPORT, FILE_NAME, AT(output), "the new preset (standard output)", .letter = 'o'},
    {"output", "FILE", MEASURE, FILE_NAME, AT(output), "a new .wav or .npy, as [played][heard][tap]", .letter = 'o'},
    {"play", "PORTS", MEASURE, SINGLE_TEXT, AT(play), "the JACK ports to sweep in turn, with commas between them"},
    {"listen", "PORTS", MEASURE, SINGLE_TEXT, AT(listen), "the JACK ports to record"},
    {"band-hz", "LOW,HIGH", MEASURE, SINGLE_TEXT, AT(band), "the band that every played port can take; required"},
    {"level-db", "LEVEL", MEASURE, NUMBER, AT(level_db), "the sweep's peak (-40)", -120, 0},
    {"duration", "SECONDS", MEASURE, NUMBER, AT(duration_s), "of each sweep (5, or what the band needs)", 0.1, 120},
    {"tail", "SECONDS", MEASURE, NUMBER, AT(tail_s), "the length of each response, with the latency (2)", 0.05, 30},
    {"name", "NAME", MEASURE, TEXT, AT(name), "of the JACK client (warpjack-measure)"},
    {"volume-db", "LEVEL", IMPORT, NUMBER, AT(volume_db), "where the preset's volume starts (-20)",
     WJ_LOWEST_IMPORTED_VOLUME_DB, 0},
    {"bits", "16|24", RENDER, LISTED_NUMBER, AT(bits), "writes dithered integers (float32; 24 in a .flac)"},
    {"events", "FILE", RENDER, FILE_NAME, AT(events), "plays a table of time_s,address,value... as OSC messages"},
    {"midi", "FILE", RENDER, FILE_NAME, AT(midi), "plays a Standard MIDI File, as if into the port midi_in"},
    {"set", "NODE/KEY=VALUE", RUN | RENDER | CHECK | RESPONSE | BENCH, SETTING, 0,
     "changes a value of the preset; repeatable"},
    {"backend", "auto|cuda|cpu", ~0U & ~(PRESETS | DOCTOR | IMPORT | RESPONSE | MEASURE), WORD, AT(backend), "where to compute (auto)"},
    {"device", "N", ~0U & ~(PRESETS | IMPORT | RESPONSE | MEASURE), WHOLE, AT(device), "which GPU (0)", 0, 1023},
    {"name", "NAME", RUN, TEXT, AT(name), "of the JACK client (warpjack)"},
    {"server", "NAME", RUN | MEASURE | BENCH | DOCTOR, TEXT, AT(server), "of the JACK server"},
    {"osc", "[HOST:]PORT|off", RUN, TEXT, AT(osc), "where to listen (127.0.0.1:9000)"},
    {"http", "[HOST:]PORT", RUN, TEXT, AT(http), "serves the web page and OSCQuery (off)"},
    {"announce", NULL, RUN, FLAG, AT(announce), "publishes those two ports by mDNS, through Avahi"},
    {"allow", "CIDR", RUN, NETWORK, AT(access), "only this network may send; repeatable"},
    {"context", "first-call|early", RUN, WORD, AT(context), "when to build the CUDA context (first-call)"},
    {"launch", "ahead|in-period", RUN | BENCH, WORD, AT(launch), "when a period's GPU work is launched (ahead)"},
    {"deadline", "MS|none", RUN, NUMBER_OR_ENDLESS, AT(deadline_ms),
     "how long a callback waits (80% of a period)", 0.001, 1000},
    {"pipeline", "PERIODS", RUN, WHOLE, AT(pipeline), "latency to add as slack for the GPU (0)", 0, 64},
    {"wait", "SECONDS|forever", RUN, NUMBER_OR_ENDLESS, AT(wait_s), "for JACK to start (10)", 0, 1e9},
    {"state", "FILE", RUN, FILE_NAME, AT(state), "keeps values and the scene across restarts"},
    {"watch", NULL, RUN, FLAG, AT(watch), "reloads when the preset or its files change"},
    {"period", "FRAMES", RENDER | CHECK | BENCH, WHOLE, AT(period),
     "frames in a block (render: up to 8192, 64 with --events or --midi; check: 1024; bench: 256)", WJ_MIN_PERIOD, WJ_MAX_PERIOD},
    {"rate", "HZ", RENDER | CHECK | RESPONSE | BENCH, WHOLE, AT(rate_hz), "the sample rate (the input's, or 48000)", 1, 1e7},
    {"duration", "SECONDS", RUN | RENDER | BENCH, NUMBER, AT(duration_s), "stops after this much sound",
     1e-6, 1e9},
    {"tail", "SECONDS", RENDER, NUMBER, AT(tail_s), "goes on this long after the input (0)", 0, 1e6},
    {"stats", "FILE", RUN | RENDER, FILE_NAME, AT(stats), "writes counts and callback times as JSON at exit"},
    {"json", NULL, PLUGINS | PRESETS | BENCH | DOCTOR, FLAG, AT(json), "prints JSON"},
    {"markdown", NULL, PLUGINS, FLAG, AT(markdown), "prints a reference page"},
    {"validate", NULL, PLUGINS, FLAG, AT(validate), "tries the plugin at odd periods and at the ends of its ranges"},
    {"small", NULL, BENCH, FLAG, AT(small), "shrinks the workload, to try it quickly"},
    {"odd", NULL, BENCH, FLAG, AT(odd), "takes odd sizes near the workload's own"},
    {"help", NULL, ~0U, FLAG, AT(help), "prints this", .letter = 'h'},
};
// clang-format on
enum { ROW_COUNT = sizeof rows / sizeof *rows };

static wj_status read_word(const option_row *row, const char *text, int *index, wj_error *error)
{
    wj_phrase choices;
    snprintf(choices.text, sizeof choices.text, "%s", row->argument);
    wj_guess guess = {.word = text};
    *index = 0;
    for (char *rest = choices.text, *word = NULL; (word = strsep(&rest, "|")); ++*index) {
        if (strcmp(word, text) == 0)
            return WJ_OK;
        wj_guess_offer(&guess, word);
    }
    return wj_fail(error, WJ_BAD_INPUT, "--%s takes %s, not '%s'%s", row->name, row->argument, text,
                   wj_say_guess(&guess).text);
}

static wj_status read_number(const option_row *row, const char *text, double *number, wj_error *error)
{
    if (row->kind == NUMBER_OR_ENDLESS && strcmp(text, strchr(row->argument, '|') + 1) == 0)
        *number = INFINITY;
    else if (!wj_parse_number(text, number) || *number < row->min || *number > row->max ||
             (row->kind == WHOLE && *number != floor(*number)))
        return wj_fail(error, WJ_BAD_INPUT, "--%s takes a %snumber from %.10g to %.10g, not '%s'", row->name,
                       row->kind == WHOLE ? "whole " : "", row->min, row->max, text);
    return WJ_OK;
}

static wj_status apply(const option_row *row, const char *text, wj_options *options, wj_error *error)
{
    void *field = (char *)options + row->offset;
    switch (row->kind) {
    case FLAG:
        *(bool *)field = true;
        return WJ_OK;
    case FILE_NAME:
    case SINGLE_TEXT:
        if (*(const char **)field)
            return wj_fail(error, WJ_BAD_INPUT, "--%s is given twice", row->name);
        // fall through
    case TEXT:
        *(const char **)field = text;
        return WJ_OK;
    case SETTING:
        options->settings[options->setting_count++] = text;
        return WJ_OK;
    case NETWORK:
        return wj_access_add(field, "--allow", text, error);
    case WORD:
        return read_word(row, text, field, error);
    case LISTED_NUMBER:
        *(double *)field = strtod(text, NULL);
        return read_word(row, text, &(int){0}, error);
    default:
        return read_number(row, text, field, error);
    }
}

static int code_of(const option_row *row)
{
    return row->letter ? row->letter : FIRST_LONG_CODE + (int)(row - rows);
}

static wj_status refuse_option(wj_subcommand command, const char *typed, wj_error *error)
{
    wj_phrase name;
    const char *start = typed + strspn(typed, "-");
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(start, "="), start);
    wj_guess guess = {.word = name.text};
    for (const option_row *row = rows; row < rows + ROW_COUNT; row++)
        if (row->commands & 1U << command)
            wj_guess_offer(&guess, row->name);
    return wj_fail(error, WJ_BAD_INPUT, "this command has no option '%s'%s", typed,
                   wj_say_guess(&guess).text);
}

wj_status wj_options_parse(wj_subcommand command, int count, char **arguments, wj_options *options,
                           wj_error *error)
{
    *options = (wj_options){.arguments = arguments,
                            .name = "warpjack",
                            .osc = "9000",
                            .wait_s = 10,
                            .volume_db = -20,
                            .launch = command == WJ_RUN || command == WJ_BENCH ? WJ_LAUNCH_AHEAD
                                                                               : WJ_LAUNCH_IN_PERIOD,
                            .settings = calloc((size_t)count, sizeof(char *))};
    if (!options->settings)
        return wj_out_of_memory(error);
    if (command == WJ_MEASURE) {
        options->name = "warpjack-measure";
        options->level_db = -40;
        options->tail_s = 2;
    }
    struct option known[ROW_COUNT + 1] = {{0}}, *end = known;
    for (const option_row *row = rows; row < rows + ROW_COUNT; row++)
        if (row->commands & 1U << command)
            *end++ = (struct option){row->name, row->argument ? required_argument : no_argument, NULL,
                                     code_of(row)};

    char letters[2 * ROW_COUNT + 2] = ":", *letter = letters + 1;
    for (const option_row *row = rows; row < rows + ROW_COUNT; row++)
        if (row->commands & 1U << command && row->letter)
            letter += sprintf(letter, "%c%s", row->letter, row->argument ? ":" : "");

    for (int code = 0; (code = getopt_long(count, arguments, letters, known, NULL)) >= 0;) {
        if (code == ':')
            return wj_fail(error, WJ_BAD_INPUT, "%s needs a value", arguments[optind - 1]);
        if (code == '?')
            return refuse_option(command,
                                 optopt > 0 && optopt < FIRST_LONG_CODE ? (char[]){'-', (char)optopt, 0}
                                                                        : arguments[optind - 1],
                                 error);
        for (const option_row *row = rows; row < rows + ROW_COUNT; row++)
            if (row->commands & 1U << command && code == code_of(row))
                WJ_TRY(apply(row, optarg, options, error));
    }
    options->operand = arguments[optind];
    if (optind + 1 < count)
        return wj_fail(
            error, WJ_BAD_INPUT, "'%s' is one argument too many%s", arguments[optind + 1],
            command == WJ_RENDER
                ? "; name files with -i and -o, as in 'warpjack render PRESET -i in.wav -o out.wav'"
                : "");
    return WJ_OK;
}

void wj_options_print_help(wj_subcommand command)
{
    for (const option_row *row = rows; row < rows + ROW_COUNT; row++) {
        if (!(row->commands & 1U << command))
            continue;
        char usage[64];
        snprintf(usage, sizeof usage, "--%s %s", row->name, row->argument ? row->argument : "");
        printf("  %s %-27s %s\n", row->letter ? (char[]){'-', row->letter, ',', 0} : "   ", usage, row->help);
    }
}
