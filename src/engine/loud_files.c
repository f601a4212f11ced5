#include "engine/loud_files.h"

#include "base/message.h"
#include "dsp/units.h"
#include "preset/params.h"

// A render drives no loudspeaker, so it may use taps in the hundreds, as a template for a matched filter has.
static const double highest_rendered_db = 60;

wj_status wj_hold_loud_file(const wj_graph *graph, wj_vertex *vertex, wj_error *error)
{
    const wj_node *node = &vertex->instance->node;
    wj_node_spec *spec = vertex->spec;
    if (!node->loud_file || spec->plugin->flags & WJ_IS_OUTSIDE)
        return WJ_OK;
    const size_t row = wj_spec_built_in_row(spec, "gain_db");
    double top_db = spec->limits[row].min;
    for (size_t i = 0; i < spec->values[row].count; i++)
        top_db = fmax(top_db, spec->values[row].numbers[i]);
    if (node->loud_peak_db + top_db <= WJ_HIGHEST_TAP_DB) {
        spec->limits[row].max = top_db;
        return WJ_OK;
    }
    const bool is_refused = !graph->format.offline || node->loud_peak_db + top_db > highest_rendered_db;
    wj_error cause;
    (void)wj_fail(&cause, WJ_BAD_INPUT,
                  "%s: %s: %s peaks %.0f dB over full scale, too loud %s; if it was 16-bit integers, divide "
                  "them by 32768, or write gain_db: -90 in the preset",
                  spec->origin, spec->name, node->loud_file, node->loud_peak_db,
                  graph->format.offline && is_refused ? "to be meant" : "for a live run");
    if (is_refused)
        return (*error = cause).status;
    if (!graph->engine->is_quiet)
        wj_log("warning: %s", cause.message);
    return WJ_OK;
}
