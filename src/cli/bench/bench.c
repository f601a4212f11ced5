#include "cli/bench/bench.h"

#include "base/message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct workload {
    const char *name, *summary;
    enum { LIVE, FRAMES, CPU_TIME } kind;
    wj_status (*run)(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
} workload;

static const workload workloads[] = {
    {"matrix-64", "live on JACK at 48 kHz: 64 x 64 filters of 96,000 taps", LIVE, wj_bench_matrix_64},
    {"matrix-256", "live: 256 x 256 filters of 96,000 taps, in 55 GB", LIVE, wj_bench_matrix_256},
    {"strip", "live: 64 channels of gain, 10-band eq and limiter", LIVE, wj_bench_strip},
    {"partials", "live: 1,048,576 sines into 2 channels", LIVE, wj_bench_partials},
    {"moving", "live: 256 sources to two ears through 360 sets of 2 s, changing every 5 ms", LIVE,
     wj_bench_moving},
    {"wfs", "live: 256 moving sources on 512 loudspeakers, by wave field synthesis", LIVE, wj_bench_wfs},
    {"faust", "live: 16,384 Faust sawtooths through tanh and a ladder filter, summed", LIVE, wj_bench_faust},
    {"faust-reverb", "live: 4,096 of Faust's mono Freeverb, summed", LIVE, wj_bench_faust_reverb},
    {"together", "live: matrix-64 while sar keeps the GPU busy", LIVE, wj_bench_together},
    {"receive", "live: matrix-64 beside 1 Gbit/s of DCA1000 packets, through to detections", LIVE,
     wj_bench_receive},
    {"sar", "2048 x 2048 pixels from 1,024 pulses of 4,096 bins", FRAMES, wj_bench_sar},
    {"sar-near", "the same sizes, from the edge of a scene of 400 m", FRAMES, wj_bench_sar_near},
    {"sar-autofocus", "sar with autofocus, from a track that is a wavelength off", FRAMES,
     wj_bench_sar_autofocus},
    {"ct-parallel", "2048 x 2048 x 16 voxels from 1,024 views of 2048 x 16", FRAMES, wj_bench_ct_parallel},
    {"ct-cone", "512 x 512 x 512 voxels from 496 views of 1024 x 768", FRAMES, wj_bench_ct_cone},
    {"range-doppler", "2 GB of pulses from a file to detections, in maps of 256 x 1,024", FRAMES,
     wj_bench_range_doppler},
    {"matrix-8", "CPU time, unpaced at 64 frames: 8 x 8 filters of 96,000 taps", CPU_TIME, wj_bench_matrix_8},
    {"matrix-16", "the same for 16 x 16", CPU_TIME, wj_bench_matrix_16},
    {0},
};

wj_status wj_bench_note(json_t *report, const char *key, double value, wj_error *error)
{
    json_t *number = value == floor(value) ? json_integer((json_int_t)value) : json_real(value);
    return json_object_set_new(report, key, number) == 0 ? WJ_OK : wj_out_of_memory(error);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double wj_bench_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

wj_status wj_bench_judge(wj_accuracy accuracy, double least_db, const char *key, json_t *report,
                         wj_error *error)
{
    const double db = 10 * log10(accuracy.signal / (accuracy.error + 1e-300));
    if (!(db >= least_db))
        return wj_fail(error, WJ_FAILED, "the output is wrong: %.1f dB against float64, where %.0f is needed",
                       db, least_db);
    const json_t *earlier = json_object_get(report, key);
    return wj_bench_note(report, key, earlier ? fmin(db, json_number_value(earlier)) : db, error);
}

static void print_figures(const char *prefix, json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (json_is_object(value)) {
            print_figures(key, value);
            continue;
        }
        printf("%s%s%s: ", prefix, *prefix ? "." : "", key);
        if (json_is_number(value))
            printf("%.6g\n", json_number_value(value));
        else
            puts(json_is_string(value) ? json_string_value(value) : json_is_true(value) ? "true" : "false");
    }
}

static wj_status run(const workload *chosen, wj_options options, wj_error *error)
{
    if (chosen->kind == CPU_TIME && options.backend == WJ_BACKEND_AUTO)
        options.backend = WJ_BACKEND_CPU;
    wj_engine engine;
    if (options.period > 0 || options.rate_hz > 0 || options.setting_count > 0)
        return wj_fail(error, WJ_BAD_INPUT, "--period, --rate and --set are for a preset, and not for %s",
                       chosen->name);
    if (chosen->kind == LIVE)
        wj_session_block_signals();
    WJ_TRY(wj_choose_engine(&options, &engine, error));
    if (chosen->kind != LIVE)
        wj_announce_engine(&options, &engine);
    json_t *report = json_pack("{s:s, s:b, s:b, s:s, s:s}", "workload", chosen->name, "small", options.small,
                               "odd", options.odd && !options.small, "backend", engine.backend->name,
                               "device", engine.backend->description);
    const wj_status status = report ? chosen->run(&options, &engine, report, error) : wj_out_of_memory(error);
    wj_engine_close(&engine);
    if (status == WJ_OK && options.json)
        return wj_print_json(report, error);
    if (status == WJ_OK)
        print_figures("", report);
    json_decref(report);
    return status;
}

wj_status wj_command_bench(const wj_options *options, wj_error *error)
{
    wj_guess guess = {.word = options->operand};
    for (const workload *each = workloads; options->operand && each->name; each++) {
        if (strcmp(each->name, options->operand) == 0)
            return run(each, *options, error);
        wj_guess_offer(&guess, each->name);
    }
    char named[PATH_MAX];
    if (options->operand && (strpbrk(options->operand, "./") || access(options->operand, F_OK) == 0 ||
                             wj_find_named_preset(options->operand, named)))
        return wj_bench_preset(options, error);
    if (options->operand)
        return wj_fail(error, WJ_BAD_INPUT, "there is no workload '%s'%s", options->operand,
                       (guess.best ? wj_say_guess(&guess) : wj_say_near_preset(options->operand)).text);

    json_t *list = options->json ? json_object() : NULL;
    for (const workload *each = workloads; each->name; each++) {
        if (options->json)
            json_object_set_new(list, each->name, json_string(each->summary));
        else
            printf("%-14s %s\n", each->name, each->summary);
    }
    return options->json ? wj_print_json(list, error) : WJ_OK;
}
