#include "plugins/radar/angles/locator.h"

enum { PROBE_DEG = 5 };

// A speed is taken to have wrapped around only if one wave then explains this share of what stands above the
// noise, and that much more than it does otherwise.
static const double wrapped_fit = 0.9, wrapped_margin = 0.1;

static wj_status gather_on_host(wj_node *node, const wj_locator *self, const wj_complex *frame,
                                const wj_cfar_hit *hits, size_t count)
{
    (void)node;
    for (size_t i = 0; i < count * WJ_LOCATOR_ROWS * self->antennas.count; i++)
        self->gathered[i] = frame[wj_locator_source(self->plan, hits, i)];
    return WJ_OK;
}

// As in the detection itself, what is not finite counts as 0.
static double power_of(wj_complex value)
{
    const double power = (double)value.re * value.re + (double)value.im * value.im;
    return power <= FLT_MAX ? power : 0;
}

static double summed_power(const wj_complex *channels, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += power_of(channels[i]);
    return sum;
}

// How far the peak lies from its row, by a parabola through three levels.
static double shift_of_peak(const wj_complex *rows, size_t channels)
{
    const double peak = summed_power(rows + channels, channels);
    const double below = log(summed_power(rows, channels) / peak),
                 above = log(summed_power(rows + 2 * channels, channels) / peak);
    const double shift = (below - above) / (2 * (below + above));
    return fabs(shift) <= 0.5 ? shift : 0;
}

static wj_bearing bearing_at_speed(const wj_locator *self, const wj_complex *channels, double turns_per_pulse)
{
    const wj_antennas *antennas = &self->antennas;
    const uint32_t receivers = antennas->count / antennas->transmitters;
    const double scale = 1 / sqrt(summed_power(channels, antennas->count));
    for (uint32_t i = 0; i < antennas->count; i++) {
        const wj_complex value = power_of(channels[i]) > 0 ? (wj_complex){(float)(channels[i].re * scale),
                                                                          (float)(channels[i].im * scale)}
                                                           : (wj_complex){0, 0};
        self->echo[i] = wj_turned(value, wj_catching_up(antennas, turns_per_pulse, i / receivers));
    }
    return wj_bearing_find(&self->search, self->echo);
}

// A target that is too fast for the map has lost whole turns more from pulse to pulse, which leaves steps
// between the transmitters' channels. So each number of turns is tried. The still row is spared: it is full
// of clutter, and there two echoes in one cell are far likelier.
static wj_place direction_of(const wj_locator *self, const wj_complex *rows, wj_cfar_hit hit,
                             double *lost_turns)
{
    const wj_antennas *antennas = &self->antennas;
    const wj_complex *channels = rows + antennas->count;
    if (antennas->speeds == 1 || antennas->transmitters == 1)
        return bearing_at_speed(self, channels, 0).direction;
    const uint32_t row = hit.cell / (uint32_t)self->plan.size[1];
    const double shown = wj_turns_per_pulse(antennas, row + shift_of_peak(rows, antennas->count));
    const double turns = remainder(shown, 1);
    *lost_turns = round(turns - shown); // a peak in the outermost row may lie across the map's edge
    wj_bearing best = bearing_at_speed(self, channels, turns);
    double needed = fmax(best.fit + wrapped_margin, wrapped_fit * (1 - 1 / (double)hit.snr));
    for (uint32_t wraps = 1; row != antennas->speeds / 2 && needed < 1 && wraps < antennas->transmitters;
         wraps++) {
        // 1, -1, 2, -2...: of two that fit alike, the slower is kept.
        const double more = (wraps % 2 ? (wraps + 1) / 2.0 : wraps / -2.0) * (turns > 0 ? -1 : 1);
        const wj_bearing other = bearing_at_speed(self, channels, turns + more);
        if (other.fit > needed) {
            best = other;
            *lost_turns = round(turns + more - shown);
            needed = other.fit + 1e-3;
        }
    }
    return best.direction;
}

// Whether an echo from this angle off +x toward `side` is found where it is.
static bool tells(const wj_locator *self, double degrees, wj_place side)
{
    const double along = cos(degrees * M_PI / 180), across = sin(degrees * M_PI / 180);
    const wj_place from = {along, across * side.y, across * side.z};
    const float size = 1 / sqrtf((float)self->antennas.count);
    for (uint32_t i = 0; i < self->antennas.count; i++) {
        const wj_complex steering = wj_steering(self->antennas.places[i], from);
        self->echo[i] = (wj_complex){size * steering.re, -size * steering.im};
    }
    return wj_dot(wj_bearing_find(&self->search, self->echo).direction, from) > cos(M_PI / 180);
}

static int reach_deg(const wj_locator *self, wj_place side)
{
    int reach = 0;
    while (reach < 90 && tells(self, reach + PROBE_DEG - 1, side) && tells(self, 1 - reach - PROBE_DEG, side))
        reach += PROBE_DEG;
    return reach;
}

// Tries the array on made-up echoes, so that the user hears what it cannot tell.
static void tell_of_limits(wj_node *node, const wj_locator *self)
{
    static const char *const layouts[] = {"", "lie on a line", "lie in a plane",
                                          "spread in three dimensions"};
    const char *layout = layouts[self->search.dimensions];
    const int azimuth = reach_deg(self, (wj_place){0, 1, 0}),
              elevation = reach_deg(self, (wj_place){0, 0, 1});
    const wj_place front = self->search.axes[self->search.dimensions % 3];
    if (self->search.dimensions < 3 && front.x < 0.999)
        node->host->inform(node,
                           "the antennas %s, so a target is taken to be on the side toward x %.2f, y %.2f, "
                           "z %.2f",
                           layout, front.x + 0.0, front.y + 0.0, front.z + 0.0);
    else if (azimuth == 0 && elevation == 0)
        node->host->warn(
            node,
            "the antennas are so many wavelengths apart that they tell no angle past %d degrees; "
            "is their table in metres?",
            PROBE_DEG - 1);
    else if (azimuth == 0 || elevation == 0)
        node->host->inform(
            node, "the antennas %s, and tell %s up to about %d degrees to each side, but no %s", layout,
            azimuth ? "azimuth" : "elevation", azimuth + elevation, azimuth ? "elevation" : "azimuth");
    else
        node->host->inform(node,
                           "the antennas %s, and tell azimuth up to about %d degrees to each side, and "
                           "elevation up to %d%s",
                           layout, azimuth, elevation,
                           self->search.dimensions == 2 ? ", but not front from back" : "");
}

wj_status wj_locator_prepare(wj_node *node, const wj_value *file, wj_cfar_plan plan, wj_locator *self)
{
    const size_t channels = self->antennas.count;
    self->plan = plan;
    self->gather = gather_on_host;
    self->gathered =
        wj_allocate(node, WJ_MEMORY_HOST, WJ_LOCATOR_HITS * WJ_LOCATOR_ROWS * channels, sizeof(wj_complex));
    self->echo = wj_allocate(node, WJ_MEMORY_HOST, channels, sizeof(wj_complex));
    WJ_TRY(node->error->status);
    return wj_bearing_prepare(node, file, &self->antennas, &self->search);
}

wj_status wj_locate(wj_node *node, wj_locator *self, const void *frame, const wj_cfar_hit *hits, size_t count,
                    size_t index, double range_m, double columns[WJ_LOCATOR_COLUMNS], double *wraps)
{
    if (!self->has_told_of_limits)
        tell_of_limits(node, self);
    self->has_told_of_limits = true;
    const size_t slot = index % WJ_LOCATOR_HITS, left = count - index;
    if (slot == 0)
        WJ_TRY(
            self->gather(node, self, frame, hits + index, left < WJ_LOCATOR_HITS ? left : WJ_LOCATOR_HITS));
    *wraps = 0;
    wj_place to = direction_of(self, self->gathered + slot * WJ_LOCATOR_ROWS * self->antennas.count,
                               hits[index], wraps);
    // What rounding leaves along an axis that the array does not span is no angle.
    to = (wj_place){fabs(to.x) < 1e-9 ? 0 : to.x, fabs(to.y) < 1e-9 ? 0 : to.y, fabs(to.z) < 1e-9 ? 0 : to.z};
    columns[WJ_LOCATOR_AZIMUTH] = atan2(to.y, to.x) * 180 / M_PI;
    columns[WJ_LOCATOR_ELEVATION] = atan2(to.z, hypot(to.x, to.y)) * 180 / M_PI;
    columns[WJ_LOCATOR_X] = range_m * to.x;
    columns[WJ_LOCATOR_Y] = range_m * to.y;
    columns[WJ_LOCATOR_Z] = range_m * to.z;
    return WJ_OK;
}
