#include "input.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Alignas(8) char fuzz_bytes[MOST_BYTES + 1];
size_t fuzz_size, fuzz_accepted;
wj_error fuzz_error;

bool fuzz_is_accepted(wj_status status)
{
    require(status == WJ_OK || (status == WJ_BAD_INPUT && fuzz_error.message[0]));
    fuzz_accepted += status == WJ_OK;
    return status == WJ_OK;
}

void fuzz_run(const fuzz_target *target, const uint8_t *bytes, size_t size)
{
    static int fd;
    char path[32];
    fd = fd ? fd : memfd_create("input", 0);
    fuzz_size = size < MOST_BYTES ? size : MOST_BYTES;
    *(char *)mempcpy(fuzz_bytes, bytes, fuzz_size) = '\0';
    require(ftruncate(fd, 0) == 0 && pwrite(fd, fuzz_bytes, fuzz_size, 0) == (ssize_t)fuzz_size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    fuzz_error = (wj_error){0};
    target->parse(path);
}
