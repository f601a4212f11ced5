#include "net/sequencer.h"

#include "base/clock.h"
#include "base/digest.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_LIST_BYTES = 64 << 20,
    SLACK_PACKETS = 16,                   // by which the start of a stream may be out of order, or missing
    FAR_PACKETS = 16 * WJ_WINDOW_PACKETS, // no network delays a packet by more
};
static const int64_t wait_ns = WJ_PACKET_WAIT_MS * WJ_NS_PER_MS, least_wait_for_end_ns = 2 * WJ_NS_PER_S;

static uint64_t end_of(const wj_piece *piece)
{
    return piece->offset + piece->bytes;
}

static bool is_full(const wj_piece_list *list)
{
    return list->count == WJ_WINDOW_PACKETS || list->bytes >= MOST_LIST_BYTES;
}

static void take_out(wj_piece_list *list, size_t i)
{
    list->bytes -= list->at[i].bytes;
    free((char *)list->at[i].data);
    memmove(&list->at[i], &list->at[i + 1], (--list->count - i) * sizeof *list->at);
    list->due_ns = list->count > 0 ? list->due_ns : 0;
}

// Adds a copy to a list that is not full. Of two at one offset, the newer stays. Without memory, the piece is
// lost like any other.
static void keep(wj_sequencer *self, wj_piece_list *list, wj_piece piece)
{
    char *copy = malloc(piece.bytes);
    if (!copy)
        return;
    piece.data = memcpy(copy, piece.data, piece.bytes);
    size_t i = list->count;
    while (i > 0 && list->at[i - 1].offset > piece.offset)
        i--;
    if (i > 0 && list->at[i - 1].offset == piece.offset) {
        take_out(list, --i);
        self->counts.late++;
    }
    memmove(&list->at[i + 1], &list->at[i], (list->count++ - i) * sizeof *list->at);
    list->at[i] = piece;
    list->bytes += piece.bytes;
}

static uint64_t digest_of(const wj_piece *piece)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < piece->bytes; i++)
        digest = wj_digest(digest, (unsigned char)piece->data[i]);
    return digest;
}

static void begin_stream(wj_sequencer *self, uint64_t offset, size_t stride)
{
    self->counts.restarts += self->assembler->has_begun;
    self->is_in_stream = true;
    self->next = offset;
    self->stride = stride;
    self->usual_bytes = self->taken = 0;
    wj_assembler_begin(self->assembler, offset);
}

static void deliver(wj_sequencer *self, const wj_piece *piece)
{
    if (piece->offset < self->next || piece->bytes == 0) { // it overlaps the one before, or is empty
        self->counts.malformed++;
        return;
    }
    if (wj_assembler_is_done(self->assembler))
        return;
    self->usual_bytes = piece->bytes > self->usual_bytes ? piece->bytes : self->usual_bytes;
    self->counts.lost += (piece->offset - self->next + self->usual_bytes - 1) / self->usual_bytes;
    self->counts.received++;
    if (self->taken < WJ_OPENING_PACKETS && self->header != WJ_HEADER_NONE) {
        self->opening[self->taken].offset = piece->offset;
        self->opening[self->taken].digest = digest_of(piece);
    }
    self->taken++;
    self->next = end_of(piece);
    wj_assembler_put(self->assembler, piece->offset, piece->data, piece->bytes);
}

// Delivers the early pieces whose turn it is. If it `gives_up`, that starts with the first, whatever it waits
// for.
static void release_early(wj_sequencer *self, bool gives_up)
{
    wj_piece_list *early = &self->early;
    for (; early->count > 0 && (gives_up || early->at->offset <= self->next); gives_up = false) {
        deliver(self, early->at);
        take_out(early, 0);
    }
}

static void close_gaps(wj_sequencer *self)
{
    while (self->early.count > 0)
        release_early(self, true);
}

static void accept_piece(wj_sequencer *self, const wj_piece *piece, int64_t now_ns)
{
    const uint64_t next = self->next;
    if (self->taken > 0 && now_ns - self->last_ns > self->longest_pause_ns)
        self->longest_pause_ns = now_ns - self->last_ns;
    self->last_ns = now_ns;
    if (piece->offset <= next)
        deliver(self, piece);
    else
        keep(self, &self->early, *piece);
    do
        release_early(self, is_full(&self->early));
    while (is_full(&self->early));
    if (self->early.count > 0 && (self->next != next || !self->early.due_ns))
        self->early.due_ns = now_ns + wait_ns;
}

static bool fits_stream(const wj_sequencer *self, const wj_piece *piece)
{
    const wj_piece_list *early = &self->early;
    const uint64_t top = early->count > 0 ? end_of(&early->at[early->count - 1]) : self->next;
    const size_t bytes = piece->bytes > self->usual_bytes ? piece->bytes : self->usual_bytes;
    return (!self->is_in_stream || piece->stride == self->stride) && piece->offset >= self->next &&
           piece->offset <= top + WJ_WINDOW_PACKETS * bytes;
}

static bool lies_behind(const wj_sequencer *self, const wj_piece *piece)
{
    return piece->offset < self->next && (!self->is_in_stream || piece->stride == self->stride);
}

static bool opens_a_stream(const wj_piece *piece)
{
    return piece->offset < SLACK_PACKETS * piece->bytes;
}

static void dismiss_strays(wj_sequencer *self)
{
    for (wj_piece_list *strays = &self->strays; strays->count > 0; take_out(strays, strays->count - 1))
        ++*(lies_behind(self, &strays->at[strays->count - 1]) ? &self->counts.late : &self->counts.malformed);
}

// Whether the stream had other bytes where the first stray lies.
static bool differs_from_opening(const wj_sequencer *self, const wj_piece *stray)
{
    for (size_t i = 0; i < WJ_OPENING_PACKETS && i < self->taken; i++)
        if (self->opening[i].offset == stray->offset)
            return self->opening[i].digest != digest_of(stray);
    return false;
}

// How many strays in a row show that the stream has moved to them. The less they look like late packets or
// copies, the fewer it takes. A short stream that is played again must be noticed before it gets to where the
// last one ended.
static size_t strays_needed(const wj_sequencer *self, bool is_quiet)
{
    const wj_piece *first = self->strays.at;
    if (self->is_in_stream && first->stride != self->stride)
        return 4;
    if (!lies_behind(self, first))
        return is_quiet ? 2 : 8;
    if (!opens_a_stream(first))
        return self->next - first->offset > FAR_PACKETS * first->bytes ? 8 : WJ_WINDOW_PACKETS;
    if (differs_from_opening(self, first))
        return 3;
    const size_t most = is_quiet ? 8 : WJ_OPENING_PACKETS, most_of_stream = self->next / first->bytes * 3 / 4;
    return most_of_stream < 4 ? 4 : most_of_stream < most ? most_of_stream : most;
}

static void judge_strays(wj_sequencer *self, bool is_quiet, int64_t now_ns)
{
    wj_piece_list *strays = &self->strays;
    if (strays->count == 0 || (!is_full(strays) && strays->count < strays_needed(self, is_quiet)))
        return;
    close_gaps(self);
    const wj_piece *first = strays->at;
    const bool follows_gap = self->is_in_stream && first->stride == self->stride &&
                             first->offset >= self->next && first->offset - self->next <= WJ_MAX_GAP_BYTES;
    if (!follows_gap)
        begin_stream(self, first->offset <= WJ_WINDOW_PACKETS * first->bytes ? 0 : first->offset,
                     first->stride);
    for (; strays->count > 0; take_out(strays, 0))
        accept_piece(self, strays->at, now_ns);
}

static void add_stray(wj_sequencer *self, const wj_piece *piece, int64_t now_ns)
{
    wj_piece_list *strays = &self->strays;
    if (strays->count > 0 &&
        (piece->stride != strays->at->stride ||
         piece->offset + SLACK_PACKETS * piece->bytes < strays->at->offset ||
         piece->offset > end_of(&strays->at[strays->count - 1]) + WJ_WINDOW_PACKETS * piece->bytes))
        dismiss_strays(self);
    keep(self, strays, *piece);
    strays->due_ns = strays->count > 0 ? now_ns + wait_ns : 0;
    judge_strays(self, false, now_ns);
}

// Among packets of one size, the last may be shorter. It is known by ending with a frame.
static void place_short_piece(const wj_sequencer *self, wj_piece *piece)
{
    if (!self->is_in_stream || piece->stride == 0 || piece->stride >= self->stride)
        return;
    const uint64_t number = piece->offset / piece->stride;
    if (number > self->next / self->stride + WJ_WINDOW_PACKETS)
        return;
    const wj_piece placed = {number * self->stride, piece->data, piece->bytes, self->stride};
    if (placed.offset >= self->next && end_of(&placed) % self->assembler->frame_bytes == 0)
        *piece = placed;
}

void wj_sequencer_put(wj_sequencer *self, const char *packet, size_t size, int64_t now_ns)
{
    wj_piece piece = {self->next, packet, size};
    if (size == 0 ||
        (self->header != WJ_HEADER_NONE && !wj_header_parse(self->header, packet, size, &piece))) {
        self->counts.malformed++;
        return;
    }
    place_short_piece(self, &piece);
    if (!fits_stream(self, &piece)) {
        add_stray(self, &piece, now_ns);
        return;
    }
    dismiss_strays(self);
    if (!self->is_in_stream)
        begin_stream(self, self->next, piece.stride);
    if (self->header == WJ_HEADER_NONE)
        self->usual_bytes = size;
    accept_piece(self, &piece, now_ns);
}

void wj_sequencer_skip(wj_sequencer *self, uint64_t packets)
{
    self->counts.lost += packets;
    self->next += packets * self->usual_bytes;
}

// No later packet shows that the last ones were lost. That is taken to be so if few are missing, and the
// sender has been silent for much longer than ever before.
static int64_t end_due_ns(const wj_sequencer *self)
{
    const wj_assembler *assembler = self->assembler;
    if (!self->can_lose_end || !self->is_in_stream || self->taken < 2 ||
        assembler->frames >= assembler->most_frames)
        return 0;
    const double packets = ceil(wj_assembler_missing(assembler) / (double)self->usual_bytes);
    return packets <= fmin(WJ_WINDOW_PACKETS, 1 + (double)self->taken / 10)
               ? self->last_ns + least_wait_for_end_ns + 4 * self->longest_pause_ns
               : 0;
}

static void give_up_end(wj_sequencer *self)
{
    const uint64_t end = self->assembler->position + (uint64_t)wj_assembler_missing(self->assembler);
    if (end > self->next)
        self->counts.lost += (end - self->next + self->usual_bytes - 1) / self->usual_bytes;
    wj_assembler_put(self->assembler, end, NULL, 0);
}

int64_t wj_sequencer_due_ns(const wj_sequencer *self)
{
    return wj_sooner_ns(wj_sooner_ns(self->early.due_ns, self->strays.due_ns), end_due_ns(self));
}

// Strays that may be the first of a slow sender are kept.
void wj_sequencer_tick(wj_sequencer *self, int64_t now_ns)
{
    wj_piece_list *strays = &self->strays;
    if (strays->due_ns && strays->due_ns <= now_ns) {
        strays->due_ns = 0;
        judge_strays(self, true, now_ns);
        if (strays->count > 0 && lies_behind(self, strays->at) && !opens_a_stream(strays->at))
            dismiss_strays(self);
    }
    if (self->early.due_ns && self->early.due_ns <= now_ns)
        close_gaps(self);
    const int64_t end_ns = end_due_ns(self);
    if (end_ns && end_ns <= now_ns)
        give_up_end(self);
}

void wj_sequencer_flush(wj_sequencer *self)
{
    judge_strays(self, true, 0);
    dismiss_strays(self);
    close_gaps(self);
}

void wj_sequencer_end_stream(wj_sequencer *self)
{
    wj_sequencer_flush(self);
    self->is_in_stream = false;
    self->next = self->usual_bytes = 0;
}
