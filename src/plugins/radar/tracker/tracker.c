// The keys of `tracker`, and its tables. A frame's detections are a few kilobytes and the work is serial, so
// it runs on the host for both back ends.
#include "plugins/builtin.h"
#include "plugins/radar/tracker/tracks.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GATE_M, CONFIRM, DROP_S, SIZE_M, ACCELERATION, MIN_SPEED, MAX_SPEED, INTERVAL_MS };
enum { RESET = INTERVAL_MS + 1, LEFT_OUT, COUNT, TRACK };
// The columns of the output. A track's message is all but the first and the last.
enum { FRAME, ID, X, VX = X + 3, TIME_S = VX + 3, COLUMNS };
enum { USUAL_HITS = 4, USUAL_FRAMES = 6, NO_COLUMN = -1 };

static const wj_param count_fields[] = {
    {"n", WJ_INTEGER, 0, NULL, 0, WJ_MAX_TRACKS, .help = "tracks in the frame"},
    {0},
};

static const wj_param track_fields[] = {
    {"id", WJ_INTEGER, 0, NULL, 1, INT32_MAX, .help = "the same for as long as the track lasts"},
    {"x", WJ_NUMBER, 0, "m", -FLT_MAX, FLT_MAX, .help = "ahead; without angles, the range"},
    {"y", WJ_NUMBER, 0, "m", -FLT_MAX, FLT_MAX, .help = "to the left"},
    {"z", WJ_NUMBER, 0, "m", -FLT_MAX, FLT_MAX, .help = "up"},
    {"vx", WJ_NUMBER, 0, "m/s", -FLT_MAX, FLT_MAX, .help = "its velocity along x"},
    {"vy", WJ_NUMBER, 0, "m/s", -FLT_MAX, FLT_MAX, .help = "its velocity along y"},
    {"vz", WJ_NUMBER, 0, "m/s", -FLT_MAX, FLT_MAX, .help = "its velocity along z"},
    {0},
};

static const wj_param params[] = {
    [GATE_M] = {"gate_m", WJ_NUMBER, WJ_LIVE | WJ_LOGARITHMIC, "m", 1e-3, 1e5, 3,
                .help = "how far a detection may be from where a track expects it"},
    [CONFIRM] = {"confirm", WJ_INTEGER, WJ_OPTIONAL, "frames", 1, 1000, .length = 2,
                 .help = "a track counts once it has so many hits, of so many frames; [4, 6] if left out"},
    [DROP_S] = {"drop_s", WJ_NUMBER, WJ_LIVE, "s", 0, 1000, 2,
                .help = "a track coasts this long without a detection"},
    [SIZE_M] =
        {"size_m", WJ_NUMBER, WJ_LIVE | WJ_OPTIONAL, "m", 0, 1e5,
         .help = "more detections this near a track are the same target's; a quarter of gate_m if left out"},
    [ACCELERATION] = {"acceleration_mps2", WJ_NUMBER, WJ_LIVE | WJ_LOGARITHMIC, "m/s^2", 1e-4, 1e4, 0.7,
                      .help = "a target's usual acceleration; less gives smoother tracks"},
    [MIN_SPEED] = {"min_speed_mps", WJ_NUMBER, WJ_LIVE, "m/s", 0, 1e5, 0,
                   .help = "a slower target gets no track"},
    [MAX_SPEED] = {"max_speed_mps", WJ_NUMBER, WJ_LIVE, "m/s", 1e-3, 1e5, 40,
                   .help = "widens the gate of a track whose velocity is not known yet"},
    [INTERVAL_MS] = {"interval_ms", WJ_NUMBER, WJ_OPTIONAL, "ms", 1e-3, 1e7,
                     .help = "from frame to frame, where their own times are missing or leave out pauses"},
    [RESET] = {"reset", WJ_MESSAGE, .help = "ends all tracks"},
    [LEFT_OUT] = {"left_out", WJ_INTEGER, WJ_READOUT,
                  .help = "detections so far for which there was no room"},
    [COUNT] = {"count", WJ_MESSAGE, WJ_READOUT, .fields = count_fields,
               .help = "for every frame, ahead of its tracks"},
    [TRACK] = {"track", WJ_MESSAGE, WJ_READOUT, .fields = track_fields, .help = "for every confirmed track"},
    {0},
};

typedef struct tracker {
    int place[3], speed, level; // columns of the input
    double interval_s;          // or 0
    wj_tracks tracks;
    wj_stamp last;
    bool has_begun, has_speeds, has_had_places, has_had_rows;
    size_t left_out;
    float *cells; // of the input
    wj_detection *detections;
    float *table, *local_table;
} tracker;

static int find_column(const wj_shape *shape, const char *name)
{
    for (size_t i = 0; i < shape->axes[1].count; i++)
        if (strcmp(shape->columns[i], name) == 0)
            return (int)i;
    return NO_COLUMN;
}

static wj_status find_columns(wj_node *node, tracker *self)
{
    const wj_shape *in = node->in_shape;
    if (in->element != WJ_FLOAT32 || in->rank != 2 || (!in->columns && in->axes[1].count > 3))
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "it takes detections, such as 'cfar' gives, or frames with a row of x, y and z for each");
    for (int i = 0; i < 3; i++)
        self->place[i] = in->columns                     ? find_column(in, track_fields[1 + i].name)
                         : (size_t)i < in->axes[1].count ? i
                                                         : NO_COLUMN;
    self->speed = self->level = NO_COLUMN;
    if (!in->columns)
        return WJ_OK;
    if (self->place[0] == NO_COLUMN)
        self->place[0] = find_column(in, "range_m");
    self->speed = find_column(in, "speed_mps");
    self->level = find_column(in, find_column(in, "snr_db") != NO_COLUMN ? "snr_db" : "level_db");
    return self->place[0] != NO_COLUMN
               ? WJ_OK
               : wj_fail(node->error, WJ_BAD_INPUT,
                         "the input's table has neither the column 'x' nor 'range_m'");
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    static const char *const columns[] = {"frame", "id", "x", "y", "z", "vx", "vy", "vz", "time_s", NULL};
    tracker *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    WJ_TRY(find_columns(node, self));
    const wj_value *confirm = &values[CONFIRM];
    const uint32_t hits = confirm->given ? (uint32_t)confirm->numbers[0] : USUAL_HITS,
                   frames = confirm->given ? (uint32_t)confirm->numbers[1] : USUAL_FRAMES;
    if (hits > frames)
        return wj_refuse(node, confirm, "%u frames cannot have %u hits; write [hits, of]", frames, hits);
    self->tracks = (wj_tracks){.needed_hits = hits, .allowed_misses = frames - hits};
    self->interval_s = values[INTERVAL_MS].given ? wj_number(&values[INTERVAL_MS]) / 1000 : 0;
    *node->out_shape =
        (wj_shape){.element = WJ_FLOAT32,
                   .rank = 2,
                   .axes = {{"track", "", 0, 1, WJ_MAX_TRACKS}, {"column", "", 0, 1, COLUMNS}},
                   .max_batch = 1,
                   .interval_s = self->interval_s > 0 ? self->interval_s : node->in_shape->interval_s,
                   .columns = columns};
    node->coefficient_bytes = sizeof(wj_tracking);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    const double gate_m = wj_number(&values[GATE_M]);
    *(wj_tracking *)coefficients =
        (wj_tracking){.gate_m = gate_m,
                      .size_m = values[SIZE_M].given ? wj_number(&values[SIZE_M]) : gate_m / 4,
                      .drop_s = wj_number(&values[DROP_S]),
                      .acceleration_mps2 = wj_number(&values[ACCELERATION]),
                      .min_speed_mps = wj_number(&values[MIN_SPEED]),
                      .max_speed_mps = wj_number(&values[MAX_SPEED])};
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    tracker *self = node->setup;
    self->cells = wj_allocate(node, WJ_MEMORY_HOST, 1, wj_shape_bytes(node->in_shape));
    self->detections =
        wj_allocate(node, WJ_MEMORY_HOST, node->in_shape->axes[0].count, sizeof *self->detections);
    self->table = wj_allocate(node, WJ_MEMORY_HOST, 1, wj_shape_bytes(node->out_shape));
    self->local_table = wj_allocate(node, WJ_MEMORY_LOCAL, 1, wj_shape_bytes(node->out_shape));
    return wj_tracks_create(node, &self->tracks);
}

static int strongest_first(const void *left, const void *right)
{
    const wj_detection *a = left, *b = right;
    if (a->level_db != b->level_db)
        return a->level_db < b->level_db ? 1 : -1;
    return (a->place[0] > b->place[0]) - (a->place[0] < b->place[0]);
}

// Returns how many of the rows are detections. One at the radar itself is its own leak, or fills up an array.
static size_t read_rows(tracker *self, size_t rows, size_t width)
{
    size_t count = 0;
    for (const float *row = self->cells; row < self->cells + rows * width; row += width) {
        wj_detection found = {.speed_mps = self->speed != NO_COLUMN ? row[self->speed] : NAN};
        if (self->level != NO_COLUMN && isfinite(row[self->level]))
            found.level_db = row[self->level];
        double size = 0;
        for (int i = 0; i < 3; i++) {
            found.place[i] = self->place[i] != NO_COLUMN ? row[self->place[i]] : 0;
            size += fabs(found.place[i]);
        }
        // Detections in profiles have the speed 0, which is no measurement. So it counts once one has
        // another.
        self->has_speeds |= fabs(found.speed_mps) > 0;
        found.speed_mps = self->has_speeds ? found.speed_mps : NAN;
        if (size > 0 && isfinite(size))
            self->detections[count++] = found;
    }
    qsort(self->detections, count, sizeof *self->detections, strongest_first);
    self->has_had_rows |= rows > 0;
    self->has_had_places |= count > 0;
    return count;
}

static void note_left_out(wj_node *node, size_t count)
{
    tracker *self = node->setup;
    if (count > 0 && self->left_out == 0)
        node->host->warn(
            node,
            "there is room for %d tracks and %d detections a frame, so the weakest are left out; "
            "lower the detector's 'false_alarm'",
            WJ_MAX_TRACKS, WJ_MAX_TRACKED_DETECTIONS);
    self->left_out += count;
    wj_publish(node->host->readout(node, LEFT_OUT), (double)self->left_out);
}

static wj_status report(wj_node *node)
{
    tracker *self = node->setup;
    const size_t count = self->tracks.confirmed;
    node->host->announce(node, COUNT, &(double){(double)count});
    for (size_t i = 0; i < count; i++) {
        const wj_track *track = &self->tracks.all[i];
        double row[COLUMNS] = {
            [FRAME] = (double)self->last.index, [ID] = track->id, [TIME_S] = self->last.time_s};
        for (int axis = 0; axis < 3; axis++)
            row[X + axis] = track->filter.axes[axis].place;
        wj_filter_velocity(&track->filter, node->coefficients, row + VX);
        node->host->announce(node, TRACK, row + ID);
        for (size_t c = 0; c < COLUMNS; c++)
            self->table[i * COLUMNS + c] = (float)row[c];
    }
    if (count > 0)
        WJ_TRY(node->host->upload(node, self->local_table, self->table, count * COLUMNS * sizeof(float)));
    return node->host->emit(node,
                            &(wj_batch){1, self->local_table, &self->last, &(wj_details){.rows = count}});
}

static wj_status reset(wj_node *node, size_t row, const double *numbers)
{
    (void)row, (void)numbers;
    tracker *self = node->setup;
    self->tracks.count = self->tracks.confirmed = 0;
    return WJ_OK;
}

static wj_status take_frame(wj_node *node, const wj_batch *frame)
{
    tracker *self = node->setup;
    const wj_shape *in = node->in_shape;
    wj_stamp stamp = *frame->stamps;
    if (self->interval_s > 0)
        stamp.time_s = (double)stamp.index * self->interval_s;
    const double seconds = stamp.time_s - self->last.time_s;
    if (self->has_begun && stamp.time_s == 0 && seconds == 0 && stamp.index > self->last.index)
        return wj_fail(node->error, WJ_BAD_INPUT, "the frames carry no times, so give 'interval_ms'");
    if (seconds < 0) // the source has started again
        WJ_TRY(reset(node, RESET, NULL));
    self->last = stamp;
    self->has_begun = true;

    const size_t rows = in->columns && frame->details ? frame->details->rows : in->axes[0].count,
                 width = in->axes[1].count;
    if (rows > 0)
        WJ_TRY(node->host->download(node, self->cells, frame->data, rows * width * sizeof(float)));
    const size_t count = read_rows(self, rows, width);
    const size_t taken = count < WJ_MAX_TRACKED_DETECTIONS ? count : WJ_MAX_TRACKED_DETECTIONS;
    // A filter divides by the time between its detections.
    note_left_out(node, count - taken +
                            wj_tracks_step(&self->tracks, node->coefficients, fmax(seconds, 1e-9),
                                           self->detections, taken));
    return report(node);
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const wj_batch frame = wj_batch_part(batch, node->in_shape, i, 1);
        WJ_TRY(take_frame(node, &frame));
    }
    return WJ_OK;
}

static wj_status flush(wj_node *node)
{
    const tracker *self = node->setup;
    if (self->has_had_rows && !self->has_had_places)
        node->host->warn(node,
                         "no detection had a range, so there are no tracks; those in a spectrum never do");
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "tracker",
                            .create = create,
                            .consume = consume,
                            .flush = flush,
                            .receive = reset};

const wj_plugin wj_tracker_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "tracker",
    .summary = "Follows targets from frame to frame, and gives each an id and a velocity",
    .flags = WJ_ANY_BACKEND | WJ_OBSERVES,
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "pulses: {plugin: frame, length: 200, iq: true}\n"
               "profiles: {plugin: range, waveform: stepped, start_hz: 1e9, step_hz: 1e6}\n"
               "found: {plugin: cfar, false_alarm: 1e-2}\n"
               "tracks: {plugin: tracker, confirm: [2, 3]}",
};
