// In place of zeromq.c, for a build without the library. No URL passes the check, so nothing calls the rest.
#include "net/zeromq.h"

wj_status wj_zeromq_check(wj_error *error)
{
    return wj_fail(error, WJ_BAD_INPUT,
                   "this warpjack was built without ZeroMQ; install libzmq3-dev and build it again");
}

void wj_zeromq_close(wj_zeromq *self)
{
    (void)self;
}

wj_status wj_zeromq_subscribe(const wj_peer *publisher, wj_zeromq **made, wj_error *error)
{
    (void)publisher, (void)made;
    return wj_zeromq_check(error);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is declared so
wj_status wj_zeromq_receive(wj_zeromq *self, const char **data, size_t *bytes, wj_error *error)
{
    (void)self, (void)data, (void)bytes;
    return wj_zeromq_check(error);
}

void wj_zeromq_list_fds(const wj_zeromq *self, struct pollfd fds[2])
{
    (void)self, (void)fds;
}

wj_status wj_zeromq_publish(int fd, const wj_peer *local, wj_publishing publishing, wj_zeromq **made,
                            wj_error *error)
{
    (void)fd, (void)local, (void)publishing, (void)made;
    return wj_zeromq_check(error);
}

bool wj_zeromq_has_had_subscriber(wj_zeromq *self, double seconds)
{
    (void)self, (void)seconds;
    return false;
}

wj_status wj_zeromq_send(wj_zeromq *self, const char *text, const void *data, size_t bytes, wj_error *error)
{
    (void)self, (void)text, (void)data, (void)bytes;
    return wj_zeromq_check(error);
}
