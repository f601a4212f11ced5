#include "control/trackers.h"

#include "control/poses.h"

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
    return sent->count == 1   ? wj_call_set_angle(call, (wj_subject){node}, sent->angle, *turn)
           : sent->count == 3 ? wj_call_set_ypr(call, node, turn)
           : sent->count == 4 ? wj_call_set_quaternion(call, node, turn)
                              : WJ_OK;
}

wj_status wj_call_tracker(wj_call *call)
{
    const wj_preset *preset = call->osc->graph->preset;
    const form *sent = find_form(call->message->address);
    size_t heads = 0;
    WJ_TRY(wj_call_check_numbers(call, (sent->has_place ? 3 : 0) + sent->count));
    for (size_t node = 0; node < preset->node_count; node++) {
        if (!wj_spec_has_head(&preset->nodes[node]) || preset->nodes[node].locked)
            continue;
        WJ_TRY(move_head(call, node, sent));
        heads++;
    }
    return heads > 0 ? WJ_OK
                     : wj_fail(&call->error, WJ_BAD_INPUT,
                               "it is for the head of a binaural node, and there is none that is not locked");
}
