// A Faust program, described as a plugin of its own. Unlike the members of other families, it lasts only
// while a preset holds it, since each edit makes another.
#pragma once

#include "faust/translate.h"
#include "isolation/stand_in.h"

enum { WJ_FAUST_CODE, WJ_FAUST_FILE, WJ_FAUST_CONTROLS, WJ_FAUST_INSTANCES, WJ_FAUST_VOICES, WJ_FAUST_ROWS };

typedef struct wj_faust_program {
    wj_plugin plugin;     // as it runs in this process
    wj_stand_in stand_in; // as it runs in a child, whose `find_member` gets `name`
    const wj_plugin *family;
    wj_param params[WJ_FAUST_ROWS + 1];
    wj_faust_code code;
    uint32_t key_count; // the fields of `controls` that are no readouts
    bool has_voices;
    bool has_pitch;   // a control that tells a voice its key
    const char *name; // whether it has voices, and then Faust's C
    wj_arena arena;
    unsigned holders;
    struct wj_faust_program *next;
} wj_faust_program;

static inline bool wj_is_faust(const wj_plugin *plugin)
{
    return !(plugin->flags & WJ_IS_OUTSIDE) && strcmp(plugin->name, "faust") == 0;
}

// [loader] These find or make a program, and hold it. The same C gives the same program, so a reload can keep
// its nodes.
wj_status wj_faust_program_from_c(const wj_plugin *family, const char *c, bool has_voices,
                                  wj_faust_program **program, wj_error *error);
wj_status wj_faust_program_from_name(const wj_plugin *family, const char *name, wj_faust_program **program,
                                     wj_error *error);
// [any but the process thread] NULL is harmless.
void wj_faust_program_release(wj_faust_program *program);
// [any but the process thread] The program that has this descriptor or stand-in, or NULL.
wj_faust_program *wj_faust_program_of(const wj_plugin *plugin);
