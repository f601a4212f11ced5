// A ramp's beat. Sample n of an echo delayed by t has the phase 2 pi (f t - slope t^2 / 2), where f is the
// frequency being sent.
#include "plugins/radar/range/keys.h"

// How many times as long as the frame a measured ramp may be, and still have all its ranges within reach.
enum { MAX_STRETCH = 8 };
// A ramp of more frames than this, or a sweep that ends so many times as high as it starts, is likelier a
// slip of a unit, which is a factor of 1,000, than a real radar or sonar.
enum { LIKELY_RATIO = 200 };

// A sync that turns back early in the frame, and then rests, is the pulse that starts a sawtooth.
static bool is_triangle(const wj_range_sweep *sweep, const wj_details *details)
{
    const bool is_pulse = sweep->finds_shape && details && details->ramp_s > 0 &&
                          details->ramp_s < sweep->frame_s / 2 && details->ramp_s < details->period_s / 4;
    return sweep->is_triangle && !is_pulse;
}

static double ramp_of(const wj_range_sweep *sweep, const wj_details *details)
{
    if (!sweep->is_measured || !details)
        return sweep->ramp_s;
    const double measured_s = is_triangle(sweep, details) ? details->ramp_s : details->period_s;
    return measured_s > 0 ? measured_s : sweep->ramp_s;
}

static bool runs_back(const wj_range_sweep *sweep, const wj_details *details)
{
    return is_triangle(sweep, details) && details && details->edge < 0;
}

double wj_range_slope(const wj_range_sweep *sweep, const wj_details *details)
{
    return (runs_back(sweep, details) ? -sweep->back_slope : 1) * (sweep->stop_hz - sweep->start_hz) /
           ramp_of(sweep, details);
}

static wj_range_phases phases_of(wj_node *node, const wj_batch *batch, size_t frame)
{
    wj_range_setup *setup = node->setup;
    wj_range_sweep *sweep = &setup->sweep;
    const wj_details *details = batch->details && node->in_shape->has_sync ? &batch->details[frame] : NULL;
    const double ramp_s = ramp_of(sweep, details);
    // The stream may have begun in the middle of its first ramp.
    if (ramp_s < sweep->ramp_s / 2 && batch->stamps[frame].time_s > 0 && !sweep->has_warned) {
        sweep->has_warned = true;
        node->host->warn(node,
                         "the sync gives a ramp of %.3g ms, but a frame lasts %.3g ms; if the sync is a "
                         "short pulse, give 'shape: sawtooth' or 'ramp_ms'",
                         1e3 * ramp_s, 1e3 * sweep->ramp_s);
    }

    const double slope = wj_range_slope(sweep, details), turns = slope / sweep->sample_hz * sweep->bin_s;
    const double from_carrier_hz =
        (runs_back(sweep, details) ? 1 : -1) * (sweep->stop_hz - sweep->start_hz) / 2;
    const double last_bin =
        sweep->is_positive && setup->plan.is_complex ? 1 / fabs(turns) - 1e-3 : 0.5 / fabs(turns) + 1e-3;
    return (wj_range_phases){.chirp = wj_range_phase(turns / 2),
                             .constant = setup->plan.phases.constant,
                             .linear = wj_range_phase(from_carrier_hz * sweep->bin_s),
                             .square = wj_range_phase(-slope * sweep->bin_s * sweep->bin_s / 2),
                             .last_bin = (int64_t)fmin(last_bin, INT32_MAX)};
}

static void warn_of_units(wj_node *node, const wj_range_sweep *sweep)
{
    const double low_hz = fmin(sweep->start_hz, sweep->stop_hz),
                 high_hz = fmax(sweep->start_hz, sweep->stop_hz);
    if (low_hz > 0 && high_hz > LIKELY_RATIO * low_hz)
        node->host->warn(node, "the sweep runs from %g to %g Hz; are 'start_hz' and 'stop_hz' both in Hz?",
                         sweep->start_hz, sweep->stop_hz);
    if (sweep->ramp_s > LIKELY_RATIO * sweep->frame_s)
        node->host->warn(
            node, "a ramp lasts %g ms, but a frame only %g ms; is 'ramp_ms' in ms, and 'sample_hz' in Hz?",
            1e3 * sweep->ramp_s, 1e3 * sweep->frame_s);
}

wj_status wj_range_read_fmcw(wj_node *node, const wj_value *values, size_t size, wj_range_span *span)
{
    wj_range_setup *setup = node->setup;
    wj_range_plan *plan = &setup->plan;
    wj_range_sweep *sweep = &setup->sweep;
    sweep->start_hz = wj_number(&values[START_HZ]);
    sweep->stop_hz = wj_number(&values[STOP_HZ]);
    sweep->back_slope = wj_number(&values[BACK_SLOPE]);
    sweep->is_triangle = wj_count(&values[SHAPE]) == 0;
    sweep->finds_shape = !values[SHAPE].given && !values[TARGETS].given;
    sweep->frame_s = plan->samples / sweep->sample_hz;
    sweep->is_measured = !values[RAMP_MS].given;
    sweep->ramp_s = sweep->is_measured ? sweep->frame_s : wj_number(&values[RAMP_MS]) / 1000;
    const double bandwidth_hz = fabs(sweep->stop_hz - sweep->start_hz);
    if (bandwidth_hz < 1e-6)
        return wj_refuse(node, &values[STOP_HZ], "stop_hz must differ from start_hz");
    if (sweep->is_measured && !node->in_shape->has_sync)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "give 'ramp_ms', or cut the frames by a 'sync' so that it can be measured");
    if (sweep->is_measured && values[SAMPLE_HZ].given)
        return wj_refuse(node, &values[SAMPLE_HZ],
                         "the sync is timed at the graph's rate, so sample_hz needs 'ramp_ms'");

    // No frame can be much longer than the ramp that it was cut from, so a rate or a unit must be wrong.
    const double frame_s = sweep->frame_s;
    if (frame_s > 4 * sweep->ramp_s)
        return wj_refuse(node, &values[RAMP_MS],
                         "a ramp lasts %g ms, but %u samples at %g Hz last %g ms; is 'sample_hz' right?",
                         1e3 * sweep->ramp_s, plan->samples, sweep->sample_hz, 1e3 * frame_s);
    warn_of_units(node, sweep);

    // An echo's beat has a positive frequency and phase, and a profile's phase falls with distance.
    plan->conjugates = !plan->conjugates;
    setup->phases_of = phases_of;
    sweep->bin_s = sweep->sample_hz * sweep->ramp_s / (bandwidth_hz * (double)size);
    node->out_shape->carrier_hz = (sweep->start_hz + sweep->stop_hz) / 2;
    const size_t stretch = sweep->is_measured && values[MAX_RANGE_M].given ? MAX_STRETCH : 1,
                 half = size / 2 * stretch;
    *span = (wj_range_span){node->out_shape->wave_speed * sweep->bin_s / 2, 0, (double)half};
    if (plan->is_complex && sweep->is_positive) {
        span->last = (double)(size * stretch - 1);
    } else if (plan->is_complex) {
        span->first = -(double)half;
        span->last -= size % 2 == 0;
    }
    return WJ_OK;
}
