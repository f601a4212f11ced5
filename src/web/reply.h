// HTTP replies, for the HTTP threads. The functions that send a whole reply return its status.
#pragma once

#include <civetweb.h>
#include <jansson.h>
#include <stdbool.h>

// Sends the headers, and returns whether `size` bytes should follow.
bool wj_reply_begin(struct mg_connection *connection, int status, const char *type, size_t size);
int wj_reply(struct mg_connection *connection, int status, const char *type, const void *body, size_t size);
int wj_reply_text(struct mg_connection *connection, int status, const char *text);
// Frees `json`. NULL, which means that there was no memory or that the host is stopping, is sent as a 503.
int wj_reply_json(struct mg_connection *connection, json_t *json);
// [any] These convert to what JSON allows: in text that is not UTF-8, bytes outside ASCII become '?', and a
// number that is not finite becomes null.
json_t *wj_json_text(const char *text);
json_t *wj_json_number(double number);
