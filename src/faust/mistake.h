// From what Faust prints about the copies to a message about the user's files. Loader thread.
#pragma once

#include "faust/source.h"
#include "faust/tool.h"

// Our own limit of time holds, so Faust's is put beyond it.
#define WJ_FAUST_ARGUMENTS "-lang c -t 4000 -o out 0.dsp"

// Fails with what the last run has printed. It may run Faust again, to find the line.
wj_status wj_faust_report_mistake(wj_tool *faust, wj_faust_source *source, wj_error *error);
// For a program with voices: fails at a definition of `effect`, which Faust's compiler would pass over.
wj_status wj_faust_refuse_effect(wj_faust_source *source, wj_error *error);
