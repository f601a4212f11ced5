// CamillaDSP's filters and processors as nodes.
#include "preset/import/camilla.h"

#include <math.h>
#include <string.h>

#define SPEED_OF_SOUND 343.0

// The channels that a filter works on.
typedef struct strip {
    wj_lead leads[WJ_DRAFT_CHANNELS];
    size_t count;
} strip;

static strip take(const wj_camilla *c, const bool *is_on)
{
    strip s = {0};
    for (size_t i = 0; i < c->channels; i++)
        if (is_on[i])
            s.leads[s.count++] = c->leads[i];
    return s;
}

static void put_back(wj_camilla *c, const bool *is_on, const strip *s)
{
    for (size_t i = 0, next = 0; i < c->channels; i++)
        if (is_on[i])
            c->leads[i] = s->leads[next++];
}

static wj_node_head head_of(const wj_camilla_part *part, const char *plugin, const strip *s)
{
    return (wj_node_head){part->name, plugin, s->leads, s->count, s->count, part->description};
}

// Begins a node, unless reading its values has failed.
static wj_status begin(wj_camilla *c, wj_node_head head, strip *s)
{
    WJ_TRY(c->draft->error->status);
    return wj_draft_node(c->draft, head, s->leads);
}

static wj_status write_gain(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    const double gain = wj_camilla_gain(c, filter->parameters, NAN);
    const bool is_muted = wj_camilla_is_on(c, filter->parameters, "mute") || gain == 0;
    WJ_TRY(begin(c, head_of(filter, "gain", s), s));
    wj_draft_write(c->draft, "    gain_db: %.10g\n%s%s", wj_draft_db(gain),
                   gain < 0 ? "    invert: true\n" : "", is_muted ? "    mute: true\n" : "");
    return WJ_OK;
}

static wj_status write_delay(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    const double per_ms = c->draft->import->rate_hz / 1000,
                 delay = wj_camilla_number(c, filter->parameters, "delay", NAN);
    const char *unit = wj_camilla_text(c, filter->parameters, "unit", "ms");
    const double samples = strcmp(unit, "ms") == 0        ? delay * per_ms
                           : strcmp(unit, "us") == 0      ? delay / 1000 * per_ms
                           : strcmp(unit, "mm") == 0      ? delay / SPEED_OF_SOUND * per_ms
                           : strcmp(unit, "samples") == 0 ? delay
                                                          : NAN;
    const double played = wj_camilla_is_on(c, filter->parameters, "subsample") ? samples : round(samples);
    WJ_TRY(begin(c, head_of(filter, "delay", s), s));
    if (!(samples >= 0))
        return wj_draft_fail(c->draft, "the delay must be 0 or more, in ms, us, mm or samples");
    if (fabs(played - round(played)) > 1e-6)
        wj_draft_note(c->draft, "a fraction of a sample is delayed by interpolation, which keeps the phase "
                                "of the treble better than CamillaDSP's all-pass");
    if (strcmp(unit, "samples") == 0 && c->follows_rate)
        wj_draft_write(c->draft, "    delay_ms: %.10g samples\n", played);
    else if (strcmp(unit, "samples") == 0)
        wj_draft_write(c->draft, "    delay_ms: %.12g  # %.10g samples\n", played / per_ms, played);
    else if (fabs(played - samples) > 1e-6)
        wj_draft_write(c->draft, "    delay_ms: %.12g  # %.10g %s, to the nearest sample\n", played / per_ms,
                       delay, unit);
    else if (strcmp(unit, "mm") == 0)
        wj_draft_write(c->draft, "    delay_ms: %.12g mm\n", delay);
    else
        wj_draft_write(c->draft, "    delay_ms: %.12g\n", played / per_ms);
    return WJ_OK;
}

static wj_status convolve(wj_camilla *c, const wj_camilla_part *filter, wj_filter_file file, size_t channel,
                          strip *s)
{
    wj_draft_route routes[WJ_DRAFT_CHANNELS];
    for (size_t i = 0; i < s->count; i++)
        routes[i] = (wj_draft_route){{s->leads[i], i, 1}, file, channel, .place = filter->place};
    return wj_draft_convolve(c->draft, head_of(filter, "convolve", s), routes, s->count, s->leads);
}

static wj_status write_taps(wj_camilla *c, const wj_camilla_part *filter, const char *key, strip *s)
{
    size_t count = 0;
    wj_filter_file file;
    const double *taps = wj_camilla_numbers(c, filter->parameters, key, &count);
    WJ_TRY(c->draft->error->status);
    if (count == 0)
        return wj_draft_fail(c->draft, "'%s' is missing", key);
    WJ_TRY(wj_draft_make_file(c->draft, filter->name, taps, count, &file));
    return convolve(c, filter, file, 0, s);
}

static wj_status write_conv(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    const yaml_node_t *values = filter->parameters;
    if (strcmp(filter->subtype, "Values") == 0)
        return write_taps(c, filter, "values", s);
    if (strcmp(filter->subtype, "Dummy") == 0) {
        wj_draft_note(c->draft, "the Dummy '%s' changes nothing, and has no node", filter->name);
        return WJ_OK;
    }
    const bool is_raw = strcmp(filter->subtype, "Raw") == 0;
    if (!is_raw && strcmp(filter->subtype, "Wav") != 0)
        return wj_draft_fail(c->draft, "the Conv type '%s' has no equal here", filter->subtype);
    const char *name = wj_camilla_text(c, values, "filename", NULL);
    const bool follows_rate = !strchr(name, '{');
    wj_file_request request = {
        wj_camilla_fill_in(c, name, follows_rate ? "{rate}" : wj_say_number(c->draft->import->rate_hz).text),
        {wj_draft_own_folder(c->draft), "."},
        follows_rate,
        is_raw ? wj_camilla_text(c, values, "format", "TEXT") : NULL};
    const bool is_text = is_raw && strcasecmp(request.format, "text") == 0;
    *(is_text ? &request.skip_lines : &request.skip_bytes) =
        wj_camilla_count(c, values, "skip_bytes_lines", INT32_MAX, 0);
    *(is_text ? &request.most_taps : &request.most_bytes) =
        wj_camilla_count(c, values, "read_bytes_lines", INT32_MAX, 0);
    wj_filter_file file;
    WJ_TRY(c->draft->error->status);
    WJ_TRY(wj_draft_find_file(c->draft, request, &file));
    const size_t channel = wj_camilla_count(c, values, "channel", file.channels - 1, 0);
    WJ_TRY(c->draft->error->status);
    return convolve(c, filter, file, channel, s);
}

static wj_status write_long_equation(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    size_t count = 0;
    const double *a = wj_camilla_numbers(c, filter->parameters, "a", &count);
    if (count > 1 || (count == 1 && a[0] != 1))
        return wj_draft_fail(c->draft,
                             "a recursive DiffEq above order 2 has no equal here; split it into biquads");
    return write_taps(c, filter, "b", s);
}

// Counts from 0, for Aux1. -1 is the main volume.
static int read_fader(wj_camilla *c, const wj_camilla_part *filter, const char *otherwise)
{
    static const char *const names[] = {"Main", "Aux1", "Aux2", "Aux3", "Aux4"};
    const char *name = wj_camilla_text(c, filter->parameters, "fader", otherwise);
    for (int i = 0; i <= WJ_CAMILLA_FADERS; i++)
        if (strcmp(name, names[i]) == 0)
            return i - 1;
    if (c->draft->error->status == WJ_OK)
        (void)wj_draft_fail(c->draft, "there is no fader '%s'", name);
    return -1;
}

static wj_status write_volume(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    const int fader = read_fader(c, filter, NULL);
    const double highest_db = fmin(wj_camilla_number(c, filter->parameters, "limit", 0), 0);
    wj_node_head head = head_of(filter, "gain", s);
    head.is_unlocked = true;
    WJ_TRY(begin(c, head, s));
    if (fader < 0)
        return wj_draft_fail(c->draft, "a Volume takes a fader from Aux1 to Aux4");
    const char *name = c->draft->nodes[s->leads->node].name;
    wj_draft_write(c->draft, "    gain_db: %.10g\n    limits: {gain_db: [%d, %.10g]}\n", highest_db,
                   WJ_LOWEST_IMPORTED_VOLUME_DB, highest_db);
    wj_draft_note(c->draft, "the fader Aux%d is /%s/gain_db. Its level is not in the file, so set that",
                  fader + 1, name);
    c->faders[fader] = c->faders[fader] ? c->faders[fader] : name;
    return WJ_OK;
}

static wj_status write_loudness(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    const yaml_node_t *values = filter->parameters;
    const int fader = read_fader(c, filter, "Main");
    WJ_TRY(c->draft->error->status);
    if (fader >= 0 && !c->faders[fader])
        return wj_draft_fail(
            c->draft,
            "a Loudness whose fader no Volume before it uses has no equal here; give it the fader Main");
    WJ_TRY(begin(c, head_of(filter, "loudness", s), s));
    wj_draft_write(
        c->draft, "    follows: %s\n    reference_db: %.10g\n    low_db: %.10g\n    high_db: %.10g\n%s",
        fader < 0 ? c->draft->nodes[WJ_DRAFT_VOLUME].name : c->faders[fader],
        wj_camilla_number(c, values, "reference_level", NAN), wj_camilla_number(c, values, "low_boost", 10),
        wj_camilla_number(c, values, "high_boost", 10),
        wj_camilla_is_on(c, values, "attenuate_mid") ? "    attenuate_mid: true\n" : "");
    return WJ_OK;
}

// The soft curve is the cubic that has a slope of 1 at 0, and levels off at the limit.
static wj_status write_clipper(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    const double limit_db = wj_camilla_number(c, filter->parameters, "clip_limit", 0);
    const bool is_soft = wj_camilla_is_on(c, filter->parameters, "soft_clip");
    WJ_TRY(begin(c, head_of(filter, "faust", s), s));
    wj_draft_write(
        c->draft,
        "    isolate: false\n    code: |\n      limit = ba.db2linear(%.10g);\n      process = %s;\n",
        limit_db,
        is_soft ? "/(limit) : min(1.5) : max(-1.5) <: _ - pow(_, 3) * 4 / 27 : *(limit)"
                : "min(limit) : max(0 - limit)");
    wj_draft_note(c->draft, "clipping is done by Faust. A 'limiter' with that ceiling_db would distort less");
    return WJ_OK;
}

static wj_status note_dither(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    enum { FEWEST_BITS = 16 };
    (void)s;
    const double bits = wj_camilla_number(c, filter->parameters, "bits", NAN);
    WJ_TRY(c->draft->error->status);
    if (bits < FEWEST_BITS)
        return wj_draft_fail(c->draft, "Dither to fewer than %d bits has no equal here", FEWEST_BITS);
    c->draft->dithers |= strcmp(filter->subtype, "None") != 0;
    wj_draft_note(c->draft, "the Dither '%s' is left to JACK, which turns the samples into integers",
                  filter->name);
    return WJ_OK;
}

static wj_status write_filter(wj_camilla *c, const wj_camilla_part *filter, strip *s)
{
    static const struct {
        const char *type;
        wj_status (*write)(wj_camilla *, const wj_camilla_part *, strip *);
        const char *keys[9];
    } types[] = {
        {"Gain", write_gain, {"gain", "scale", "inverted", "mute"}},
        {"Delay", write_delay, {"delay", "unit", "subsample"}},
        {"Conv",
         write_conv,
         {"type", "filename", "format", "skip_bytes_lines", "read_bytes_lines", "channel", "values",
          "length"}},
        {"DiffEq", write_long_equation, {"a", "b"}},
        {"Volume", write_volume, {"fader", "ramp_time", "limit"}},
        {"Loudness",
         write_loudness,
         {"fader", "reference_level", "high_boost", "low_boost", "attenuate_mid"}},
        {"Limiter", write_clipper, {"clip_limit", "soft_clip"}},
        {"Dither", note_dither, {"type", "bits", "amplitude"}},
    };
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(filter->type, types[i].type) == 0) {
            if (wj_camilla_mapping(c, filter->parameters, filter->type, types[i].keys))
                WJ_TRY(types[i].write(c, filter, s));
            return c->draft->error->status;
        }
    return wj_draft_fail(c->draft, "the type '%s' has no equal here", filter->type);
}

static wj_status write_eq(wj_camilla *c, const wj_camilla_part *const *filters, size_t count, strip *s)
{
    enum { MAX_FILTERS = 512 };
    if (count > MAX_FILTERS)
        return wj_draft_fail(c->draft, "more than the limit of %d biquads follow each other", MAX_FILTERS);
    wj_node_head head = {NULL, "eq", s->leads, s->count, s->count};
    for (size_t i = 0; i < count; i++)
        head.name = wj_draft_shared_name(c->draft, head.name, filters[i]->name, filters[0]->name);
    WJ_TRY(begin(c, head, s));
    wj_draft_write(c->draft, "    bands:\n");
    c->has_biquads = false;
    for (size_t i = 0; i < count; i++)
        WJ_TRY(wj_camilla_write_bands(c, filters[i]));
    if (c->has_biquads)
        wj_draft_write(c->draft, "    biquad_rate_hz: %.0f\n", c->draft->import->rate_hz);
    return WJ_OK;
}

wj_status wj_camilla_write_filters(wj_camilla *c, const wj_camilla_part *const *filters, size_t count,
                                   const bool *is_on)
{
    strip s = take(c, is_on);
    for (size_t at = 0; at < count && s.count > 0;) {
        size_t bands = 0;
        while (at + bands < count && wj_camilla_has_bands(c, filters[at + bands]))
            bands++;
        c->draft->place = filters[at]->place;
        WJ_TRY(bands > 0 ? write_eq(c, filters + at, bands, &s) : write_filter(c, filters[at], &s));
        at += bands > 0 ? bands : 1;
    }
    put_back(c, is_on, &s);
    return WJ_OK;
}

// An empty list means all.
static void read_processor_channels(wj_camilla *c, const wj_camilla_part *processor, const char *key,
                                    bool *is_on)
{
    if (wj_camilla_channels(c, processor->parameters, key, is_on) == 0)
        memset(is_on, true, c->channels);
}

// It listens to the sum of its monitor channels.
static wj_status write_compressor(wj_camilla *c, const wj_camilla_part *processor)
{
    wj_draft *draft = c->draft;
    const yaml_node_t *values = processor->parameters;
    bool is_heard[WJ_DRAFT_CHANNELS] = {0}, is_on[WJ_DRAFT_CHANNELS] = {0};
    read_processor_channels(c, processor, "monitor_channels", is_heard);
    read_processor_channels(c, processor, "process_channels", is_on);
    WJ_TRY(draft->error->status);
    strip heard = take(c, is_heard), s = take(c, is_on);
    wj_term terms[WJ_DRAFT_CHANNELS];
    for (size_t i = 0; i < heard.count; i++)
        terms[i] = (wj_term){heard.leads[i], 0, 1};
    wj_lead key;
    WJ_TRY(wj_draft_sum(draft, wj_draft_text(draft, "%s_key", processor->name), terms, heard.count, 1, NULL,
                        &key));
    WJ_TRY(begin(c, head_of(processor, "compressor", &s), &s));
    wj_draft_write(
        draft,
        "    key: %s.%u\n    detector: log\n    threshold_db: %.10g\n    ratio: %.10g\n    knee_db: 0\n"
        "    attack_ms: %.10g\n    release_ms: %.10g\n    makeup_db: %.10g\n",
        draft->nodes[key.node].name, key.channel + 1, wj_camilla_number(c, values, "threshold", NAN),
        wj_camilla_number(c, values, "factor", NAN), 1000 * wj_camilla_number(c, values, "attack", NAN),
        1000 * wj_camilla_number(c, values, "release", NAN), wj_camilla_number(c, values, "makeup_gain", 0));
    if (wj_camilla_find(c, values, "clip_limit")) {
        const wj_camilla_part clipper = {wj_draft_text(draft, "%s_clip", processor->name),
                                         .parameters = values};
        WJ_TRY(write_clipper(c, &clipper, &s));
    }
    put_back(c, is_on, &s);
    return draft->error->status;
}

wj_status wj_camilla_write_processor(wj_camilla *c, const wj_camilla_part *processor)
{
    static const char *const keys[] = {"channels",         "attack",           "release",   "threshold",
                                       "factor",           "makeup_gain",      "soft_clip", "clip_limit",
                                       "monitor_channels", "process_channels", NULL};
    c->draft->place = processor->place;
    if (strcmp(processor->type, "Compressor") != 0)
        return wj_draft_fail(
            c->draft, "the type '%s' has no equal here%s", processor->type,
            strcmp(processor->type, "NoiseGate") == 0
                ? "; bypass its step, and add a 'gate' to the preset, which opens on peaks and fades"
                : "");
    if (!wj_camilla_mapping(c, processor->parameters, processor->type, keys))
        return c->draft->error->status;
    if (wj_camilla_number(c, processor->parameters, "channels", NAN) != (double)c->channels)
        return wj_draft_fail(c->draft, "'channels' must be %zu at this step", c->channels);
    return write_compressor(c, processor);
}
