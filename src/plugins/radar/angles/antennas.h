// A radar's array, as `cfar` and `range_angle` take it. An antenna is virtual: the sum of the places of a
// transmitter and a receiver. So an echo from the direction d is turned by exp(+j 2 pi antenna . d /
// wavelength).
#pragma once

#include "dsp/phasor.h"
#include "dsp/units.h"
#include "plugins/array/mics.h"

#ifdef __cplusplus
extern "C" {
#endif

// Rows of a parameter table, from `WJ_ANTENNA_KEYS` on.
enum {
    WJ_ANTENNAS_FILE,
    WJ_ANTENNAS_TRANSMITTERS,
    WJ_ANTENNAS_CARRIER_HZ,
    WJ_ANTENNAS_WAVE_SPEED,
    WJ_ANTENNAS_KEYS
};

// clang-format off
#define WJ_ANTENNA_KEYS(file_flags) \
    {"antennas", WJ_FILE_IN, file_flags, \
     .help = "a CSV of x, y, z in metres, with a row for each channel: its transmitter plus its receiver"}, \
    {"transmitters", WJ_INTEGER, 0, NULL, 1, WJ_MAX_MICS, 1, \
     .help = "that take turns; the first one's channels come first"}, \
    {"carrier_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1, 1e15, .help = "for angles, in place of the profiles' own"}, \
    {"wave_speed", WJ_NUMBER, WJ_OPTIONAL, "m/s", 1e-3, 1e9, \
     .help = "for angles, in place of the profiles' own, or of light's"}
// clang-format on

typedef struct wj_antennas {
    uint32_t count, transmitters;
    wj_place *places; // host memory: in wavelengths, from their centre
    double wavelength_m;
    uint32_t speeds; // the rows of a Doppler map; 1 for other frames
} wj_antennas;

// [configure] Reads the array for an input of so many channels. `keys` starts at the first of its keys.
wj_status wj_antennas_load(wj_node *node, const wj_value *keys, size_t channels, wj_antennas *antennas);
// [configure] Refuses the other keys where the file is left out.
wj_status wj_antennas_check_unused(wj_node *node, const wj_value *keys);

WJ_INLINE double wj_dot(wj_place a, wj_place b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

WJ_INLINE wj_complex wj_turned(wj_complex value, wj_complex by)
{
    const wj_complex product = {value.re * by.re - value.im * by.im, value.re * by.im + value.im * by.re};
    return product;
}

// The factor that brings an antenna's echo from this direction into phase with the others'.
static inline wj_complex wj_steering(wj_place antenna, wj_place direction)
{
    return wj_phasor(wj_phase_of(-wj_dot(antenna, direction)));
}

// The turns that a target in this row of a map loses from one pulse to the next.
static inline double wj_turns_per_pulse(const wj_antennas *antennas, double row)
{
    const uint32_t still = antennas->speeds / 2;
    return (row - still) / antennas->speeds;
}

// The factor that gives back what it has lost by the time that a transmitter, counted from 0, has its turn.
static inline wj_complex wj_catching_up(const wj_antennas *antennas, double turns_per_pulse,
                                        uint32_t transmitter)
{
    return wj_phasor(wj_phase_of(turns_per_pulse * transmitter / antennas->transmitters));
}

#ifdef __cplusplus
}
#endif
