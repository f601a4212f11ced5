// Both libraries believe the sizes that a file states, even where they contradict each other. They then give
// wrong numbers, or read past their buffers. These look first, with no library, and return the fault or NULL.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// A MATLAB file of version 4, or of versions 5 to 7.
const char *wj_find_mat4_fault(FILE *file);
const char *wj_find_mat5_fault(FILE *file);

// What an HDF5 file's superblock says.
typedef struct wj_hdf5_file {
    int fd;
    uint64_t base; // from which addresses count
    size_t address_bytes, length_bytes;
} wj_hdf5_file;

// The attributes of the object whose header is at this address. Many of them may be kept in an index
// instead, which is not looked into.
const char *wj_find_attribute_fault(const wj_hdf5_file *file, uint64_t address);
