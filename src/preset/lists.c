#include "preset/lists.h"

#include "base/message.h"

#include <search.h>
#include <string.h>

enum { LEAST_SHARED_CELLS = 256 };

// A list as it was read for one kind of key.
typedef struct known_list {
    struct {
        const yaml_node_t *node; // NULL for a file
        wj_list_reader *read;
        wj_param param;
        wj_range range;
    } key;
    const char *file; // as written; else empty
    wj_value value;
    size_t cells;
} known_list;

wj_status wj_count_cells(wj_reader *reader, const yaml_node_t *node, size_t cells)
{
    // A kept value may be the largest matrix of a file, written out, and its rows count too.
    const size_t most = reader->has_lines ? WJ_MAX_CELLS : 2 * WJ_MAX_CELLS;
    reader->cells += cells;
    if (reader->cells > most)
        return wj_reader_fail(reader, node, "the lists of this preset pass the limit of %zu numbers", most);
    return WJ_OK;
}

static int compare_lists(const void *a, const void *b)
{
    const known_list *x = a, *y = b;
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): there is no padding, and a miss only costs time
    const int order = memcmp(&x->key, &y->key, sizeof x->key);
    return order ? order : strcmp(x->file, y->file);
}

wj_status wj_read_once(wj_list_reader *read, wj_reader *reader, const yaml_node_t *node,
                       const wj_param *param, wj_range range, wj_value *value)
{
    const char *file = wj_yaml_text(node), *origin = value->origin;
    known_list list = {{file ? NULL : node, read, *param, range}, file ? file : "", .cells = reader->cells};
    known_list **known = reader->shares_lists ? tfind(&list, &reader->lists, compare_lists) : NULL;
    if (known) {
        *value = (*known)->value;
        value->origin = origin;
        return wj_count_cells(reader, node, (*known)->cells);
    }
    WJ_TRY(read(reader, node, param, range, value));
    list.value = *value;
    list.cells = reader->cells - list.cells;
    if (!reader->shares_lists || list.cells + value->count < LEAST_SHARED_CELLS)
        return WJ_OK;
    known_list *added = wj_arena_allocate(&reader->preset->arena, 1, sizeof *added);
    return added && tsearch(memcpy(added, &list, sizeof list), &reader->lists, compare_lists)
               ? WJ_OK
               : wj_out_of_memory(reader->error);
}

void wj_reader_forget_lists(wj_reader *reader)
{
    wj_arena_tree_free(reader->lists);
    reader->lists = NULL;
    reader->shares_lists = false;
}
