// Polling sees what inotify misses: an editor's rename, a link that is moved, a network file system.
#include "session/watch.h"

#include "base/clock.h"
#include "formats/file.h"

static const double interval_s = 0.2;

bool wj_watch_has_change(wj_watch *watch, const wj_preset *preset)
{
    if (wj_seconds_since(watch->looked_ns) < interval_s)
        return false;
    watch->looked_ns = wj_now_ns();

    uint64_t now = 0, loaded = 0;
    for (const wj_file_use *use = preset->files; use; use = use->next) {
        now = now * 31 + (use->written ? 0 : wj_file_stamp(use->path));
        loaded = loaded * 31 + (use->written ? 0 : use->stamp);
    }
    const bool is_at_rest = now == watch->seen;
    watch->seen = now;
    if (!is_at_rest || now == loaded || now == watch->reported)
        return false;
    watch->reported = now;
    return true;
}
