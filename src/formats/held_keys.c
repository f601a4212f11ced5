#include "formats/held_keys.h"

enum { PEDAL_DOWN = 64, RELEASE_VELOCITY = 64, SOSTENUTO = 66, VOLUME = 7, EXPRESSION = 11 };

// The bit of a controller in `pedals`, or 0.
WJ_REALTIME static uint8_t pedal_bit(unsigned number)
{
    return (uint8_t)(number == WJ_SUSTAIN || number == SOSTENUTO ? 1U << (number - WJ_SUSTAIN) : 0);
}

WJ_REALTIME void wj_held_keys_follow(wj_held_keys *held, wj_midi_event event)
{
    const unsigned kind = event.bytes[0] & 0xF0, channel = event.bytes[0] & 0x0F;
    const unsigned number = event.bytes[1] % WJ_MIDI_KEYS;
    const uint64_t bit = (uint64_t)1 << number % 64;
    if (kind == WJ_NOTE_ON)
        held->keys[channel][number / 64] |= bit;
    else if (kind == WJ_NOTE_OFF)
        held->keys[channel][number / 64] &= ~bit;
    else if (kind == WJ_CONTROLLER && (number == VOLUME || number == EXPRESSION))
        held->levels[channel][number == EXPRESSION] = (uint8_t)(event.bytes[2] % WJ_MIDI_KEYS + 1);
    else if (kind == WJ_CONTROLLER && number == WJ_RESET_CONTROLLERS)
        held->levels[channel][1] = 0; // which leaves the volume as it is
    else if (kind == WJ_CONTROLLER && event.bytes[2] >= PEDAL_DOWN)
        held->pedals[channel] |= pedal_bit(number);
    else if (kind == WJ_CONTROLLER)
        held->pedals[channel] &= (uint8_t)~pedal_bit(number);
}

WJ_REALTIME void wj_held_keys_follow_channel(wj_held_keys *held, wj_midi_event event)
{
    const unsigned channel = event.bytes[0] & 0x0F, number = event.bytes[1];
    if ((event.bytes[0] & 0xF0) != WJ_CONTROLLER)
        return;
    if (number == WJ_ALL_SOUND_OFF || number >= WJ_ALL_NOTES_OFF)
        held->keys[channel][0] = held->keys[channel][1] = 0;
    if (number == WJ_RESET_CONTROLLERS)
        held->pedals[channel] = 0;
}

WJ_REALTIME bool wj_held_keys_release_one(wj_held_keys *held, const wj_held_keys *kept,
                                          wj_midi_event *release)
{
    for (unsigned channel = 0; channel < WJ_MIDI_CHANNELS; channel++) {
        const uint64_t low = held->keys[channel][0] & ~kept->keys[channel][0];
        const uint64_t high = held->keys[channel][1] & ~kept->keys[channel][1];
        const unsigned pedals = held->pedals[channel] & ~kept->pedals[channel];
        if (low || high) {
            const int key = low ? __builtin_ctzll(low) : 64 + __builtin_ctzll(high);
            *release =
                (wj_midi_event){0, 3, {(uint8_t)(WJ_NOTE_OFF | channel), (uint8_t)key, RELEASE_VELOCITY}};
        } else if (pedals) {
            const int pedal = WJ_SUSTAIN + __builtin_ctz(pedals);
            *release = (wj_midi_event){0, 3, {(uint8_t)(WJ_CONTROLLER | channel), (uint8_t)pedal, 0}};
        } else {
            continue;
        }
        wj_held_keys_follow(held, *release);
        return true;
    }
    return false;
}

WJ_REALTIME bool wj_held_keys_match_level(wj_held_keys *held, const wj_held_keys *wanted,
                                          wj_midi_event *change)
{
    for (unsigned i = 0; i < 2 * WJ_MIDI_CHANNELS; i++) {
        const uint8_t level = wanted->levels[i / 2][i % 2];
        if (level == 0 || level > WJ_MIDI_KEYS || level == held->levels[i / 2][i % 2])
            continue;
        *change = (wj_midi_event){
            0, 3, {(uint8_t)(WJ_CONTROLLER | i / 2), i % 2 ? EXPRESSION : VOLUME, (uint8_t)(level - 1)}};
        wj_held_keys_follow(held, *change);
        return true;
    }
    return false;
}

WJ_REALTIME bool wj_midi_is_release(wj_midi_event event)
{
    const unsigned kind = event.bytes[0] & 0xF0;
    return kind == WJ_NOTE_OFF ||
           (kind == WJ_CONTROLLER && pedal_bit(event.bytes[1]) && event.bytes[2] < PEDAL_DOWN);
}
