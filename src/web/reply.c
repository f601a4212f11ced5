#include "web/reply.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char common_headers[] =
    "Allow: GET, HEAD\r\n"
    "Cache-Control: no-store\r\n"
    "Connection: close\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "X-Content-Type-Options: nosniff\r\n";

// Failed writes are not reported in this file: they mean that the client has gone.
bool wj_reply_begin(struct mg_connection *connection, int status, const char *type, size_t size)
{
    return mg_printf(connection, "HTTP/1.1 %d %s\r\n%sContent-Type: %s\r\nContent-Length: %zu\r\n\r\n",
                     status, mg_get_response_code_text(connection, status), common_headers, type, size) > 0 &&
           size > 0 && strcmp(mg_get_request_info(connection)->request_method, "HEAD") != 0;
}

int wj_reply(struct mg_connection *connection, int status, const char *type, const void *body, size_t size)
{
    if (wj_reply_begin(connection, status, type, size))
        mg_write(connection, body, size);
    return status;
}

int wj_reply_text(struct mg_connection *connection, int status, const char *text)
{
    return wj_reply(connection, status, "text/plain; charset=utf-8", text, strlen(text));
}

int wj_reply_json(struct mg_connection *connection, json_t *json)
{
    char *text = json ? json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    json_decref(json);
    const int status = text ? wj_reply(connection, 200, "application/json", text, strlen(text))
                            : wj_reply_text(connection, 503, "warpjack is stopping, or out of memory");
    free(text);
    return status;
}

json_t *wj_json_text(const char *text)
{
    json_t *json = json_string(text);
    if (json || !text)
        return json;
    char ascii[PATH_MAX];
    snprintf(ascii, sizeof ascii, "%s", text);
    for (char *each = ascii; *each; each++)
        *each = (char)(*each & 0x80 ? '?' : *each);
    return json_string(ascii);
}

json_t *wj_json_number(double number)
{
    if (!isfinite(number))
        return json_null();
    return number == floor(number) && fabs(number) < 1e15 ? json_integer((json_int_t)number)
                                                          : json_real(fmax(fmin(number, 1e308), -1e308));
}
