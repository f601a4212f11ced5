// Preloaded into a JACK client, this watches its process thread from outside and writes JSON to
// $WATCH_REPORT. It asks the CUDA driver whether a context exists at jack_activate and around the first
// process call. In every later call it counts allocations and lock calls, apart for those made by NVIDIA's
// libraries. It also says on standard error when any thread is started.
#include <jack/jack.h>

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for its allocator
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);
// NOLINTEND(bugprone-reserved-identifier)

enum kind { ALLOCATION, LOCK };
enum { MAX_CALLERS = 256 };

static __attribute__((tls_model("initial-exec"))) _Thread_local bool is_watched;
static struct caller {
    void *address;
    enum kind kind;
    long count;
} callers[MAX_CALLERS];

static long calls, first_call_counts[2];
static bool sees_itself;
static int context_at_activate = -1, context_before_first = -1, context_after_first = -1, is_current = -1,
           thread;

static void note(enum kind kind, void *address)
{
    if (!is_watched)
        return;
    if (calls == 0) {
        first_call_counts[kind]++;
        return;
    }
    struct caller *entry = callers;
    while (entry < callers + MAX_CALLERS - 1 && entry->address && entry->address != address)
        entry++;
    *entry = (struct caller){address, kind, entry->count + 1};
}

// NOLINTBEGIN(bugprone-macro-parentheses): it makes a definition
#define WRAP_ALLOCATOR(name, parameters, call)                                                               \
    void *name parameters                                                                                    \
    {                                                                                                        \
        note(ALLOCATION, __builtin_return_address(0));                                                       \
        return call;                                                                                         \
    }

// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved
WRAP_ALLOCATOR(malloc, (size_t size), __libc_malloc(size))
WRAP_ALLOCATOR(calloc, (size_t count, size_t size), __libc_calloc(count, size))
WRAP_ALLOCATOR(realloc, (void *memory, size_t size), __libc_realloc(memory, size))
WRAP_ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), __libc_memalign(alignment, size))
void *memalign(size_t alignment, size_t size);
WRAP_ALLOCATOR(memalign, (size_t alignment, size_t size), __libc_memalign(alignment, size))

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    note(ALLOCATION, __builtin_return_address(0));
    *memory = __libc_memalign(alignment, size);
    return *memory ? 0 : -1;
}

void free(void *memory)
{
    if (memory)
        note(ALLOCATION, __builtin_return_address(0));
    __libc_free(memory);
}

#define FIND(pointer, library, name) (*(void **)&(pointer) = dlsym(library, name))

#define WRAP_LOCK(name, type)                                                                                \
    int name(__typeof__(type) *lock)                                                                         \
    {                                                                                                        \
        static int (*real)(__typeof__(type) *);                                                              \
        if (!real)                                                                                           \
            FIND(real, RTLD_NEXT, #name);                                                                    \
        note(LOCK, __builtin_return_address(0));                                                             \
        return real(lock);                                                                                   \
    }

WRAP_LOCK(pthread_mutex_lock, pthread_mutex_t)
WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t)
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t)
WRAP_LOCK(pthread_spin_lock, pthread_spinlock_t)
WRAP_LOCK(sem_wait, sem_t)

int pthread_create(pthread_t *started, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    int (*real)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) = NULL;
    FIND(real, RTLD_NEXT, "pthread_create");
    fputs("watch: a thread starts\n", stderr);
    return real(started, attributes, run, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// Whether GPU 0 has its primary context, and whether this thread has one. Both are -1 with no driver awake.
static int has_context(int *current)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), *context = NULL;
    int (*get_state)(int, unsigned *, int *) = NULL, (*get_current)(void **) = NULL, active = -1;
    unsigned flags = 0;
    if (!driver || !FIND(get_state, driver, "cuDevicePrimaryCtxGetState") ||
        get_state(0, &flags, &active) != 0)
        return -1;
    if (current && FIND(get_current, driver, "cuCtxGetCurrent") && get_current(&context) == 0)
        *current = context != NULL;
    return active;
}

// Allocates and locks as the program would, through whichever functions the dynamic linker gives it.
static bool test_self(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int (*lock)(pthread_mutex_t *) = NULL;
    if (!FIND(lock, RTLD_DEFAULT, "pthread_mutex_lock"))
        return false;
    is_watched = true;
    FILE *allocating = fopen("/dev/null", "r");
    const bool saw_both =
        lock(&mutex) == 0 && first_call_counts[ALLOCATION] > 0 && first_call_counts[LOCK] > 0;
    is_watched = false;
    return allocating && fclose(allocating) == 0 && saw_both;
}

// A call lasts from one wait for a cycle until the next.
jack_nframes_t jack_cycle_wait(jack_client_t *client)
{
    static jack_nframes_t (*real)(jack_client_t *);
    const bool was_in_call = is_watched;
    is_watched = false;
    if (!real)
        FIND(real, RTLD_NEXT, "jack_cycle_wait");
    if (was_in_call && calls++ == 0)
        context_after_first = has_context(&is_current);
    const jack_nframes_t frames = real(client);
    if (calls == 0) {
        thread = gettid();
        sees_itself = test_self();
        context_before_first = has_context(NULL);
    }
    is_watched = frames > 0;
    return frames;
}

int jack_activate(jack_client_t *client)
{
    int (*real)(jack_client_t *) = NULL;
    FIND(real, RTLD_NEXT, "jack_activate");
    context_at_activate = has_context(NULL);
    return real(client);
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("WATCH_REPORT");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file)
        return;
    fprintf(file,
            "{\"calls\": %ld, \"thread\": %d, \"sees_itself\": %d, \"context_at_activate\": %d,\n"
            "\"context_before_first\": %d, \"context_after_first\": %d, \"context_is_current\": %d, "
            "\"callers\": [",
            calls, thread, sees_itself, context_at_activate, context_before_first, context_after_first,
            is_current);
    for (const struct caller *entry = callers; entry < callers + MAX_CALLERS && entry->address; entry++) {
        Dl_info info = {.dli_fname = "?"};
        dladdr(entry->address, &info);
        fprintf(file, "%s\n{\"library\": \"%s\", \"kind\": \"%s\", \"count\": %ld}",
                entry == callers ? "" : ",", basename(info.dli_fname),
                entry->kind == LOCK ? "lock" : "allocation", entry->count);
    }
    fputs("]}\n", file);
    fclose(file);
}
