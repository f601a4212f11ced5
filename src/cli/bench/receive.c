// A thread plays a DCA1000 at the speed of its wire. Its packets cross the loopback to `receive`, and go on
// through `range`, `doppler` and `cfar`, while `matrix-64` plays. The scene is one target in noise, which
// every map must show.
#include "base/clock.h"
#include "base/message.h"
#include "cli/bench/live.h"
#include "engine/frame_lane.h"
#include "engine/likeness.h"
#include "plugins/builtin.h"
#include "plugins/io/stream/reception.h"

#include <complex.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHANNELS = 4, SAMPLES = 256, PULSES = 128, MAP_WORDS = 2 * CHANNELS * SAMPLES * PULSES };
enum { HEADER_BYTES = 10, PAYLOAD_BYTES = 1456, PACKET_BYTES = HEADER_BYTES + PAYLOAD_BYTES, BURST = 16 };
enum { RANGE_BIN = 37, SPEED_BIN = 11, MAP_BYTES = MAP_WORDS * sizeof(int16_t) };
static const double start_hz = 77e9, step_hz = 4e6, interval_s = 1e-4, light_speed = 299792458;
static const double rest_s = 0.5; // before the end, for the last packets to arrive

static struct {
    int16_t words[MAP_WORDS + PAYLOAD_BYTES]; // one map, and its start again
    double packets_per_s, duration_s;
    wj_peer address;
    int fd;
    pthread_t thread;
    bool has_started;
    atomic_bool is_over;
    int failure;

    uint64_t sent, counts[WJ_RECEPTION_COUNTS], maps, maps_with_target;
    double sent_for_s;
    size_t buffer_bytes;
} bench;

// In the card's two-lane order.
static void make_scene(void)
{
    for (size_t i = 0; i < MAP_WORDS / 2; i++) {
        const size_t sample = i % SAMPLES, pulse = i / SAMPLES / CHANNELS, at = i / 2 * 4 + i % 2;
        const double turns = (double)(RANGE_BIN * sample) / SAMPLES + (double)(SPEED_BIN * pulse) / PULSES;
        const double complex echo = 100 * cexp(-2 * M_PI * I * turns);
        bench.words[at] = (int16_t)lround(creal(echo) + 1000 * wj_random(1, i));
        bench.words[at + 2] = (int16_t)lround(cimag(echo) + 1000 * wj_random(2, i));
    }
    memcpy(bench.words + MAP_WORDS, bench.words, PAYLOAD_BYTES);
}

static void send_burst(void)
{
    char headers[BURST][HEADER_BYTES];
    struct iovec parts[BURST][2];
    struct mmsghdr messages[BURST];
    for (size_t i = 0; i < BURST; i++) {
        const uint64_t offset = (bench.sent + i) * PAYLOAD_BYTES, count = htole64(offset);
        const uint32_t number = htole32((uint32_t)(bench.sent + i + 1));
        memcpy(mempcpy(headers[i], &number, sizeof number), &count, HEADER_BYTES - sizeof number);
        parts[i][0] = (struct iovec){headers[i], HEADER_BYTES};
        parts[i][1] = (struct iovec){(char *)bench.words + offset % MAP_BYTES, PAYLOAD_BYTES};
        messages[i] = (struct mmsghdr){{&bench.address.address, bench.address.length, parts[i], 2}};
    }
    const int sent = sendmmsg(bench.fd, messages, BURST, 0);
    bench.failure = sent < 0 && errno != EINTR ? errno : 0;
    bench.sent += sent > 0 ? (uint64_t)sent : 0;
}

// A thread that has been held up catches up at twice the rate, and not in one burst that no wire could carry.
static void *play_card(void *unused)
{
    const int64_t start_ns = wj_now_ns();
    const double packet_ns = (double)WJ_NS_PER_S / bench.packets_per_s;
    for (int64_t due_ns = start_ns;
         !bench.is_over && !bench.failure && bench.sent_for_s < bench.duration_s;) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){due_ns / WJ_NS_PER_S, due_ns % WJ_NS_PER_S}, NULL);
        const int64_t soonest_ns = wj_now_ns() + (int64_t)(packet_ns * BURST / 2);
        send_burst();
        bench.sent_for_s = wj_seconds_since(start_ns);
        due_ns = start_ns + (int64_t)(packet_ns * (double)bench.sent);
        due_ns = due_ns > soonest_ns ? due_ns : soonest_ns;
    }
    return unused;
}

// The rest is a node behind `cfar`, which checks its detections, and a source of no frames, which starts the
// card once the frame lane runs.
static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    if (!node->in_shape)
        *node->out_shape = (wj_shape){.rank = 1, .axes = {{.count = 1}}, .max_batch = 1};
    return WJ_OK;
}

static wj_status start_card(wj_node *node)
{
    const wj_reception *radar =
        wj_graph_find(((wj_instance *)node)->lane->graph, "radar")->instance->node.setup;
    if (bench.has_started)
        return WJ_END;
    bench.address = radar->incoming.endpoint->url.peer;
    const int code = pthread_create(&bench.thread, NULL, play_card, NULL);
    bench.has_started = code == 0;
    return code ? wj_fail(node->error, WJ_FAILED, "cannot start a thread: %s", strerror(code)) : WJ_END;
}

static wj_status check_detections(wj_node *node, const wj_batch *batch)
{
    const double bin_m = light_speed / (2 * step_hz * SAMPLES);
    const double bin_mps = light_speed / (2 * (start_hz + step_hz * (SAMPLES - 1) / 2) * interval_s * PULSES);
    for (size_t frame = 0; frame < batch->count; frame++, bench.maps++) {
        const float *row = wj_batch_part(batch, node->in_shape, frame, 1).data;
        bool is_found = false;
        for (size_t i = 0; i < batch->details[frame].rows; i++, row += node->in_shape->axes[1].count)
            is_found |= fabs(row[1] / bin_m - RANGE_BIN) < 0.5 && fabs(row[2] / bin_mps - SPEED_BIN) < 0.5;
        bench.maps_with_target += is_found;
    }
    return WJ_OK;
}

// `receive` has stopped by now.
static wj_status take_counts(wj_node *node)
{
    const wj_reception *radar =
        wj_graph_find(((wj_instance *)node)->lane->graph, "radar")->instance->node.setup;
    bench.buffer_bytes = wj_udp_reader_room(radar->incoming.endpoint->udp);
    memcpy(bench.counts, radar->counts, sizeof bench.counts);
    return WJ_OK;
}

static const wj_param no_params[] = {{0}};
static const wj_half half = {.size = sizeof(wj_half), .produce = start_card};
static const wj_half check_half = {
    .size = sizeof(wj_half), .consume = check_detections, .flush = take_counts};
static const wj_plugin card_plugin = {.name = "card",
                                      .flags = WJ_OBSERVES,
                                      .output = WJ_PORT_FRAMES,
                                      .params = no_params,
                                      .cpu = &half,
                                      .configure = configure};
static const wj_plugin check_plugin = {.name = "check",
                                       .input = WJ_PORT_FRAMES,
                                       .params = no_params,
                                       .cpu = &check_half,
                                       .configure = configure};

static wj_status note_figures(json_t *report, wj_error *error)
{
    if (bench.failure)
        return wj_fail(error, WJ_FAILED, "cannot send on the loopback: %s", strerror(bench.failure));
    // A map that has lost samples may lack the target. The count of lost packets then tells of that.
    const uint64_t lost = bench.sent - bench.counts[WJ_RECEIVED],
                   whole_maps = bench.sent * PAYLOAD_BYTES / MAP_BYTES;
    const bool is_whole = lost == 0 && bench.counts[WJ_DROPPED] == 0;
    if (bench.maps_with_target == 0 || (is_whole && bench.maps_with_target != whole_maps))
        return wj_fail(error, WJ_FAILED, "the output is wrong: of %s, %zu showed the target",
                       wj_say_count(whole_maps, "map").text, (size_t)bench.maps_with_target);
    const struct {
        const char *key;
        double value;
    } figures[] = {{"bits_per_s", round(8 * PACKET_BYTES * (double)bench.sent / bench.sent_for_s)},
                   {"sent", (double)bench.sent},
                   {"lost", (double)lost},
                   {"late_packets", (double)bench.counts[WJ_LATE]},
                   {"maps", (double)bench.maps},
                   {"socket_bytes", (double)bench.buffer_bytes}};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        WJ_TRY(wj_bench_note(report, figures[i].key, figures[i].value, error));
    return WJ_OK;
}

wj_status wj_bench_receive(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
#define ENTRY(name) &wj_##name##_plugin,
    static const wj_plugin *const catalogue[] = {&card_plugin, &check_plugin,
                                                 WJ_PLUGINS_WITH_CUDA(ENTRY) NULL};
    char nodes[1024];
    snprintf(nodes, sizeof nodes,
             "radar: {plugin: receive, url: 'udp://:0', header: dca1000, layout: dca1000, format: ci16_le,"
             " shape: [%d, %d], interval_ms: %g}, profiles: {plugin: range, waveform: stepped, start_hz: %g, "
             "step_hz: %g},"
             " map: {plugin: doppler, pulses: %d}, targets: {plugin: cfar}, check: {plugin: check}, card: "
             "{plugin: card}",
             CHANNELS, SAMPLES, 1000 * interval_s, start_hz, step_hz, PULSES);
    wj_options longer = *options;
    bench.duration_s = options->duration_s > 0 ? options->duration_s : WJ_BENCH_DURATION_S;
    bench.packets_per_s = (options->small ? 2e7 : 1e9) / (8 * PACKET_BYTES);
    longer.duration_s = bench.duration_s + rest_s;
    make_scene();
    bench.fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (bench.fd < 0)
        return wj_fail(error, WJ_FAILED, "cannot make a socket: %s", strerror(errno));
    const wj_status status = wj_bench_matrix_beside(nodes, catalogue, &longer, engine, report, error);
    bench.is_over = true;
    if (bench.has_started)
        pthread_join(bench.thread, NULL);
    close(bench.fd);
    return status == WJ_OK ? note_figures(report, error) : status;
}
