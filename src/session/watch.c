// Polling sees what inotify misses: an editor's rename, a link that is moved, a network file system.
#include "session/watch.h"

#include "base/clock.h"
#include "base/digest.h"
#include "formats/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static const double interval_s = 0.2;

// Digests of the stamps of a set of files: as they are, and as they were when it was loaded.
typedef struct stamps {
    uint64_t now, loaded;
    bool is_being_written;
} stamps;

// A slow copy may pause for longer than our interval. The kernel refuses a lease on a file that is open for
// writing. A writer that comes while we hold one causes a signal, so we choose one that is ignored.
static bool is_being_written(const char *path)
{
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool is_open =
        fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(fd);
    return is_open;
}

static void add_file(stamps *set, const char *path, uint64_t loaded)
{
    const uint64_t now = wj_file_stamp(path);
    *set = (stamps){wj_digest(set->now, now), wj_digest(set->loaded, loaded),
                    set->is_being_written || (now != loaded && is_being_written(path))};
}

static bool report_once(wj_watch_history *last, stamps set)
{
    const bool is_new = set.now != set.loaded && set.now != last->reported;
    last->reported = set.now;
    return is_new;
}

bool wj_watch_has_change(wj_watch *watch, const wj_preset *preset, json_t *missed)
{
    if (wj_seconds_since(watch->looked_ns) < interval_s)
        return false;
    watch->looked_ns = wj_now_ns();

    stamps playing = {0}, tried = {0};
    const char *path = NULL;
    json_t *stamp = NULL;
    for (const wj_file_use *use = preset->files; use; use = use->next)
        if (!use->written)
            add_file(&playing, use->path, use->stamp);
    json_object_foreach (missed, path, stamp)
        add_file(&tried, path, (uint64_t)json_integer_value(stamp));

    const bool is_at_rest = playing.now == watch->playing.seen && tried.now == watch->missed.seen;
    watch->playing.seen = playing.now;
    watch->missed.seen = tried.now;
    if (!is_at_rest || playing.is_being_written || tried.is_being_written)
        return false;
    const bool has_arrived = report_once(&watch->missed, tried);
    return report_once(&watch->playing, playing) || has_arrived;
}
