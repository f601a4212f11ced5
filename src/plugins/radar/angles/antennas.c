#include "plugins/radar/angles/antennas.h"

#include "base/message.h"
#include "plugins/radar/channels.h"

static wj_status find_wavelength(wj_node *node, const wj_value *keys, double *wavelength_m)
{
    const wj_shape *in = node->in_shape;
    const wj_value *carrier = &keys[WJ_ANTENNAS_CARRIER_HZ], *speed = &keys[WJ_ANTENNAS_WAVE_SPEED];
    const double carrier_hz = carrier->given ? wj_number(carrier) : in->carrier_hz + in->center_offset_hz;
    if (carrier_hz == 0)
        return wj_refuse(node, &keys[WJ_ANTENNAS_FILE],
                         "the input has no carrier, so angles need 'carrier_hz'");
    *wavelength_m = (speed->given         ? wj_number(speed)
                     : in->wave_speed > 0 ? in->wave_speed
                                          : WJ_LIGHT_SPEED) /
                    carrier_hz;
    return WJ_OK;
}

wj_status wj_antennas_load(wj_node *node, const wj_value *keys, size_t channels, wj_antennas *antennas)
{
    const wj_shape *in = node->in_shape;
    const wj_value *file = &keys[WJ_ANTENNAS_FILE], *transmitters = &keys[WJ_ANTENNAS_TRANSMITTERS];
    if (in->element != WJ_COMPLEX64)
        return wj_refuse(node, file, "angles come from the channels' phases, but these frames are real");
    wj_mics table;
    WJ_TRY(wj_mics_load(node, file, 0, &table));
    if (table.count != channels)
        return wj_refuse(node, file,
                         "%s has %s, but the input has %s; it needs a row for each pair of a "
                         "transmitter and a receiver",
                         file->text, wj_say_count(table.count, "antenna").text,
                         wj_say_count(channels, "channel").text);
    if (channels % wj_count(transmitters) != 0)
        return wj_refuse(node, transmitters, "%u transmitters cannot share %s equally",
                         wj_count(transmitters), wj_say_count(channels, "channel").text);

    const bool has_speeds = in->rank >= 2 && wj_axis_is(&in->axes[in->rank - 2], "speed");
    *antennas = (wj_antennas){table.count, wj_count(transmitters), table.places,
                              .speeds = has_speeds ? (uint32_t)in->axes[in->rank - 2].count : 1};
    WJ_TRY(find_wavelength(node, keys, &antennas->wavelength_m));
    for (wj_place *at = table.places; at < table.places + table.count; at++)
        *at = (wj_place){(at->x - table.centre.x) / antennas->wavelength_m,
                         (at->y - table.centre.y) / antennas->wavelength_m,
                         (at->z - table.centre.z) / antennas->wavelength_m};
    if (antennas->transmitters > 1 && !has_speeds)
        node->host->warn(node, "the frames have no speeds, so the angles hold only for what stands still; "
                               "put a 'doppler' before this node");
    return WJ_OK;
}

wj_status wj_antennas_check_unused(wj_node *node, const wj_value *keys)
{
    static const wj_param params[] = {WJ_ANTENNA_KEYS(0)};
    for (size_t key = WJ_ANTENNAS_TRANSMITTERS; key < WJ_ANTENNAS_KEYS; key++)
        if (keys[key].given)
            return wj_refuse(node, &keys[key], "'%s' goes with 'antennas'", params[key].name);
    return WJ_OK;
}
