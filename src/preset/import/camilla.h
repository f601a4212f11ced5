// What the parts of CamillaDSP's reader share.
#pragma once

#include "preset/import/linear.h"
#include "preset/reader.h"

enum { WJ_CAMILLA_FADERS = 4 };

typedef struct wj_camilla {
    wj_draft *draft;
    wj_reader *reader;
    wj_lead leads[WJ_DRAFT_CHANNELS]; // the channels, as far as the pipeline has got
    size_t channels;
    const char *faders[WJ_CAMILLA_FADERS]; // the node of each Aux fader, once it has one
    bool has_biquads;                      // in the `eq` that is being written
    bool follows_rate;                     // the configuration has $samplerate$, so it is meant for several
    bool *is_read;                         // for each node of the document
} wj_camilla;

// A filter, mixer or processor.
typedef struct wj_camilla_part {
    const char *name, *place, *description;
    const char *type, *subtype; // empty if it has none
    const yaml_node_t *body, *parameters;
} wj_camilla_part;

// camilla_values.c. A failure stays in the draft's error, unless that has one already, and a harmless value
// is returned. The mapping has been checked, or is NULL. A null counts as left out.

const yaml_node_t *wj_camilla_find(wj_camilla *c, const yaml_node_t *mapping, const char *key);
// A mapping with no keys but these, which end with NULL, or with any if `keys` is NULL. NULL after a failure.
const yaml_node_t *wj_camilla_mapping(wj_camilla *c, const yaml_node_t *node, const char *what,
                                      const char *const *keys);
// A key whose `otherwise` is NULL or NaN is required.
const char *wj_camilla_text(wj_camilla *c, const yaml_node_t *mapping, const char *key,
                            const char *otherwise);
double wj_camilla_number(wj_camilla *c, const yaml_node_t *mapping, const char *key, double otherwise);
size_t wj_camilla_count(wj_camilla *c, const yaml_node_t *mapping, const char *key, size_t most,
                        double otherwise);
bool wj_camilla_is_on(wj_camilla *c, const yaml_node_t *mapping, const char *key);
// The factor that `gain`, `scale` and `inverted` give.
double wj_camilla_gain(wj_camilla *c, const yaml_node_t *mapping, double otherwise);
// A list, which is empty if it is left out.
const double *wj_camilla_numbers(wj_camilla *c, const yaml_node_t *mapping, const char *key, size_t *count);
// Marks the channels of a list or a single number, and tells how many items it has.
size_t wj_camilla_channels(wj_camilla *c, const yaml_node_t *mapping, const char *key, bool *is_on);
// Notes each of the parameters that nothing has looked for.
void wj_camilla_note_unread_keys(wj_camilla *c, const wj_camilla_part *part);
// Puts `rate` in place of $samplerate$, and fills in $channels$.
const char *wj_camilla_fill_in(wj_camilla *c, const char *text, const char *rate);

// camilla_bands.c

// Whether the filter becomes bands of an `eq`.
bool wj_camilla_has_bands(wj_camilla *c, const wj_camilla_part *filter);
wj_status wj_camilla_write_bands(wj_camilla *c, const wj_camilla_part *filter);

// camilla_filters.c. These write the nodes, and put their outputs in place of the leads.

wj_status wj_camilla_write_filters(wj_camilla *c, const wj_camilla_part *const *filters, size_t count,
                                   const bool *is_on);
wj_status wj_camilla_write_processor(wj_camilla *c, const wj_camilla_part *processor);
