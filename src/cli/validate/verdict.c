// Runs a trial at each period on each back end, and compares the results.
#include "cli/validate/validate.h"

#include <stdlib.h>
#include <string.h>

static const uint32_t periods[] = {1088, 256, 17}; // the longest first, since it needs the most memory
static const double signal_db = 100, frames_db = 70;

// The ratio of signal to difference. An output that is quieter than its input may keep the input's rounding.
static double agreement_db(const wj_trial_result *a, const wj_trial_result *b)
{
    if (a->bytes != b->bytes)
        return -INFINITY;
    if (a->bytes == 0 || memcmp(a->data, b->data, a->bytes) == 0)
        return INFINITY;
    const float *x = a->data, *y = b->data;
    const size_t count = a->element == WJ_INT64 ? 0 : a->bytes / sizeof *x;
    double signal = 0, difference = 0;
    for (size_t i = 0; i < count; i++) {
        signal += (double)x[i] * x[i];
        difference += ((double)x[i] - y[i]) * ((double)x[i] - y[i]);
    }
    if (count == 0 || difference == 0)
        return count == 0 ? -INFINITY : INFINITY;
    return 10 * log10(fmax(signal, a->input_power * (double)count) / difference);
}

static bool is_all_zero(const wj_trial_result *result)
{
    const char *bytes = result->data;
    return result->bytes == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, result->bytes - 1) == 0);
}

static void judge(const wj_trial_result *reference, const wj_trial_result *result, double least_db,
                  wj_verdict *verdict, wj_error *fault)
{
    if (result->sample_faults & WJ_NAN) {
        (void)wj_fail(fault, WJ_FAILED, "it gives NaN, or leaves some of its output unwritten");
    } else if (result->allocations > 0) {
        (void)wj_fail(fault, WJ_FAILED, "it allocates or frees while processing, %s",
                      wj_say_count(result->allocations, "time").text);
    } else if (result->sample_faults | reference->sample_faults) {
        verdict->overflows = true; // the host then resets the node at the end of a period, so the runs differ
    } else {
        const double db = agreement_db(reference, result);
        verdict->worst_db = fmin(verdict->worst_db, db);
        if (db < least_db)
            (void)wj_fail(fault, WJ_FAILED,
                          "it agrees with the CPU at a period of %u to only %.1f dB, where %.0f is needed",
                          periods[0], db, least_db);
    }
}

wj_status wj_reach_verdict(const wj_trial *trial, wj_engine *engines, size_t engine_count, bool gives_frames,
                           wj_verdict *verdict, wj_error *fault)
{
    enum { PERIOD_COUNT = sizeof periods / sizeof *periods };
    wj_trial_result reference = {0}, other = {0};
    *verdict = (wj_verdict){.worst_db = INFINITY};
    for (size_t i = 0; i < engine_count * PERIOD_COUNT && fault->status == WJ_OK; i++) {
        wj_engine *engine = &engines[i / PERIOD_COUNT];
        // Where a GPU is shared, each period waits its turn, so the shortest is for the example alone.
        if (i + 1 == 2 * (size_t)PERIOD_COUNT && trial->source.setting_count > 0)
            break;
        wj_trial_result *result = i == 0 ? &reference : &other;
        if (wj_run_trial(trial, engine, periods[i % PERIOD_COUNT], result, fault) == WJ_OK)
            judge(&reference, result, gives_frames ? frames_db : signal_db, verdict, fault);
        else if (i > 0 && fault->status == WJ_BAD_INPUT)
            fault->status = WJ_FAILED; // it took the same values before
        if (fault->status == WJ_FAILED)
            (void)wj_within(fault, "on %s at a period of %u", engine->backend->name,
                            periods[i % PERIOD_COUNT]);
        free(other.data);
        other.data = NULL;
    }
    verdict->is_silent = reference.data && is_all_zero(&reference);
    free(reference.data);
    return fault->status;
}
