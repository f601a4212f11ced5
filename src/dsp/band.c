// The responses of Robert Bristow-Johnson's Audio EQ Cookbook, and cascades of them.
#include "dsp/band.h"

#include <math.h>

static const double highest_share = 0.4999; // of the rate

// The bilinear transform of (high s^2 + band s + low) / (s^2 + k s + 1), where g = tan(pi hz / rate).
static wj_section transform(double g, double k, double high, double band, double low)
{
    const double a1 = 1 / (1 + g * (g + k)), a2 = g * a1, a3 = g * a2;
    // The highpass output is the input less k times the bandpass and less the lowpass.
    band -= high * k;
    low -= high;
    return (wj_section){.band_loss = (float)(2 * (g + k) * a2),
                        .coupling = (float)(2 * a2),
                        .low_gain = (float)(2 * a3),
                        .from_input = (float)(high + band * a2 + low * a3),
                        .from_band = (float)(band * a1 + low * a2),
                        .from_low = (float)(low * (1 - a3) - band * a2),
                        .damping = (float)k,
                        .ring_frames = (float)(1 / (k * atan(g)))};
}

// Pair 0 is the most resonant.
static double butterworth_damping(uint32_t order, uint32_t pair)
{
    return 2 * sin(M_PI * (2 * pair + 1) / (2 * order));
}

// The most resonant section comes last, where the others have thinned its input.
static void design_pass(wj_band band, double g, wj_section *sections)
{
    const bool is_squared = wj_band_is_linkwitz_riley(band.type);
    const bool is_low = band.type == WJ_LOWPASS || band.type == WJ_LR_LOWPASS;
    const uint32_t count = wj_band_sections(band);
    for (uint32_t i = 0; i < count; i++) {
        double k =
            is_squared ? butterworth_damping(band.order / 2, i / 2) : butterworth_damping(band.order, i);
        if (i == 0 && !is_squared && band.order > 1)
            k *= WJ_BUTTERWORTH_Q / band.q;
        // The lone pole of an odd order is a double pole with a zero on it.
        const bool is_lone = 2 * i + 1 == band.order;
        sections[count - 1 - i] = transform(g, k, !is_low, is_lone, is_low);
    }
    // So that they all fade together, even when only q moves. One that lagged would bare its resonance.
    for (uint32_t i = 0; i + 1 < count; i++)
        sections[i].ring_frames = sections[count - 1].ring_frames;
}

// Every frequency lies below such a band, and gets the gain that it has there. That is also what its response
// tends to as it nears half the rate.
static void design_out_of_reach(wj_band band, double g, wj_section *sections)
{
    const bool stops = band.type == WJ_HIGHPASS || band.type == WJ_LR_HIGHPASS || band.type == WJ_BANDPASS;
    const double gain = stops ? 0 : band.type == WJ_LOWSHELF ? pow(10, band.gain_db / 20) : 1;
    for (uint32_t i = 0; i < wj_band_sections(band); i++)
        sections[i] = transform(g, 1, gain, gain, gain);
}

// A polynomial in 1/z, as one in the bilinear transform's s at g = 1.
typedef struct analogue {
    double high, band, low;
} analogue;

static analogue to_analogue(const double p[3])
{
    return (analogue){p[0] - p[1] + p[2], 2 * (p[0] - p[2]), p[0] + p[1] + p[2]};
}

bool wj_biquad_is_stable(const double a[3])
{
    const analogue poles = to_analogue(a);
    return poles.high * poles.band > 0 && poles.band * poles.low > 0;
}

// How much a section's frequencies must be stretched for it to play at another rate. That is exact at the
// frequency of its poles, the lower one if they are real, or as near to that as both rates leave room for.
static double stretch_for_rate(double g, double k, double from_hz, double to_hz)
{
    const double pole = k > 2 ? 2 * g / (k + sqrt(k * k - 4)) : g;
    const double exact_hz = fmin(atan(pole) / M_PI * from_hz, 0.42 * fmin(from_hz, to_hz));
    return tan(M_PI * exact_hz / to_hz) / tan(M_PI * exact_hz / from_hz);
}

static wj_section design_biquad(wj_band band, double rate_hz)
{
    const analogue zeros = to_analogue(band.b), poles = to_analogue(band.a);
    const double g = sqrt(poles.low / poles.high), k = poles.band * g / poles.low;
    return transform(g * stretch_for_rate(g, k, band.own_rate_hz, rate_hz), k, zeros.high / poles.high,
                     zeros.band * g / poles.low, zeros.low / poles.low);
}

// Zeros on the loudspeaker's poles, and new poles. It is exact halfway between the two frequencies.
static wj_section design_linkwitz(wj_band band, double rate_hz)
{
    const double middle_hz = (band.hz + band.to_hz) / 2, ratio = band.hz / band.to_hz;
    const double g = band.to_hz / middle_hz * tan(M_PI * fmin(middle_hz / rate_hz, highest_share));
    return transform(g, 1 / band.to_q, 1, ratio / band.q, ratio * ratio);
}

void wj_band_design(wj_band band, double rate_hz, wj_section *sections)
{
    const double g = tan(M_PI * fmin(band.hz / rate_hz, highest_share));
    const double a = pow(10, band.gain_db / 40), k = 1 / band.q;
    if (band.hz >= rate_hz / 2) {
        design_out_of_reach(band, g, sections);
        return;
    }
    // A first order is a double pole with a zero on it.
    const bool is_first = band.order == 1;
    switch (band.type) {
    case WJ_BIQUAD:
        *sections = design_biquad(band, rate_hz);
        break;
    case WJ_LINKWITZ:
        *sections = design_linkwitz(band, rate_hz);
        break;
    case WJ_PEAK:
        *sections = transform(g, k / a, 1, k * a, 1);
        break;
    case WJ_LOWSHELF:
        *sections =
            is_first ? transform(g / a, 2, 1, 1 + a * a, a * a) : transform(g / sqrt(a), k, 1, k * a, a * a);
        break;
    case WJ_HIGHSHELF:
        *sections =
            is_first ? transform(g * a, 2, a * a, 1 + a * a, 1) : transform(g * sqrt(a), k, a * a, k * a, 1);
        break;
    case WJ_BANDPASS:
        *sections = transform(g, k, 0, k, 0);
        break;
    case WJ_NOTCH:
        *sections = transform(g, k, 1, 0, 1);
        break;
    case WJ_ALLPASS:
        *sections = is_first ? transform(g, 2, -1, 0, 1) : transform(g, k, 1, -k, 1);
        break;
    default:
        design_pass(band, g, sections);
    }
}
