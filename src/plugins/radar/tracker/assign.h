// Pairs rows with columns, each at most once, so that the pairs' summed worth is greatest.
#pragma once

#include <warpjack/plugin.h>

// What a pair is worth: above 0, or 0 if it is not allowed.
typedef double wj_worth(const void *context, size_t row, size_t column);

typedef struct wj_assignment {
    double *row_prices;
    struct wj_assignment_column *columns;
} wj_assignment;

// [create] A failure is left in the node's error.
wj_assignment wj_assignment_create(wj_node *node, size_t most_rows, size_t most_columns);

// Sets `chosen[row]` to the row's column, or to `columns` if it has none.
void wj_assign(wj_assignment self, size_t rows, size_t columns, wj_worth *worth, const void *context,
               size_t *chosen);
