#include "preset/import/linear.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LOWEST_DB = -144, MAX_CELLS = 1 << 20 };

double wj_draft_db(double gain)
{
    return round(fmax(20 * log10(fabs(gain)), LOWEST_DB) * 1e7) / 1e7 + 0.0; // the sum turns -0 into 0
}

static int compare_leads(const void *left, const void *right)
{
    const wj_lead *a = left, *b = right;
    return a->node != b->node ? (int)a->node - (int)b->node : (int)a->channel - (int)b->channel;
}

// Gives the head each different lead of the terms, which lie `stride` bytes apart.
static wj_status gather_leads(wj_draft *draft, const wj_term *terms, size_t stride, size_t count,
                              wj_node_head *head)
{
    wj_lead *leads = wj_arena_allocate(&draft->import->arena, count + 1, sizeof *leads);
    if (!leads)
        return wj_out_of_memory(draft->error);
    for (size_t i = 0; i < count; i++)
        memcpy(&leads[i], (const char *)&terms->from + i * stride, sizeof *leads);
    qsort(leads, count, sizeof *leads, compare_leads);
    head->from = leads;
    head->inputs = 1; // with no terms, the volume's first channel
    for (size_t i = 1; i < count; i++)
        if (compare_leads(&leads[i], &leads[head->inputs - 1]) != 0)
            leads[head->inputs++] = leads[i];
    return WJ_OK;
}

static size_t input_of(const wj_node_head *head, wj_lead lead)
{
    size_t input = 0;
    while (input + 1 < head->inputs && compare_leads(&head->from[input], &lead) != 0)
        input++;
    return input;
}

// A factor that is a round number of dB was written as one.
static void write_cell(wj_draft *draft, double gain)
{
    const double db = wj_draft_db(gain);
    if (gain != 0 && fabs(20 * log10(fabs(gain)) - round(db * 1e4) / 1e4) < 1e-9)
        wj_draft_write(draft, "%.10g dB%s", db, gain < 0 ? " inverted" : "");
    else
        wj_draft_write(draft, "%.10g", gain);
}

wj_status wj_draft_mix(wj_draft *draft, wj_node_head head, const wj_term *terms, size_t count,
                       const char *const *rows, wj_lead *leads)
{
    head.plugin = "mix";
    if (!head.from)
        WJ_TRY(gather_leads(draft, terms, sizeof *terms, count, &head));
    if (head.inputs * head.outputs > MAX_CELLS)
        return wj_draft_fail(draft, "a mix would pass the limit of %d cells", MAX_CELLS);
    double *cells = calloc(head.inputs * head.outputs + 1, sizeof *cells);
    if (!cells)
        return wj_out_of_memory(draft->error);
    for (const wj_term *term = terms; term < terms + count; term++)
        cells[term->out * head.inputs + input_of(&head, term->from)] += term->gain;
    const wj_status status = wj_draft_node(draft, head, leads);
    wj_draft_write(draft, "    matrix:\n");
    for (size_t out = 0; status == WJ_OK && out < head.outputs; out++) {
        for (size_t in = 0; in < head.inputs; in++) {
            wj_draft_write(draft, "%s", in > 0 ? ", " : "      - [");
            write_cell(draft, cells[out * head.inputs + in]);
        }
        wj_draft_write(draft, "]");
        wj_draft_end_line(draft, rows ? rows[out] : NULL);
    }
    free(cells);
    return status;
}

// Whether `ir` alone says it all: one file of one channel, which filters each input as it is.
static bool is_plain(const wj_node_head *head, const wj_draft_route *routes, size_t count)
{
    bool plain = count == head->inputs && count == head->outputs && routes->file.channels == 1;
    for (size_t i = 0; plain && i < count; i++) {
        const wj_draft_route *route = &routes[i];
        plain = input_of(head, route->term.from) == i && route->term.out == i && route->term.gain == 1 &&
                route->term.delay == 0 && strcmp(route->file.path, routes->file.path) == 0 &&
                route->file.offset == routes->file.offset && route->file.frames == routes->file.frames;
    }
    return plain;
}

static void write_formats(wj_draft *draft, const wj_draft_route *routes, size_t count)
{
    const char *format = NULL;
    bool skips_check = false, lacks_rate = false;
    for (const wj_draft_route *route = routes; route < routes + count; route++) {
        format = route->file.format ? route->file.format : format;
        skips_check |= route->file.skips_check;
        lacks_rate |= route->file.rate_hz == 0 && !route->file.is_pattern;
    }
    if (format)
        wj_draft_write(draft, "    format: %s\n", format);
    if (skips_check)
        wj_draft_write(draft, "    check_format: false\n");
    if (lacks_rate && draft->import->rate_hz > 0)
        wj_draft_write(draft, "    file_rate_hz: %.0f\n", draft->import->rate_hz);
}

static void write_excerpt(wj_draft *draft, const wj_filter_file *file, const char *before, const char *after)
{
    if (file->offset > 0)
        wj_draft_write(draft, "%soffset_frames: %zu%s", before, file->offset, after);
    if (file->has_more)
        wj_draft_write(draft, "%slength_frames: %zu%s", before, file->frames, after);
}

static void write_route(wj_draft *draft, const wj_node_head *head, const wj_draft_route *route,
                        bool names_file)
{
    const wj_term *term = &route->term;
    draft->place = route->place;
    wj_draft_mark(draft);
    wj_draft_write(draft, "      - {in: %zu, out: %zu", input_of(head, term->from) + 1, term->out + 1);
    if (names_file) {
        wj_draft_write(draft, ", ir: ");
        wj_draft_quote(draft, route->file.path);
    }
    if (route->file.channels > 1)
        wj_draft_write(draft, ", channel: %zu", route->channel + 1);
    if (wj_draft_db(term->gain) != 0)
        wj_draft_write(draft, ", gain_db: %.10g", wj_draft_db(term->gain));
    if (term->gain < 0)
        wj_draft_write(draft, ", invert: true");
    if (term->delay > 0)
        wj_draft_write(draft, ", delay_ms: %.4f", 1000.0 * (double)term->delay / draft->import->rate_hz);
    write_excerpt(draft, &route->file, ", ", "");
    wj_draft_write(draft, "}");
    wj_draft_end_line(draft, route->comment);
}

wj_status wj_draft_convolve(wj_draft *draft, wj_node_head head, const wj_draft_route *routes, size_t count,
                            wj_lead *leads)
{
    head.plugin = "convolve";
    WJ_TRY(gather_leads(draft, &routes->term, sizeof *routes, count, &head));
    bool shares_file = true;
    for (size_t i = 1; i < count; i++)
        shares_file &= strcmp(routes[i].file.path, routes->file.path) == 0;
    WJ_TRY(wj_draft_node(draft, head, leads));
    const bool needs_routes = !is_plain(&head, routes, count);
    if (shares_file) {
        wj_draft_write(draft, "    ir: ");
        wj_draft_quote(draft, routes->file.path);
        const char *comment = NULL;
        for (size_t i = 0; !needs_routes && i < count && routes[i].comment; i++)
            comment =
                comment ? wj_draft_text(draft, "%s; %s", comment, routes[i].comment) : routes[i].comment;
        wj_draft_end_line(draft, comment);
    }
    write_formats(draft, routes, count);
    if (!needs_routes) {
        write_excerpt(draft, &routes->file, "    ", "\n");
        return WJ_OK;
    }
    wj_draft_write(draft, "    outputs: %zu\n    routes:\n", head.outputs);
    for (size_t i = 0; i < count; i++) {
        WJ_TRY(wj_draft_check_room(draft));
        write_route(draft, &head, &routes[i], !shares_file);
    }
    return WJ_OK;
}

wj_status wj_draft_delay(wj_draft *draft, const char *name, const size_t *samples, size_t count,
                         wj_lead *leads)
{
    bool is_needed = false;
    for (size_t i = 0; i < count; i++)
        is_needed |= samples[i] > 0;
    if (!is_needed)
        return WJ_OK;
    WJ_TRY(wj_draft_node(draft, (wj_node_head){name, "delay", leads, count, count}, leads));
    // At another rate the filters are resampled, and only a time stays in step with them.
    const double per_ms = draft->import->rate_hz / 1000;
    for (size_t i = 0; per_ms > 0 && i < count; i++)
        wj_draft_write(draft, "%s%.13g", i > 0 ? ", " : "    delay_ms: [", (double)samples[i] / per_ms);
    wj_draft_write(draft, "%s", per_ms > 0 ? "]  # " : "    delay_ms: ");
    for (size_t i = 0; i < count; i++)
        wj_draft_write(draft, "%s%zu%s", i > 0 ? ", " : "[", samples[i], samples[i] ? " samples" : "");
    wj_draft_write(draft, "]\n");
    return WJ_OK;
}

static wj_status delay_terms(wj_draft *draft, wj_term *terms, size_t count)
{
    size_t *samples = wj_arena_allocate(&draft->import->arena, count + 1, sizeof *samples), delayed = 0;
    wj_lead *leads = wj_arena_allocate(&draft->import->arena, count + 1, sizeof *leads);
    if (!samples || !leads)
        return wj_out_of_memory(draft->error);
    for (size_t i = 0; i < count; i++)
        if (terms[i].delay > 0) {
            samples[delayed] = terms[i].delay;
            leads[delayed++] = terms[i].from;
        }
    WJ_TRY(wj_draft_delay(draft, "delayed", samples, delayed, leads));
    for (size_t i = 0; i < count; i++)
        if (terms[i].delay > 0)
            terms[i] = (wj_term){*leads++, terms[i].out, terms[i].gain};
    return WJ_OK;
}

wj_status wj_draft_sum(wj_draft *draft, const char *name, wj_term *terms, size_t count, size_t outputs,
                       const char *const *rows, wj_lead *leads)
{
    WJ_TRY(delay_terms(draft, terms, count));
    bool is_fed[WJ_DRAFT_CHANNELS] = {0}, is_wiring = count == outputs;
    for (size_t i = 0; is_wiring && i < count; i++) {
        is_wiring = terms[i].gain == 1 && !is_fed[terms[i].out];
        is_fed[terms[i].out] = true;
        leads[terms[i].out] = terms[i].from;
    }
    return is_wiring
               ? WJ_OK
               : wj_draft_mix(draft, (wj_node_head){name, .outputs = outputs}, terms, count, rows, leads);
}
