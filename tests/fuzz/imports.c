#include "imports.h"

#include "preset/import/import.h"
#include "preset/reader.h"
#include "targets.h"

#include <stdlib.h>

// Whatever names it was given, the text must be YAML with a preset's own keys at the top, and no others.
static bool is_preset(const char *text)
{
    wj_reader reader = {.error = &(wj_error){0}, .name = "preset"};
    if (wj_reader_parse(&reader, text) != WJ_OK)
        return false;
    const yaml_node_t *root = yaml_document_get_root_node(&reader.document);
    const char *const keys[] = {"version", "inputs", "nodes", "output", NULL};
    const bool is_sound =
        wj_yaml_expect_keys(&reader, root, "it", keys, NULL) == WJ_OK && wj_yaml_pair_count(root) == 4 &&
        wj_yaml_expect_mapping(&reader, wj_yaml_find(&reader, root, "nodes"), "it") == WJ_OK;
    yaml_document_delete(&reader.document);
    return is_sound;
}

void fuzz_import(const char *path)
{
    wj_import import = {path, "preset.yaml", .volume_db = -20};
    wj_error error = {0};
    const wj_status status = wj_import_convert(&import, &error);
    if (status == WJ_OK ? !is_preset(import.text) : status != WJ_BAD_INPUT || !error.message[0]) {
        fprintf(stderr, "broken: %s\n", status == WJ_OK ? import.text : error.message);
        abort();
    }
    fuzz_accepted += status == WJ_OK;
    wj_import_free(&import);
}
