// Live: a dense matrix of distinct two-second filters.
#include "cli/bench/live.h"
#include "plugins/audio/convolve/noise.h"

enum { LEAST_DB = 110, CHECKED_SAMPLES = 16 };

typedef struct matrix {
    uint32_t size, taps;
} matrix;

double wj_bench_convolve(uint32_t size, uint32_t taps, uint32_t output, uint64_t frame)
{
    const wj_noise noise = wj_noise_make(WJ_BENCH_FILTER_SEED, taps, size);
    double sum = 0;
    for (uint32_t input = 0; input < size; input++)
        for (uint32_t tap = 0; tap < taps; tap++)
            sum +=
                (double)wj_noise_tap(noise, input * size + output, tap) * wj_bench_input(input, frame - tap);
    return sum;
}

// Once the filters are full of input, one sample of each period is checked, on a different output each time.
// They run from the first to the last, so that no power of two is their stride.
static wj_status measure(const void *context, wj_player *player, wj_accuracy *accuracy, wj_error *error)
{
    const matrix shape = *(const matrix *)context;
    const uint32_t period = player->plan->format.period;
    for (uint32_t checked = 0; checked < CHECKED_SAMPLES;) {
        const uint64_t start = player->position.frames_played;
        WJ_TRY(wj_bench_play(player, error));
        if (start >= shape.taps) {
            const uint32_t output = checked * (shape.size - 1) / (CHECKED_SAMPLES - 1),
                           i = checked * (period - 1) / (CHECKED_SAMPLES - 1);
            wj_accuracy_add(accuracy, player->plan->output[output * period + i],
                            wj_bench_convolve(shape.size, shape.taps, output, start + i));
            checked++;
        }
    }
    return WJ_OK;
}

static wj_status run(uint32_t size, const char *others, wj_catalogue catalogue, const wj_options *options,
                     wj_engine *engine, json_t *report, wj_error *error)
{
    const matrix shape = options->small ? (matrix){3, 4800}
                         : options->odd ? (matrix){size - 1, 95233}
                                        : (matrix){size, 96000};
    char nodes[1536];
    snprintf(nodes, sizeof nodes, "matrix: {plugin: convolve, noise: {seconds: %.17g, seed: %d}}, %s",
             (double)shape.taps / WJ_BENCH_RATE_HZ, WJ_BENCH_FILTER_SEED, others);
    return wj_run_live_job(&(wj_live_job){nodes, shape.size, LEAST_DB, measure, &shape, catalogue}, options,
                           engine, report, error);
}

wj_status wj_bench_matrix_beside(const char *nodes, wj_catalogue catalogue, const wj_options *options,
                                 wj_engine *engine, json_t *report, wj_error *error)
{
    return run(64, nodes, catalogue, options, engine, report, error);
}

wj_status wj_bench_matrix_64(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    return run(64, "", NULL, options, engine, report, error);
}

wj_status wj_bench_matrix_256(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    return run(256, "", NULL, options, engine, report, error);
}
