// sockets.h says why CivetWeb's own API cannot replace this file.
#include "web/sockets.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

bool wj_client_address(const struct mg_connection *connection, wj_peer *sender)
{
    const struct mg_request_info *request = mg_get_request_info(connection);
    char text[sizeof request->remote_addr + 16];
    snprintf(text, sizeof text, "[%s]:%d", request->remote_addr, request->remote_port);
    return wj_peer_parse(text, AF_UNSPEC, sender, &(wj_error){0}) == WJ_OK;
}

static bool is_on_port(int fd, int port)
{
    wj_peer local = {.length = sizeof local.address};
    int protocol = 0;
    return getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol}) == 0 &&
           protocol == IPPROTO_TCP &&
           getsockname(fd, (struct sockaddr *)&local.address, &local.length) == 0 &&
           wj_port_of(&local) == port;
}

static bool leads_to(int fd, const wj_peer *client)
{
    wj_peer remote = {.length = sizeof remote.address, .connection_id = client->connection_id};
    return getpeername(fd, (struct sockaddr *)&remote.address, &remote.length) == 0 &&
           wj_peer_equals(&remote, client);
}

// The next socket on a port, or -1.
static int next_on_port(DIR *files, int port)
{
    for (const struct dirent *each = NULL; (each = readdir(files));) {
        const int fd = (int)strtol(each->d_name, NULL, 10);
        if (each->d_name[0] != '.' && is_on_port(fd, port))
            return fd;
    }
    return -1;
}

// Two sockets can match, if a client reaches two of this machine's addresses from one port. The caller's own
// socket is always a match, so the result is certain only if there is exactly one.
int wj_find_socket(int port, const wj_peer *client)
{
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        return -1;
    int found = -1, count = 0;
    for (int fd = 0; (fd = next_on_port(files, port)) >= 0;) {
        if (leads_to(fd, client)) {
            found = fd;
            count++;
        }
    }
    closedir(files);
    return count == 1 ? found : -1;
}

// CivetWeb may close its descriptor at any time, and the number may then go to another file. So we act only
// through a duplicate of our own, which we check again.
static void shut_down(int theirs, int port)
{
    const int ours = fcntl(theirs, F_DUPFD_CLOEXEC, 0);
    if (ours < 0)
        return;
    if (is_on_port(ours, port))
        shutdown(ours, SHUT_RDWR);
    close(ours);
}

void wj_shut_down_sockets(int port)
{
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        return;
    for (int fd = 0; (fd = next_on_port(files, port)) >= 0;)
        shut_down(fd, port);
    closedir(files);
}
