// A keyboard, a transport master and a listener for JACK. It shares no code with warpjack.
//
//   jack_midi NAME CHANNELS OUT.raw
//
// The client NAME has the MIDI port `out`. NAME-ear has the MIDI port `in`, and the audio ports 1 to
// CHANNELS. It connects nothing. It prints "ok" once it is ready, and after each line of its input but `at`:
//
//   at FRAME BYTE...       adds a message to the score, in the order of time
//   play FRAMES            plays and forgets the score, and saves so many frames as interleaved float32
//   heard                  prints FRAME BYTE... for each message that has come since the last play began
//   roll BPM BEATS UNIT    starts the transport from frame 0 with the next play, at this tempo and meter
//   wiggle                 undoes the connection from `out`, and makes it again at once
#include "leave.h"

#include <jack/midiport.h>

#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CHANNELS = 16, MAX_MESSAGES = 1 << 20, MAX_BYTES = 8, TICKS_PER_BEAT = 1920000 };

typedef struct message {
    size_t frame, size;
    unsigned char bytes[MAX_BYTES];
} message;

static jack_client_t *keys, *ear;
static jack_port_t *midi_out, *midi_in, *audio_in[MAX_CHANNELS];
static message score[MAX_MESSAGES], heard[MAX_MESSAGES];
static size_t channels, score_count, sent, frames_wanted;
static float *samples;
static double tempo[3];
static atomic_size_t cycles, heard_count, cycle_frame, next_frame;
static atomic_bool is_armed, is_playing;

static void need(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "jack_midi: cannot %s\n", what);
        exit(1);
    }
}

static int play(jack_nframes_t frames, void *unused)
{
    (void)unused;
    void *buffer = jack_port_get_buffer(midi_out, frames);
    jack_midi_clear_buffer(buffer);
    if (atomic_exchange(&is_armed, false)) {
        next_frame = heard_count = sent = 0;
        is_playing = true;
    }
    cycle_frame = atomic_fetch_add(&next_frame, frames);
    for (; is_playing && sent < score_count && score[sent].frame < next_frame; sent++)
        need(!jack_midi_event_write(buffer, (jack_nframes_t)(score[sent].frame - cycle_frame),
                                    score[sent].bytes, score[sent].size),
             "send so much");
    cycles++;
    return 0;
}

static int record(jack_nframes_t frames, void *unused)
{
    (void)unused;
    void *buffer = jack_port_get_buffer(midi_in, frames);
    jack_midi_event_t event;
    for (uint32_t i = 0; i < jack_midi_get_event_count(buffer); i++) {
        need(!jack_midi_event_get(&event, buffer, i) && event.size <= MAX_BYTES && heard_count < MAX_MESSAGES,
             "listen");
        heard[heard_count] = (message){cycle_frame + event.time, event.size};
        memcpy(heard[heard_count].bytes, event.buffer, event.size);
        heard_count++;
    }
    if (!is_playing)
        return 0;
    for (size_t c = 0; c < channels; c++) {
        const float *in = jack_port_get_buffer(audio_in[c], frames);
        for (size_t i = 0; i < frames && cycle_frame + i < frames_wanted; i++)
            samples[(cycle_frame + i) * channels + c] = in[i];
    }
    is_playing = cycle_frame < frames_wanted;
    return 0;
}

static void keep_time(jack_transport_state_t state, jack_nframes_t frames, jack_position_t *at, int is_new,
                      void *unused)
{
    (void)state, (void)frames, (void)is_new, (void)unused;
    const double beats = at->frame * tempo[0] / 60 / at->frame_rate;
    at->valid = JackPositionBBT;
    at->beats_per_minute = tempo[0];
    at->beats_per_bar = (float)tempo[1];
    at->beat_type = (float)tempo[2];
    at->ticks_per_beat = TICKS_PER_BEAT;
    at->bar = (int32_t)(beats / tempo[1]) + 1;
    at->beat = (int32_t)fmod(beats, tempo[1]) + 1;
    at->tick = (int32_t)(fmod(beats, 1) * TICKS_PER_BEAT);
}

static jack_port_t *make_port(jack_client_t *client, const char *name, const char *type)
{
    jack_port_t *port =
        jack_port_register(client, name, type, client == keys ? JackPortIsOutput : JackPortIsInput, 0);
    need(port, "register a port");
    return port;
}

static void join(const char *name)
{
    char text[256];
    snprintf(text, sizeof text, "%s-ear", name);
    keys = jack_client_open(name, JackNoStartServer, NULL);
    ear = jack_client_open(text, JackNoStartServer, NULL);
    need(keys && ear && channels <= MAX_CHANNELS, "join JACK");
    need(prepare_to_leave_last(keys), "watch for other clients");
    midi_out = make_port(keys, "out", JACK_DEFAULT_MIDI_TYPE);
    midi_in = make_port(ear, "in", JACK_DEFAULT_MIDI_TYPE);
    for (size_t c = 0; c < channels; c++) {
        snprintf(text, sizeof text, "%zu", c + 1);
        audio_in[c] = make_port(ear, text, JACK_DEFAULT_AUDIO_TYPE);
    }
    need(!jack_set_process_callback(keys, play, NULL) && !jack_set_process_callback(ear, record, NULL) &&
             !jack_activate(keys) && !jack_activate(ear),
         "activate");
}

static void add_message(char *numbers)
{
    need(score_count < MAX_MESSAGES, "hold so much");
    message *added = &score[score_count++];
    *added = (message){strtoul(numbers, &numbers, 10)};
    while (*numbers == ' ' && added->size < MAX_BYTES)
        added->bytes[added->size++] = (unsigned char)strtoul(numbers, &numbers, 10);
}

static void play_score(size_t frames, const char *path)
{
    frames_wanted = frames;
    samples = calloc(frames * channels + 1, sizeof *samples);
    FILE *out = fopen(path, "wb");
    need(samples && out, "record");
    for (const size_t wanted = cycles + 4; cycles < wanted;) // connections take effect between cycles
        usleep(1000);
    if (tempo[0] > 0)
        jack_transport_start(keys);
    is_armed = true;
    while (is_armed || next_frame <= frames || is_playing)
        usleep(1000);
    need(fwrite(samples, sizeof *samples, frames * channels, out) == frames * channels && !fclose(out),
         "save");
    free(samples);
    score_count = 0;
}

static void print_heard(void)
{
    for (const message *each = heard, *end = heard + heard_count; each < end; each++) {
        printf("%zu", each->frame);
        for (size_t i = 0; i < each->size; i++)
            printf(" %d", each->bytes[i]);
        puts("");
    }
}

static void lead_transport(char *numbers)
{
    jack_transport_stop(keys);
    for (size_t i = 0; i < 3; i++)
        tempo[i] = strtod(numbers, &numbers);
    need(!jack_set_timebase_callback(keys, 0, keep_time, NULL) && !jack_transport_locate(keys, 0),
         "lead the transport");
}

static void wiggle_cable(void)
{
    const char *ours = jack_port_name(midi_out), **peers = jack_port_get_all_connections(keys, midi_out);
    need(peers && !jack_disconnect(keys, ours, *peers) && !jack_connect(keys, ours, *peers), "reconnect");
    jack_free((void *)peers);
}

int main(int argc, char **argv)
{
    need(argc == 4, "understand the arguments");
    channels = strtoul(argv[2], NULL, 10);
    join(argv[1]);
    puts("ok");
    for (char line[256]; !fflush(stdout) && fgets(line, sizeof line, stdin);) {
        char *rest = line + strcspn(line, " ");
        if (*line == 'a') {
            add_message(rest);
            continue;
        }
        if (*line == 'p')
            play_score(strtoul(rest, NULL, 10), argv[3]);
        else if (*line == 'h')
            print_heard();
        else if (*line == 'w')
            wiggle_cable();
        else
            lead_transport(rest);
        puts("ok");
    }
    need(leave(ear, keys), "leave JACK");
    return 0;
}
