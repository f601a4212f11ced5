// libsmf is not used, since it aborts on some damaged files and reads most cut ones as if they were whole.
#include "formats/midi_file.h"

#include "base/message.h"
#include "formats/file.h"
#include "formats/midi_message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SYSEX = 0xF0, SYSEX_REST = 0xF7, META = 0xFF };
enum { END_OF_TRACK = 0x2F, TEMPO = 0x51, TIME_SIGNATURE = 0x58 };
enum { RIFF_HEADER_BYTES = 20, MOST_UNIT_BITS = 7 };

// Reading past the end gives zeros, and sets `is_cut`.
typedef struct cursor {
    const uint8_t *at, *end;
    bool is_cut;
} cursor;

static cursor take_bytes(cursor *in, size_t count)
{
    const uint8_t *start = in->at;
    in->is_cut |= count > (size_t)(in->end - start);
    in->at = in->is_cut ? in->end : start + count;
    return (cursor){start, in->at, in->is_cut};
}

static uint32_t take_number(cursor *in, size_t bytes)
{
    uint32_t number = 0;
    for (cursor digits = take_bytes(in, bytes); !digits.is_cut && digits.at < digits.end; digits.at++)
        number = number << 8 | *digits.at;
    return number;
}

// Seven bits a byte, in at most four bytes.
static uint32_t take_length(cursor *in)
{
    uint32_t length = 0, byte = 0x80;
    for (int i = 0; i < 4 && byte & 0x80; i++) {
        byte = take_number(in, 1);
        length = length << 7 | (byte & 0x7F);
    }
    return length;
}

static bool starts_with(const cursor *in, const char *tag)
{
    return in->end - in->at >= 4 && memcmp(in->at, tag, 4) == 0;
}

static void add(wj_midi_file *file, wj_midi_entry entry)
{
    entry.order = (uint32_t)file->count;
    file->entries[file->count++] = entry;
}

// These return what is wrong, or NULL.

static const char *read_meta(wj_midi_file *file, uint64_t tick, uint32_t type, cursor data)
{
    if (type == TEMPO) {
        const uint32_t microseconds = take_number(&data, 3);
        add(file, (wj_midi_entry){WJ_ENTRY_TEMPO, .tick = tick, .quarter_s = microseconds * 1e-6});
        return microseconds > 0 ? NULL : "has a tempo that is not valid";
    }
    if (type == TIME_SIGNATURE) {
        const uint32_t beats = take_number(&data, 1), unit_bits = take_number(&data, 1);
        if (data.is_cut || beats == 0 || unit_bits > MOST_UNIT_BITS)
            return "has a time signature that is not valid";
        add(file, (wj_midi_entry){WJ_ENTRY_METER, .tick = tick, .meter = {beats, 1U << unit_bits}});
    }
    return NULL;
}

static const char *read_message(wj_midi_file *file, uint64_t tick, uint8_t status, cursor *in)
{
    uint8_t bytes[3] = {status};
    wj_midi_entry entry = {WJ_ENTRY_MESSAGE, .tick = tick};
    for (size_t i = 1; i < wj_midi_size(status); i++)
        bytes[i] = (uint8_t)take_number(in, 1);
    if (!wj_midi_event_make(&entry.message, 0, bytes, wj_midi_size(status)))
        return "has a message that is not valid";
    add(file, entry);
    return NULL;
}

// A message may leave out its first byte if the last had the same. Some programs do so after a meta event
// too.
static const char *read_track(wj_midi_file *file, cursor in)
{
    const char *fault = NULL;
    uint64_t tick = 0;
    uint32_t type = 0;
    for (uint8_t last_status = 0; !fault && in.at < in.end && type != END_OF_TRACK;) {
        tick += take_length(&in);
        const uint8_t status = in.at < in.end && *in.at < 0x80 ? last_status : (uint8_t)take_number(&in, 1);
        type = status == META ? take_number(&in, 1) : 0;
        if (status == META || status == SYSEX || status == SYSEX_REST) {
            fault = read_meta(file, tick, type, take_bytes(&in, take_length(&in)));
        } else {
            last_status = status < WJ_SYSTEM ? status : last_status;
            fault = read_message(file, tick, status, &in);
        }
    }
    add(file, (wj_midi_entry){WJ_ENTRY_END, .tick = tick});
    return in.is_cut ? "is cut short" : fault;
}

static int compare(const void *first, const void *second)
{
    const wj_midi_entry *a = first, *b = second;
    if (a->tick != b->tick)
        return a->tick < b->tick ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

// `division` counts the ticks of a quarter note. If its top bit is set, it has minus the frames of a second
// of SMPTE time and the ticks of one frame, and then the tempo does not matter.
static wj_status find_times(wj_midi_file *file, uint32_t division, wj_error *error)
{
    const bool is_smpte = division & 0x8000;
    const uint32_t frames = 256 - (division >> 8);
    const double ticks = is_smpte ? (frames == 29 ? 30 / 1.001 : frames) * (division & 0xFF) : division;
    if (ticks == 0)
        return wj_fail(error, WJ_BAD_INPUT, "its header gives the ticks no length");
    qsort(file->entries, file->count, sizeof *file->entries, compare);
    wj_midi_entry tempo = {.quarter_s = is_smpte ? 1 : WJ_DEFAULT_QUARTER_S};
    for (wj_midi_entry *entry = file->entries; entry < file->entries + file->count; entry++) {
        entry->time_s = tempo.time_s + (double)(entry->tick - tempo.tick) * tempo.quarter_s / ticks;
        if (entry->kind == WJ_ENTRY_TEMPO && !is_smpte)
            tempo = *entry;
    }
    if (file->entries[file->count - 1].time_s > WJ_MAX_MIDI_FILE_HOURS * 3600)
        return wj_fail(error, WJ_BAD_INPUT, "it lasts longer than the limit of %d hours",
                       WJ_MAX_MIDI_FILE_HOURS);
    return WJ_OK;
}

static wj_status read_chunks(wj_midi_file *file, cursor in, wj_error *error)
{
    if (starts_with(&in, "RIFF")) // a .rmi file, which wraps one of ours
        take_bytes(&in, RIFF_HEADER_BYTES);
    if (!starts_with(&in, "MThd"))
        return wj_fail(error, WJ_BAD_INPUT, "this is not a Standard MIDI File");
    take_bytes(&in, 4);
    cursor header = take_bytes(&in, take_number(&in, 4));
    const uint32_t type = take_number(&header, 2), tracks = take_number(&header, 2);
    const uint32_t division = take_number(&header, 2);
    if (header.is_cut || tracks == 0)
        return wj_fail(error, WJ_BAD_INPUT, header.is_cut ? "its header is cut short" : "it has no tracks");
    if (type > 2 || (type == 2 && tracks > 1))
        return wj_fail(error, WJ_BAD_INPUT,
                       "it is of type %u; save it as type 0 or 1, whose tracks play together", type);
    for (uint32_t track = 1; track <= tracks;) {
        const bool is_track = starts_with(&in, "MTrk");
        take_bytes(&in, 4);
        const cursor chunk = take_bytes(&in, take_number(&in, 4));
        const char *fault = chunk.is_cut ? "is cut short" : is_track ? read_track(file, chunk) : NULL;
        if (fault)
            return wj_fail(error, WJ_BAD_INPUT, "track %u of %u %s", track, tracks, fault);
        track += is_track;
    }
    return find_times(file, division, error);
}

static wj_status read_file(int fd, const char *path, size_t size, wj_midi_file *file, wj_error *error)
{
    if (size > WJ_MAX_MIDI_FILE_BYTES)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %s, and the limit is %s", path,
                       wj_say_bytes((double)size).text, wj_say_bytes(WJ_MAX_MIDI_FILE_BYTES).text);
    uint8_t *bytes = malloc(size);
    file->entries = calloc(size / 2 + 1, sizeof *file->entries); // none takes less than two bytes
    wj_status status =
        bytes && file->entries ? wj_input_read(fd, path, bytes, size, 0, error) : wj_out_of_memory(error);
    if (status == WJ_OK && read_chunks(file, (cursor){bytes, bytes + size}, error) != WJ_OK)
        status = wj_within(error, "%s", path);
    free(bytes);
    return status;
}

wj_status wj_midi_file_load(const char *path, wj_midi_file *file, wj_error *error)
{
    int fd = -1;
    uint64_t size = 0;
    *file = (wj_midi_file){0};
    WJ_TRY(wj_input_open(path, &fd, &size, error));
    const wj_status status = read_file(fd, path, size, file, error);
    close(fd);
    return status;
}
