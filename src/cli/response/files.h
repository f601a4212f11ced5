// The files that `response` writes.
#pragma once

#include "formats/file.h"
#include "response/analysis.h"

wj_status wj_write_response_table(wj_output *output, const wj_graph *graph, const wj_analysis *curves,
                                  wj_error *error);
wj_status wj_write_response_figure(wj_output *output, const wj_graph *graph, const wj_analysis *curves,
                                   wj_error *error);
