// /picture.bin: a line of JSON, and then the picture's values as float32.
#pragma once

#include "web/web_state.h"

#include <civetweb.h>

// [http] Returns the HTTP status.
int wj_reply_picture(wj_web *web, struct mg_connection *connection, const char *query);
// [any] Describes the pictures of a node whose frames have this shape.
json_t *wj_describe_frames(const wj_shape *shape);
