#include "targets.h"

#include "control/packet.h"
#include "datasets/sizes.h"
#include "formats/acoular.h"
#include "formats/angles.h"
#include "formats/array.h"
#include "formats/eq/eq_file.h"
#include "formats/file_order.h"
#include "formats/fir/coefficients.h"
#include "formats/midi_file.h"
#include "formats/mp3.h"
#include "formats/raw.h"
#include "formats/spelling.h"
#include "formats/table/events.h"
#include "formats/table/table.h"
#include "formats/text.h"
#include "formats/tiff_read.h"
#include "imports.h"
#include "input.h"
#include "presets.h"
#include "streams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void parse_table(const char *path)
{
    const wj_table_layout layout = {(const char *[]){"x", "y", "z", "reference_range"}, 4, 3, WJ_METRES};
    wj_table table;
    if (!fuzz_is_accepted(wj_table_load(path, layout, &table, &fuzz_error)))
        return;
    require(table.rows > 0);
    for (size_t i = 0; i < table.rows * layout.count; i++)
        require(isfinite(table.cells[i]));
    free(table.cells);
}

static void parse_events(const char *path)
{
    wj_events events;
    const size_t count = fuzz_is_accepted(wj_events_load(path, &events, &fuzz_error)) ? events.count : 0;
    for (size_t i = 0; i < count; i++) {
        const wj_event *event = &events.at[i];
        require(isfinite(event->time_s) && event->time_s >= (i > 0 ? event[-1].time_s : 0));
        require(event->address[0] == '/' && event->line > 0 && (!event->text || *event->text));
        for (size_t n = 0; n < event->number_count; n++)
            require(isfinite(event->numbers[n]));
    }
    wj_arena_free(&events.arena);
}

#ifdef WJ_HAS_XML
static void parse_acoular(const char *path)
{
    wj_table table;
    if (fuzz_is_accepted(wj_acoular_load_mics(path, &table, &fuzz_error)))
        require(table.rows > 0 && !isnan(table.cells[3 * table.rows - 1]));
    free(table.cells);
}

static void parse_calibration(const char *path)
{
    wj_table table;
    if (fuzz_is_accepted(wj_acoular_load_factors(path, &table, &fuzz_error)))
        require(table.rows > 0 && !isnan(table.cells[table.rows - 1]));
    free(table.cells);
}
#endif

static void parse_angles(const char *path)
{
    wj_angles angles;
    const size_t count =
        fuzz_is_accepted(wj_angles_load(path, MOST_BYTES, fuzz_size % 8, &angles, &fuzz_error)) ? angles.count
                                                                                                : 0;
    for (size_t i = 0; i < count; i++)
        require(isfinite(angles.degrees[i]));
    free(angles.degrees);
}

static void parse_coefficients(const char *path)
{
    wj_coefficients filter;
    if (!fuzz_is_accepted(wj_coefficients_load(path, &filter, &fuzz_error)))
        return;
    require(filter.count > 0 && filter.rate_hz >= 0);
    for (size_t i = 0; i < filter.channels * filter.count; i++)
        require(isfinite(filter.taps[i]));
    free(filter.taps);
}

static wj_status admit_nothing(const wj_eq_source *source, const char *path, wj_error *refusal)
{
    (void)source;
    return wj_fail(refusal, WJ_BAD_INPUT, "there is no file '%s'", path);
}

static void parse_eq(const char *path)
{
    const wj_eq_source source = {path, 48000, 2, fuzz_size % 2, admit_nothing};
    wj_eq_file file;
    const size_t count = fuzz_is_accepted(wj_eq_file_load(&source, &file, &fuzz_error)) ? file.count : 0;
    for (size_t i = 0; i < count; i++) {
        const wj_band band = file.filters[i].band;
        require(band.hz > 0 && band.hz < 24000 && band.q > 0 && isfinite(band.q + band.gain_db));
    }
    wj_eq_file_free(&file);
}

static void parse_array(const char *path)
{
    static double values[2 * MOST_BYTES];
    wj_array array;
    if (fuzz_is_accepted(wj_array_open(&array, path, &fuzz_error)))
        require(array.count <= MOST_BYTES &&
                wj_array_read_doubles(&array, 0, array.count, values, &fuzz_error) == WJ_OK);
    wj_array_close(&array);
}

static void parse_raw(const char *path)
{
    static float samples[MOST_BYTES];
    const size_t formats = sizeof(const char *[]){WJ_RAW_FORMAT_NAMES} / sizeof(char *);
    const size_t format = (uint8_t)fuzz_bytes[0] % formats;
    wj_sound_reader raw;
    const wj_status status = wj_raw_open(&raw, path, format, 2, &fuzz_error);
    require(status != WJ_OK || 2 * raw.frames <= MOST_BYTES);
    fuzz_is_accepted(status == WJ_OK ? wj_raw_read(&raw, format, samples, &fuzz_error) : status);
    wj_sound_close(&raw);
}

static wj_status read_and_rewind(wj_sound_reader *sound)
{
    static float samples[MOST_BYTES];
    const size_t room = MOST_BYTES / sound->channels, frames = sound->frames < room ? sound->frames : room;
    WJ_TRY(wj_sound_read(sound, samples, frames, frames, &fuzz_error));
    return wj_sound_seek(sound, 0, &fuzz_error);
}

static void parse_sound(const char *path)
{
    wj_sound_reader sound;
    const wj_status status = wj_sound_open(&sound, path, &fuzz_error);
    fuzz_is_accepted(status == WJ_OK ? read_and_rewind(&sound) : status);
    wj_sound_close(&sound);
}

// As for a name that ends in .mp3, which goes past libsndfile.
static void parse_mp3(const char *path)
{
    wj_sound_reader sound = {.path = path};
    const wj_status status = wj_mp3_open(&sound, &fuzz_error);
    fuzz_is_accepted(status == WJ_OK ? read_and_rewind(&sound) : status);
    wj_sound_close(&sound);
}

static void parse_tiff(const char *path)
{
    static float pixels[MOST_BYTES];
    wj_tiff tiff;
    if (!fuzz_is_accepted(wj_tiff_open(&tiff, path, NULL, &fuzz_error)))
        return;
    const double count = (double)tiff.pages * tiff.page.height * tiff.page.width;
    if (count <= MOST_BYTES)
        require(wj_tiff_read(&tiff, (size_t)count, pixels, &fuzz_error) == WJ_OK || fuzz_error.message[0]);
    wj_tiff_close(&tiff);
}

#ifdef WJ_HAS_DATASETS
// As matio does, this takes a file with a zero in its first word for one of version 4.
static void parse_matlab(const char *path)
{
    FILE *file = fopen(path, "rb");
    require(file);
    fuzz_accepted += !(memchr(fuzz_bytes, 0, 4) ? wj_find_mat4_fault : wj_find_mat5_fault)(file);
    fclose(file);
}

static void parse_attributes(const char *path)
{
    FILE *file = fopen(path, "rb");
    require(file);
    fuzz_accepted += !wj_find_attribute_fault(&(wj_hdf5_file){fileno(file), 0, 8, 8}, 0);
    fclose(file);
}
#endif

// The names of a folder, between slashes. Their order must not depend on how they were listed.
static void parse_file_names(const char *path)
{
    (void)path;
    enum { MOST_FILES = 64 };
    static struct dirent entries[MOST_FILES];
    struct dirent *forward[MOST_FILES], *backward[MOST_FILES];
    size_t count = 0;
    for (char *rest = fuzz_bytes; rest && count < MOST_FILES; count++) {
        snprintf(entries[count].d_name, sizeof entries[count].d_name, "%.*s", NAME_MAX, strsep(&rest, "/"));
        forward[count] = backward[MOST_FILES - 1 - count] = &entries[count];
    }
    wj_numbering numbering;
    if (!fuzz_is_accepted(wj_files_sort(forward, count, &numbering, &fuzz_error)))
        return;
    require(wj_files_sort(backward + MOST_FILES - count, count, &numbering, &fuzz_error) == WJ_OK);
    for (size_t i = 0; i < count; i++)
        require(strcmp(forward[i]->d_name, backward[MOST_FILES - count + i]->d_name) == 0);
}

// No file has such a name, so it must stay as it is.
static void parse_path(const char *path)
{
    char typed[PATH_MAX], spelt[PATH_MAX];
    snprintf(typed, sizeof typed, "%s/%s", path, fuzz_bytes);
    memcpy(spelt, typed, sizeof spelt);
    const bool is_pattern = strchr(fuzz_bytes, '{');
    require(wj_path_respell(spelt, is_pattern, &fuzz_error) == WJ_OK && strcmp(spelt, typed) == 0);
    fuzz_accepted += is_pattern;
}

static void parse_midi(const char *path)
{
    wj_midi_file file;
    const bool is_read = wj_midi_file_load(path, &file, &fuzz_error) == WJ_OK;
    for (size_t i = 1; is_read && i < file.count; i++)
        require(file.entries[i].time_s >= file.entries[i - 1].time_s);
    require(!is_read || file.entries[file.count - 1].kind == WJ_ENTRY_END);
    fuzz_accepted += is_read;
    free(file.entries);
}

static void take_message(void *context, const wj_message *message)
{
    (void)context;
    require(strlen(message->address) < fuzz_size && message->size <= fuzz_size);
    require(!message->text || strlen(message->text) < fuzz_size);
    require(message->fault || message->count <= WJ_MAX_ARGUMENTS);
}

static void parse_packet(const char *path)
{
    (void)path;
    char *exact = malloc(fuzz_size ? fuzz_size : 1); // so that a read past the end is seen
    require(exact);
    fuzz_accepted += wj_packet_read(memcpy(exact, fuzz_bytes, fuzz_size), fuzz_size, take_message, NULL);
    free(exact);
}

#define SEED(text) text, sizeof(text) - 1

const fuzz_target fuzz_targets[] = {
    {"table", parse_table,
     SEED("\xef\xbb\xbf"
          "A track\r\n\r\n\"x\";y (m);z;note\r\n1,5;-2;3e2;a\r\n# later\r\n4;5,25;6;\r\n"
          "1.200;1.250,5;\x1b[1m7-\x1b[0m;\"b\nc\"\n**d** e\n")},
    {"events", parse_events,
     SEED("Act 1\r\n\"Time (ms)\";address;value;;note\r\n1,5;/a/b;-2;3e2;\"c\nd\"\r\n# later\r\n"
          "0;host/ramp;a/b;5,25;;\r\n2 s;\"/{a,b}/c\";TRUE # on\r\n;;;\r\n4;/a/reset\r\n")},
    {"angles", parse_angles,
     SEED("Scan 4\r\n\r\nfile;\"Angle [deg]\";s\r\na.tif;0;1\r\nb.tif;22,5°;2\r\n# c\r\nd.tif;-9e1;\r\n")},
    {"coefficients", parse_coefficients,
     SEED("* Impulse Response data saved by REW\r\n\r\n0,5\r\n-1e-3\r\n0\r\n")},
    {"audacity", parse_coefficients,
     SEED("Sample Rate: 48000 Hz.  Sample values on linear scale.\nLeft channel first then right channel.\n\n"
          "Left Channel.\n\n0.00000\t0.50000\n0.00002\t0.25000\n\nRight "
          "Channel.\n\n0.00000\t0.10000\n0.00002\t-0.20000\n")},
#ifdef WJ_HAS_XML
    {"acoular", parse_acoular,
     SEED("<?xml version=\"1.0\"?>\n<MicArray name=\"a\" unit=\"mm\">\n<pos Name=\"1\" x=\"60\" y=\"0.5\" "
          "z=\"0\"/>\n"
          "<pos x=\"-2e1\" y=\"5 cm\" z=\"1\"/>\n</MicArray>\n")},
    {"calibration", parse_calibration,
     SEED("<Calib><pos Name=\"1\" factor=\"0.8\"/><pos factor=\"2e1\"/></Calib>")},
#endif
    {"eq", parse_eq,
     SEED("Filter Settings file\nNotes: x\nEqualiser: Generic\nPreamp: -6,5 dB\nChannel: L\n"
          "Filter 1: ON PK Fc 1.2 kHz Gain -3 dB BW Oct 0.5\nFilter 2: OFF None\nChannel: all\n"
          "Filter 3: ON LSC 9 dB Fc 105 Hz Gain 4 dB\nFilter: ON HS 6dB Fc 9000 Hz Gain 1 dB\nFilter 5: ON "
          "HPQ Fc 20 Hz Q 0.7\nGraphicEQ: 20 -0.2; 900 0\n")},
    {"eq-table", parse_eq,
     SEED("Notes:x\nDevice: y\nGeneric\nNumber\tEnabled\tControl\tType\tFrequency(Hz)\tGain(dB)\tQ\t"
          "Bandwidth(Hz)\n1\tTrue\tAuto\tPK\t120.0\t-3.00\t2.000\t60.0\t\n2\tTrue\tManual\tHP_Q\t30\t\t0.7\n"
          "3\tFalse\t\"a\n#b\"\tNone\n4\tTrue\tAuto\tPK\t1,250\t３.5-\t2\n#Include: a\\b.txt\n")},
    {"npy", parse_array,
     SEED("\x93NUMPY\1\0\x3b\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\nabcdefghijkl")},
    {"raw", parse_raw, SEED("\1bcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuv")},
    {"tiff", parse_tiff,
     SEED("II*\0\10\0\0\0\6\0"
          "\0\1\3\0\1\0\0\0\2\0\0\0\1\1\3\0\1\0\0\0\1\0\0\0"
          "\2\1\3\0\1\0\0\0\10\0\0\0\16\1\2\0\50\0\0\0\126\0\0\0"
          "\21\1\4\0\1\0\0\0\176\0\0\0\27\1\4\0\1\0\0\0\2\0\0\0"
          "\0\0\0\0{\"shape\": [3, 1, 2], \"truncated\": true}\0abcdef")},
    {"tiff-tree", parse_tiff,
     SEED("II*\0\10\0\0\0\6\0"
          "\0\1\3\0\1\0\0\0\2\0\0\0\1\1\3\0\1\0\0\0\1\0\0\0\2\1\3\0\1\0\0\0\10\0\0\0"
          "\21\1\4\0\1\0\0\0\214\0\0\0\27\1\4\0\1\0\0\0\2\0\0\0\112\1\4\0\1\0\0\0\126\0\0\0"
          "\0\0\0\0\4\0"
          "\0\1\3\0\1\0\0\0\1\0\0\0\1\1\3\0\1\0\0\0\1\0\0\0"
          "\21\1\4\0\1\0\0\0\214\0\0\0\27\1\4\0\1\0\0\0\1\0\0\0\0\0\0\0ab")},
#ifdef WJ_HAS_DATASETS
    {"matlab", parse_matlab,
     SEED("MATLAB                                                                                   "
          "                                   \0\1IM\16\0\0\0x\0\0\0\6\0\0\0\10\0\0\0\2\0\0\0\0\0\0\0"
          "\5\0\0\0\10\0\0\0\1\0\0\0\1\0\0\0\1\0\1\0s\0\0\0\5\0\4\0\2\0\0\0\1\0\2\0x\0\0\0\16\0\0\08"
          "\0\0\0\6\0\0\0\10\0\0\0\6\10\0\0\0\0\0\0\5\0\0\0\10\0\0\0\2\0\0\0\1\0\0\0\1\0\0\0\0\0\0\0"
          "\2\0\2\0ab\0\0\2\0\2\0cd\0\0")},
    {"hdf5-attributes", parse_attributes,
     SEED("\1\0\2\0\1\0\0\0\30\0\0\0\0\0\0\0\20\0\20\0\0\0\0\0(\0\0\0\0\0\0\0@\0\0\0\0\0\0\0\14\08\0"
          "\0\0\0\0\1\0\2\0\20\0\10\0u\0\0\0\0\0\0\0\31\1\0\0\20\0\0\0\23\0\0\0\1\0\0\0\1\0\0\0\0\0\0"
          "\0\2\0\0\0h\0\0\0\0\0\0\0\1\0\0\0GCOL\1\0\0\0(\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0"
          "\0mm")},
#endif
    {"file-names", parse_file_names, SEED("p-1.5_09.tif/P+7_10.tif/p0,25_11.tiff/p--3_12.tif")},
    {"path", parse_path, SEED("é/sala\xcc\x83o {out}*[1].h5:/한")},
    {"sound", parse_sound,
     SEED("RIFF\x34\0\0\0WAVEfmt "
          "\x10\0\0\0\1\0\2\0\x80\xbb\0\0\0\xdc\5\0\x08\0\x18\0data\x10\0\0\0ghi\0jk\x80\xffmno\0pqr\0")},
    {"mp3", parse_mp3,
     SEED(
         "ID3\3\0\0\0\0\0\0"
         "\xff\xf3\x14\xc4\x00\x02\x08\x02\xe0\xa1\x41\x00\x01\xc4\x3c\x3c\x3f\xc0\xc3\xc3\xc7\xaa\xc5\xbf"
         "\xff\xf3\x14\xc4\x02\x02\xe8\x3a\xe4\x01\x8f\x00\x00\xfd\x14\x3c\x1a\xc6\xb3\x70\xf1\x66\xb5\xaf"
         "\xff\xf3\x14\xc4\x01\x02\x40\x3a\xec\x01\x87\x00\x00\x8a\xc0\x08\xd3\x72\xc7\xa6\x03\x4c\x41\x4d"
         "\xff\xf3\x14\xc4\x03\x00\x00\x03\x48\x01\xc0\x00\x00\x45\x33\x2e\x31\x30\x30\x55\x55\x55\x55\x55")},
    {"midi", parse_midi,
     SEED("MThd\0\0\0\6\0\1\0\2\0\x60MTrk\0\0\0\x13\0\xff\x51\3\7\xa1\x20\0\xff\x58\4\6\3\x18\10\0\xff\x2f\0"
          "MTrk\0\0\0\x14\0\xf0\2\1\xf7\0\x90\x3c\x40\x81\0\x3c\0\1\xc0\5\0\xff\x2f\0")},
    {"preset", fuzz_preset, SEED(FUZZ_RIG)},
    {"settings", fuzz_settings,
     SEED("tone/bands/2/hz=７０ Hz\nboth/matrix/1=[1, 2, 3]\nlevel/gain_db/2=-3\nroom/noise={seconds: "
          "2}\nbank/hz/1=5")},
    {"state", fuzz_state,
     SEED("{\"both\": {\"plugin\": \"mix\", \"keys\": {\"matrix\": {\"preset\": [[1, 0, 1], [0, 1, 2]], "
          "\"value\": [[5, 0, 1], [0, 1, 2]]}}},"
          "\"bank\": {\"plugin\": \"oscillator\", \"keys\": {\"shape\": {\"preset\": \"saw\", \"value\": "
          "[\"sine\"]}}},"
          "\"room\": {\"plugin\": \"convolve\", \"keys\": {\"noise\": {\"preset\": {\"seconds\": 1, "
          "\"seed\": 3}, \"value\": {\"seconds\": 2}}}}}")},
    {"packets", fuzz_packets,
     SEED("\35\20\1\0\0\0\0\0\0\0\0\0\252\252\252\252\252\252"
          "\20\3\0\0\0\14\0\0\0\0\0\252\252\252\252\252\252\20"
          "\2\0\0\0\6\0\0\0\0\0\252\252\252\252\252\252\20\5"
          "\0\0\0\30\0\0\0\0\0\252\252\252\252\252\252"
          "\377")},
    {"sigmf", fuzz_sigmf,
     SEED(
         "{\"global\": {\"core:datatype\": \"ci16_le\", \"core:sample_rate\": 1e6, \"core:offset\": 2, "
         "\"core:dataset\": \"a.bin\", \"core:trailing_bytes\": 4, \"warpjack:frame\": {\"interval_s\": 0.5, "
         "\"axes\": [{\"name\": \"time\", \"unit\": \"s\", \"start\": 0, \"step\": 1, \"count\": 4}]}}, "
         "\"captures\": [{\"core:sample_start\": 2, \"core:header_bytes\": 8}, "
         "{\"core:sample_start\": 6, \"core:global_index\": 12, \"warpjack:dropped\": true}]}")},
    {"brutefir", fuzz_import, SEED(FUZZ_BRUTEFIR)},
    {"camilla", fuzz_import, SEED(FUZZ_CAMILLA)},
    {"jconvolver", fuzz_import, SEED(FUZZ_JCONVOLVER)},
    {"osc", parse_packet,
     SEED("#bundle\0\0\0\0\0\0\0\0\1\0\0\0\x1c/a/b\0\0\0\0,fsbT\0\0\0\0\0\0\0x\0\0\0\0\0\0\0\0\0\0\x10/"
          "c\0\0,d\0\0\0\0\0\0\0\0\0\0")},
    {0},
};

const fuzz_target *fuzz_find(const char *name)
{
    for (const fuzz_target *target = fuzz_targets; name && target->name; target++)
        if (strcmp(target->name, name) == 0)
            return target;
    fprintf(stderr, "there is no target '%s'\n", name ? name : "");
    exit(EXIT_FAILURE);
}
