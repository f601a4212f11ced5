// Host memory that is needed only until a half has transformed the filters, such as the samples of the files.
#pragma once

#include "plugins/audio/convolve/setup.h"

// The header of each block, which links it into the setup's list.
typedef struct wj_temporary {
    struct wj_temporary *next;
} wj_temporary;

// The memory is zeroed. NULL on failure, which is then in the node's error.
static inline void *wj_allocate_temporary(wj_node *node, size_t bytes)
{
    wj_convolution *setup = (wj_convolution *)node->setup;
    wj_temporary *header = (wj_temporary *)wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *header + bytes);
    if (!header)
        return NULL;
    header->next = setup->temporaries;
    setup->temporaries = header;
    return header + 1;
}

static inline void wj_release_temporaries(wj_node *node)
{
    wj_convolution *setup = (wj_convolution *)node->setup;
    while (setup->temporaries) {
        wj_temporary *header = setup->temporaries;
        setup->temporaries = header->next;
        node->host->release(node, header);
    }
}
