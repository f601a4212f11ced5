#include "cli/render/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

void wj_progress_show(wj_progress *progress, double fraction)
{
    static const char bar[] = "########################################";
    const int width = sizeof bar - 1;
    if (!progress->start_ns)
        progress->start_ns = progress->drawn_ns = wj_now_ns();
    if (wj_seconds_since(progress->drawn_ns) < 0.1)
        return;
    progress->drawn_ns = wj_now_ns();
    if (!isatty(STDERR_FILENO))
        return;
    const double seconds = wj_seconds_since(progress->start_ns);
    if (fraction < 0)
        fprintf(stderr, "\033[Kworking through frames, %.0f s\r", seconds);
    else
        fprintf(stderr, "\033[K[%-*.*s] %3.0f%%, %.0f s\r", width, (int)(fraction * width), bar,
                100 * fraction, seconds);
}

void wj_progress_clear(wj_progress *progress)
{
    if (progress->drawn_ns != progress->start_ns && isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
}
