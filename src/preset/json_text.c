#include "preset/json_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char mark[] = "bytes://";

json_t *wj_text_to_json(const char *text)
{
    json_t *string = json_string(text);
    char *escaped = string ? NULL : malloc(sizeof mark + 3 * strlen(text));
    if (!escaped)
        return string;
    char *end = stpcpy(escaped, mark);
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        end += snprintf(end, 4, isascii(*byte) && *byte != '%' ? "%c" : "%%%02X", *byte);
    string = json_string(escaped);
    free(escaped);
    return string;
}

char *wj_text_from_json(char *text)
{
    if (strncmp(text, mark, strlen(mark)) != 0)
        return text;
    char *to = text;
    for (const char *from = text + strlen(mark); *from; from++) {
        if (from[0] == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return text;
}
