// Scales its input, unless `how` names a way to ruin its process. $RECKLESS_LIBRARY names one for the moment
// at which the library is loaded. A node does not load while there is a file `hold`.
#include <warpjack/plugin.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HOW, WHEN, FACTOR, AT_PERIOD, OUTPUTS, LEVEL_DB, MUTE, CUT, SIGN };
enum { NONE, SEGFAULT, ABORT, EXIT, SPIN, LEAK, CORRUPT, OVERFLOW, THREAD, SCRIBBLE, LAG, DRIP };
enum { PROCESS, DERIVE, CONFIGURE, CREATE, DESTROY };

static const char *const ways[] = {"none",     "segfault", "abort",    "exit", "spin", "leak", "corrupt",
                                   "overflow", "thread",   "scribble", "lag",  "drip", NULL};

static const wj_param params[] = {
    [HOW] = {"how", WJ_CHOICE, WJ_LIVE, .choices = ways, .help = "what goes wrong"},
    [WHEN] = {"when", WJ_CHOICE, .help = "in which call",
              .choices = (const char *const[]){"process", "derive", "configure", "create", "destroy", NULL}},
    [FACTOR] = {"factor", WJ_NUMBER, WJ_LIVE, NULL, -9, 9, 1, .help = "scales the input; the highest aborts"},
    [AT_PERIOD] = {"at_period", WJ_INTEGER, 0, "frames", 0, 8192,
                   .help = "if not 0, any other period is safe"},
    [OUTPUTS] = {"outputs", WJ_INTEGER, 0, NULL, 1, 8, 1, .help = "for each input"},
    [LEVEL_DB] = {"level_db", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, "dB", -90, 9, .help = "the lowest aborts"},
    [MUTE] = {"mute", WJ_SWITCH, WJ_LIVE, .help = "does nothing"},
    [CUT] = {"cut", WJ_NUMBER, WJ_LIVE, NULL, 0, 1, .help = "the share of the input that is taken away"},
    [SIGN] = {"sign", WJ_CHOICE, WJ_LIVE, .choices = (const char *const[]){"plus", "minus", NULL},
              .help = "of the output"},
    {0},
};

typedef struct order {
    uint32_t how, when;
    float factor;
} order;

static void *volatile sink;
static volatile bool goes_on = true;

__attribute__((no_sanitize("address", "thread", "undefined"))) static void *segfault(void *nowhere)
{
    *(volatile int *)nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
    return NULL;
}

static int recurse(const volatile char *outer) // NOLINT(misc-no-recursion)
{
    volatile char frame[256] = {*outer};
    return goes_on ? recurse(frame) + frame[0] : 0;
}

// Overruns a block into the allocator's own records, which then notices.
__attribute__((no_sanitize("address", "thread", "undefined"))) static void corrupt(void)
{
    volatile char *block = sink = malloc(2000);
    for (volatile int i = -16; i < 2100; i++)
        block[i] = 0x41; // NOLINT
    free(sink);
}

// Fills the memory that it shares with the host with rubbish.
__attribute__((no_sanitize("address", "thread"))) static void scribble(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512];
    for (void *first = NULL, *end = NULL; maps && fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:") && sscanf(line, "%p-%p", &first, &end) == 2)
            for (volatile char *at = first; at < (char *)end; at++)
                *at = -1;
    if (maps)
        fclose(maps);
}

static void misbehave(uint32_t how)
{
    pthread_t thread;
    if (how == SEGFAULT)
        segfault(NULL);
    if (how == ABORT)
        abort();
    if (how == EXIT)
        exit(3);
    if (how == SPIN)
        fputs("spinning\n", stderr);
    while (how == SPIN && goes_on) {
    }
    while (how == LEAK && (sink = malloc(1 << 20)) && usleep(500) == 0)
        memset(sink, 1, 1 << 20);
    if (how == DRIP && (sink = malloc(1 << 20)))
        memset(sink, 1, 1 << 20);
    if (how == CORRUPT)
        corrupt();
    if (how == OVERFLOW)
        recurse("");
    if (how == THREAD && pthread_create(&thread, NULL, segfault, NULL) == 0)
        pthread_join(thread, NULL);
    if (how == SCRIBBLE)
        scribble();
    if (how == LAG)
        usleep(100000);
}

__attribute__((constructor)) static void load(void)
{
    const char *way = getenv("RECKLESS_LIBRARY");
    for (uint32_t how = 0; way && ways[how]; how++)
        if (strcmp(ways[how], way) == 0)
            misbehave(how);
}

static order follow(const wj_node *node, const wj_value *values, uint32_t call)
{
    const bool is_safe = wj_count(&values[AT_PERIOD]) && wj_count(&values[AT_PERIOD]) != node->period;
    const order given = {is_safe ? NONE : wj_count(&values[HOW]), wj_count(&values[WHEN]),
                         (float)(wj_number(&values[FACTOR]) * (1 - wj_number(&values[CUT])) *
                                 (1 - 2 * wj_number(&values[SIGN])))};
    if (given.when == call)
        misbehave(given.how);
    return given;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    while (access("hold", F_OK) == 0)
        usleep(1000);
    node->coefficient_bytes = sizeof(order);
    node->out_channels *= wj_count(&values[OUTPUTS]);
    order *first = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *first);
    WJ_TRY(node->error->status);
    *first = follow(node, values, CONFIGURE);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    follow(node, values, CREATE);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    order *given = coefficients;
    *given = follow(node, values, DERIVE);
    if (wj_number(&values[LEVEL_DB]) == params[LEVEL_DB].min ||
        wj_number(&values[FACTOR]) == params[FACTOR].max)
        given->how = ABORT;
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const order *now = block->coefficients;
    if (now->when == PROCESS)
        misbehave(now->how);
    for (size_t i = 0; i < (size_t)node->out_channels * block->frames; i++)
        block->out[i] = now->factor * block->in[i % ((size_t)node->in_channels * block->frames)];
    return WJ_OK;
}

static void destroy(wj_node *node)
{
    const order *first = node->setup;
    if (first && first->when == DESTROY)
        misbehave(first->how);
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "reckless",
    .summary = "Ruins its process on request",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu =
        &(const wj_half){.size = sizeof(wj_half), .name = "reckless", .create = create, .process = process},
    .configure = configure,
    .derive = derive,
    .destroy = destroy,
};
