#include "preset/import/import.h"

#include "formats/text.h"
#include "preset/import/peers.h"

#include <stdlib.h>
#include <string.h>

static bool has_line(const char *text, const char *start)
{
    for (const char *at = text; (at = strstr(at, start)); at++)
        if (at == text || at[-1] == '\n')
            return true;
    return false;
}

static bool is_camilla(const char *text)
{
    return has_line(text, "devices:") || has_line(text, "pipeline:") ||
           (*text == '{' && strstr(text, "\"devices\""));
}

static bool is_jconvolver(const char *text)
{
    return has_line(text, "/convolver/new") || has_line(text, "/impulse/");
}

static bool is_brutefir(const char *text)
{
    return strchr(text, ';') && (strstr(text, "outputs:") || strstr(text, "filter_length:")) &&
           (strstr(text, "coeff") || strstr(text, "sampling_rate:"));
}

static const struct peer {
    const char *name;
    bool (*matches)(const char *text);
    wj_status (*convert)(wj_draft *draft, char *text);
} peers[] = {
    {"CamillaDSP", is_camilla, wj_import_camilla},
    {"jconvolver", is_jconvolver, wj_import_jconvolver},
    {"BruteFIR", is_brutefir, wj_import_brutefir},
};

static const struct peer *find_peer(const char *text)
{
    if (has_line(text, "nodes:") || strstr(text, "\"nodes\":"))
        return NULL;
    for (size_t i = 0; i < sizeof peers / sizeof *peers; i++)
        if (peers[i].matches(text))
            return &peers[i];
    return NULL;
}

const char *wj_recognise_peer(const char *text)
{
    const struct peer *peer = find_peer(text);
    return peer ? peer->name : NULL;
}

static wj_status convert(wj_import *import, char *text, wj_error *error)
{
    const struct peer *peer = find_peer(text);
    if (!peer)
        return wj_fail(error, WJ_BAD_INPUT, "%s is no configuration of CamillaDSP, BruteFIR or jconvolver",
                       import->path);
    wj_draft *draft = wj_arena_allocate(&import->arena, 1, sizeof *draft);
    if (!draft)
        return wj_out_of_memory(error);
    wj_status status = wj_draft_open(draft, import, peer->name, error);
    if (status == WJ_OK)
        status = peer->convert(draft, text);
    return wj_draft_close(draft, status);
}

wj_status wj_import_convert(wj_import *import, wj_error *error)
{
    char *text = NULL;
    WJ_TRY(wj_text_load(import->path, WJ_MAX_PEER_BYTES, &text, error));
    const wj_status status = convert(import, text, error);
    free(text);
    return status;
}

wj_status wj_import_blame(const wj_import *import, const char *name, wj_error *error)
{
    const size_t length = strlen(name);
    const char *place = import->path;
    if (strncmp(error->message, name, length) == 0 && error->message[length] == ':') {
        char *rest = NULL;
        const size_t line = strtoul(error->message + length + 1, &rest, 10);
        const wj_import_mark *mark = import->last_mark;
        while (mark && mark->line > line)
            mark = mark->previous;
        place = mark ? mark->place : place;
        rest += strspn(rest, ":0123456789");
        rest += *rest == ' ';
        memmove(error->message, rest, strlen(rest) + 1);
    }
    return wj_within(error, "%s: warpjack cannot play this", place);
}

void wj_import_free(wj_import *import)
{
    free(import->text);
    free(import->notes);
    wj_arena_free(&import->arena);
}
