#include "cli/listing.h"

#include "base/message.h"
#include "preset/params.h"

#include <string.h>

static const char *const port_names[] = {
    [WJ_PORT_NONE] = "none", [WJ_PORT_SIGNAL] = "signal", [WJ_PORT_FRAMES] = "frames"};
static const char *const type_names[] = {[WJ_NUMBER] = "number",        [WJ_INTEGER] = "integer",
                                         [WJ_SWITCH] = "switch",        [WJ_CHOICE] = "choice",
                                         [WJ_FILE_IN] = "file to read", [WJ_FILE_OUT] = "file to write",
                                         [WJ_RECORD] = "mapping",       [WJ_TEXT] = "text",
                                         [WJ_MESSAGE] = "OSC message"};

static void print_default(const wj_param *param)
{
    if (param->follows)
        printf(", default as %s", param->follows);
    else if (wj_param_has_default(param) && param->type == WJ_CHOICE)
        printf(", default %s", param->choices[(size_t)param->initial]);
    else if (wj_param_has_default(param) && param->type == WJ_SWITCH)
        printf(", default %s", param->initial != 0 ? "true" : "false");
    else if (wj_param_has_default(param))
        printf(", default %.10g", param->initial);
}

static const char *help_of(const wj_param *param)
{
    return param->help ? param->help : "";
}

static bool has_range(const wj_param *param)
{
    return (param->type <= WJ_INTEGER && !(param->flags & WJ_READOUT)) || wj_param_is_file_or_number(param);
}

// As in "-144 to 60 dB, default 0, per channel, live".
static void print_values(const wj_param *param, const char *between_choices)
{
    static const struct {
        uint32_t flag;
        const char *words;
    } traits[] = {{WJ_REQUIRED, "required"},
                  {WJ_PER_CHANNEL, "per channel"},
                  {WJ_PER_INPUT, "per input"},
                  {WJ_PER_VOICE, "per voice"},
                  {WJ_PER_INSTANCE, "per instance"},
                  {WJ_PRESET_ONLY, "only in the preset"},
                  {WJ_OWNER_ONLY, "not over the network"},
                  {WJ_LIVE, "live"},
                  {WJ_TRIGGER, "trigger"},
                  {WJ_READOUT, "readout"}};
    if (param->flags & WJ_LIST)
        printf(param->type <= WJ_CHOICE ? "rows of values, each " : "a list, each a ");
    if (param->length)
        printf("%s%zu values, each ", param->flags & WJ_UP_TO_LENGTH ? "1 to " : "", param->length);
    for (size_t i = 0; param->choices && param->choices[i]; i++)
        printf("%s%s", i ? between_choices : "", param->choices[i]);
    if (wj_param_is_file_or_number(param))
        printf("%s, or ", type_names[param->type]);
    if (has_range(param))
        printf("%s%.10g to %.10g", param->choices ? ", or " : "", param->min, param->max);
    else if (!param->choices)
        printf("%s", type_names[param->type]);
    if (param->unit)
        printf(" %s", param->unit);
    print_default(param);
    for (size_t i = 0; i < sizeof traits / sizeof *traits; i++)
        if (param->flags & traits[i].flag)
            printf(", %s", traits[i].words);
}

static void print_table(const wj_param *table, int indent)
{
    for (const wj_param *param = table; param->name; param++) {
        printf("%*s%-*s %s\n%*s(", indent, "", 18 - indent, param->name, help_of(param), 19, "");
        print_values(param, "|");
        puts(")");
        if (param->fields)
            print_table(param->fields, indent + 2);
    }
}

static void print_example(const char *example)
{
    for (size_t length = 0; *example; example += length + (example[length] == '\n')) {
        length = strcspn(example, "\n");
        printf("    %.*s\n", (int)length, example);
    }
}

void wj_print_plugin_line(const wj_plugin *plugin)
{
    printf("%-12s %-6s -> %-6s  %s\n", plugin->name, port_names[plugin->input], port_names[plugin->output],
           plugin->summary);
}

void wj_print_plugin(const wj_plugin *plugin)
{
    printf("%s: %s (%s -> %s)\n\n", plugin->name, plugin->summary, port_names[plugin->input],
           port_names[plugin->output]);
    print_table(plugin->params, 2);
    if (plugin->output == WJ_PORT_SIGNAL)
        print_table((wj_param[]){wj_bypass_param, {0}}, 2);
    if (plugin->example) {
        puts("\nFor example:");
        print_example(plugin->example);
    }
}

static void print_escaped(const char *text)
{
    for (; *text; text++)
        printf("%s%c", strchr("\\|<>*[]`&", *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
}

static void print_markdown_rows(const wj_param *table, const char *prefix)
{
    for (const wj_param *param = table; param->name; param++) {
        printf("| `%s%s` | ", prefix, param->name);
        print_values(param, " / ");
        printf(" | ");
        print_escaped(help_of(param));
        puts(" |");
        wj_phrase longer;
        snprintf(longer.text, sizeof longer.text, "%s%s/%s", prefix, param->name,
                 param->flags & WJ_LIST ? "N/" : "");
        if (param->fields)
            print_markdown_rows(param->fields, longer.text);
    }
}

void wj_print_plugin_markdown(const wj_plugin *plugin)
{
    printf("\n## %s\n\n", plugin->name);
    print_escaped(plugin->summary);
    printf(" (%s%s → %s).\n\n", plugin->flags & WJ_TAKES_SIGNALS ? "signal or " : "",
           port_names[plugin->input], port_names[plugin->output]);
    if (plugin->example) {
        print_example(plugin->example);
        puts("");
    }
    puts("| Key | Values | Meaning |\n|---|---|---|");
    print_markdown_rows(plugin->params, "");
}

// json_pack and the _new functions take over their arguments, and fail on NULL, so one check serves for all.
static json_t *append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *points_to_json(const wj_scale_point *point)
{
    json_t *points = json_array();
    for (; point->label; point++)
        points = append(points, json_pack("{s:s, s:f}", "label", point->label, "number", point->number));
    return points;
}

static json_t *table_to_json(const wj_param *table)
{
    json_t *rows = json_array();
    for (const wj_param *param = table; param->name; param++) {
        json_t *choices = param->choices ? json_array() : NULL;
        for (size_t i = 0; param->choices && param->choices[i]; i++)
            choices = append(choices, json_string(param->choices[i]));

        json_t *initial = !wj_param_has_default(param) ? NULL
                          : param->type == WJ_CHOICE   ? json_string(param->choices[(size_t)param->initial])
                          : param->type == WJ_SWITCH   ? json_boolean(param->initial != 0)
                                                       : json_real(param->initial);
        // clang-format off
        rows = append(rows, json_pack(
            "{s:s, s:s, s:s, s:s*, s:o*, s:o*, s:o*, s:s*, s:o*, s:o*, s:o*, s:b, s:b, s:b, s:b, s:b, s:b,"
            " s:s*, s:o*, s:b, s:b}",
            "name", param->name, "type", type_names[param->type], "help", help_of(param), "unit", param->unit,
            "min", has_range(param) ? json_real(param->min) : NULL,
            "max", has_range(param) ? json_real(param->max) : NULL,
            "default", initial, "follows", param->follows, "choices", choices,
            "length", param->length ? json_integer((json_int_t)param->length) : NULL,
            "fields", param->fields ? table_to_json(param->fields) : NULL,
            "live", param->flags & WJ_LIVE, "per_channel", param->flags & WJ_PER_CHANNEL,
            "per_voice", param->flags & WJ_PER_VOICE, "list", param->flags & WJ_LIST,
            "required", param->flags & WJ_REQUIRED, "readout", param->flags & WJ_READOUT,
            "label", param->labels ? param->labels[0] : NULL,
            "points", param->points ? points_to_json(param->points) : NULL, "trigger", param->flags & WJ_TRIGGER,
            "per_input", param->flags & WJ_PER_INPUT));
        // clang-format on
    }
    return rows;
}

json_t *wj_plugin_to_json(const wj_plugin *plugin)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:s*}", "name", plugin->name, "summary", plugin->summary,
                     "input", port_names[plugin->input], "output", port_names[plugin->output], "params",
                     table_to_json(plugin->params), "example", plugin->example);
}
