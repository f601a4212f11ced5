#include "control/trackers.h"

#include "control/poses.h"
#include "preset/params.h"

#include <string.h>

typedef struct form {
    const char *address;
    bool has_place;    // first come x, y and z
    size_t count;      // of the numbers after that: an angle, all three, or a quaternion
    const char *angle; // the key of a single one
} form;

static const form forms[] = {
    {"/ypr", false, 3},
    {"/yaw", false, 1, "yaw_deg"},
    {"/pitch", false, 1, "pitch_deg"},
    {"/roll", false, 1, "roll_deg"},
    {"/quaternion", false, 4},
    {"/quaternions", false, 4},
    {"/quat", false, 4},
    {"/xyz", true, 0},
    {"/xyzypr", true, 3},
    {"/xyzquat", true, 4},
};

static const form *find_form(const char *address)
{
    static const char prefix[] = "/SceneRotator/";
    address += strncmp(address, prefix, strlen(prefix)) == 0 ? strlen(prefix) - 1 : 0;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (strcmp(forms[i].address, address) == 0)
            return &forms[i];
    return NULL;
}

bool wj_is_tracker_address(const wj_preset *preset, const char *address)
{
    return find_form(address) &&
           wj_preset_resolve(preset, address + 1, &(wj_target){0}, &(wj_error){0}) != WJ_OK;
}

static wj_status move_head(wj_call *call, size_t node, const form *sent)
{
    const double *numbers = call->message->numbers, *turn = numbers + (sent->has_place ? 3 : 0);
    if (sent->has_place)
        WJ_TRY(wj_call_set_key(call, (wj_subject){node}, "head_m", numbers, 3));
    return sent->count == 1   ? wj_call_set_key(call, (wj_subject){node}, sent->angle, turn, 1)
           : sent->count == 3 ? wj_call_set_ypr(call, node, turn)
           : sent->count == 4 ? wj_call_set_quaternion(call, node, turn)
                              : WJ_OK;
}

static bool is_turning_bank(const wj_node_spec *spec)
{
    return wj_spec_is_built_in(spec, "bank") && spec->written[wj_spec_built_in_row(spec, "yaw_deg")].given;
}

// A bank follows the yaw alone.
static wj_status turn_bank(wj_call *call, size_t node, const form *sent)
{
    const double *turn = call->message->numbers + (sent->has_place ? 3 : 0);
    double degrees[3] = {0};
    if (sent->count == 0 || (sent->angle && strcmp(sent->angle, "yaw_deg") != 0))
        return WJ_OK;
    if (sent->count == 4)
        WJ_TRY(wj_call_find_ypr(call, turn, degrees));
    return wj_call_set_key(call, (wj_subject){node}, "yaw_deg", sent->count == 4 ? degrees : turn, 1);
}

wj_status wj_call_tracker(wj_call *call)
{
    const wj_preset *preset = call->osc->graph->preset;
    const form *sent = find_form(call->message->address);
    size_t heads = 0;
    WJ_TRY(wj_call_check_numbers(call, (sent->has_place ? 3 : 0) + sent->count));
    for (size_t node = 0; node < preset->node_count; node++) {
        const wj_node_spec *spec = &preset->nodes[node];
        if (spec->locked || !(wj_spec_has_head(spec) || is_turning_bank(spec)))
            continue;
        WJ_TRY((is_turning_bank(spec) ? turn_bank : move_head)(call, node, sent));
        heads++;
    }
    return heads > 0 ? WJ_OK
                     : wj_fail(&call->error, WJ_BAD_INPUT,
                               "it is for the head of a binaural node or a bank with yaw_deg, and there is "
                               "none that is not locked");
}
