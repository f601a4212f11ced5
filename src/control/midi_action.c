#include "control/midi_action.h"

#include "control/address_forms.h"
#include "control/ramp_player.h"
#include "preset/turns.h"

#include <math.h>

// The page's faders have the same bounds.
static const double sudden_db = 6, rise_db_per_s = 30;
static const double quietest_factor = 1e-3, rounding = 1e-6;

static double decibels_of(const wj_mapping *mapping, double gain)
{
    return mapping->is_in_db ? gain : 20 * log10(fmax(fabs(gain), quietest_factor));
}

// Gives the value that a fader or switch has now, or false if it has none. Of channels that differ, it is the
// lowest, so that a fader that sets them all raises none by a jump.
static bool read_value(const wj_osc *osc, const wj_mapping *mapping, double *value)
{
    const wj_target *target = &mapping->target;
    const double *numbers = NULL;
    size_t count = 0;
    wj_error unreadable;
    if (!target->value) {
        *value = (target->param ? osc->host.volume_db : osc->host.mute)->latest;
        return true;
    }
    if ((target->param->flags & WJ_OPTIONAL && !target->value->given) ||
        wj_graph_get(osc->graph, target, &numbers, &count, &unreadable) != WJ_OK || count == 0)
        return false;
    *value = numbers[0];
    for (size_t i = 1; i < count; i++)
        *value = fmin(*value, numbers[i]);
    return true;
}

static double value_at(const wj_mapping *mapping, double position)
{
    const double value = wj_fader_to_value(&mapping->fader, position);
    return wj_target_clamp(&mapping->target, wj_target_wrap(&mapping->target, value));
}

// Whether the fader has passed the value, or is within a 7-bit step of it. A fader that set the value itself
// starts from it, and so keeps it until something else moves it. One that cannot reach the value has it at
// its nearer end. A control that leaps picks up nothing on its way.
static bool has_reached(const wj_midi_mapping *entry, const wj_midi_move *move, double value)
{
    const wj_mapping *mapping = &entry->mapping;
    const double step = (1 + rounding) * wj_midi_travel(entry->control.kind).max / (WJ_MIDI_NUMBERS - 1);
    const bool has_way = !move->has_leapt || entry->takeover != WJ_TAKEOVER_PICKUP;
    const double a = value_at(mapping, fmin(has_way ? move->low : move->position, move->position - step)),
                 b = value_at(mapping, fmax(has_way ? move->high : move->position, move->position + step));
    const double first = value_at(mapping, mapping->travel.min),
                 last = value_at(mapping, mapping->travel.max);
    value = fmin(fmax(value, fmin(first, last)), fmax(first, last));
    return value >= fmin(a, b) && value <= fmax(a, b);
}

static wj_status send_number(wj_call *call, const wj_midi_mapping *entry, double number)
{
    const wj_phrase name = wj_say_midi_control(entry->control);
    const wj_message message = {name.text, 1, &number};
    call->message = &message;
    const wj_status status = wj_call_mapping(call, &entry->mapping);
    call->message = NULL;
    return status;
}

static wj_status glide(wj_call *call, const wj_mapping *mapping, double goal, double seconds)
{
    const wj_message message = {wj_host_commands[WJ_HOST_RAMP].address, 3, .text = mapping->to,
                                .numbers_after_text = (const double[]){goal, seconds}};
    call->message = &message;
    const wj_status status = wj_call_ramp(call);
    call->message = NULL;
    return status;
}

static wj_status move_fader(wj_call *call, const wj_midi_mapping *entry, const wj_midi_move *move)
{
    const wj_mapping *mapping = &entry->mapping;
    double value = 0;
    if (call->is_dry_run || entry->takeover == WJ_TAKEOVER_JUMP || entry->control.kind == WJ_CONTROL_NOTE ||
        wj_mapping_sets_fixed_key(mapping) || !read_value(call->osc, mapping, &value) ||
        has_reached(entry, move, value))
        return send_number(call, entry, move->position);
    if (entry->takeover == WJ_TAKEOVER_PICKUP)
        return WJ_OK;
    // A file has no fader that was left somewhere: it means each value for its time.
    const double goal = value_at(mapping, move->position);
    const double rise_db = mapping->is_gain && !call->osc->render_ns
                               ? decibels_of(mapping, goal) - decibels_of(mapping, value)
                               : 0;
    return rise_db > sudden_db ? glide(call, mapping, goal, rise_db / rise_db_per_s)
                               : send_number(call, entry, move->position);
}

// A trigger that is a number is pressed to the end of its range that is not its default.
static double find_press(const wj_mapping *mapping)
{
    if (!mapping->has_fader)
        return 1;
    const wj_range travel = mapping->travel;
    return value_at(mapping, travel.max) != mapping->target.param->initial ? travel.max : travel.min;
}

wj_status wj_midi_act(wj_call *call, const wj_midi_mapping *entry, const wj_midi_move *move)
{
    const double on = entry->mapping.travel.max;
    double value = 0;
    switch (entry->role) {
    case WJ_AS_FADER:
        return move_fader(call, entry, move);
    case WJ_AS_SWITCH:
        return send_number(call, entry, move->is_on ? on : 0);
    case WJ_AS_TOGGLE:
        return move->is_press
                   ? send_number(call, entry,
                                 read_value(call->osc, &entry->mapping, &value) && value != 0 ? 0 : on)
                   : WJ_OK;
    default:
        return move->is_press ? send_number(call, entry, find_press(&entry->mapping)) : WJ_OK;
    }
}
