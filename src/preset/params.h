// Parameter tables, and the rules for their values that presets and OSC share.
#pragma once

#include "preset/target.h"

#include <string.h>

// A flag of the host's own, in a node's copy of its plugin's table: the node's `limits` name this key.
enum { WJ_HAS_LIMITS = 1 << 30 };
// Another: the key is a signal node's `delay_ms`, with a value for each channel.
enum { WJ_IS_DELAY = 1 << 29 };
// Another: the key is the `matrix` of a `mix`, whose factors may be written in dB.
enum { WJ_IS_SIGNED_FACTOR = 1 << 28 };

// The keys that the host reads in every node, ending with NULL. See wj_yaml_find_node_key.
extern const char *const wj_node_keys[];
// The row that the host adds to the table of every signal node.
extern const wj_param wj_bypass_param;

size_t wj_table_rows(const wj_param *table);
wj_status wj_table_find(const wj_param *table, const char *owner, const char *name, size_t length,
                        size_t *row, wj_error *error);
bool wj_param_has_default(const wj_param *param);
wj_range wj_param_range(const wj_param *param);
wj_status wj_param_check_number(const wj_param *param, wj_range range, double number, wj_error *error);
wj_status wj_param_find_choice(const wj_param *param, const char *word, double *number, wj_error *error);
// The choice that stands for a number, or NULL.
const char *wj_param_word(const wj_param *param, double number);

static inline bool wj_param_is_level(const wj_param *param)
{
    return param->unit && strcmp(param->unit, "dB") == 0;
}

// A gain as a factor, in the unit that LV2 plugins give one.
static inline bool wj_param_is_factor(const wj_param *param)
{
    return param->unit && strcmp(param->unit, "G") == 0;
}

// A delay that may also be written as samples, or as the way that sound goes in that time.
static inline bool wj_param_is_delay(const wj_param *param)
{
    return param->flags & WJ_IS_DELAY;
}

static inline bool wj_param_is_trigger(const wj_param *param)
{
    return param->flags & WJ_TRIGGER;
}

// Only the controls of `faust` are such keys.
static inline bool wj_param_is_key_per_instance(const wj_param *param)
{
    return param->flags & WJ_PER_INSTANCE && !(param->flags & WJ_READOUT);
}

static inline bool wj_param_has_keys_per_instance(const wj_param *record)
{
    const wj_param *field = record->fields;
    while (field && field->name && !wj_param_is_key_per_instance(field))
        field++;
    return field && field->name;
}

// Whether one value may stand for those of all channels, voices or instances.
static inline bool wj_param_spreads(const wj_param *param)
{
    return param->flags & (WJ_PER_CHANNEL | WJ_PER_INPUT | WJ_PER_VOICE) ||
           wj_param_is_key_per_instance(param);
}

// What each of its values is for.
static inline const char *wj_param_part_noun(const wj_param *param)
{
    if (param->flags & WJ_PER_INSTANCE || wj_param_has_keys_per_instance(param))
        return "instance";
    return param->flags & WJ_PER_VOICE ? "voice" : param->flags & WJ_PER_INPUT ? "input" : "channel";
}

// Whether there are some, and all are the same.
bool wj_numbers_agree(const double *numbers, size_t count);
// How many of a key's numbers are shown to users: one stands for channels or voices that agree.
size_t wj_param_count_shown(const wj_param *param, const double *numbers, size_t count);

// A file key that has a range takes a number as well. Its value then has `numbers`, and `text` is as typed.
bool wj_param_is_file_or_number(const wj_param *param);
bool wj_param_reads_as_number(const wj_param *param, const char *text);
// Whether the text is `-`, for a key that may stand for more than a plain file. The network can only give
// paths.
bool wj_param_names_standard_input(const wj_param *param, const char *text);

// Whether it is kept from the network and the state file.
static inline bool wj_param_is_owners(const wj_param *param)
{
    return param->type == WJ_FILE_OUT || param->flags & WJ_OWNER_ONLY;
}

// Whether its numbers can be addressed one by one.
static inline bool wj_param_has_parts(const wj_param *param)
{
    return param->type <= WJ_CHOICE &&
           (wj_param_spreads(param) || param->length || param->flags & (WJ_LIST | WJ_PER_INSTANCE));
}

// Fails if a record leaves out a field that has limits. The plugin would choose its value, and knows nothing
// of them.
wj_status wj_spec_check_limited_fields(const wj_node_spec *spec, wj_error *error);

// Whether the node is of the built-in plugin with this name, and not of an outside one that has taken it.
bool wj_spec_is_built_in(const wj_node_spec *spec, const char *name);
// Whether its controls are those of an LV2 plugin or a Faust program, and so could mean anything.
bool wj_spec_has_foreign_controls(const wj_node_spec *spec);
// The row of a key that the node's plugin has.
size_t wj_spec_built_in_row(const wj_node_spec *spec, const char *key);

// Whether a node has the keys of plugins/spatial/keys.h that place sources, and those that turn a head.
bool wj_spec_has_sources(const wj_node_spec *spec);
bool wj_spec_has_head(const wj_node_spec *spec);

size_t wj_spec_count_voices(const wj_node_spec *spec);
// These tell whether wj_spec_spread will take the node's values, and how much memory it has yet to take.
wj_status wj_spec_check_channels(const wj_node_spec *spec, const wj_node *node, wj_error *error);
size_t wj_spec_bytes_to_spread(const wj_node_spec *spec, const wj_node *node);

// These give each per-voice key of a node the length of the longest, and each per-channel or per-input key a
// value for each of those of `node`, once that is configured.
wj_status wj_spec_spread_voices(wj_preset *preset, wj_node_spec *spec, wj_error *error);
wj_status wj_spec_spread(wj_preset *preset, wj_node_spec *spec, const wj_node *node, wj_error *error);
// Gives each WJ_PER_INSTANCE field that many values. It comes before wj_spec_spread, which settles the rows.
wj_status wj_spec_spread_instances(wj_preset *preset, wj_node_spec *spec, size_t instances, wj_error *error);
// Brings a row that has been spread in line with the key that it follows, and with its pins.
wj_status wj_spec_settle(wj_node_spec *spec, size_t row, wj_error *error);
// Updates a key that follows another, unless it has been given.
void wj_spec_follow(wj_node_spec *spec, size_t row);
