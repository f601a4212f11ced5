#include "control/poses.h"

#include "base/message.h"
#include "control/live_keys.h"

#include <string.h>

const char *const wj_head_angles[] = {"yaw_deg", "pitch_deg", "roll_deg"};

static wj_status find_key(wj_call *call, wj_subject subject, const char *key, wj_phrase *address,
                          wj_target *target)
{
    const wj_preset *preset = call->osc->graph->preset;
    const char *name = preset->nodes[subject.node].name;
    if (subject.source)
        snprintf(address->text, sizeof address->text, "/%s/%s/%zu", name, key, subject.source);
    else
        snprintf(address->text, sizeof address->text, "/%s/%s", name, key);
    WJ_TRY(wj_preset_resolve(preset, address->text + 1, target, &call->error));
    if (subject.source > target->value->count)
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s has only %s", name,
                       wj_say_count(target->value->count, "source").text);
    return WJ_OK;
}

wj_status wj_call_check_numbers(wj_call *call, size_t count)
{
    const wj_message *message = call->message;
    if (!message->numbers && message->count > 0)
        return wj_fail(&call->error, WJ_BAD_INPUT, "it takes numbers");
    if (message->count != count)
        return wj_fail(&call->error, WJ_BAD_INPUT, "it takes %s, not %zu", wj_say_count(count, "number").text,
                       message->count);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(message->numbers[i]))
            return wj_fail(&call->error, WJ_BAD_INPUT, "its numbers must be finite");
    return WJ_OK;
}

wj_status wj_call_read_key(wj_call *call, wj_subject subject, const char *key, double *numbers, size_t count)
{
    wj_phrase address;
    wj_target target = {0};
    WJ_TRY(find_key(call, subject, key, &address, &target));
    wj_graph_read_at(call->osc->graph, &target, call->due_ns, numbers, count);
    return WJ_OK;
}

wj_status wj_call_set_key(wj_call *call, wj_subject subject, const char *key, const double *numbers,
                          size_t count)
{
    wj_phrase address;
    wj_target target = {0};
    WJ_TRY(find_key(call, subject, key, &address, &target));
    WJ_TRY(wj_target_check_writable(call->osc->graph->preset, &target, &call->error));
    const wj_message *original = call->message;
    const wj_message part = {original->address, count, numbers};
    call->message = &part;
    const wj_status status = wj_call_set_live(call, address.text, &target, numbers, true);
    call->message = original;
    return status;
}

wj_status wj_call_read_polar(wj_call *call, wj_subject source, wj_polar *polar)
{
    WJ_TRY(wj_call_read_key(call, source, "azimuth_deg", &polar->azimuth_deg, 1));
    WJ_TRY(wj_call_read_key(call, source, "elevation_deg", &polar->elevation_deg, 1));
    return wj_call_read_key(call, source, "distance_m", &polar->distance_m, 1);
}

// An angle that the place leaves open stays as it is.
wj_status wj_call_set_place(wj_call *call, wj_subject source, wj_place place)
{
    const wj_polar polar = wj_to_polar(place);
    WJ_TRY(wj_call_set_key(call, source, "distance_m", &polar.distance_m, 1));
    if (polar.distance_m > 0)
        WJ_TRY(wj_call_set_key(call, source, "elevation_deg", &polar.elevation_deg, 1));
    return place.x != 0 || place.y != 0 ? wj_call_set_key(call, source, "azimuth_deg", &polar.azimuth_deg, 1)
                                        : WJ_OK;
}

wj_status wj_call_read_ypr(wj_call *call, size_t node, double degrees[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        WJ_TRY(wj_call_read_key(call, (wj_subject){node}, wj_head_angles[axis], &degrees[axis], 1));
    return WJ_OK;
}

wj_status wj_call_set_ypr(wj_call *call, size_t node, const double degrees[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        WJ_TRY(wj_call_set_key(call, (wj_subject){node}, wj_head_angles[axis], &degrees[axis], 1));
    return WJ_OK;
}

wj_status wj_call_find_ypr(wj_call *call, const double quaternion[4], double degrees[3])
{
    if (quaternion[0] == 0 && quaternion[1] == 0 && quaternion[2] == 0 && quaternion[3] == 0)
        return wj_fail(&call->error, WJ_BAD_INPUT, "a quaternion of zeros is no rotation");
    wj_rotation_to_ypr(wj_rotation_from_quaternion(quaternion), degrees);
    return WJ_OK;
}

wj_status wj_call_set_quaternion(wj_call *call, size_t node, const double quaternion[4])
{
    double degrees[3] = {0};
    WJ_TRY(wj_call_find_ypr(call, quaternion, degrees));
    return wj_call_set_ypr(call, node, degrees);
}

static wj_status tare(wj_call *call, size_t node)
{
    bool is_press = false;
    double degrees[3] = {0};
    WJ_TRY(wj_call_is_press(call, &is_press));
    if (!is_press)
        return WJ_OK;
    WJ_TRY(wj_call_read_ypr(call, node, degrees));
    WJ_TRY(wj_call_set_key(call, (wj_subject){node}, "tare_deg", degrees, 3));
    wj_call_done(call, &call->sender);
    return WJ_OK;
}

wj_status wj_call_pose(wj_call *call, const wj_target *message)
{
    const wj_param *param = message->param;
    const double *numbers = call->message->numbers;
    WJ_TRY(wj_target_check_writable(call->osc->graph->preset, message, &call->error));
    if (strcmp(param->name, "tare") == 0)
        return tare(call, message->node);
    WJ_TRY(wj_call_check_numbers(call, wj_table_rows(param->fields)));
    if (strcmp(param->name, "ypr") == 0)
        return wj_call_set_ypr(call, message->node, numbers);
    if (strcmp(param->name, "quaternion") == 0)
        return wj_call_set_quaternion(call, message->node, numbers);
    WJ_TRY(wj_param_check_number(param->fields, wj_param_range(param->fields), numbers[0], &call->error));
    return wj_call_set_place(call, (wj_subject){message->node, (size_t)numbers[0]},
                             (wj_place){numbers[1], numbers[2], numbers[3]});
}
