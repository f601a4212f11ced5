#include "control/midi_pair.h"

static int position_of(const wj_midi_pair *pair)
{
    // With no fine half ever, the coarse one stands in for it, so that the fader reaches its top.
    return pair->has_coarse ? pair->coarse << 7 | (pair->has_fine ? pair->fine : pair->coarse) : -1;
}

static void store(wj_midi_pair *pair, wj_midi_half half, int value)
{
    *(half == WJ_COARSE ? &pair->coarse : &pair->fine) = value;
    *(half == WJ_COARSE ? &pair->has_coarse : &pair->has_fine) = true;
}

int wj_midi_pair_stop_waiting(wj_midi_pair *pair)
{
    const wj_midi_half half = pair->waiting;
    if (half == WJ_NO_HALF)
        return -1;
    // A coarse half by itself sets the fine one to 0. But one that repeats itself ends a pair whose fine half
    // came first.
    const bool is_repeat = half == WJ_COARSE && pair->has_coarse && pair->waiting_value == pair->coarse;
    pair->is_fine_first = is_repeat && pair->has_fine;
    if (half == WJ_COARSE && !is_repeat)
        pair->fine = 0;
    store(pair, half, pair->waiting_value);
    pair->waiting = WJ_NO_HALF;
    return position_of(pair);
}

int wj_midi_pair_take(wj_midi_pair *pair, wj_midi_half half, int value)
{
    if (pair->waiting != WJ_NO_HALF && pair->waiting != half) {
        store(pair, pair->waiting, pair->waiting_value);
        store(pair, half, value);
        pair->is_fine_first = pair->waiting == WJ_FINE;
        pair->waiting = WJ_NO_HALF;
        return position_of(pair);
    }
    const bool is_first = pair->waiting == WJ_NO_HALF && !pair->has_coarse;
    const int earlier = wj_midi_pair_stop_waiting(pair);
    if (is_first || (half == WJ_COARSE ? pair->has_fine : pair->is_fine_first)) {
        pair->waiting = half;
        pair->waiting_value = value;
        return earlier;
    }
    store(pair, half, value);
    return position_of(pair);
}
