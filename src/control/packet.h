// From the bytes of a datagram to messages.
#pragma once

#include "net/socket.h"
#include "preset/target.h"

#include <lo/lo.h>

enum { WJ_MAX_PACKET_BYTES = 65507, WJ_MAX_ARGUMENTS = 8192 };

typedef struct wj_message {
    const char *address;
    size_t count;                     // of arguments
    const double *numbers;            // one for each argument, or NULL unless all are numbers
    const char *text;                 // the first argument, if it is a string
    const double *numbers_after_text; // the other arguments, if they are all numbers
    const char *fault;                // why the arguments could not be read, or NULL
    uint64_t time_tag;                // the latest tag of the bundles around it; 0 outside a bundle
    const char *bytes;                // the message as it came
    size_t size;
} wj_message;

typedef void wj_message_handler(void *context, const wj_message *message);

// Calls the handler for each message, those in bundles too. A packet whose framing is broken gives false,
// and no call at all.
bool wj_packet_read(char *bytes, size_t size, wj_message_handler *handler, void *context);
