// `response`: what a preset does to each frequency, from each input to each output.
#include "cli/commands.h"

#include "cli/response/files.h"
#include "cli/response/headroom.h"

#include <stdlib.h>

enum { MOST_LISTED_PATHS = 64 };
static const double effort = 20; // on the peak gains, beside that of `check`
static const double listed_hz[] = {20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000};

// Between the two nearest frequencies of the grid.
static double gain_db_at(const wj_analysis *curves, const wj_path *path, double hz)
{
    size_t i = 1;
    while (i + 1 < curves->grid.count && wj_grid_hz(&curves->grid, i) < hz)
        i++;
    const wj_curve_point below = wj_path_at(curves, path, i - 1), above = wj_path_at(curves, path, i);
    return below.gain_db + (above.gain_db - below.gain_db) * (hz - below.hz) / (above.hz - below.hz);
}

// The centre of the impulse response's energy, with each octave weighted alike.
static double mean_delay_ms(const wj_analysis *curves, const wj_path *path)
{
    double sum = 0, weights = 0;
    for (size_t i = 0; i < curves->grid.count; i++) {
        const wj_curve_point point = wj_path_at(curves, path, i);
        const double power = pow(10, point.gain_db / 10);
        sum += power * point.delay_ms;
        weights += power;
    }
    return sum / weights;
}

static void print_paths(const wj_graph *graph, const wj_analysis *curves)
{
    size_t columns = 0, count = 0;
    printf("gain in dB, and mean delay:\n    in  out");
    for (; columns < sizeof listed_hz / sizeof *listed_hz && listed_hz[columns] < curves->grid.rate_hz / 2;
         columns++)
        printf(listed_hz[columns] < 1000 ? " %3g Hz" : " %2g kHz",
               listed_hz[columns] / (listed_hz[columns] < 1000 ? 1 : 1000));
    puts("       ms");
    for (uint32_t out = 0; out < graph->output.channels; out++) {
        for (const wj_path *path = curves->outputs[out]; path; path = path->next) {
            if (++count > MOST_LISTED_PATHS)
                continue;
            printf("  %4u %4u", path->input + 1, out + 1);
            for (size_t i = 0; i < columns; i++)
                printf(" %6.1f", round(gain_db_at(curves, path, listed_hz[i]) * 10) / 10 + 0.0);
            printf(" %8.2f\n", round(mean_delay_ms(curves, path) * 100) / 100 + 0.0);
        }
    }
    if (count > MOST_LISTED_PATHS)
        printf("  and %zu more, which a .csv has\n", count - MOST_LISTED_PATHS);
}

static void describe(const wj_graph *graph, const wj_analysis *curves, const wj_peak_gains *peaks)
{
    printf("%s: %s and %s, at %.0f Hz\n", graph->preset->path,
           wj_say_count(graph->preset->inputs, "input").text,
           wj_say_count(graph->output.channels, "output").text, graph->format.rate_hz);
    print_paths(graph, curves);
    wj_print_peak_gains(graph, peaks);
    if (!peaks->outputs)
        wj_print_left_out(graph, curves->is_left_out);
    printf("latency: %u frames (%.2f ms), which phases and delays leave out\n", graph->output.latency,
           graph->output.latency / graph->format.rate_hz * 1000);
}

static wj_status save(const char *path, const wj_graph *graph, const wj_analysis *curves, wj_error *error)
{
    wj_output output;
    WJ_TRY(wj_output_open(&output, path, error));
    const wj_status status = wj_has_extension(path, ".svg")
                                 ? wj_write_response_figure(&output, graph, curves, error)
                                 : wj_write_response_table(&output, graph, curves, error);
    return wj_output_finish(&output, status, error);
}

static wj_status respond(const wj_options *options, wj_graph *graph, wj_error *error)
{
    if (graph->preset->inputs == 0 || graph->output.channels == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s has no %s, so it has no response", graph->preset->path,
                       graph->preset->inputs == 0 ? "inputs" : "outputs");
    WJ_TRY(wj_graph_settle_values(graph, error));
    wj_analysis curves;
    wj_peak_gains peaks = {0};
    wj_status status = wj_analyse_curves(graph, &curves, error);
    if (status == WJ_OK && options->output)
        status = save(options->output, graph, &curves, error);
    if (status == WJ_OK)
        status = wj_find_peak_gains(graph, effort, &peaks, error);
    if (status == WJ_OK)
        describe(graph, &curves, &peaks);
    free(peaks.outputs);
    wj_analysis_free(&curves);
    return status;
}

wj_status wj_command_response(const wj_options *options, wj_error *error)
{
    const char *path = options->output;
    if (path && !wj_has_extension(path, ".csv") && !wj_has_extension(path, ".svg"))
        return wj_fail(error, WJ_BAD_INPUT, "-o takes a .csv or an .svg, not %s", path);
    wj_preset *preset = NULL;
    wj_engine engine;
    WJ_TRY(wj_load_preset(options, &preset, error));
    if (wj_engine_init(&engine, &wj_cpu_backend, error) != WJ_OK) {
        wj_preset_free(preset);
        return error->status;
    }
    wj_graph *graph = NULL;
    engine.only_checks = true;
    wj_status status = wj_graph_plan(&engine, preset, wj_offline_format(options, 0), NULL, &graph, error);
    if (status == WJ_OK)
        status = respond(options, graph, error);
    wj_graph_free(graph);
    wj_engine_close(&engine);
    return status;
}
