// /response.json: the curves of the outputs, or of one node, as they are with the values of the moment.
#pragma once

#include "web/web_state.h"

// [http] Returns the status that it sent.
int wj_reply_curves(wj_web *web, struct mg_connection *connection, const char *query);
