// The Hungarian method, by shortest augmenting paths. Each row has one more column, worth 0, which stands for
// staying alone.
#include "plugins/radar/tracker/assign.h"

#include <math.h>

#define NONE SIZE_MAX

typedef struct wj_assignment_column {
    double price, slack;
    size_t row;      // that holds it
    size_t previous; // on the path to it
    bool is_reached;
} column;

typedef struct problem {
    wj_assignment memory;
    size_t columns, all; // without and with those for staying alone
    wj_worth *worth;
    const void *context;
} problem;

wj_assignment wj_assignment_create(wj_node *node, size_t most_rows, size_t most_columns)
{
    return (wj_assignment){wj_allocate(node, WJ_MEMORY_HOST, most_rows, sizeof(double)),
                           wj_allocate(node, WJ_MEMORY_HOST, most_columns + most_rows + 1, sizeof(column))};
}

static double cost_of(const problem *self, size_t row, size_t c)
{
    if (c >= self->columns)
        return c - self->columns == row ? 0 : INFINITY;
    const double worth = self->worth(self->context, row, c);
    return worth > 0 ? -worth : INFINITY;
}

// Goes on from the row that holds column `from`, and returns the nearest column that was not reached yet.
static size_t reach_on(const problem *self, size_t from)
{
    column *columns = self->memory.columns;
    double *row_prices = self->memory.row_prices, least = INFINITY;
    const size_t row = columns[from].row;
    size_t nearest = NONE;
    columns[from].is_reached = true;
    for (size_t c = 0; c < self->all; c++) {
        if (columns[c].is_reached)
            continue;
        const double slack = cost_of(self, row, c) - row_prices[row] - columns[c].price;
        if (slack < columns[c].slack) {
            columns[c].slack = slack;
            columns[c].previous = from;
        }
        if (columns[c].slack < least) {
            least = columns[c].slack;
            nearest = c;
        }
    }
    for (size_t c = 0; c <= self->all; c++) {
        if (columns[c].is_reached) {
            row_prices[columns[c].row] += least;
            columns[c].price -= least;
        } else {
            columns[c].slack -= least;
        }
    }
    return nearest;
}

// The path starts at a spare column behind the others. It ends at the row's own at the latest.
static void add_row(const problem *self, size_t row)
{
    column *columns = self->memory.columns;
    for (size_t c = 0; c <= self->all; c++) {
        columns[c].slack = INFINITY;
        columns[c].is_reached = false;
    }
    self->memory.row_prices[row] = 0;
    size_t at = self->all;
    columns[at].row = row;
    while (columns[at].row != NONE)
        at = reach_on(self, at);
    for (; at != self->all; at = columns[at].previous)
        columns[at].row = columns[columns[at].previous].row;
}

void wj_assign(wj_assignment self, size_t rows, size_t columns, wj_worth *worth, const void *context,
               size_t *chosen)
{
    const problem whole = {self, columns, columns + rows, worth, context};
    for (size_t c = 0; c <= whole.all; c++)
        self.columns[c] = (column){.row = NONE};
    for (size_t row = 0; row < rows; row++)
        add_row(&whole, row);
    for (size_t c = 0; c < whole.all; c++)
        if (self.columns[c].row != NONE)
            chosen[self.columns[c].row] = c < columns ? c : columns;
}
