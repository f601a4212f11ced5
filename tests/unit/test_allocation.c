// Fails each allocation in turn, from a preset's text to a stage that follows another. The linker routes our
// calls here; those that libyaml, libsndfile, libsoxr and FFTW make for themselves are out of its reach.
#include "engine/stage.h"
#include "fake_device.h"
#include "formats/sound.h"
#include "plugins/builtin.h"
#include "preset/changes.h"
#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static long countdown, held; // the call that takes `countdown` to 0 fails

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's own names
void *__real_calloc(size_t count, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
void __real_free(void *memory);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size);
void __wrap_free(void *memory);

void *__wrap_calloc(size_t count, size_t size)
{
    void *memory = --countdown == 0 ? NULL : __real_calloc(count, size);
    held += memory != NULL;
    return memory;
}

void *__wrap_malloc(size_t size)
{
    return __wrap_calloc(1, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size)
{
    const int code = --countdown == 0 ? ENOMEM : __real_posix_memalign(memory, alignment, size);
    held += code == 0;
    return code;
}

void __wrap_free(void *memory)
{
    held -= memory != NULL;
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier)

static const char first_text[] =
    "{version: 1, inputs: 2, output: [safety, in], nodes: {room: {plugin: convolve, noise: {seconds: 0.01}},"
    " level: {plugin: gain}, safety: {plugin: limiter}}}";

static const char second_text[] =
    "{version: 1, inputs: 2, output: [safety, in], osc: {send: '127.0.0.1:9'}, "
    "nodes: {"
    " room: {plugin: convolve, ir: room.wav}, level: {plugin: gain}, safety: {plugin: limiter},"
    " ramps: {plugin: accumulator, lanes: 2, limits: {limit: [0, 1]}}, pulses: {plugin: frame, iq: true, "
    "length: 64},"
    " profiles: {plugin: range, waveform: stepped, start_hz: 1e9, step_hz: 1e3},"
    " image: {plugin: sar, track: track.csv, x: {start: 0, step: 1, count: 3}, y: {start: 0, step: 1, count: "
    "3}},"
    " save: {plugin: write, file: image.npy}, rows: {plugin: read, file: rows.npy},"
    " copy: {plugin: write, file: copy.npy}}}";

static void write_sound(const char *path)
{
    static const float samples[200] = {[80] = 1}; // late enough to be resampled with no latency
    wj_sound_writer writer;
    wj_error error = {0};
    assert_ok(wj_sound_create(&writer, path, 2, 100, 44100, 0, &error));
    assert_ok(wj_sound_write(&writer, samples, 100, 100, &error));
    assert_ok(wj_output_finish(&writer.output, wj_sound_flush(&writer, &error), &error));
    wj_sound_discard(&writer);
}

static wj_status build(wj_engine *engine, const wj_preset_source *source, const wj_graph *previous,
                       wj_stage **stage, wj_error *error)
{
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    WJ_TRY(wj_preset_load(source, &preset, error));
    WJ_TRY(wj_graph_plan(engine, preset, (wj_format){48000, 64}, previous, &graph, error));
    return wj_stage_build(graph, previous, false, 1, stage, error);
}

static void fail_each_allocation(const wj_backend *backend, const char *setting, bool is_crossfaded)
{
    wj_engine engine;
    wj_error error = {0};
    wj_stage *first = NULL, *second = NULL;
    write_sound("room.wav");
    write_sound("rows.npy");
    assert_ok(wj_output_save_text("track.csv", "x,y,z\n1,2,3", &error));
    json_set_alloc_funcs(malloc, free);
    json_t *changes = json_loads(
        "{\"image\": {\"plugin\": \"sar\", \"keys\": {\"z\": {\"preset\": 0.0, \"value\": 2}}}}", 0, NULL);
    assert_ok(wj_engine_init(&engine, backend, &error));
    assert_ok(wj_engine_open(&engine, &error));
    assert_ok(wj_engine_attach_loader(&engine, &error));
    assert_ok(
        build(&engine, &(wj_preset_source){"first", first_text, wj_builtin_plugins}, NULL, &first, &error));

    if (!first)
        abort();
    const wj_preset_source source = {"second", second_text, wj_builtin_plugins, changes, &setting, 1};
    const long held_before = held;
    long failures = 0;
    for (;; failures++) {
        error = (wj_error){0};
        countdown = failures + 1;
        wj_status status = wj_changes_record(changes, first->graph->preset, &error);
        if (status == WJ_OK)
            status = build(&engine, &source, first->graph, &second, &error);
        if (countdown > 0) {
            countdown = 0;
            assert_ok(status);
            break;
        }
        assert_int_equal(status, WJ_NO_MEMORY);
        assert_non_null(strstr(error.message, "memory"));
        assert_int_equal(held, held_before);
    }
    print_message("failed %ld allocations in turn\n", failures);
    assert_true(failures > 200 && (second->bridge.mismatch == NULL) == is_crossfaded);
    wj_stage_free(second);
    assert_int_equal(held, held_before);
    wj_stage_free(first);
    wj_engine_close(&engine);
    json_decref(changes);
}

static void on_the_cpu_with_a_crossfade(void **state)
{
    (void)state;
    fail_each_allocation(&wj_cpu_backend, "level/gain_db/2=-3", true);
}

static void on_a_device_through_silence(void **state)
{
    (void)state;
    fail_each_allocation(fake_device_backend(), "safety/lookahead_ms=3", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_cpu_with_a_crossfade),
        cmocka_unit_test(on_a_device_through_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
