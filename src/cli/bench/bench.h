// The workloads of `bench`. Each goes through the engine and plugins that a preset gets, on random data, and
// checks a sample of its output against float64 before its speed is believed.
#pragma once

#include "cli/commands.h"

#include <math.h>

// Tells whether a user's preset will hold live.
wj_status wj_bench_preset(const wj_options *options, wj_error *error);

// Each adds its figures to `report`.
wj_status wj_bench_matrix_64(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_matrix_256(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_together(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_receive(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_sar_near(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_strip(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_partials(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_moving(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_wfs(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_faust(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_faust_reverb(const wj_options *options, wj_engine *engine, json_t *report,
                                wj_error *error);
wj_status wj_bench_sar(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_sar_autofocus(const wj_options *options, wj_engine *engine, json_t *report,
                                 wj_error *error);
wj_status wj_bench_ct_parallel(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_ct_cone(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_range_doppler(const wj_options *options, wj_engine *engine, json_t *report,
                                 wj_error *error);
wj_status wj_bench_matrix_8(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_bench_matrix_16(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error);

typedef struct wj_accuracy {
    double signal, error; // sums of squares
} wj_accuracy;

static inline void wj_accuracy_add(wj_accuracy *accuracy, double actual, double expected)
{
    accuracy->signal += expected * expected;
    accuracy->error += (actual - expected) * (actual - expected);
}

// Fails below `least_db`. The report keeps the worst figure that it is given for a key.
wj_status wj_bench_judge(wj_accuracy accuracy, double least_db, const char *key, json_t *report,
                         wj_error *error);
// Sorts the values.
double wj_bench_median(double *values, size_t count);
wj_status wj_bench_note(json_t *report, const char *key, double value, wj_error *error);
