// Counts allocations, wherever in a plugin or its libraries they are made.
#include "cli/validate/validate.h"

#include "formats/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// LD_PRELOAD cannot hold a path with a space or a colon, so the library goes by its descriptor.
#define BY_DESCRIPTOR "/proc/self/fd/"

static _Thread_local size_t *volatile current;

static void on_free(const volatile void *memory)
{
    (void)memory;
    if (current)
        ++*current;
}

static void on_allocation(const volatile void *memory, size_t size)
{
    (void)size;
    on_free(memory);
}

void wj_count_allocations(size_t *counter)
{
    current = counter;
}

static wj_status start_again_with_hooks(const wj_options *options, wj_error *error)
{
    const char *others = getenv("LD_PRELOAD");
    char path[PATH_MAX], preload[PATH_MAX];
    if (others && strstr(others, BY_DESCRIPTOR))
        return wj_fail(error, WJ_FAILED, "cannot count allocations: warpjack-hooks.so did not load");
    const int fd = wj_find_module("src", "warpjack-hooks.so", path) ? open(path, O_RDONLY) : -1;
    if (fd < 0)
        return wj_fail(error, WJ_FAILED, "cannot count allocations: warpjack-hooks.so is missing");
    snprintf(preload, sizeof preload, BY_DESCRIPTOR "%d %s", fd, others ? others : "");
    if (setenv("LD_PRELOAD", preload, true) == 0)
        execv("/proc/self/exe", options->arguments - 1);
    return wj_fail(error, WJ_FAILED, "cannot start again to count allocations: %s", strerror(errno));
}

wj_status wj_hook_allocator(const wj_options *options, wj_error *error)
{
    void *symbol = dlsym(RTLD_DEFAULT, "__sanitizer_install_malloc_and_free_hooks");
    symbol = symbol ? symbol : dlsym(RTLD_DEFAULT, "wj_install_malloc_and_free_hooks");
    if (!symbol)
        return start_again_with_hooks(options, error);
    // The programs that we start, such as the reader of datasets, do not have that descriptor.
    const char *preload = getenv("LD_PRELOAD");
    if (preload && strncmp(preload, BY_DESCRIPTOR, strlen(BY_DESCRIPTOR)) == 0 &&
        setenv("LD_PRELOAD", preload + strcspn(preload, " "), true) != 0)
        return wj_out_of_memory(error);
    int (*install)(void (*)(const volatile void *, size_t), void (*)(const volatile void *)) = NULL;
    memcpy(&install, &symbol, sizeof install);
    install(on_allocation, on_free);

    static size_t seen;
    wj_count_allocations(&seen);
    void *volatile memory = malloc(1);
    free(memory);
    wj_count_allocations(NULL);
    return *(volatile size_t *)&seen > 0
               ? WJ_OK
               : wj_fail(error, WJ_FAILED, "cannot count allocations with this allocator");
}
