// The headers that REW and Audacity write above the samples of a response.
#pragma once

#include "formats/table/sheet.h"

#include <stdbool.h>
#include <stddef.h>

enum { WJ_MAX_EXPORT_RATE_HZ = 10000000 };

typedef enum wj_channel_order {
    WJ_ORDER_UNSTATED,
    WJ_ORDER_MONO,
    WJ_ORDER_COLUMNS,
    WJ_ORDER_ROWS,
    WJ_ORDER_ALTERNATE, // two channels, line by line
    WJ_ORDER_HALVES,    // two channels, one after the other
} wj_channel_order;

// Each is 0 unless it is stated.
typedef struct wj_export_header {
    double rate_hz, count;
    wj_channel_order order;
} wj_export_header;

// Reads such a header if there is one, and turns it into spaces, so that a plain table with the same line
// numbers is left.
wj_status wj_export_header_take(const char *path, char *text, wj_export_header *header, wj_error *error);
// Takes the rate from the titles and comments above any other table.
wj_status wj_export_header_read_titles(const wj_sheet *sheet, wj_export_header *header);
