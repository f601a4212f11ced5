// The plugins that presets may name: the built-in ones, and those in the plugin folders.
#include "base/message.h"
#include "cli/commands.h"
#include "formats/file.h"
#include "plugins/builtin.h"
#include "preset/vetting.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PLUGINS = 256 };

// Libraries are never unloaded, so all of this lasts as long as the process.
static const wj_plugin *plugins[MAX_PLUGINS + 1];
static size_t plugin_count;
static struct outside {
    wj_plugin plugin; // our copies
    wj_half cpu, cuda;
    const wj_plugin *entry;
    char *path;
} outsiders[MAX_PLUGINS];
static size_t outsider_count;

// Gives NULL on failure.
static const void *find_symbol(const char *path, const char *name, wj_error *error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *symbol = library ? dlsym(library, name) : NULL;
    if (!library)
        (void)wj_fail(error, WJ_BAD_INPUT, "cannot load the plugin %s", dlerror());
    else if (!symbol)
        (void)wj_fail(error, WJ_BAD_INPUT, "%s does not export '%s'", path, name);
    return symbol;
}

// A built-in gives way, since it may be younger than the plugin and its presets. It moves to the end of the
// list, where the host still finds it for the nodes that it adds itself.
static wj_status enter(const wj_plugin *plugin, const char *path, wj_error *error)
{
    for (const struct outside *each = outsiders; each < outsiders + outsider_count; each++)
        if (strcmp(each->plugin.name, plugin->name) == 0)
            return wj_fail(error, WJ_BAD_INPUT, "%s: there is already a plugin named '%s', in %s", path,
                           plugin->name, each->path);
    size_t place = 0;
    while (place < plugin_count && strcmp(plugins[place]->name, plugin->name) != 0)
        place++;
    if (place < plugin_count)
        wj_log("warning: %s takes the place of the built-in plugin '%s'", path, plugin->name);
    plugins[plugin_count++] = plugins[place];
    plugins[place] = plugin;
    return WJ_OK;
}

static wj_status add_outsider(const char *path, wj_error *error)
{
    const wj_plugin *entry = find_symbol(path, WJ_PLUGIN_SYMBOL, error);
    if (!entry)
        return error->status;
    // The same file, by way of a folder that is named twice.
    for (const struct outside *each = outsiders; each < outsiders + outsider_count; each++)
        if (each->entry == entry)
            return WJ_OK;
    if (plugin_count == MAX_PLUGINS)
        return wj_fail(error, WJ_BAD_INPUT, "%s: there are more than the limit of %d plugins", path,
                       MAX_PLUGINS);
    struct outside *added = &outsiders[outsider_count];
    if (wj_vet_plugin(entry, &added->plugin, &added->cpu, error) != WJ_OK)
        return wj_within(error, "%s", path);
    WJ_TRY(enter(&added->plugin, path, error));
    added->entry = entry;
    added->path = strdup(path);
    outsider_count++;

    return added->path ? WJ_OK : wj_out_of_memory(error);
}

static int is_cpu_half(const struct dirent *file)
{
    return file->d_name[0] != '.' && wj_has_extension(file->d_name, ".so") &&
           !wj_has_extension(file->d_name, ".cuda.so");
}

// A folder that is not there is passed over, as on any search path.
static wj_status add_folder(const char *folder, size_t length, const char *below, wj_error *error)
{
    char given[PATH_MAX], real[PATH_MAX], path[2 * PATH_MAX];
    snprintf(given, sizeof given, "%.*s%s", (int)length, folder, below);
    struct dirent **files = NULL;
    const int count = realpath(given, real) ? scandir(real, &files, is_cpu_half, alphasort) : -1;
    if (count < 0 && errno != ENOENT && !*below)
        wj_log("warning: cannot read the plugin folder %s: %s", given, strerror(errno));
    wj_status status = WJ_OK;
    for (int i = 0; i < count; i++) {
        snprintf(path, sizeof path, "%s/%s", real, files[i]->d_name);
        status = status == WJ_OK ? add_outsider(path, error) : status;
        free(files[i]);
    }
    free(files);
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
            WJ_TRY(add_folder(folders, length, "", error));
        folders += length;
    }
    const char *home = getenv("HOME");
    char own[PATH_MAX];
    if (home)
        WJ_TRY(add_folder(home, strlen(home), "/.local/lib/warpjack/plugins", error));
    return wj_find_own_file("../lib/warpjack/plugins", own) ? add_folder(own, strlen(own), "", error) : WJ_OK;
}

wj_status wj_load_cuda_halves(wj_error *error)
{
    for (struct outside *each = outsiders; each < outsiders + outsider_count; each++) {
        char path[PATH_MAX + 8];
        snprintf(path, sizeof path, "%.*s.cuda.so", (int)(strlen(each->path) - strlen(".so")), each->path);

        if (access(path, F_OK) != 0)
            continue;
        const wj_half *half = find_symbol(path, WJ_CUDA_SYMBOL, error);
        if (!half)
            return error->status;
        if (wj_vet_cuda_half(&each->plugin, half, &each->cuda, error) != WJ_OK)
            return wj_within(error, "%s", path);
        each->plugin.cuda = &each->cuda;
    }
    return WJ_OK;
}
