// `plugins`: lists them, describes one, or validates one.
#include "cli/commands.h"

#include "cli/listing.h"
#include "cli/validate/validate.h"

// A built-in is hidden by an outside plugin of its name.
static bool is_hidden(wj_catalogue catalogue, const wj_plugin *plugin)
{
    const wj_plugin *found = NULL;
    return wj_catalogue_find(catalogue, plugin->name, &found, &(wj_error){0}) != WJ_OK || found != plugin;
}

static wj_status list_all(wj_catalogue catalogue, const wj_options *options, wj_error *error)
{
    if (options->json) {
        json_t *list = json_array();
        for (wj_catalogue each = catalogue; *each; each++) {
            if (!is_hidden(catalogue, *each) && json_array_append_new(list, wj_plugin_to_json(*each)) != 0) {
                json_decref(list);
                return wj_out_of_memory(error);
            }
        }
        return wj_print_json(list, error);
    }
    if (options->markdown)
        puts("# Plugin reference\n\nThis page is the output of `warpjack plugins --markdown`. Every signal "
             "node also has a live `bypass`.");
    for (wj_catalogue each = catalogue; *each; each++)
        if (!is_hidden(catalogue, *each))
            (options->markdown ? wj_print_plugin_markdown : wj_print_plugin_line)(*each);
    return WJ_OK;
}

wj_status wj_command_plugins(const wj_options *options, wj_error *error)
{
    const char *name = options->operand;
    if (options->json + options->markdown + options->validate > 1)
        return wj_fail(error, WJ_BAD_INPUT, "give only one of --json, --markdown and --validate");
    if (options->validate && !name)
        return wj_fail(error, WJ_BAD_INPUT, "name a plugin, as in 'warpjack plugins --validate gain'");
    if (options->validate)
        WJ_TRY(wj_hook_allocator(options, error));
    wj_catalogue catalogue = NULL;
    WJ_TRY(wj_open_catalogue(&catalogue, error));
    if (!name)
        return list_all(catalogue, options, error);

    const wj_plugin *plugin = NULL;
    WJ_TRY(wj_find_plugin_or_uri(name, options->validate, &plugin, error));
    if (options->validate)
        return wj_validate(options, catalogue, plugin, error);
    if (options->json)
        return wj_print_json(wj_plugin_to_json(plugin), error);
    (options->markdown ? wj_print_plugin_markdown : wj_print_plugin)(plugin);
    return WJ_OK;
}
