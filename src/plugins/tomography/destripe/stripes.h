// The maths of `destripe`, for both halves. Each stage treats every pixel of the detector by itself.
//
// The scan is cut into a few sectors. A pixel's mean over a sector is compared with its neighbours' along the
// row, and the median over the sectors counts. So a detail that lingers at one column for part of the scan is
// no stripe.
#pragma once

#include "plugins/tomography/gaps.h"

enum { WJ_STRIPE_SECTORS = 7, WJ_WIDEST_STRIPE = 30, WJ_STRIPE_WINDOW = 2 * (WJ_WIDEST_STRIPE + 1) + 1 };

typedef enum wj_stripe_stage {
    WJ_STRIPES_SUM,     // adds some views of one sector
    WJ_STRIPES_AVERAGE, // turns the sums into profiles
    WJ_STRIPES_COMPARE, // those with the neighbours'
    WJ_STRIPES_FIT,
    WJ_STRIPES_APPLY, // to some views
} wj_stripe_stage;

typedef struct wj_stripe_sums {
    double sum, squares;
    uint32_t count; // of the values that are finite
} wj_stripe_sums;

// By how much a profile stands out at one pixel.
typedef struct wj_stripe_excess {
    float over_line;   // that the medians of the window's slopes and values give
    float over_median; // which is 0 wherever the profile only rises or only falls
} wj_stripe_excess;

typedef struct wj_stripe {
    wj_stripe_excess of_mean, of_spread;
    float share;        // of the value that is in excess, if the stripe looks like a wrong factor; else 0
    float level;        // the pixel's usual value
    float offset, gain; // it gets (value - level) gain - offset added
    bool is_stuck;      // it hardly responds, so it is filled from its neighbours
} wj_stripe;

// The pointers are to local memory.
typedef struct wj_stripe_job {
    wj_stripe_stage stage;
    uint32_t columns, reach; // the second is half the window
    size_t pixels;
    uint32_t sectors, sector;
    bool opens_sector;
    const float *views;
    size_t count;
    wj_stripe_sums *sums; // [WJ_STRIPE_SECTORS][pixels]
    float *profiles; // [sectors + 1][pixels]: the means, and then the standard deviation of the whole scan
    wj_stripe *stripes;
    float *out;
} wj_stripe_job;

// Reorders the values. It is 0 if there are none.
WJ_INLINE float wj_stripe_median(float *values, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        const float value = values[i];
        uint32_t at = i;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return count > 0 ? 0.5F * values[(count - 1) / 2] + 0.5F * values[count / 2] : 0;
}

WJ_INLINE void wj_stripes_sum(const wj_stripe_job *job, size_t pixel)
{
    wj_stripe_sums sums = {0, 0, 0}, *own = &job->sums[job->sector * job->pixels + pixel];
    if (!job->opens_sector)
        sums = *own;
    for (size_t view = 0; view < job->count; view++) {
        const float value = job->views[view * job->pixels + pixel];
        if (!wj_is_gap(value))
            sums.sum += value, sums.squares += (double)value * value, sums.count++;
    }
    *own = sums;
}

WJ_INLINE void wj_stripes_average(const wj_stripe_job *job, size_t pixel)
{
    double sum = 0, squares = 0, count = 0;
    for (size_t at = pixel; at < job->sectors * job->pixels; at += job->pixels) {
        const wj_stripe_sums own = job->sums[at];
        job->profiles[at] = own.count > 0 ? (float)(own.sum / own.count) : NAN;
        sum += own.sum, squares += own.squares, count += own.count;
    }
    job->profiles[job->sectors * job->pixels + pixel] =
        count > 0 ? (float)sqrt(fmax(squares - sum * sum / count, 0.0) / count) : NAN;
}

// The window's columns, counted from the pixel's own.
typedef struct wj_stripe_span {
    int32_t first, last;
} wj_stripe_span;

WJ_INLINE wj_stripe_span wj_stripe_span_of(const wj_stripe_job *job, size_t pixel, uint32_t reach)
{
    const uint32_t before = (uint32_t)(pixel % job->columns), after = job->columns - 1 - before;
    const wj_stripe_span span = {-(int32_t)(before < reach ? before : reach),
                                 (int32_t)(after < reach ? after : reach)};
    return span;
}

WJ_INLINE float wj_stripe_over(const float *own, wj_stripe_span span, float slope)
{
    float values[WJ_STRIPE_WINDOW];
    uint32_t count = 0;
    for (int32_t i = span.first; i <= span.last; i++) {
        const float value = own[0] - own[i] + slope * (float)i;
        if (!wj_is_gap(value))
            values[count++] = value;
    }
    return wj_stripe_median(values, count);
}

WJ_INLINE wj_stripe_excess wj_stripe_excess_at(const float *own, wj_stripe_span span)
{
    float slopes[WJ_STRIPE_WINDOW];
    uint32_t count = 0;
    for (int32_t i = span.first; i < span.last; i++)
        if (!wj_is_gap(own[i + 1] - own[i]))
            slopes[count++] = own[i + 1] - own[i];
    const wj_stripe_excess excess = {wj_stripe_over(own, span, wj_stripe_median(slopes, count)),
                                     wj_stripe_over(own, span, 0)};
    return excess;
}

// The edge of a centred object stands out from a line too, but not from the median. So an excess is believed
// only as far as that shows it as well, or as is `usual` among the pixels around.
WJ_INLINE float wj_stripe_believe(wj_stripe_excess excess, float usual)
{
    const float most =
        usual + ((excess.over_line < 0) == (excess.over_median < 0) ? 2 * fabsf(excess.over_median) : 0);
    return fminf(fmaxf(excess.over_line, -most), most);
}

// How badly offset + share * level explains the sectors' excesses.
WJ_INLINE float wj_stripe_misfit(const float *excesses, const float *levels, uint32_t count, float offset,
                                 float share)
{
    float misfit = 0;
    for (uint32_t i = 0; i < count; i++)
        misfit += fabsf(excesses[i] - offset - share * levels[i]);
    return misfit;
}

// The share of the level that explains them better than `offset` does, or 0. That finds a wrong factor even
// at a column which sees the object for less than half the scan.
WJ_INLINE float wj_stripe_share(const float *excesses, const float *levels, uint32_t count, float offset)
{
    float best = 0, least = wj_stripe_misfit(excesses, levels, count, offset, 0), greatest = 0;
    for (uint32_t i = 0; i < count; i++) {
        const float share = fabsf(excesses[i]) < 0.5F * fabsf(levels[i]) ? excesses[i] / levels[i] : 0;
        const float misfit = wj_stripe_misfit(excesses, levels, count, 0, share);
        best = misfit < least ? share : best;
        least = fminf(least, misfit);
        greatest = fmaxf(greatest, fabsf(excesses[i]));
    }
    uint32_t witnesses = 0;
    for (uint32_t i = 0; i < count; i++)
        witnesses += fabsf(excesses[i]) > 0.2F * greatest;
    return witnesses >= 3 ? best : 0; // a detail may linger across two sectors
}

WJ_INLINE void wj_stripes_compare(const wj_stripe_job *job, size_t pixel)
{
    const wj_stripe_span span = wj_stripe_span_of(job, pixel, job->reach);
    float over_line[WJ_STRIPE_SECTORS] = {0}, over_median[WJ_STRIPE_SECTORS] = {0};
    float believed[WJ_STRIPE_SECTORS] = {0}, levels[WJ_STRIPE_SECTORS] = {0};
    uint32_t count = 0;
    const float *own = job->profiles + pixel;
    for (uint32_t sector = 0; sector < job->sectors; sector++, own += job->pixels) {
        const wj_stripe_excess excess = wj_stripe_excess_at(own, span);
        over_line[count] = excess.over_line, over_median[count] = excess.over_median;
        believed[count] = wj_stripe_believe(excess, 0), levels[count] = *own;
        count += !wj_is_gap(*own);
    }
    wj_stripe *stripe = &job->stripes[pixel];
    stripe->of_mean.over_line = wj_stripe_median(over_line, count);
    stripe->of_mean.over_median = wj_stripe_median(over_median, count);
    stripe->share = wj_stripe_share(believed, levels, count, wj_stripe_believe(stripe->of_mean, 0));
    stripe->level = wj_stripe_median(levels, count);
    stripe->of_spread = wj_stripe_excess_at(own, span);
}

WJ_INLINE void wj_stripes_fit(const wj_stripe_job *job, size_t pixel)
{
    const wj_stripe_span span = wj_stripe_span_of(job, pixel, WJ_STRIPE_WINDOW / 2);
    wj_stripe *own = &job->stripes[pixel];
    float sizes[WJ_STRIPE_WINDOW];
    uint32_t count = 0;
    for (int32_t i = span.first; i <= span.last; i++)
        sizes[count++] = fabsf(own[i].of_mean.over_line);
    own->offset = wj_stripe_believe(own->of_mean, 4 * wj_stripe_median(sizes, count));

    // A wrong gain also shifts the mean, so it is believed only as far as the offset bears it out.
    const float spread = job->profiles[job->sectors * job->pixels + pixel],
                excess = wj_stripe_believe(own->of_spread, 0);
    const float most = spread > 0 ? fminf(2 * fabsf(own->offset) / (fabsf(own->level) + spread), 1) : 0;
    own->gain = spread > 0 ? fminf(fmaxf(-excess / spread, -most), most) : 0;
    if (own->share * excess > 0) {
        own->gain = -own->share;
        own->offset = own->share * own->level;
    }
    own->is_stuck = -excess > 4 * spread && -excess > 1e-3F * fabsf(own->level);
}

WJ_INLINE float wj_stripe_corrected(const wj_stripe *stripe, float value)
{
    return wj_is_gap(value) ? value : value + ((value - stripe->level) * stripe->gain - stripe->offset);
}

WJ_INLINE void wj_stripes_apply(const wj_stripe_job *job, size_t pixel)
{
    const wj_stripe *own = &job->stripes[pixel];
    int32_t left = 0, right = 0;
    if (own->is_stuck) {
        const wj_stripe_span span = wj_stripe_span_of(job, pixel, job->reach);
        while (left > span.first && own[left].is_stuck)
            left--;
        while (right < span.last && own[right].is_stuck)
            right++;
        left = own[left].is_stuck ? right : left;
        right = own[right].is_stuck ? left : right;
    }
    for (size_t at = pixel; at < job->count * job->pixels; at += job->pixels) {
        const float *in = job->views + at;
        float value = wj_stripe_corrected(own + left, in[left]);
        if (left != right)
            value +=
                (wj_stripe_corrected(own + right, in[right]) - value) * (float)-left / (float)(right - left);
        job->out[at] = value;
    }
}

WJ_INLINE void wj_stripes_treat(const wj_stripe_job *job, size_t pixel)
{
    switch (job->stage) {
    case WJ_STRIPES_SUM:
        wj_stripes_sum(job, pixel);
        break;
    case WJ_STRIPES_AVERAGE:
        wj_stripes_average(job, pixel);
        break;
    case WJ_STRIPES_COMPARE:
        wj_stripes_compare(job, pixel);
        break;
    case WJ_STRIPES_FIT:
        wj_stripes_fit(job, pixel);
        break;
    case WJ_STRIPES_APPLY:
        wj_stripes_apply(job, pixel);
        break;
    }
}
