#include "streams.h"

#include "base/clock.h"
#include "formats/sigmf.h"
#include "input.h"
#include "net/board.h"
#include "net/sequencer.h"

enum { PAUSE = 255 };

static char *frame;

static char *claim(void *context)
{
    (void)context;
    return frame;
}

static void commit(void *context, int64_t index)
{
    require(index >= 0);
    ++*(uint64_t *)context;
}

// Each packet gets memory of its own size, so that a sanitizer sees a read past its end.
static void put_packet(wj_sequencer *sequencer, FILE *file, size_t length, int64_t now_ns)
{
    char *packet = malloc(length + !length);
    wj_board_reply reply;
    require(packet);
    length = fread(packet, 1, length, file);
    (void)wj_board_parse_reply(packet, length, &reply);
    (void)wj_header_count_tags(packet, length, &(uint64_t){0});
    wj_sequencer_put(sequencer, packet, length, now_ns);
    free(packet);
}

void fuzz_packets(const char *path)
{
    static wj_sequencer sequencer;
    FILE *file = fopen(path, "rb");
    require(file);
    const unsigned choice = (unsigned char)fgetc(file);
    uint64_t packets = 0, frames = 0;
    int64_t now_ns = 1;
    wj_assembler assembler = {choice / 4 + 1, 0, &frames, claim, commit};
    sequencer = (wj_sequencer){choice % 4 ? choice % 2 + 1 : WJ_HEADER_NONE, &assembler};
    frame = malloc(assembler.frame_bytes);
    for (int length = 0; (length = fgetc(file)) != EOF; packets += length != PAUSE) {
        if (length == PAUSE)
            wj_sequencer_tick(&sequencer, now_ns += WJ_NS_PER_S);
        else
            put_packet(&sequencer, file, (size_t)length, now_ns);
    }
    wj_sequencer_end_stream(&sequencer);
    fclose(file);
    free(frame);
    const wj_packet_counts counts = sequencer.counts;
    require(counts.received + counts.late + counts.malformed == packets && frames <= assembler.frames);
    require(sequencer.early.count == 0 && sequencer.strays.count == 0 &&
            wj_sequencer_due_ns(&sequencer) == 0);
    fuzz_accepted += frames > 0 && counts.malformed == 0;
}

void fuzz_sigmf(const char *path)
{
    wj_sigmf meta;
    if (fuzz_is_accepted(wj_sigmf_load(path, &meta, &fuzz_error))) {
        require(wj_scalar_is_known(meta.part) && meta.channels > 0 && meta.capture_count > 0);
        require(meta.shape.rank <= WJ_MAX_AXES && wj_shape_elements(&meta.shape) > 0);
        for (size_t i = 1; i < meta.capture_count; i++)
            require(meta.captures[i].start >= meta.captures[i - 1].start);
    }
    free(meta.captures);
}
