#include "cli/render/score.h"

#include <math.h>
#include <stdlib.h>

// A position that misses a bar line by less than this many beats has only been rounded.
static const double rounding = 1e-9;

wj_status wj_score_open(wj_score *score, const char *path, wj_error *error)
{
    score->position = (wj_transport){.is_rolling = true,
                                     .has_tempo = true,
                                     .beats_per_minute = 60 / WJ_DEFAULT_QUARTER_S,
                                     .beats_per_bar = 4,
                                     .beat_unit = 4};
    return wj_midi_file_load(path, &score->file, error);
}

void wj_score_close(wj_score *score)
{
    free(score->file.entries);
}

static uint64_t frame_of(const wj_midi_entry *entry, double rate_hz)
{
    return (uint64_t)round(entry->time_s * rate_hz);
}

uint64_t wj_score_frames(const wj_score *score, double rate_hz)
{
    const uint64_t frames = frame_of(&score->file.entries[score->file.count - 1], rate_hz);
    return frames > 0 ? frames : 1;
}

static wj_transport position_at(const wj_score *score, double time_s)
{
    wj_transport position = score->position;
    const double beats = position.beat + (time_s - score->position_s) * position.beats_per_minute / 60;
    const double bars = floor((beats + rounding) / position.beats_per_bar);
    position.bar += (int64_t)bars;
    position.beat = fmax(beats - bars * position.beats_per_bar, 0);
    return position;
}

// A new meter starts a bar.
static void count_entry(wj_score *score, const wj_midi_entry *entry)
{
    if (entry->kind != WJ_ENTRY_TEMPO && entry->kind != WJ_ENTRY_METER)
        return;
    wj_transport *position = &score->position;
    *position = position_at(score, entry->time_s);
    score->position_s = entry->time_s;
    if (entry->kind == WJ_ENTRY_TEMPO) {
        position->beats_per_minute = 60 / entry->quarter_s * position->beat_unit / 4;
        return;
    }
    position->beats_per_minute *= entry->meter.unit / position->beat_unit;
    position->beats_per_bar = entry->meter.beats;
    position->beat_unit = entry->meter.unit;
    position->bar += position->beat > rounding;
    position->beat = 0;
}

// What does not fit waits, so nothing is lost. Keys that are down when the file ends are released.
static void queue_messages(wj_score *score, wj_format format, uint64_t frame)
{
    const wj_midi_file *file = &score->file;
    wj_midi_queue *queue = &score->queue;
    for (; score->queued < file->count && !wj_midi_queue_is_full(queue); score->queued++) {
        const wj_midi_entry *entry = &file->entries[score->queued];
        const uint64_t at = frame_of(entry, format.rate_hz);
        if (at >= frame + format.period)
            return;
        wj_midi_event message = entry->message;
        message.frame = (uint32_t)(at % format.period);
        if (entry->kind == WJ_ENTRY_MESSAGE && wj_midi_filter_passes(&score->filter, message))
            wj_midi_queue_push(queue, at / format.period, message);
    }
    const uint64_t end = frame_of(&file->entries[file->count - 1], format.rate_hz);
    if (score->queued == file->count && queue->pushed - queue->taken < WJ_MAX_MIDI_EVENTS)
        wj_midi_queue_release_all(queue, end / format.period, (uint32_t)(end % format.period));
}

void wj_score_advance(wj_score *score, const wj_graph *graph, uint64_t frame)
{
    const wj_format format = graph->format;
    const wj_midi_file *file = &score->file;
    queue_messages(score, format, frame);
    wj_midi_queue_take(&score->queue, frame / format.period, &graph->engine->midi_in);
    while (score->counted < file->count && frame_of(&file->entries[score->counted], format.rate_hz) <= frame)
        count_entry(score, &file->entries[score->counted++]);
    graph->engine->transport = position_at(score, fmax((double)frame / format.rate_hz, score->position_s));
    graph->engine->transport.frame = frame;
}
