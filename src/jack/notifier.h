// Opens and closes JACK clients so that jack2's libjack does not deadlock.
//
// Each client has a thread, the notifier, that reads the server's news. It holds a lock while it notes that
// another client has come or gone. jack_client_close cancels it wherever it is, and then takes that lock, so
// it hangs if the two coincide. They often do: a server that stops removes its drivers, which are clients.
// So we first end the notifier where it holds nothing, in its wait for news.
#pragma once

#include <jack/jack.h>

// jack_client_open, which starts no server. It also silences libjack.
jack_client_t *wj_jack_open(const char *name, const char *server, jack_status_t *status);
// jack_client_close, for what wj_jack_open gave.
int wj_jack_close(jack_client_t *jack);
