// BruteFIR's network of filters as nodes. All filters that are ready at once, and whose files have the same
// format, become the routes of one `convolve`. A filter without taps only passes its terms on.
#include "preset/import/brutefir.h"

#include "preset/import/peers.h"

#include <string.h>

enum { MAX_TERMS = 1 << 14 };

typedef struct term_list {
    wj_term *at;
    size_t count;
} term_list;

typedef struct network {
    wj_draft *draft;
    wj_bf_rig rig;
    wj_lead inputs[WJ_BF_MOST];
    wj_filter_file files[WJ_BF_MOST]; // of each coeff
    bool feeds_filter[WJ_BF_MOST], is_done[WJ_BF_MOST];
    term_list results[WJ_BF_MOST]; // of the filters that are done
    wj_term terms[MAX_TERMS];      // which the lists are cut from
    size_t term_count;
    wj_term sum[MAX_TERMS]; // the outputs
    size_t sum_count;
    wj_draft_route routes[MAX_TERMS];
} network;

static wj_status add_term(network *n, wj_term *terms, size_t *count, wj_term term)
{
    if (*count == MAX_TERMS)
        return wj_draft_fail(n->draft, "the filters have more than the limit of %d ways through them",
                             MAX_TERMS);
    terms[(*count)++] = term;
    return WJ_OK;
}

// What a filter's taps are applied to, with its delay and its coeff's attenuation.
static wj_status gather(network *n, const wj_bf_filter *filter, term_list *list)
{
    const double gain = filter->coeff ? filter->coeff->gain : 1;
    list->at = &n->terms[n->term_count];
    for (size_t i = 0; i < filter->inputs.count; i++)
        WJ_TRY(add_term(n, n->terms, &n->term_count,
                        (wj_term){n->inputs[filter->inputs.at[i].number], 0, gain * filter->inputs.at[i].gain,
                                  filter->delay}));
    for (size_t i = 0; i < filter->sources.count; i++) {
        const term_list source = n->results[filter->sources.at[i].number];
        for (const wj_term *term = source.at; term < source.at + source.count; term++)
            WJ_TRY(add_term(n, n->terms, &n->term_count,
                            (wj_term){term->from, 0, gain * filter->sources.at[i].gain * term->gain,
                                      term->delay + filter->delay}));
    }
    list->count = (size_t)(&n->terms[n->term_count] - list->at);
    return WJ_OK;
}

static wj_status deliver(network *n, size_t number, term_list result)
{
    const wj_bf_links *outputs = &n->rig.filters[number].outputs;
    n->results[number] = result;
    n->is_done[number] = true;
    for (size_t i = 0; i < outputs->count; i++)
        for (const wj_term *term = result.at; term < result.at + result.count; term++)
            WJ_TRY(add_term(
                n, n->sum, &n->sum_count,
                (wj_term){term->from, outputs->at[i].number, term->gain * outputs->at[i].gain, term->delay}));
    return WJ_OK;
}

static bool is_ready(const network *n, size_t number)
{
    const wj_bf_links *sources = &n->rig.filters[number].sources;
    for (size_t i = 0; i < sources->count; i++)
        if (!n->is_done[sources->at[i].number])
            return false;
    return !n->is_done[number];
}

// NULL if the filter has no taps.
static const wj_filter_file *file_of(const network *n, size_t number)
{
    const wj_bf_coeff *coeff = n->rig.filters[number].coeff;
    return coeff && coeff->request.name ? &n->files[coeff - n->rig.coeffs] : NULL;
}

// Such filters add up inside the node, in a channel for that output.
static bool has_one_taker(const network *n, size_t number)
{
    return !n->feeds_filter[number] && n->rig.filters[number].outputs.count == 1;
}

static wj_status add_routes(network *n, size_t number, size_t channel, size_t *count)
{
    const wj_bf_filter *filter = &n->rig.filters[number];
    wj_draft_route route = {.file = *file_of(n, number),
                            .place = filter->place,
                            .comment =
                                wj_draft_text(n->draft, "%s, with %s", filter->name, filter->coeff->name)};
    if (route.file.frames > n->rig.length - filter->delay) {
        route.file.frames = n->rig.length - filter->delay;
        route.file.has_more = true;
    }
    term_list list;
    WJ_TRY(gather(n, filter, &list));
    for (size_t i = 0; i < list.count; i++) {
        route.term = list.at[i];
        route.term.out = channel;
        route.term.gain *= has_one_taker(n, number) ? filter->outputs.at[0].gain : 1;
        n->routes[(*count)++] = route; // each has a term of its own, so there is room
    }
    return WJ_OK;
}

static wj_status write_convolution(network *n, const size_t *members, size_t count)
{
    size_t channels[WJ_BF_MOST], of_output[WJ_BF_MOST] = {0}, route_count = 0; // the second counts from 1
    wj_node_head head = {0};
    for (size_t i = 0; i < count; i++) {
        const wj_bf_filter *filter = &n->rig.filters[members[i]];
        size_t *shared =
            has_one_taker(n, members[i]) ? &of_output[filter->outputs.at[0].number] : &(size_t){0};
        *shared = *shared ? *shared : ++head.outputs;
        channels[i] = *shared - 1;
        head.name = wj_draft_shared_name(n->draft, head.name, filter->name, "filters");
        n->draft->place = filter->place;
        WJ_TRY(add_routes(n, members[i], channels[i], &route_count));
    }
    wj_lead leads[WJ_BF_MOST];
    WJ_TRY(wj_draft_convolve(n->draft, head, n->routes, route_count, leads));
    for (size_t out = 0; out < WJ_BF_MOST; out++)
        if (of_output[out])
            WJ_TRY(add_term(n, n->sum, &n->sum_count, (wj_term){leads[of_output[out] - 1], out, 1}));
    for (size_t i = 0; i < count; i++) {
        n->is_done[members[i]] = true;
        if (has_one_taker(n, members[i]))
            continue;
        WJ_TRY(add_term(n, n->terms, &n->term_count, (wj_term){leads[channels[i]], 0, 1}));
        WJ_TRY(deliver(n, members[i], (term_list){&n->terms[n->term_count - 1], 1}));
    }
    return WJ_OK;
}

// Does some of the filters that are ready, and tells how many.
static wj_status advance(network *n, size_t *count)
{
    size_t members[WJ_BF_MOST];
    const char *format = NULL;
    *count = 0;
    for (size_t number = 0; number < n->rig.filter_count; number++) {
        const wj_filter_file *file = file_of(n, number);
        if (!is_ready(n, number))
            continue;
        if (!file) {
            term_list list;
            *count = 1;
            n->draft->place = n->rig.filters[number].place;
            WJ_TRY(gather(n, &n->rig.filters[number], &list));
            return deliver(n, number, list);
        }
        format = format ? format : file->format;
        if (!file->format || strcmp(file->format, format) == 0)
            members[(*count)++] = number;
    }
    n->draft->place = n->draft->import->path;
    return *count > 0 ? write_convolution(n, members, *count)
                      : wj_draft_fail(n->draft, "the filters form a loop");
}

static wj_status find_files(network *n)
{
    for (size_t i = 0; i < n->rig.coeff_count; i++) {
        const wj_bf_coeff *coeff = &n->rig.coeffs[i];
        bool is_used = false;
        for (size_t number = 0; number < n->rig.filter_count; number++)
            is_used |= n->rig.filters[number].coeff == coeff;
        n->draft->place = coeff->place;
        if (!is_used)
            wj_draft_note(n->draft, "no filter uses the coeff '%s'", coeff->name);
        else if (coeff->request.name)
            WJ_TRY(wj_draft_find_file(n->draft, coeff->request, &n->files[i]));
    }
    n->draft->place = n->draft->import->path;
    return WJ_OK;
}

static wj_status delay_and_mute(network *n, int which, wj_lead *leads)
{
    const wj_bf_side *side = &n->rig.sides[which];
    WJ_TRY(wj_draft_delay(n->draft, which == WJ_SIDE_IN ? "input_delay" : "output_delay", side->delays,
                          side->count, leads));
    if (!memchr(side->mutes, true, side->count))
        return WJ_OK;
    WJ_TRY(wj_draft_node(n->draft,
                         (wj_node_head){which == WJ_SIDE_IN ? "input_mute" : "output_mute", "gain", leads,
                                        side->count, side->count},
                         leads));
    for (size_t i = 0; i < side->count; i++)
        wj_draft_write(n->draft, "%s%s", i > 0 ? ", " : "    mute: [", side->mutes[i] ? "true" : "false");
    wj_draft_write(n->draft, "]\n");
    return WJ_OK;
}

// Filters without taps have no route to carry their names.
static void name_rows(network *n, const char **rows)
{
    memcpy((void *)rows, (const void *)n->rig.sides[WJ_SIDE_OUT].names, WJ_BF_MOST * sizeof *rows);
    for (size_t number = 0; number < n->rig.filter_count; number++) {
        const wj_bf_filter *filter = &n->rig.filters[number];
        for (size_t i = 0; !file_of(n, number) && i < filter->outputs.count; i++) {
            const char **row = &rows[filter->outputs.at[i].number];
            *row = wj_draft_text(n->draft, "%.200s; from %.100s", *row, filter->name);
        }
    }
}

static wj_status write_outputs(network *n)
{
    wj_draft *draft = n->draft;
    const wj_bf_side *side = &n->rig.sides[WJ_SIDE_OUT];
    wj_lead leads[WJ_BF_MOST];
    draft->place = draft->import->path;
    const char *rows[WJ_BF_MOST];
    name_rows(n, rows);
    WJ_TRY(wj_draft_sum(draft, "outputs", n->sum, n->sum_count, side->count, rows, leads));
    WJ_TRY(delay_and_mute(n, WJ_SIDE_OUT, leads));
    for (size_t i = 0; i < side->count; i++)
        n->sum[i] = (wj_term){leads[i], side->ports[i], 1};
    WJ_TRY(wj_draft_sum(draft, "mapping", n->sum, side->count, side->port_count, NULL, leads));
    if (n->rig.safety_limit_db != 0) {
        WJ_TRY(wj_draft_node(
            draft, (wj_node_head){"safety_limit", "limiter", leads, side->port_count, side->port_count},
            leads));
        wj_draft_write(draft, "    ceiling_db: %.10g\n    lookahead_ms: 0\n", n->rig.safety_limit_db);
        wj_draft_note(draft, "a limiter holds the outputs to safety_limit, where BruteFIR would stop");
    }
    return wj_draft_finish(draft, leads, side->port_count);
}

wj_status wj_import_brutefir(wj_draft *draft, char *text)
{
    network *n = wj_arena_allocate(&draft->import->arena, 1, sizeof *n);
    if (!n)
        return wj_out_of_memory(draft->error);
    n->draft = draft;
    WJ_TRY(wj_bf_read_rig(draft, text, &n->rig));
    WJ_TRY(find_files(n));
    for (const wj_bf_filter *filter = n->rig.filters; filter < n->rig.filters + n->rig.filter_count; filter++)
        for (size_t i = 0; i < filter->sources.count; i++)
            n->feeds_filter[filter->sources.at[i].number] = true;

    const wj_bf_side *side = &n->rig.sides[WJ_SIDE_IN];
    wj_lead ports[WJ_BF_MOST];
    WJ_TRY(wj_draft_start(draft, side->port_count, 0, ports));
    for (size_t i = 0; i < side->count; i++)
        n->inputs[i] = ports[side->ports[i]];
    WJ_TRY(delay_and_mute(n, WJ_SIDE_IN, n->inputs));
    for (size_t done = 0, count = 0; done < n->rig.filter_count; done += count)
        WJ_TRY(advance(n, &count));
    return write_outputs(n);
}
