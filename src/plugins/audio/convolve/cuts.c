#include "plugins/audio/convolve/cuts.h"

#include "base/message.h"
#include "dsp/resample_response.h"
#include "dsp/units.h"
#include "plugins/audio/convolve/temporary.h"

#include <search.h>
#include <string.h>

// A small file must not make a large load, so resampling may multiply a node's taps by MAX_GROWTH at most,
// unless they come to no more than FEW_TAPS.
enum { MAX_RATE_RATIO = 256, MAX_GROWTH = 32, FEW_TAPS = 1 << 24 };

// A stretch of one channel of a file. Cuts that differ only in delay and gain share it. Its frame 0 is at the
// declared latency: resampling keeps frame 0 on a whole frame, so other paths can be aligned with it.
typedef struct wj_excerpt {
    wj_cut cut;
    const float *taps;
    wj_extent extent; // of `taps`, without the silence at either end
    int64_t end;      // with that silence, at the graph's rate
    int64_t needed;   // the first frame that cannot be left out, once it is at the graph's rate
    struct wj_excerpt *previous;
    int64_t decay; // see find_decay
} wj_excerpt;

// A cut that some route uses.
typedef struct wj_use {
    wj_cut cut;
    const wj_excerpt *excerpt;
    wj_fir *filter; // in the setup, or NULL if the excerpt is silent
    struct wj_use *previous;
} wj_use;

static int compare_cuts(const void *left, const void *right)
{
    const wj_cut *a = left, *b = right;
    const double differences[] = {(double)((intptr_t)a->response - (intptr_t)b->response),
                                  (double)a->channel - b->channel,
                                  (double)a->offset - b->offset,
                                  (double)a->length - b->length,
                                  (double)a->delay - b->delay,
                                  a->gain - b->gain};
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

// Finds or adds a wj_excerpt or a wj_use; both begin with their cut, which is the key. NULL if there is no
// memory.
static void *find_entry(wj_cutter *cutter, void **tree, wj_cut cut, size_t bytes)
{
    void **known = tfind(&cut, tree, compare_cuts);
    if (known)
        return *known;
    wj_cut *added = wj_arena_allocate(&cutter->arena, 1, bytes);
    if (added)
        *added = cut;
    return added && tsearch(added, tree, compare_cuts) ? added : NULL;
}

static wj_rate_change rates_of(const wj_cutter *cutter, const wj_excerpt *excerpt)
{
    return (wj_rate_change){excerpt->cut.response->rate_hz, cutter->node->rate_hz};
}

static bool needs_resampling(const wj_cutter *cutter, const wj_excerpt *excerpt)
{
    return excerpt->cut.response->rate_hz != cutter->node->rate_hz && wj_extent_frames(excerpt->extent) > 0;
}

static uint32_t length_of(wj_cut cut)
{
    const uint32_t rest = cut.response->frames - cut.offset;
    return cut.length && cut.length < rest ? cut.length : rest;
}

static wj_status cut_out(wj_cutter *cutter, wj_excerpt *excerpt)
{
    wj_node *node = cutter->node;
    const wj_cut cut = excerpt->cut;
    const wj_response *file = cut.response;
    if (cut.offset >= file->frames)
        return wj_fail(node->error, WJ_BAD_INPUT, "offset_frames is %u, but %s has only %s", cut.offset,
                       file->path, wj_say_count(file->frames, "frame").text);
    if (fmax(file->rate_hz / node->rate_hz, node->rate_hz / file->rate_hz) > MAX_RATE_RATIO)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s is at %.0f Hz, more than a factor of %d from %.0f Hz",
                       file->path, file->rate_hz, MAX_RATE_RATIO, node->rate_hz);
    cutter->lowest_rate_hz =
        cutter->lowest_rate_hz != 0 ? fmin(cutter->lowest_rate_hz, file->rate_hz) : file->rate_hz;
    cutter->highest_rate_hz = fmax(cutter->highest_rate_hz, file->rate_hz);

    const float *taps = file->samples + (size_t)cut.channel * file->frames + cut.offset;
    const int64_t origin = cutter->latency;
    int64_t start = 0, end = length_of(cut);
    excerpt->end =
        file->rate_hz == node->rate_hz
            ? end - origin
            : wj_resampled_extent(rates_of(cutter, excerpt), (wj_extent){-origin, end - origin}).end;
    while (end > 0 && taps[end - 1] == 0)
        end--;
    while (start < end && taps[start] == 0)
        start++;
    excerpt->taps = taps + start;
    excerpt->extent = (wj_extent){start - origin, end - origin};
    excerpt->previous = cutter->last_excerpt;
    cutter->last_excerpt = excerpt;
    return WJ_OK;
}

wj_status wj_cutter_add_route(wj_cutter *cutter, uint32_t in, uint32_t out, wj_cut cut)
{
    wj_node *node = cutter->node;
    wj_convolution *setup = node->setup;
    const wj_cut plain = {cut.response, cut.channel, cut.offset, cut.length};
    wj_excerpt *excerpt = find_entry(cutter, &cutter->excerpts, plain, sizeof *excerpt);
    wj_use *use = find_entry(cutter, &cutter->uses, cut, sizeof *use);
    if (!excerpt || !use)
        return wj_out_of_memory(node->error);
    if (!excerpt->taps)
        WJ_TRY(cut_out(cutter, excerpt));
    if (!use->excerpt) {
        const bool is_silent = wj_extent_frames(excerpt->extent) == 0;
        *use = (wj_use){cut, excerpt, is_silent ? NULL : &setup->filters[setup->filter_count++],
                        cutter->last_use};
        cutter->last_use = use;
    }
    if (use->filter)
        setup->routes[setup->route_count++] = (wj_route){in, out, (uint32_t)(use->filter - setup->filters)};
    return WJ_OK;
}

// `origin` is where frame 0 of the excerpts lies in the filters.
static wj_status measure_filters(const wj_cutter *cutter, int64_t origin)
{
    wj_node *node = cutter->node;
    wj_convolution *setup = node->setup;
    for (const wj_use *use = cutter->last_use; use; use = use->previous) {
        const int64_t taps = origin + use->cut.delay + use->excerpt->end;
        if (taps > WJ_MAX_TAPS)
            return wj_fail(node->error, WJ_BAD_INPUT,
                           "at %.0f Hz and with any delay, %s has %lld taps, and the limit is %d taps",
                           node->rate_hz, use->cut.response->path, (long long)taps, WJ_MAX_TAPS);
        if (taps > setup->taps)
            setup->taps = (uint32_t)taps;
    }
    return WJ_OK;
}

// Counts the taps that resampling will make, and refuses work that is out of all proportion to the files.
static wj_status count_resampled_taps(const wj_cutter *cutter, size_t *after)
{
    wj_node *node = cutter->node;
    size_t before = 0;
    double silence = 0;
    for (const wj_excerpt *excerpt = cutter->last_excerpt; excerpt; excerpt = excerpt->previous) {
        if (!needs_resampling(cutter, excerpt))
            continue;
        const wj_rate_change rates = rates_of(cutter, excerpt);
        before += length_of(excerpt->cut);
        *after += wj_extent_frames(wj_resampled_extent(rates, excerpt->extent));
        silence += fmax(rates.from_hz, rates.to_hz) / wj_meetings_hz(rates);
        if (silence > WJ_MAX_TAPS)
            return wj_fail(node->error, WJ_BAD_INPUT,
                           "%s is at %.0f Hz, and so many filters would take too long to resample to %.0f Hz",
                           excerpt->cut.response->path, rates.from_hz, rates.to_hz);
    }
    if (*after > FEW_TAPS && *after > MAX_GROWTH * before)
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "resampling to %.0f Hz would turn %zu taps into %zu, and the limit is %d times as many, or %d",
            node->rate_hz, before, *after, MAX_GROWTH, FEW_TAPS);
    return WJ_OK;
}

// Gives each excerpt the taps and extent of the graph's rate.
static wj_status resample_excerpts(const wj_cutter *cutter, int64_t origin)
{
    wj_node *node = cutter->node;
    size_t total = 0;
    WJ_TRY(count_resampled_taps(cutter, &total));
    // One allocation for all, so that a lack of memory shows before any is resampled.
    float *room = wj_allocate_temporary(node, total * sizeof *room);
    if (!room)
        return node->error->status;
    for (wj_excerpt *excerpt = cutter->last_excerpt; excerpt; excerpt = excerpt->previous) {
        excerpt->needed = -origin;
        if (!needs_resampling(cutter, excerpt))
            continue;
        const wj_rate_change rates = rates_of(cutter, excerpt);
        WJ_TRY(wj_resample_response(rates, excerpt->taps, excerpt->extent, room, node->error));
        excerpt->taps = room;
        excerpt->extent = wj_resampled_extent(rates, excerpt->extent);
        const size_t count = wj_extent_frames(excerpt->extent);
        const int64_t start = excerpt->extent.start;
        if (start < -origin)
            excerpt->needed =
                start + (int64_t)wj_negligible_taps(rates, room, count, (size_t)(-origin - start));
        room += count;
    }
    return WJ_OK;
}

// The delay that makes room for the ringing of resampled taps. Unless it is 0, it is rounded up to the usual
// ringing at those rates. Most files of one rate then have the same latency, which the host needs to
// crossfade from one to another.
static int64_t latency_to_add(const wj_cutter *cutter, int64_t origin)
{
    double added = 0;
    for (const wj_use *use = cutter->last_use; use; use = use->previous) {
        const int64_t lacking = -(origin + use->cut.delay + use->excerpt->needed);
        if (lacking > 0)
            added =
                fmax(added, fmax((double)lacking, (double)wj_usual_ringing(rates_of(cutter, use->excerpt))));
    }
    return (int64_t)added;
}

static void warn_of_guessed_rate(const wj_cutter *cutter)
{
    wj_node *node = cutter->node;
    for (const wj_excerpt *excerpt = cutter->last_excerpt; excerpt; excerpt = excerpt->previous) {
        const wj_response *file = excerpt->cut.response;
        if (file->stated_rate_hz == 0 && needs_resampling(cutter, excerpt)) {
            node->host->warn(node,
                             "%s states no rate and first played at %.0f Hz, so it is resampled to %.0f Hz; "
                             "if it is for another rate, give file_rate_hz",
                             file->path, file->rate_hz, node->rate_hz);
            return;
        }
        if (file->stated_rate_hz == 0 && cutter->lowest_rate_hz != cutter->highest_rate_hz) {
            node->host->warn(node,
                             "%s states no rate and is taken to be at %.0f Hz, unlike other files here; "
                             "if it is for theirs, give file_rate_hz",
                             file->path, file->rate_hz);
            return;
        }
    }
}

// Tells the host of the loudest response that is far over full scale, even after its route's gain.
static wj_status note_scale(const wj_cutter *cutter)
{
    wj_node *node = cutter->node;
    const char *path = NULL;
    for (const wj_use *use = cutter->last_use; use; use = use->previous) {
        const double own_db = 20 * log10((double)use->cut.response->peak);
        const double peak_db = own_db + 20 * log10(fabs((double)use->cut.gain));
        if (own_db > WJ_HIGHEST_TAP_DB && peak_db > fmax(WJ_HIGHEST_TAP_DB, node->loud_peak_db)) {
            path = use->cut.response->path;
            node->loud_peak_db = peak_db;
        }
    }
    char *copy = path ? wj_allocate(node, WJ_MEMORY_HOST, strlen(path) + 1, 1) : NULL;
    node->loud_file = copy ? memcpy(copy, path, strlen(path) + 1) : NULL;
    return node->error->status;
}

static double energy_of(const float *taps, int64_t count)
{
    enum { LANES = 8 }; // which the compiler makes into one vector
    double sums[LANES] = {0}, sum = 0;
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        for (int i = 0; i < LANES; i++)
            sums[i] += (double)taps[at + i] * (double)taps[at + i];
    for (; at < count; at++)
        sum += (double)taps[at] * (double)taps[at];
    for (int i = 0; i < LANES; i++)
        sum += sums[i];
    return sum;
}

// The frame after which what is left of it is 30 dB down, so that a boost by `loudness` hardly shows in it.
static int64_t find_decay(const wj_excerpt *excerpt)
{
    enum { STRETCH = 64 };
    const int64_t count = excerpt->taps ? excerpt->extent.end - excerpt->extent.start : 0;
    int64_t end = 0;
    for (double left = 0.999 * energy_of(excerpt->taps, count); left > 0 && end < count;) {
        const int64_t length = count - end < STRETCH ? count - end : STRETCH;
        left -= energy_of(excerpt->taps + end, length);
        end += length;
    }
    return excerpt->extent.start + end;
}

static void note_lateness(const wj_cutter *cutter)
{
    for (wj_excerpt *excerpt = cutter->last_excerpt; excerpt; excerpt = excerpt->previous)
        excerpt->decay = find_decay(excerpt);
    double latest = 0;
    for (const wj_use *use = cutter->last_use; use; use = use->previous)
        latest = fmax(latest, (double)(use->cut.delay + use->excerpt->decay));
    cutter->node->late_frames = (uint32_t)fmin(latest, UINT32_MAX);
}

wj_status wj_cutter_make_filters(wj_cutter *cutter, double stated_hz)
{
    wj_node *node = cutter->node;
    WJ_TRY(note_scale(cutter));
    int64_t origin = llround(cutter->latency * node->rate_hz / cutter->highest_rate_hz);
    WJ_TRY(measure_filters(cutter, origin)); // so that a filter that is too long is not resampled first
    WJ_TRY(resample_excerpts(cutter, origin));
    origin += latency_to_add(cutter, origin);
    WJ_TRY(measure_filters(cutter, origin));
    node->latency_frames = (uint32_t)fmin((double)origin, UINT32_MAX);

    for (const wj_use *use = cutter->last_use; use; use = use->previous) {
        const wj_excerpt *excerpt = use->excerpt;
        const int64_t start = origin + use->cut.delay + excerpt->extent.start, early = start < 0 ? -start : 0;
        if (use->filter)
            *use->filter = (wj_fir){excerpt->taps + early, (uint32_t)(start + early),
                                    (uint32_t)(origin + use->cut.delay + excerpt->extent.end), use->cut.gain};
    }
    note_lateness(cutter);
    warn_of_guessed_rate(cutter);
    if (stated_hz != 0 && (stated_hz < cutter->lowest_rate_hz || stated_hz > cutter->highest_rate_hz))
        node->host->warn(node, "file_rate_hz has no effect on a file that states its rate");
    return WJ_OK;
}

void wj_cutter_close(wj_cutter *cutter)
{
    wj_arena_tree_free(cutter->excerpts);
    wj_arena_tree_free(cutter->uses);
    wj_arena_free(&cutter->arena);
}
