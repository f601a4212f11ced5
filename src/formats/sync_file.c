#include "formats/sync_file.h"

#include <math.h>

enum { MOST_SYNC_S = 1000000000 };

uint64_t wj_sync_digest(const void *frame, size_t bytes)
{
    uint64_t digest = 0xcbf29ce484222325U;
    for (size_t i = 0; i < bytes; i++)
        digest = (digest ^ ((const unsigned char *)frame)[i]) * 0x100000001b3U;
    return digest;
}

// 0 stands for one that was not measured.
static bool is_span(double seconds)
{
    return seconds == 0 || (seconds >= 1.0 / MOST_SYNC_S && seconds <= MOST_SYNC_S);
}

wj_status wj_sync_read(int fd, const char *path, uint64_t offset, double *time_s, wj_details *details,
                       wj_error *error)
{
    wj_sync_record sync;
    WJ_TRY(wj_input_read(fd, path, &sync, sizeof sync, offset, error));
    if (!(fabs(sync.time_s) <= MOST_SYNC_S && is_span(sync.ramp_s) && is_span(sync.period_s)))
        return wj_fail(error, WJ_BAD_INPUT, "%s is not as warpjack writes it", path);
    *details = (wj_details){.ramp_s = sync.ramp_s, .period_s = sync.period_s, .edge = sync.edge < 0 ? -1 : 1};
    *time_s = sync.time_s;
    return WJ_OK;
}
