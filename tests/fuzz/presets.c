#include "presets.h"

#include "input.h"
#include "plugins/builtin.h"
#include "preset/changes.h"

#include <string.h>

// Whatever loads can be noted as changes, and those load again.
static void load(wj_preset_source source)
{
    wj_preset *preset = NULL;
    source.catalogue = wj_builtin_plugins;
    if (!fuzz_is_accepted(wj_preset_load(&source, &preset, &fuzz_error)))
        return;
    json_t *changes = json_object();
    if (source.changes)
        wj_changes_apply_live(source.changes, preset);
    require(wj_changes_record(changes, preset, &fuzz_error) == WJ_OK &&
            wj_changes_check(changes, &fuzz_error) == WJ_OK);
    wj_preset_free(preset);
    source.changes = changes;
    source.setting_count = 0;
    require(wj_preset_load(&source, &preset, &fuzz_error) == WJ_OK);
    wj_preset_free(preset);
    json_decref(changes);
}

void fuzz_preset(const char *path)
{
    load((wj_preset_source){.path = path});
}

void fuzz_settings(const char *path)
{
    (void)path;
    const char *settings[8];
    size_t count = 0;
    for (char *rest = fuzz_bytes; rest && count < sizeof settings / sizeof *settings;)
        settings[count++] = strsep(&rest, "\n");
    load((wj_preset_source){"rig", FUZZ_RIG, .settings = settings, .setting_count = count});
}

void fuzz_state(const char *path)
{
    (void)path;
    json_t *changes = json_loads(fuzz_bytes, JSON_DECODE_INT_AS_REAL, NULL);
    if (changes && wj_changes_check(changes, &fuzz_error) == WJ_OK)
        load((wj_preset_source){"rig", FUZZ_RIG, .changes = changes});
    json_decref(changes);
}
