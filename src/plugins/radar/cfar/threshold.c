#include "plugins/radar/cfar/threshold.h"

enum { MAX_STRIDE = 256 };

// Complex Gaussian cells whose powers have the correlation r have a mean contrast of s / (1 + s), where
// s^2 = 1 - r. Unlike the correlation itself, the contrast is not swayed by a few strong echoes.
double wj_cfar_decay(double contrast)
{
    const double s = fmin(contrast, 0.5) / (1 - fmin(contrast, 0.5));
    return -log(fmin(fmax(1 - s * s, 1e-9), 1 - 1e-9));
}

int wj_cfar_stride(double decay, int size)
{
    const double independent = 0.05;
    const int most = size / 4 < MAX_STRIDE ? size / 4 : MAX_STRIDE;
    return (int)fmax(1, fmin(ceil(sqrt(-log(independent) / decay)), most));
}

// Matching the variance would give the square of the sum over the sum of squares. The far tail leans more on
// the strongest channels, and one moment higher fits it.
double wj_cfar_worth(const double *octaves, int channels)
{
    double top = octaves[0], sum = 0, squares = 0, cubes = 0;
    for (int i = 1; i < channels; i++)
        top = fmax(top, octaves[i]);
    for (int i = 0; i < channels; i++) {
        const double power = exp2(octaves[i] - top);
        sum += power;
        squares += power * power;
        cubes += power * power * power;
    }
    return fmin(fmax(sum * squares / cubes, 1), channels);
}

// The chance that a cell's power, a sum of `channels` exponential variables, is over `power`.
static double share_above(int channels, double power)
{
    double sum = 0, log_term = -power;
    for (int k = 0; k < channels; k++) {
        sum += exp(log_term);
        log_term += log(power / (k + 1));
    }
    return fmin(sum, 1);
}

// The mean and the variance of an order statistic, by integrating its density over the logarithm of power.
static void model_ranks(wj_cfar_plan plan, wj_cfar_noise *noises)
{
    const int most = wj_cfar_arms(plan) * plan.train;
    const double n = plan.channels, step = 0.02 / sqrt(n);
    double moments[WJ_CFAR_MAX_CELLS + 1][3] = {{0}};
    for (int i = -800; i <= 400; i++) {
        const double power = n * exp(i * step), above = share_above(plan.channels, power);
        const double density = exp(n * i * step - (power - n));
        for (int count = 1; count <= most; count++) {
            const int rank = wj_cfar_rank(count);
            const double weight = density * pow(1 - above, rank - 1) * pow(above, count - rank);
            moments[count][0] += weight;
            moments[count][1] += weight * power;
            moments[count][2] += weight * power * power;
        }
    }
    for (int count = 1; count <= most; count++) {
        const double mean = moments[count][1] / moments[count][0];
        noises[count] =
            (wj_cfar_noise){mean, mean * mean / (moments[count][2] / moments[count][0] - mean * mean)};
    }
}

static void make_model(wj_cfar_plan plan, wj_cfar_model *model)
{
    wj_cfar_noise *noises = model->noises;
    model->channels = plan.channels;
    if (plan.is_ordered)
        model_ranks(plan, noises);
    for (int count = 1; !plan.is_ordered && count <= WJ_CFAR_MAX_CELLS; count++)
        noises[count] = (wj_cfar_noise){count * plan.channels, count * plan.channels};
}

// How noise passes a threshold.
typedef struct crossing {
    double chance; // for a cell
    double height; // of a typical crossing, in the terms of one channel: the higher, the sharper its peak
} crossing;

// Of one channel, an order statistic is a weighted sum of independent exponential variables (Renyi's
// representation), which is exact.
static crossing cross_rank(int count, double factor)
{
    crossing found = {1, 0.5};
    for (int i = 0; i < wj_cfar_rank(count); i++) {
        const double term = factor / (count - i);
        found.chance /= 1 + term;
        found.height += term / (1 + term);
    }
    return found;
}

// One gamma variable passes another with a chance that is a sum of negative binomial terms. The last of them
// is the density at the threshold.
static crossing cross_gamma(int channels, wj_cfar_noise noise, double factor)
{
    const double scale = factor * noise.mean / noise.shape, share = scale / (1 + scale);
    double chance = 0, term = 0, log_term = -noise.shape * log1p(scale);
    for (int k = 0; k < channels; k++) {
        chance += term = exp(log_term);
        log_term += log(share * (noise.shape + k) / (k + 1));
    }
    // Below the mean the density falls again, but peaks get no rarer.
    const double height = 0.5 + (noise.shape + channels - 1) * share, hazard = chance > 0 ? term / chance : 1;
    return (crossing){chance, fmax(height * hazard * hazard, 0.5)};
}

// Detections for each cell of noise, where the threshold is `factor` times the raw estimate.
static double alarm_rate(wj_cfar_plan plan, wj_cfar_noise noise, const double decay[2], int count,
                         double factor)
{
    const crossing typical = plan.is_ordered && plan.channels == 1
                                 ? cross_rank(count, factor)
                                 : cross_gamma(plan.channels, noise, factor);
    double rate = typical.chance;
    // Only a peak counts. A high cell is one if its slope is small, which in the limit is Rice's formula.
    double rivals = 1;
    for (int axis = 0; axis < 2; axis++)
        if (plan.size[axis] > 1) {
            rate *= erf(sqrt(decay[axis] * typical.height) / 2);
            rivals *= plan.stride[axis] + 2;
        }
    // And of peaks that fall close together, only the highest.
    return -expm1(-rate * rivals) / rivals;
}

static wj_cfar_level find_level(wj_cfar_plan plan, wj_cfar_model *model, int channels, const double decay[2],
                                double false_alarm, int count)
{
    plan.channels = channels;
    if (model->channels != channels)
        make_model(plan, model);
    const double mean = model->noises[count].mean / channels;
    double low = 1e-4, high = 1e16;
    while (high > low * 1.0001) {
        const double middle = sqrt(low * high);
        *(alarm_rate(plan, model->noises[count], decay, count, middle) > false_alarm ? &low : &high) = middle;
    }
    return (wj_cfar_level){(float)(1 / mean), (float)(high * mean)};
}

// From one whole number of channels to the next, the levels are close to linear in its inverse.
void wj_cfar_set_levels(wj_cfar_plan plan, wj_cfar_model models[2], double worth, const double decay[2],
                        double false_alarm, wj_cfar_level *levels)
{
    const int fewer = (int)worth;
    const float share = (float)((worth - fewer) * (fewer + 1) / worth);
    for (int count = 1; count <= wj_cfar_arms(plan) * plan.train; count++) {
        const wj_cfar_level a = find_level(plan, &models[0], fewer, decay, false_alarm, count),
                            b = share > 0 ? find_level(plan, &models[1], fewer + 1, decay, false_alarm, count)
                                          : a;
        levels[count] = (wj_cfar_level){a.to_noise + share * (b.to_noise - a.to_noise),
                                        a.threshold + share * (b.threshold - a.threshold)};
    }
}
