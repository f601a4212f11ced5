// The plugins that presets may name: the built-in ones, and those in the plugin folders.
#include "base/message.h"
#include "cli/commands.h"
#include "cli/scan.h"
#include "formats/file.h"
#include "plugins/builtin.h"
#include "preset/library.h"
#include "preset/vetting.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_PLUGINS = 256 };

// All of this lasts as long as the process.
static const wj_plugin *plugins[MAX_PLUGINS + 1];
static size_t plugin_count;
static wj_stand_in lv2, faust, outsiders[MAX_PLUGINS];
static size_t outsider_count;

// A built-in gives way, since it may be younger than the plugin and its presets. It moves to the end of the
// list, where the host still finds it for the nodes that it adds itself.
static wj_status enter(const wj_stand_in *added, wj_error *error)
{
    const char *path = added->identity.library, *name = added->plugin.name;
    for (const wj_stand_in *each = outsiders; each < added; each++) {
        if (strcmp(each->plugin.name, name) != 0)
            continue;
        if (each->identity.layout && added->identity.layout)
            return wj_fail(error, WJ_BAD_INPUT, "%s: there is already a plugin named '%s', in %s", path, name,
                           each->identity.library);
        // Of two with one name, that which could be scanned counts.
        for (size_t i = 0; added->identity.layout && i < plugin_count; i++)
            plugins[i] = plugins[i] == &each->plugin ? &added->plugin : plugins[i];
        return WJ_OK;
    }
    size_t place = 0;
    while (place < plugin_count && strcmp(plugins[place]->name, name) != 0)
        place++;
    if (place < plugin_count)
        wj_log("warning: %s takes the place of the built-in plugin '%s'", path, name);
    plugins[plugin_count++] = plugins[place];
    plugins[place] = &added->plugin;
    return WJ_OK;
}

// A library that could not be scanned goes by its file's name, and is tried again when a preset names it.
static wj_status name_after_file(wj_stand_in *outsider, wj_error *error)
{
    const char *file = strrchr(outsider->identity.library, '/') + 1;
    static const wj_param no_params[] = {{0}};
    outsider->plugin = (wj_plugin){
        .name = wj_arena_print(&outsider->arena, "%.*s", (int)(strlen(file) - strlen(".so")), file),
        .summary = "Could not be scanned",
        .flags = WJ_IS_OUTSIDE | WJ_IS_STAND_IN,
        .params = no_params};
    return outsider->plugin.name ? WJ_OK : wj_out_of_memory(error);
}

static wj_status scan_outsiders(wj_scan *scan, wj_error *error)
{
    for (size_t i = 0; i < outsider_count; i++) {
        WJ_TRY(wj_scan_next(scan, &outsiders[i], outsider_count - i, error));
        if (!outsiders[i].identity.layout)
            WJ_TRY(name_after_file(&outsiders[i], error));
        wj_warn_of_taken_keys(&outsiders[i].plugin);
        WJ_TRY(enter(&outsiders[i], error));
    }
    return WJ_OK;
}

static wj_status add_library(const char *path, wj_error *error)
{
    static struct stat files[MAX_PLUGINS];
    struct stat *file = &files[outsider_count];
    // The same file, by way of a link or of a folder that is named twice.
    for (const struct stat *each = stat(path, file) == 0 ? files : file; each < file; each++)
        if (each->st_dev == file->st_dev && each->st_ino == file->st_ino)
            return WJ_OK;
    if (plugin_count + outsider_count == MAX_PLUGINS)
        return wj_fail(error, WJ_BAD_INPUT, "%s: there are more than the limit of %d plugins", path,
                       MAX_PLUGINS);
    wj_stand_in *added = &outsiders[outsider_count++];
    added->identity.library = wj_arena_print(&added->arena, "%s", path);
    return added->identity.library ? WJ_OK : wj_out_of_memory(error);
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
        status = status == WJ_OK ? add_library(path, error) : status;
        free(files[i]);
    }
    free(files);
    return status;
}

static wj_status add_folders(wj_error *error)
{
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

wj_status wj_open_catalogue(wj_catalogue *catalogue, wj_error *error)
{
    *catalogue = plugins;
    wj_stand_in_for_family(&lv2, &wj_lv2_plugin);
    wj_stand_in_for_family(&faust, &wj_faust_plugin);
    for (wj_catalogue each = wj_builtin_plugins; *each; each++)
        plugins[plugin_count++] = *each == &wj_lv2_plugin     ? &lv2.plugin
                                  : *each == &wj_faust_plugin ? &faust.plugin
                                                              : *each;
    WJ_TRY(add_folders(error));
    wj_scan scan = {0};
    const wj_status status = scan_outsiders(&scan, error);
    wj_scan_end(&scan);
    return status;
}

// Presets may point to the stand-in already, so it turns into the plugin where it is.
static wj_status move_inside(wj_stand_in *stand_in, wj_error *error)
{
    const wj_plugin *plugin = NULL;
    WJ_TRY(wj_load_plugin(&stand_in->identity, stand_in->built_in, &plugin, error));
    stand_in->plugin = *plugin;
    return WJ_OK;
}

wj_status wj_find_plugin_or_uri(const char *name, bool moves_inside, const wj_plugin **plugin,
                                wj_error *error)
{
    const bool is_uri = strchr(name, ':');
    *plugin = &lv2.plugin;
    if (!is_uri)
        WJ_TRY(wj_catalogue_find(plugins, name, plugin, error));
    WJ_TRY(wj_describe_plugin(*plugin, error));
    if (moves_inside && wj_stand_in_of(*plugin))
        WJ_TRY(move_inside(wj_stand_in_of(*plugin), error));
    return is_uri ? wj_find_member(*plugin, name, plugin, error) : WJ_OK;
}

wj_status wj_load_cuda_halves(wj_error *error)
{
    static wj_half halves[MAX_PLUGINS];
    for (size_t i = 0; i < outsider_count; i++) {
        const char *library = outsiders[i].identity.library;
        char path[PATH_MAX + 8];
        snprintf(path, sizeof path, "%.*s.cuda.so", (int)(strlen(library) - strlen(".so")), library);
        if (!outsiders[i].identity.layout || access(path, F_OK) != 0)
            continue;
        wj_plugin *plugin = NULL;
        WJ_TRY(wj_open_plugin(library, &plugin, error));
        const wj_half *half = wj_find_symbol(path, WJ_CUDA_SYMBOL, error);
        if (!half)
            return error->status;
        if (wj_vet_cuda_half(plugin, half, &halves[i], error) != WJ_OK)
            return wj_within(error, "%s", path);
        plugin->cuda = &halves[i];
        WJ_TRY(move_inside(&outsiders[i], error));
    }
    return WJ_OK;
}
