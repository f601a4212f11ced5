#include "preset/library.h"

#include "preset/vetting.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef struct library {
    struct library *next;
    const wj_plugin *entry;
    wj_plugin plugin;
    wj_half cpu;
} library;

static library *libraries;

const void *wj_find_symbol(const char *path, const char *name, wj_error *error)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *symbol = handle ? dlsym(handle, name) : NULL;
    if (!handle)
        (void)wj_fail(error, WJ_BAD_INPUT, "cannot load the plugin %s", dlerror());
    else if (!symbol)
        (void)wj_fail(error, WJ_BAD_INPUT, "%s does not export '%s'", path, name);
    return symbol;
}

wj_status wj_open_plugin(const char *path, wj_plugin **plugin, wj_error *error)
{
    const wj_plugin *entry = wj_find_symbol(path, WJ_PLUGIN_SYMBOL, error);
    if (!entry)
        return WJ_BAD_INPUT;
    library *found = libraries;
    while (found && found->entry != entry)
        found = found->next;
    if (!found) {
        if (!(found = malloc(sizeof *found)))
            return wj_out_of_memory(error);
        *found = (library){libraries, entry};
        if (wj_vet_plugin(entry, &found->plugin, &found->cpu, error) != WJ_OK) {
            free(found);
            (void)wj_within(error, "%s", path);
            return WJ_BAD_INPUT;
        }
        libraries = found;
    }
    *plugin = &found->plugin;
    return WJ_OK;
}

wj_status wj_load_plugin(const wj_identity *identity, const wj_plugin *built_in, const wj_plugin **plugin,
                         wj_error *error)
{
    wj_plugin *outside = NULL;
    if (identity->library)
        WJ_TRY(wj_open_plugin(identity->library, &outside, error));
    *plugin = outside ? outside : built_in;
    if (identity->member && (*plugin)->find_member)
        WJ_TRY(wj_find_member(*plugin, identity->member, plugin, error));
    if (identity->layout && identity->layout != wj_plugin_layout(*plugin))
        return wj_fail(
            error, WJ_BAD_INPUT,
            "the plugin %s has changed its keys since warpjack was started, so that needs a restart",
            (*plugin)->name);
    return WJ_OK;
}

bool wj_can_be_isolated(const wj_plugin *plugin)
{
    bool is_in_frame_lane = wj_has_frames(plugin);
    for (const wj_param *param = plugin->params; param->name; param++)
        is_in_frame_lane |= param->type == WJ_MESSAGE;
    return !is_in_frame_lane || plugin->input != WJ_PORT_SIGNAL;
}
