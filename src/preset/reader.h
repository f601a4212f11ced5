// What the parts of the preset loader share: a YAML document, and messages that point into it.
#pragma once

#include "preset/mapping.h"
#include "preset/params.h"

#include <yaml.h>

typedef struct wj_reader {
    wj_preset *preset;
    wj_error *error;
    const char *name;   // of the text, for messages
    bool has_lines;     // false for a text from the command line
    const char *folder; // put before the relative paths of files that are read
    bool clamps;        // a number out of range is brought into it
    size_t cells;       // numbers read so far
    wj_catalogue catalogue;
    yaml_document_t document;
    bool shares_lists; // a long list that is named again is not read again, so it must not be changed
    void *lists;       // those that were read, as a search tree; see lists.h
    const char *last_origin;
    size_t last_index; // of that place in the text
} wj_reader;

// A text that was copied from Markdown may still have its code fences. No line of YAML can begin like one.
void wj_yaml_comment_out_fences(char *text);
// Parses one document into the reader. On success, the caller deletes the document.
wj_status wj_reader_parse(wj_reader *reader, const char *text);

// Fails with a message about `node`.
wj_status wj_reader_fail(wj_reader *reader, const yaml_node_t *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Points the reader's existing error at `node`.
wj_status wj_reader_blame(wj_reader *reader, const yaml_node_t *node);
// Keeps "file:line:column" for later messages.
wj_status wj_reader_origin(wj_reader *reader, const yaml_node_t *node, const char **origin);

// The text of a scalar; NULL for a list or a mapping.
const char *wj_yaml_text(const yaml_node_t *node);
// The same for a name of ours or a number, unlike a file's name. Its full-width characters become ASCII, for
// good.
const char *wj_yaml_word(const yaml_node_t *node);

// Wherever a list is wanted, a single item counts as a list of one.
size_t wj_yaml_length(const yaml_node_t *list);
const yaml_node_t *wj_yaml_item(wj_reader *reader, const yaml_node_t *list, size_t index);

// Fails unless `node` is a mapping whose keys are all different texts. `what` names it in the message.
wj_status wj_yaml_expect_mapping(wj_reader *reader, const yaml_node_t *node, const char *what);
// The same, and each key must be in `words` (which ends with NULL) or in `table`. Either may be NULL.
wj_status wj_yaml_expect_keys(wj_reader *reader, const yaml_node_t *node, const char *what,
                              const char *const *words, const wj_param *table);
size_t wj_yaml_pair_count(const yaml_node_t *mapping);
const yaml_node_t *wj_yaml_key(wj_reader *reader, const yaml_node_t *mapping, size_t index);
const yaml_node_t *wj_yaml_value(wj_reader *reader, const yaml_node_t *mapping, size_t index);
// The value of a key, or NULL.
const yaml_node_t *wj_yaml_find(wj_reader *reader, const yaml_node_t *mapping, const char *key);
// The same for a row of a table, which may be written by its label.
const yaml_node_t *wj_yaml_find_row(wj_reader *reader, const yaml_node_t *mapping, const wj_param *table,
                                    const wj_param *param);
// The same for one of `wj_node_keys` in a node. If the plugin has a key of that name, the value is the
// plugin's.
const yaml_node_t *wj_yaml_find_node_key(wj_reader *reader, const yaml_node_t *body, const wj_plugin *plugin,
                                         const char *key);

// Reads the value of one row.
wj_status wj_read_value(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_range range,
                        wj_value *value);
// The same for one item, if the row is a list.
wj_status wj_read_item(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_range range,
                       wj_value *value);
// Reads a value for each row of `table` from a mapping, or gives it its default. `limits` may be NULL.
wj_status wj_read_values(wj_reader *reader, const yaml_node_t *mapping, const wj_param *table,
                         const wj_range *limits, wj_value **values);
// Keeps a text in `value`. That of an input becomes its path, as it is spelt on the disk.
wj_status wj_keep_text(wj_reader *reader, const wj_param *param, const char *text, wj_value *value);
// What a text stands for as a value of `param`, which holds numbers. The range is not checked.
wj_status wj_parse_as(const wj_param *param, const char *text, double *number, wj_error *error);
// Reads one of a key's own numbers, which may also be a count of samples: see sample_counts.h.
wj_status wj_read_key_number(wj_reader *reader, const yaml_node_t *node, const wj_param *param,
                             wj_range range, double *number);
// Reads one number, switch or choice.
wj_status wj_read_number(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_range range,
                         double *number);

// Reads `nodes`, all but their wiring.
wj_status wj_read_nodes(wj_reader *reader, const yaml_node_t *nodes);
// Adds a node that cuts the signal that `taker` is wired to into frames of one sample, and wires it in
// between.
wj_status wj_imply_framing(wj_reader *reader, wj_node_spec *taker);
// Reads every `from` and the `output`, which may be NULL, and puts the nodes in order.
wj_status wj_read_wiring(wj_reader *reader, const yaml_node_t *nodes, const yaml_node_t *output);
// Reads a node's `midi_from` and `midi_channel`.
wj_status wj_read_midi_wiring(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec);
// Reads `midi`, which may be NULL.
wj_status wj_read_midi(wj_reader *reader, const yaml_node_t *midi);
// Reads one control's mapping: an address, or `to` and the other keys of a mapping. `other_keys` are left to
// the caller, and end with NULL. `travel` is what the control sends unless `from` says otherwise.
wj_status wj_read_mapping(wj_reader *reader, const yaml_node_t *body, const char *what,
                          const char *const *other_keys, wj_range travel, wj_mapping *mapping);
// Reads the `map` of `midi`.
wj_status wj_read_midi_map(wj_reader *reader, const yaml_node_t *map);
// Reads the `map` of `osc`.
wj_status wj_read_surface(wj_reader *reader, const yaml_node_t *map);
// Reads `connect` and `osc`. Either may be NULL.
wj_status wj_read_peers(wj_reader *reader, const yaml_node_t *connect, const yaml_node_t *osc);

// Gives a target the value in a text from outside the preset. The reader's name must last as long as the
// preset.
wj_status wj_apply_text(wj_reader *reader, const wj_target *target, const char *text);
// Applies one "NODE/KEY=VALUE".
wj_status wj_apply_setting(wj_preset *preset, const char *setting, wj_error *error);
