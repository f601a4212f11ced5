#include "plugins/io/track.h"

#include "base/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RATE_RATIO = 256 };

static wj_status start_resampler(wj_track *track, wj_error *error)
{
    if (track->file_rate_hz == track->rate_hz)
        return WJ_OK;
    wj_resampler_destroy(track->resampler);
    return wj_resampler_create(&track->resampler, track->channels, track->file_rate_hz, track->rate_hz,
                               error);
}

wj_status wj_track_open(wj_track *track, const char *path, bool loops, wj_error *error)
{
    snprintf(track->path, sizeof track->path, "%s", path);
    WJ_TRY(wj_sound_open(&track->file, track->path, error));
    track->channels = track->file.channels;
    track->loops = loops;
    if (track->channels > WJ_TRACK_MAX_CHANNELS)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %zu channels, and at most %d can be played", path,
                       track->channels, WJ_TRACK_MAX_CHANNELS);
    track->planar = calloc(2 * track->channels, WJ_TRACK_CHUNK * sizeof(float));
    if (!track->planar)
        return wj_out_of_memory(error);
    track->source = track->planar + track->channels * WJ_TRACK_CHUNK;
    return WJ_OK;
}

wj_status wj_track_set_rates(wj_track *track, double from_hz, double rate_hz, wj_error *error)
{
    track->file_rate_hz = from_hz;
    track->rate_hz = rate_hz;
    if (fmax(from_hz / rate_hz, rate_hz / from_hz) > MAX_RATE_RATIO)
        return wj_fail(error, WJ_BAD_INPUT, "%s is at %.0f Hz, more than a factor of %d from %.0f Hz",
                       track->path, from_hz, MAX_RATE_RATIO, rate_hz);
    track->length_s = (double)track->file.frames / from_hz;
    track->frames = (uint64_t)ceil((double)track->file.frames * rate_hz / from_hz);
    return start_resampler(track, error);
}

wj_status wj_track_seek(wj_track *track, double seconds, wj_error *error)
{
    wj_sound_reader *file = &track->file;
    const size_t wanted = (size_t)llround(seconds * track->file_rate_hz);
    const size_t frame = track->loops ? wanted % file->frames : wanted;
    track->source_left = 0;
    if (frame < file->frames) {
        track->given = (uint64_t)llround((double)frame * track->rate_hz / track->file_rate_hz);
        WJ_TRY(wj_sound_seek(file, frame, error));
    } else {
        track->given = track->frames;
        file->position = file->frames;
    }
    return start_resampler(track, error);
}

// The host resets a node that gives NaN, which would start the file over.
static void interleave(wj_track *track, size_t frames, float *out)
{
    for (size_t c = 0; c < track->channels; c++) {
        for (size_t i = 0; i < frames; i++) {
            const float sample = track->planar[c * WJ_TRACK_CHUNK + i];
            out[i * track->channels + c] = isfinite(sample) ? sample : 0;
            track->was_mended |= !isfinite(sample);
        }
    }
}

// After the file's end comes its start or silence. So the resampler sees no seam in a loop.
static wj_status read_source(wj_track *track, float *chunk, wj_error *error)
{
    wj_sound_reader *file = &track->file;
    size_t done = 0;
    while (done < WJ_TRACK_CHUNK && (track->loops || file->position < file->frames)) {
        if (file->position == file->frames)
            WJ_TRY(wj_sound_seek(file, 0, error));
        const size_t left = file->frames - file->position, room = WJ_TRACK_CHUNK - done;
        const size_t count = left < room ? left : room;
        WJ_TRY(wj_sound_read(file, track->planar + done, WJ_TRACK_CHUNK, count, error));
        done += count;
    }
    interleave(track, done, chunk);
    memset(chunk + done * track->channels, 0, (WJ_TRACK_CHUNK - done) * track->channels * sizeof *chunk);
    return WJ_OK;
}

static wj_status read_resampled(wj_track *track, float *chunk, wj_error *error)
{
    for (size_t done = 0; done < WJ_TRACK_CHUNK;) {
        if (track->source_left == 0) {
            WJ_TRY(read_source(track, track->source, error));
            track->source_left = WJ_TRACK_CHUNK;
        }
        const float *in = track->source + (WJ_TRACK_CHUNK - track->source_left) * track->channels;
        size_t taken = track->source_left, made = WJ_TRACK_CHUNK - done;
        WJ_TRY(wj_resampler_run(track->resampler, in, &taken, chunk + done * track->channels, &made, error));
        track->source_left -= taken;
        done += made;
    }
    return WJ_OK;
}

wj_status wj_track_read(wj_track *track, float *chunk, size_t *frames, wj_error *error)
{
    WJ_TRY((track->resampler ? read_resampled : read_source)(track, chunk, error));
    const uint64_t left = track->loops ? UINT64_MAX : track->frames - track->given;
    *frames = left < WJ_TRACK_CHUNK ? left : WJ_TRACK_CHUNK;
    track->given += *frames;
    return WJ_OK;
}

void wj_track_close(wj_track *track)
{
    wj_sound_close(&track->file);
    wj_resampler_destroy(track->resampler);
    free(track->planar);
}
