#include "engine/derive.h"

#include "base/message.h"

#include <pthread.h>
#include <string.h>

enum { PATIENCE_S = 2 };

static void *derive(void *argument)
{
    wj_instance *instance = argument;
    wj_instance_derive(instance, instance->deriving);
    return NULL;
}

// The thread runs on, so nothing that it may touch is ever freed.
static void give_up(wj_instance *instance)
{
    instance->is_stuck = true;
    instance->engine->has_stuck_thread = true;
    instance->silence_was_logged = true;
    instance->has_failed = !wj_is_in_signal_lane(instance->plugin);
    instance->is_silenced = true;
    wj_log("warning: %s: " WJ_DERIVE_IS_STUCK "; it %s until the next load", instance->name,
           instance->node.on_device && instance->output ? "keeps its last values" : "is out of action");
}

// Only an outside plugin in this process gets a thread, which costs some tens of microseconds.
bool wj_derive_in_time(wj_instance *instance, const wj_node_spec *spec)
{
    if (instance->is_stuck)
        return false;
    if (!(instance->plugin->flags & WJ_IS_OUTSIDE) || !instance->plugin->derive || instance->node.offline ||
        instance->remote) {
        wj_instance_derive(instance, spec);
        return true;
    }
    pthread_t thread;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += PATIENCE_S;
    instance->deriving = spec;
    const int code = pthread_create(&thread, NULL, derive, instance);
    if (code != 0) {
        wj_log("warning: %s: cannot start a thread, so its 'derive' is not guarded: %s", instance->name,
               strerror(code));
        wj_instance_derive(instance, spec);
    } else if (pthread_timedjoin_np(thread, NULL, &until) != 0) {
        pthread_detach(thread);
        give_up(instance);
    }
    return !instance->is_stuck;
}
