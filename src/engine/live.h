// The live clock: all that the process thread touches, and what it does in each callback.
#pragma once

#include "engine/handover.h"
#include "engine/master.h"
#include "engine/midi_ports.h"
#include "engine/stats.h"
#include "engine/timed_number.h"

#define WJ_DEADLINE_NONE (-1.0)
#define WJ_DEFAULT_DEADLINE 0.8 // of a period, which leaves JACK time to finish its cycle

typedef struct wj_live_options {
    double deadline_ms; // from the start of the callback; 0 for the default, or WJ_DEADLINE_NONE
    uint32_t pipeline;
    double duration_s; // 0 to play until stopped
} wj_live_options;

// The buffers of one callback. There may be more of them than the stage uses.
typedef struct wj_ports {
    const float *const *inputs;
    float *const *outputs;
    size_t input_count, output_count;
    uint32_t frames;
    uint64_t frames_lost; // to an xrun, since the last callback
    int64_t begin_ns;     // when the period began, by wj_now_ns
    wj_transport transport;
} wj_ports;

typedef struct wj_live {
    wj_engine *engine;
    wj_live_options options;
    wj_stats stats;
    wj_handover handover;
    wj_midi_ports midi;

    // From the other threads.
    atomic_bool stop_wanted, freewheeling;
    wj_timed_number mute, volume_db;

    // To the other threads. Each flag is set after what it announces.
    atomic_bool is_attached; // the first call is over
    int first_thread_id;     // of the thread that made it
    double context_ms;       // what the first call spent on the context, if it built it
    atomic_bool is_sounding; // the last callback ran the graph
    atomic_bool has_stopped; // the thread will not touch the engine again
    atomic_uint overruns;    // times that the backlog overflowed and the state was reset
    wj_error error;          // why it stopped, if it failed

    // The process thread's own.
    wj_player player;
    wj_master_volume volume;
    bool is_mid_period, has_overflowed;
    bool needs_finish; // the last period's output is out, and wj_player_finish is still to come
    struct {
        int64_t start_ns, until_ns, end_ns;
        bool was_delivered;
    } call;              // the last callback that ran the graph
    int64_t launched_ns; // when the device was last given work
    double played_s;
} wj_live;

// It must not be moved afterwards.
void wj_live_init(wj_live *live, wj_engine *engine, wj_live_options options);
// [process] A thread's first call: builds the context, unless the engine is open already. This alone
// allocates and blocks, so the caller leaves real-time priority while a context is built.
void wj_live_attach(wj_live *live);
// [process] Every later call. It writes silence unless a graph for this period is playing.
void wj_live_process(wj_live *live, const wj_ports *ports);
// [process] Follows wj_live_process, once JACK has the output: the work toward later periods.
void wj_live_after(wj_live *live);
// [process; control while there is no process thread] Lets a hand-over or a stop go ahead without sound.
void wj_live_idle(wj_live *live);
// [control, while there is no process thread] The same for a graph without a signal, which plays all the
// same. So the time counts toward `duration_s`.
void wj_live_pass_time(wj_live *live, double seconds);

// [any] How long a callback may wait; infinite if there is no deadline.
double wj_live_deadline_s(const wj_live *live, const wj_format *format);

// Frames from an input port to an output port.
static inline uint32_t wj_live_latency(const wj_live *live, const wj_graph *graph)
{
    return graph->output.latency + live->options.pipeline * graph->format.period;
}
