#include "preset/commands.h"

#include "base/message.h"
#include "dsp/units.h"

#include <string.h>

const wj_command_spec wj_host_commands[WJ_HOST_COMMANDS] = {
    [WJ_HOST_MUTE] = {"/host/mute", WJ_TAKES_SWITCH, .help = "fades all outputs"},
    [WJ_HOST_VOLUME] = {"/host/volume_db", WJ_TAKES_LEVEL, .help = "the level of all outputs"},
    [WJ_HOST_RAMP] = {"/host/ramp", WJ_TAKES_SEVERAL, .needs_graph = true},
    [WJ_HOST_LOAD] = {"/host/load", WJ_TAKES_NAME, .help = "changes to the named preset"},
    [WJ_HOST_PREPARE] = {"/host/prepare", WJ_TAKES_NAME, .help = "builds the named preset, for /host/go"},
    [WJ_HOST_GO] = {"/host/go", WJ_TAKES_PRESS, .help = "switches to the prepared preset"},
    [WJ_HOST_RELOAD] = {"/host/reload", WJ_TAKES_PRESS, .help = "reads the preset again"},
    [WJ_HOST_SAVE] = {"/host/save", WJ_TAKES_PRESS, .help = "writes the state file"},
    [WJ_HOST_LEARN] = {"/host/learn", WJ_TAKES_NAME,
                       .help = "gives this address to the next MIDI control that moves", .needs_graph = true},
    [WJ_HOST_LEARNT] = {"/host/learnt", WJ_TAKES_PRESS, .needs_graph = true},
    [WJ_HOST_FORGET] = {"/host/forget", WJ_TAKES_NAME,
                        .help = "forgets the MIDI control that was learnt for this address",
                        .needs_graph = true},
    [WJ_HOST_QUIT] = {"/host/quit", WJ_TAKES_PRESS}, // no button to hit by mistake among the others
    [WJ_HOST_SUBSCRIBE] = {"/host/subscribe", WJ_TAKES_PRESS},
    [WJ_HOST_UNSUBSCRIBE] = {"/host/unsubscribe", WJ_TAKES_PRESS},
    [WJ_HOST_STATUS] = {"/host/status", WJ_TAKES_PRESS},
};

const wj_param wj_volume_param = {"volume_db", WJ_NUMBER, WJ_LIVE, "dB", WJ_MIN_GAIN_DB, 0};

wj_target wj_volume_target(void)
{
    return (wj_target){.param = &wj_volume_param, .range = {wj_volume_param.min, wj_volume_param.max}};
}

wj_status wj_find_host_command(const char *address, wj_host_command *command, wj_error *error)
{
    wj_guess guess = {.word = address};
    for (*command = 0; *command < WJ_HOST_COMMANDS; ++*command) {
        if (strcmp(address, wj_host_commands[*command].address) == 0)
            return WJ_OK;
        wj_guess_offer(&guess, wj_host_commands[*command].address);
    }
    return wj_fail(error, WJ_BAD_INPUT, "there is no such command%s", wj_say_guess(&guess).text);
}
