// Two plugins that stand around a frame workload: `feed` emits the same frames for each run, and `drain`
// takes the run's result and stops the clock. There is one job at a time.
#pragma once

#include "cli/bench/bench.h"
#include "engine/frame_lane.h"

typedef struct wj_frame_job {
    const char *nodes; // YAML of the nodes between the two, each followed by a comma
    wj_shape shape;    // of the frames
    const void *frames;
    size_t frame_count;
    void *result; // receives a timed run's, or the first of an endless job
} wj_frame_job;

// Runs a graph's frames, in a zeroed lane, until its sources end.
wj_status wj_run_frames(wj_frame_lane *lane, wj_graph *graph, wj_error *error);
// The median time of a run: from device memory to device memory, or from the host's and back.
wj_status wj_time_frame_job(wj_engine *engine, const wj_frame_job *job, bool with_io, double *seconds,
                            wj_error *error);

// For a job that runs again and again beside a live graph. Gives a catalogue with the two plugins, and writes
// the YAML of all the job's nodes.
wj_catalogue wj_begin_endless_job(const wj_frame_job *job, char *nodes, size_t size);
// The median time of a run, once that graph is gone.
wj_status wj_end_endless_job(double *seconds, wj_error *error);
