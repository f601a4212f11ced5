// The plugins that presets may name: the built-in ones, and those in the folders of WARPJACK_PLUGIN_PATH.
#include "base/message.h"
#include "cli/commands.h"
#include "formats/file.h"
#include "plugins/builtin.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PLUGINS = 256 };

// Libraries are never unloaded, so all of this lasts as long as the process.
static const wj_plugin *plugins[MAX_PLUGINS + 1];
static size_t plugin_count;
static struct outside {
    wj_plugin plugin; // our copy, which can be given its CUDA half
    char *path;
} outsiders[MAX_PLUGINS];
static size_t outsider_count;

// Gives NULL on failure.
static const void *find_symbol(const char *path, const char *name, wj_error *error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *symbol = library ? dlsym(library, name) : NULL;
    if (!library)
        wj_fail(error, WJ_BAD_INPUT, "cannot load the plugin %s", dlerror());
    else if (!symbol)
        wj_fail(error, WJ_BAD_INPUT, "%s does not export '%s'", path, name);
    return symbol;
}

static wj_status check_half(const char *path, const wj_plugin *plugin, const wj_half *half, wj_error *error)
{
    const bool is_in_signal_lane = wj_is_in_signal_lane(plugin);
    if (half->size < sizeof *half || !half->name || strcmp(half->name, plugin->name) != 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s: its half needs 'size', and the name '%s'", path,
                       plugin->name);
    if (is_in_signal_lane                 ? !half->process
        : plugin->input == WJ_PORT_FRAMES ? !half->consume
                                          : !half->produce)
        return wj_fail(error, WJ_BAD_INPUT, "%s: its half has no '%s'", path,
                       is_in_signal_lane                 ? "process"
                       : plugin->input == WJ_PORT_FRAMES ? "consume"
                                                         : "produce");
    return WJ_OK;
}

static wj_status check_plugin(const char *path, const wj_plugin *plugin, wj_error *error)
{
    const wj_plugin *other = NULL;
    if (plugin->api_version != WJ_API_VERSION || plugin->size < sizeof *plugin)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s was built for version %u of the plugin interface, and this warpjack has %d", path,
                       plugin->api_version, WJ_API_VERSION);
    if (!plugin->name || !plugin->summary || !plugin->params || !plugin->configure || !plugin->cpu)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s: a plugin needs 'name', 'summary', 'params', 'configure' and 'cpu'", path);
    if (plugin->input == WJ_PORT_FRAMES ? plugin->output == WJ_PORT_SIGNAL
                                        : plugin->input == WJ_PORT_NONE && plugin->output == WJ_PORT_NONE)
        return wj_fail(error, WJ_BAD_INPUT, "%s: no lane can run a plugin with these ports", path);
    for (const wj_param *param = plugin->params; param->name; param++)
        if (param->flags & WJ_LIVE &&
            (!plugin->derive || param->type > WJ_CHOICE || !wj_is_in_signal_lane(plugin)))
            return wj_fail(error, WJ_BAD_INPUT,
                           "%s: '%s' can be live only as a number of a signal plugin with 'derive'", path,
                           param->name);
    if (wj_catalogue_find(plugins, plugin->name, &other, &(wj_error){0}) == WJ_OK)
        return wj_fail(error, WJ_BAD_INPUT, "%s: there is already a plugin named '%s'", path, plugin->name);
    return check_half(path, plugin, plugin->cpu, error);
}

static wj_status add_outsider(const char *path, wj_error *error)
{
    const wj_plugin *plugin = find_symbol(path, WJ_PLUGIN_SYMBOL, error);
    if (!plugin || check_plugin(path, plugin, error) != WJ_OK)
        return error->status;
    if (plugin_count == MAX_PLUGINS)
        return wj_fail(error, WJ_BAD_INPUT, "%s: there are more than the limit of %d plugins", path,
                       MAX_PLUGINS);
    struct outside *added = &outsiders[outsider_count++];
    *added = (struct outside){*plugin, strdup(path)};
    added->plugin.cuda = NULL;
    plugins[plugin_count++] = &added->plugin;
    return added->path ? WJ_OK : wj_out_of_memory(error);
}

static wj_status add_folder(const char *folder, size_t length, wj_error *error)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%.*s/*.so", (int)length, folder);
    glob_t found = {0};
    wj_status status = glob(pattern, 0, NULL, &found) == GLOB_NOSPACE ? wj_out_of_memory(error) : WJ_OK;
    for (size_t i = 0; i < found.gl_pathc && status == WJ_OK; i++)
        if (!wj_has_extension(found.gl_pathv[i], ".cuda.so"))
            status = add_outsider(found.gl_pathv[i], error);
    globfree(&found);
    return status;
}

wj_status wj_open_catalogue(wj_catalogue *catalogue, wj_error *error)
{
    *catalogue = plugins;
    for (; wj_builtin_plugins[plugin_count]; plugin_count++)
        plugins[plugin_count] = wj_builtin_plugins[plugin_count];
    for (const char *folders = getenv("WARPJACK_PLUGIN_PATH"); folders && *folders;
         folders += *folders == ':') {
        const size_t length = strcspn(folders, ":");
        if (length > 0)
            WJ_TRY(add_folder(folders, length, error));
        folders += length;
    }
    return WJ_OK;
}

wj_status wj_load_cuda_halves(wj_error *error)
{
    for (struct outside *each = outsiders; each < outsiders + outsider_count; each++) {
        char path[PATH_MAX + 8];
        snprintf(path, sizeof path, "%.*s.cuda.so", (int)(strlen(each->path) - strlen(".so")), each->path);

        if (access(path, F_OK) != 0)
            continue;
        const wj_half *half = find_symbol(path, WJ_CUDA_SYMBOL, error);
        if (!half || check_half(path, &each->plugin, half, error) != WJ_OK)
            return error->status;
        each->plugin.cuda = half;
    }
    return WJ_OK;
}
