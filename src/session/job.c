#include "session/job.h"

#include "base/clock.h"

#include <string.h>

static void *run(void *argument)
{
    wj_job *job = argument;
    job->error.status = job->function(job->argument, &job->error);
    job->is_done = true;
    return NULL;
}

void wj_job_start(wj_job *job, wj_job_function *function, void *argument)
{
    *job = (wj_job){.is_running = true, .function = function, .argument = argument};
    const int code = pthread_create(&job->thread, NULL, run, job);
    job->has_thread = code == 0;
    if (code != 0) {
        (void)wj_fail(&job->error, WJ_FAILED, "cannot start a thread: %s", strerror(code));
        job->is_done = true;
    }
}

bool wj_job_collect(wj_job *job, bool wait)
{
    if (!job->is_running || !(wait || job->is_done))
        return false;
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    job->is_running = false;
    return true;
}

bool wj_job_await(wj_job *job, double seconds)
{
    for (const int64_t start_ns = wj_now_ns();
         job->is_running && !job->is_done && wj_seconds_since(start_ns) < seconds;)
        wj_sleep_us(500);
    return wj_job_collect(job, false);
}
