// The names in a SOFA file, for warpjack and for the program that reads datasets.
#pragma once

#define WJ_SOFA_TAKES                                                                                        \
    "it takes SimpleFreeFieldHRIR, SingleRoomSRIR, SingleRoomDRIR, SingleRoomMIMOSRIR or MultiSpeakerBRIR"

// What lies beside Data.IR. Those from the source's view on matter only in a room.
typedef enum wj_sofa_variable {
    WJ_SOFA_RATE,
    WJ_SOFA_DELAY,
    WJ_SOFA_SOURCE,
    WJ_SOFA_LISTENER,
    WJ_SOFA_VIEW,
    WJ_SOFA_UP,
    WJ_SOFA_SOURCE_VIEW,
    WJ_SOFA_SOURCE_UP,
    WJ_SOFA_EMITTER,
    WJ_SOFA_VARIABLES
} wj_sofa_variable;

static inline const char *wj_sofa_variable_name(wj_sofa_variable which)
{
    static const char *const names[] = {"Data.SamplingRate", "Data.Delay",   "SourcePosition",
                                        "ListenerPosition",  "ListenerView", "ListenerUp",
                                        "SourceView",        "SourceUp",     "EmitterPosition"};
    return names[which];
}
