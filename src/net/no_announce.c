// In place of announce.c, for a build without Avahi.
#include "net/announce.h"

wj_status wj_announcer_open(const char *name, const wj_peer *osc, const wj_peer *http, wj_announcer **opened,
                            wj_error *error)
{
    (void)name, (void)osc, (void)http, (void)opened;
    return wj_fail(error, WJ_BAD_INPUT,
                   "this warpjack was built without Avahi; install libavahi-client-dev and build it again");
}

void wj_announcer_close(wj_announcer *self)
{
    (void)self;
}
