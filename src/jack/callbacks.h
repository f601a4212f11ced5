// What JACK calls, on its own threads. Each takes the wj_client as its argument.
#pragma once

#include "jack/client.h"

wj_status wj_client_set_callbacks(wj_client *client, wj_error *error);
