#include "plugins/lv2/world.h"

#include "base/message.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_URIS = 1 << 16, MAX_TERMS = 128 };

static LilvWorld *world;

static struct {
    pthread_mutex_t lock;
    char *uris[MAX_URIS]; // a URID is its index plus 1
    uint32_t count;
} table = {PTHREAD_MUTEX_INITIALIZER};

static LV2_URID map(LV2_URID_Map_Handle handle, const char *uri)
{
    (void)handle;
    pthread_mutex_lock(&table.lock);
    uint32_t index = 0;
    while (index < table.count && strcmp(table.uris[index], uri) != 0)
        index++;
    if (index == table.count && index < MAX_URIS && (table.uris[index] = strdup(uri)))
        table.count++;
    const LV2_URID urid = index < table.count ? index + 1 : 0;
    pthread_mutex_unlock(&table.lock);
    return urid;
}

static const char *unmap(LV2_URID_Unmap_Handle handle, LV2_URID urid)
{
    (void)handle;
    return urid > 0 && urid <= MAX_URIS ? table.uris[urid - 1]
                                        : NULL; // an entry is written before its URID is known
}

LV2_URID_Map wj_lv2_map = {NULL, map};
LV2_URID_Unmap wj_lv2_unmap = {NULL, unmap};

// lilv crashes on a relative folder.
static wj_status make_path_absolute(const char *path, wj_error *error)
{
    char here[PATH_MAX] = "", *absolute = NULL;
    size_t size = 0;
    FILE *text = getcwd(here, sizeof here) || !*here ? open_memstream(&absolute, &size) : NULL;
    if (!text)
        return wj_out_of_memory(error);
    for (size_t length = 0; *path; path += length + (path[length] == ':')) {
        length = strcspn(path, ":");
        const bool is_relative = !strchr("/~$", *path);
        if (length > 0)
            fprintf(text, "%s%s%.*s:", is_relative ? here : "", is_relative ? "/" : "", (int)length, path);
    }
    LilvNode *option = fclose(text) == 0 ? lilv_new_string(world, absolute) : NULL;
    free(absolute);
    if (!option)
        return wj_out_of_memory(error);
    lilv_world_set_option(world, LILV_OPTION_LV2_PATH, option);
    lilv_node_free(option);
    return WJ_OK;
}

static wj_status open_world(wj_error *error)
{
    const char *path = getenv("LV2_PATH");
    world = lilv_world_new();
    if (!world)
        return wj_out_of_memory(error);
    if (path)
        WJ_TRY(make_path_absolute(path, error));
    lilv_world_load_all(world);
    return WJ_OK;
}

wj_status wj_lv2_find_plugin(const char *uri, const LilvPlugin **plugin, wj_error *error)
{
    if (!world)
        WJ_TRY(open_world(error));
    const LilvPlugins *plugins = lilv_world_get_all_plugins(world);
    wj_guess guess = {.word = uri};
    LILV_FOREACH (plugins, each, plugins) {
        *plugin = lilv_plugins_get(plugins, each);
        const char *known = lilv_node_as_uri(lilv_plugin_get_uri(*plugin));
        if (strcmp(known, uri) == 0)
            return WJ_OK;
        wj_guess_offer(&guess, known);
    }
    return wj_fail(error, WJ_BAD_INPUT, "there is no LV2 plugin '%s' among the %u on LV2_PATH%s", uri,
                   lilv_plugins_size(plugins), wj_say_guess(&guess).text);
}

LilvWorld *wj_lv2_world(void)
{
    return world;
}

const LilvNode *wj_lv2_term(const char *uri)
{
    static LilvNode *terms[MAX_TERMS];
    LilvNode **term = terms;
    while (term < terms + MAX_TERMS - 1 && *term && strcmp(lilv_node_as_uri(*term), uri) != 0)
        term++;
    return *term ? *term : (*term = lilv_new_uri(world, uri));
}
