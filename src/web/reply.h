// HTTP replies, for the HTTP threads. The functions that send a whole reply return its status.
#pragma once

#include <civetweb.h>
#include <jansson.h>
#include <stdbool.h>

// Sends the headers, and returns whether `size` bytes should follow.
bool wj_reply_begin(struct mg_connection *connection, int status, const char *type, size_t size);
int wj_reply(struct mg_connection *connection, int status, const char *type, const void *body, size_t size);
int wj_reply_text(struct mg_connection *connection, int status, const char *text);
// Takes over `json`, which is NULL if there was no memory or the host is stopping.
int wj_reply_json(struct mg_connection *connection, json_t *json);
// [any] These give what JSON can hold of any bytes and any number.
json_t *wj_json_text(const char *text);
json_t *wj_json_number(double number);
