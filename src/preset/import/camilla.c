// CamillaDSP's devices, mixers and pipeline.
#include "preset/import/camilla.h"

#include "formats/text.h"
#include "preset/import/peers.h"

#include <math.h>
#include <string.h>

enum { FILTERS, MIXERS, PROCESSORS, SECTION_COUNT };
enum { MAX_STEPS = 1024, MAX_USES = 1 << 14, MAX_MIXER_ITEMS = 1 << 17 };

static const struct {
    const char *key, *step, *noun;
    const char *keys[5];
} sections[SECTION_COUNT] = {
    {"filters", "Filter", "filter", {"type", "description", "parameters"}},
    {"mixers", "Mixer", "mixer", {"channels", "description", "mapping", "labels"}},
    {"processors", "Processor", "processor", {"type", "description", "parameters"}},
};

// Filters in series on some channels.
typedef struct chain {
    bool is_on[WJ_DRAFT_CHANNELS];
    const wj_camilla_part **filters;
    size_t count;
} chain;

typedef struct pipeline {
    wj_camilla c;
    const yaml_node_t *sections[SECTION_COUNT];
    wj_camilla_part *parts[SECTION_COUNT]; // one without a name has not been used
    chain chains[MAX_STEPS];               // since the last mixer or processor
    size_t chain_count, uses, mixer_items;
} pipeline;

static const char *place_of(wj_draft *draft, const yaml_node_t *node)
{
    return wj_draft_text(draft, "%s:%zu", draft->import->path, node->start_mark.line + 1);
}

static const char *optional_text(wj_camilla *c, const yaml_node_t *mapping, const char *key)
{
    const char *text = wj_camilla_text(c, mapping, key, "");
    return *text ? wj_draft_text(c->draft, "%.400s", text) : NULL;
}

static wj_status read_part(pipeline *p, int section, size_t index)
{
    wj_camilla *c = &p->c;
    wj_camilla_part *part = &p->parts[section][index];
    const yaml_node_t *key = wj_yaml_key(c->reader, p->sections[section], index);
    part->name = wj_yaml_text(key);
    c->draft->place = part->place =
        wj_draft_text(c->draft, "%s: %s '%s'", place_of(c->draft, key), sections[section].noun, part->name);
    part->body = wj_camilla_mapping(c, wj_yaml_value(c->reader, p->sections[section], index),
                                    sections[section].noun, sections[section].keys);
    part->description = optional_text(c, part->body, "description");
    if (section != MIXERS) {
        part->type = wj_camilla_text(c, part->body, "type", NULL);
        part->parameters =
            wj_camilla_mapping(c, wj_camilla_find(c, part->body, "parameters"), "parameters", NULL);
        part->subtype = wj_camilla_text(c, part->parameters, "type", "");
    }
    return c->draft->error->status;
}

static wj_status find_part(pipeline *p, int section, const yaml_node_t *name, const wj_camilla_part **part)
{
    wj_camilla *c = &p->c;
    if (!name || !wj_yaml_word(name))
        return wj_draft_fail(c->draft, "this step needs the name of a %s", sections[section].noun);
    const char *wanted =
        wj_camilla_fill_in(c, wj_yaml_text(name), wj_say_number(c->draft->import->rate_hz).text);
    if (strstr(wj_yaml_text(name), "$samplerate$"))
        wj_draft_note(c->draft, "'%s' is taken at every rate", wanted);
    for (size_t i = 0; p->sections[section] && i < wj_yaml_pair_count(p->sections[section]); i++)
        if (strcmp(wj_yaml_text(wj_yaml_key(c->reader, p->sections[section], i)), wanted) == 0) {
            *part = &p->parts[section][i];
            return (*part)->name ? WJ_OK : read_part(p, section, i);
        }
    return wj_draft_fail(c->draft, "there is no %s '%s'", sections[section].noun, wanted);
}

static bool overlap(const chain *a, const chain *b)
{
    bool both = false;
    for (size_t i = 0; i < WJ_DRAFT_CHANNELS; i++)
        both |= a->is_on[i] & b->is_on[i];
    return both;
}

static bool have_same_filters(const chain *a, const chain *b)
{
    return a->count == b->count &&
           memcmp((const void *)a->filters, (const void *)b->filters, a->count * sizeof(void *)) == 0;
}

// Steps that put the same filters on different channels share their nodes.
static wj_status write_chains(pipeline *p)
{
    for (chain *later = p->chains; later < p->chains + p->chain_count; later++)
        for (chain *earlier = later; earlier-- > p->chains && !overlap(earlier, later);)
            if (have_same_filters(earlier, later) && memchr(earlier->is_on, true, sizeof earlier->is_on)) {
                for (size_t i = 0; i < WJ_DRAFT_CHANNELS; i++)
                    earlier->is_on[i] |= later->is_on[i];
                memset(later->is_on, false, sizeof later->is_on);
                break;
            }
    for (const chain *each = p->chains; each < p->chains + p->chain_count; each++)
        WJ_TRY(wj_camilla_write_filters(&p->c, each->filters, each->count, each->is_on));
    p->chain_count = 0;
    return WJ_OK;
}

// A step goes on from the last one on its channels, if that has no others.
static chain *find_chain(pipeline *p, const chain *step)
{
    chain *last = NULL;
    for (chain *each = p->chains; each < p->chains + p->chain_count; each++)
        last = overlap(each, step) ? each : last;
    if (last && memcmp(last->is_on, step->is_on, sizeof step->is_on) == 0)
        return last;
    p->chains[p->chain_count] = *step;
    return &p->chains[p->chain_count++];
}

static wj_status read_filter_step(pipeline *p, const yaml_node_t *step)
{
    wj_camilla *c = &p->c;
    const char *key = wj_camilla_find(c, step, "channel") ? "channel" : "channels", *place = c->draft->place;
    chain channels = {0};
    if (wj_camilla_find(c, step, key))
        wj_camilla_channels(c, step, key, channels.is_on);
    else
        memset(channels.is_on, true, c->channels);
    WJ_TRY(c->draft->error->status);
    if (!memchr(channels.is_on, true, c->channels)) {
        wj_draft_note(c->draft, "the Filter step on line %zu has no channels, and no node",
                      step->start_mark.line + 1);
        return WJ_OK;
    }
    const yaml_node_t *names = wj_camilla_find(c, step, "names");
    const size_t count = names ? wj_yaml_length(names) : 0;
    if ((p->uses += count) > MAX_USES)
        return wj_draft_fail(c->draft, "the pipeline names more than the limit of %d filters", MAX_USES);
    chain *own = find_chain(p, &channels);
    const wj_camilla_part **filters = (const wj_camilla_part **)wj_arena_allocate(
        &c->draft->import->arena, own->count + count + 1, sizeof(void *));
    if (!filters)
        return wj_out_of_memory(c->draft->error);
    for (size_t i = 0; i < own->count; i++)
        filters[i] = own->filters[i];
    own->filters = filters;
    for (size_t i = 0; i < count; i++) {
        c->draft->place = place;
        WJ_TRY(find_part(p, FILTERS, wj_yaml_item(c->reader, names, i), &filters[own->count++]));
    }
    return WJ_OK;
}

static const char *label_of(wj_camilla *c, const yaml_node_t *mapping, size_t channel)
{
    const yaml_node_t *labels = wj_camilla_find(c, mapping, "labels");
    const char *label = labels && channel < wj_yaml_length(labels)
                            ? wj_yaml_text(wj_yaml_item(c->reader, labels, channel))
                            : NULL;
    return label && *label && strcmp(label, "null") != 0 ? wj_draft_text(c->draft, "%.100s", label) : NULL;
}

// `cells` has a term for each output and input.
static wj_status read_destination(pipeline *p, const yaml_node_t *item, size_t outputs, wj_term *cells,
                                  const char **rows)
{
    wj_camilla *c = &p->c;
    const yaml_node_t *row =
        wj_camilla_mapping(c, item, "mapping", (const char *[]){"dest", "sources", "mute", NULL});
    const yaml_node_t *sources = wj_camilla_find(c, row, "sources");
    const size_t out = wj_camilla_count(c, row, "dest", outputs - 1, NAN);
    if ((p->mixer_items += 1 + (sources ? wj_yaml_length(sources) : 0)) > MAX_MIXER_ITEMS)
        return wj_draft_fail(c->draft, "the mixers pass the limit of %d sources and destinations",
                             MAX_MIXER_ITEMS);
    for (size_t i = 0; sources && i < wj_yaml_length(sources); i++) {
        const yaml_node_t *source =
            wj_camilla_mapping(c, wj_yaml_item(c->reader, sources, i), "a source",
                               (const char *[]){"channel", "gain", "scale", "inverted", "mute", NULL});
        const size_t in = wj_camilla_count(c, source, "channel", c->channels - 1, NAN);
        const double gain = wj_camilla_gain(c, source, 0);
        if (!wj_camilla_is_on(c, row, "mute") && !wj_camilla_is_on(c, source, "mute"))
            cells[out * c->channels + in].gain += gain;
        else
            rows[out] =
                wj_draft_text(c->draft, "%.400s%sinput %zu was muted, at %.10g dB",
                              rows[out] ? rows[out] : "", rows[out] ? "; " : "", in + 1, wj_draft_db(gain));
    }
    return c->draft->error->status;
}

static wj_status write_mixer(pipeline *p, const wj_camilla_part *mixer)
{
    wj_camilla *c = &p->c;
    wj_draft *draft = c->draft;
    draft->place = mixer->place;
    const yaml_node_t *size = wj_camilla_mapping(c, wj_camilla_find(c, mixer->body, "channels"), "channels",
                                                 (const char *[]){"in", "out", NULL});
    const size_t inputs = wj_camilla_count(c, size, "in", WJ_DRAFT_CHANNELS, NAN),
                 outputs = wj_camilla_count(c, size, "out", WJ_DRAFT_CHANNELS, NAN);
    WJ_TRY(draft->error->status);
    if (inputs != c->channels || outputs == 0)
        return wj_draft_fail(draft, "it must take %s at this step, and give some",
                             wj_say_count(c->channels, "channel").text);
    wj_term *cells = wj_arena_allocate(&draft->import->arena, inputs * outputs, sizeof *cells);
    if (!cells)
        return wj_out_of_memory(draft->error);
    const char *rows[WJ_DRAFT_CHANNELS] = {0};
    for (size_t out = 0; out < outputs; out++) {
        draft->ports[WJ_SIDE_OUT][out].label = rows[out] = label_of(c, mixer->body, out);
        for (size_t in = 0; in < inputs; in++)
            cells[out * inputs + in] = (wj_term){c->leads[in], out};
    }
    const yaml_node_t *mapping = wj_camilla_find(c, mixer->body, "mapping");
    for (size_t i = 0; mapping && i < wj_yaml_length(mapping); i++)
        WJ_TRY(read_destination(p, wj_yaml_item(c->reader, mapping, i), outputs, cells, rows));
    c->channels = outputs;
    return wj_draft_mix(draft,
                        (wj_node_head){mixer->name, NULL, c->leads, inputs, outputs, mixer->description},
                        cells, inputs * outputs, rows, c->leads);
}

static wj_status read_step(pipeline *p, const yaml_node_t *item)
{
    static const char *const keys[] = {"type",     "name",     "names",       "channel",
                                       "channels", "bypassed", "description", NULL};
    wj_camilla *c = &p->c;
    c->draft->place = place_of(c->draft, item);
    const yaml_node_t *step = wj_camilla_mapping(c, item, "a step", keys);
    const char *type = wj_camilla_text(c, step, "type", NULL);
    const bool is_bypassed = wj_camilla_is_on(c, step, "bypassed");
    WJ_TRY(c->draft->error->status);
    if (is_bypassed) {
        wj_draft_note(c->draft, "the %s step on line %zu is bypassed, and has no node", type,
                      item->start_mark.line + 1);
        return WJ_OK;
    }
    int section = 0;
    while (section < SECTION_COUNT && strcmp(type, sections[section].step) != 0)
        section++;
    if (section == SECTION_COUNT)
        return wj_draft_fail(c->draft, "a step of the type '%s' has no equal here", type);
    if (section == FILTERS)
        return read_filter_step(p, step);
    const wj_camilla_part *part = &(wj_camilla_part){0};
    WJ_TRY(find_part(p, section, wj_camilla_find(c, step, "name"), &part));
    WJ_TRY(write_chains(p));
    return section == MIXERS ? write_mixer(p, part) : wj_camilla_write_processor(c, part);
}

// The settings of `devices` or of a device that a listener would miss.
static void note_settings(wj_camilla *c, const yaml_node_t *settings)
{
    static const char *const notes[][2] = {
        {"resampler", "a source with a clock of its own needs zita-a2j or PipeWire"},
        {"enable_rate_adjust", "a source with a clock of its own needs zita-a2j or PipeWire"},
        {"link_volume_control",
         "the card's volume control no longer turns this rig down; use /volume/gain_db"},
        {"link_mute_control", "the card's mute no longer silences this rig; use /host/mute"},
        {"silence_timeout", "the sound card stays on in silence"},
    };
    for (size_t i = 0; i < sizeof notes / sizeof *notes; i++) {
        const yaml_node_t *value = wj_camilla_find(c, settings, notes[i][0]);
        const char *text = value ? wj_yaml_text(value) : "false";
        double number = 1;
        if (!text || (strcasecmp(text, "false") != 0 && !(wj_parse_number(text, &number) && number == 0)))
            wj_draft_note(c->draft, "there is no %s: %s", notes[i][0], notes[i][1]);
    }
}

static wj_status read_devices(wj_camilla *c, const yaml_node_t *root, size_t *outputs)
{
    wj_draft *draft = c->draft;
    const yaml_node_t *devices = wj_camilla_mapping(c, wj_camilla_find(c, root, "devices"), "devices", NULL);
    const yaml_node_t *capture =
        wj_camilla_mapping(c, wj_camilla_find(c, devices, "capture"), "capture", NULL);
    const yaml_node_t *playback =
        wj_camilla_mapping(c, wj_camilla_find(c, devices, "playback"), "playback", NULL);
    const char *source = wj_camilla_text(c, capture, "type", "");
    if (strcmp(source, "SignalGenerator") == 0 || strcmp(source, "WavFile") == 0)
        return wj_draft_fail(
            draft, "the capture type '%s' has no equal here; give it the type Stdin and its channels",
            source);
    if (strstr(source, "File") || strcmp(source, "Stdin") == 0)
        wj_draft_note(draft, "the input comes from JACK, or from a file with 'warpjack render'");
    draft->import->rate_hz = (double)wj_camilla_count(c, devices, "samplerate", 1536000, NAN);
    draft->period = wj_camilla_count(c, devices, "chunksize", INT32_MAX, 0);
    draft->cards[WJ_SIDE_IN] = optional_text(c, capture, "device");
    draft->cards[WJ_SIDE_OUT] = optional_text(c, playback, "device");
    c->channels = wj_camilla_count(c, capture, "channels", WJ_DRAFT_CHANNELS, NAN);
    *outputs = wj_camilla_count(c, playback, "channels", WJ_DRAFT_CHANNELS, NAN);
    const double highest_db = wj_camilla_number(c, devices, "volume_limit", 0);
    WJ_TRY(draft->error->status);
    if (draft->import->rate_hz < 1000)
        return wj_draft_fail(draft, "the samplerate must be 1000 or more");
    note_settings(c, devices);
    note_settings(c, capture);
    for (size_t i = 0; i < c->channels; i++)
        draft->ports[WJ_SIDE_IN][i].label = label_of(c, capture, i);
    return wj_draft_start(draft, c->channels, highest_db, c->leads);
}

static wj_status read_sections(pipeline *p, const yaml_node_t *root)
{
    wj_camilla *c = &p->c;
    for (int section = 0; section < SECTION_COUNT; section++) {
        const yaml_node_t *node = wj_camilla_find(c, root, sections[section].key);
        if (!node)
            continue;
        if (!(p->sections[section] = wj_camilla_mapping(c, node, sections[section].key, NULL)))
            return c->draft->error->status;
        p->parts[section] =
            wj_arena_allocate(&c->draft->import->arena, wj_yaml_pair_count(node) + 1, sizeof **p->parts);
        if (!p->parts[section])
            return wj_out_of_memory(c->draft->error);
    }
    return WJ_OK;
}

static void note_unused_parts(pipeline *p)
{
    for (int section = 0; section < SECTION_COUNT; section++)
        for (size_t i = 0; p->sections[section] && i < wj_yaml_pair_count(p->sections[section]); i++)
            if (!p->parts[section][i].name)
                wj_draft_note(p->c.draft, "no step plays the %s '%s'", sections[section].noun,
                              wj_yaml_text(wj_yaml_key(p->c.reader, p->sections[section], i)));
}

static wj_status read_document(pipeline *p)
{
    static const char *const keys[] = {"title",  "description", "devices",  "filters",
                                       "mixers", "processors",  "pipeline", NULL};
    wj_camilla *c = &p->c;
    wj_draft *draft = c->draft;
    const yaml_node_t *root =
        wj_camilla_mapping(c, yaml_document_get_root_node(&c->reader->document), "a configuration", keys);
    const char *title = optional_text(c, root, "title"), *description = optional_text(c, root, "description");
    draft->title = title && description ? wj_draft_text(draft, "%s: %s", title, description)
                   : title              ? title
                                        : description;
    size_t outputs = 0;
    WJ_TRY(read_devices(c, root, &outputs));
    WJ_TRY(read_sections(p, root));
    const yaml_node_t *steps = wj_camilla_find(c, root, "pipeline");
    if (steps && wj_yaml_length(steps) > MAX_STEPS)
        return wj_draft_fail(draft, "the pipeline has more than the limit of %d steps", MAX_STEPS);
    for (size_t i = 0; steps && i < wj_yaml_length(steps); i++)
        WJ_TRY(read_step(p, wj_yaml_item(c->reader, steps, i)));
    WJ_TRY(write_chains(p));
    draft->place = draft->import->path;
    if (c->channels != outputs)
        return wj_draft_fail(draft, "the pipeline gives %s, but the playback device has %zu",
                             wj_say_count(c->channels, "channel").text, outputs);
    note_unused_parts(p);
    return wj_draft_finish(draft, c->leads, outputs);
}

wj_status wj_import_camilla(wj_draft *draft, char *text)
{
    wj_reader reader = {.error = draft->error, .name = draft->import->path, .has_lines = true};
    pipeline *p = wj_arena_allocate(&draft->import->arena, 1, sizeof *p);
    if (!p)
        return wj_out_of_memory(draft->error);
    p->c.draft = draft;
    p->c.reader = &reader;
    p->c.follows_rate = strstr(text, "$samplerate$");
    wj_yaml_comment_out_fences(text);
    WJ_TRY(wj_reader_parse(&reader, text));
    const size_t nodes = (size_t)(reader.document.nodes.top - reader.document.nodes.start);
    p->c.is_read = wj_arena_allocate(&draft->import->arena, nodes + 1, sizeof *p->c.is_read);
    const wj_status status = p->c.is_read ? read_document(p) : wj_out_of_memory(draft->error);
    yaml_document_delete(&reader.document);
    p->c.reader = NULL;
    return status;
}
