#include "net/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

static struct addrinfo *resolve(const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port = -1;
    if (!colon || colon == address || !text_to_integer(colon + 1, &port) || port < 0 ||
        port > UINT16_MAX) {
        error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "address \"%s\" is not HOST:PORT", address);
        return NULL;
    }
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    char *host = text_format("%.*s", (int)(colon - address) - 2 * bracketed, address + bracketed);
    struct addrinfo *found = NULL;
    int status =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "could not resolve host \"%s\": %s", host,
                  gai_strerror(status));
    free(host);
    return found;
}

static bool describe(struct listener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char port[8];
    if (getsockname(listener->fd, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, listener->host, sizeof listener->host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    listener->port = (int)strtol(port, NULL, 10);
    listener->is_loopback = text_after(listener->host, "127.") || text_equal(listener->host, "::1");
    text_write(listener->address, sizeof listener->address,
               bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", listener->host, port);
    return true;
}

bool listener_open(struct listener *listener, const char *address, struct error *err)
{
    listener->fd = -1;
    struct addrinfo *found = resolve(address, err);
    if (!found)
        return false;

    /* Accepted sockets inherit these. */
    const int on = 1;
    int fd = listener->fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool ok = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
              setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) == 0 &&
              setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
              bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
              describe(listener);
    if (!ok) {
        error_set_errno(err, errno, "could not listen on %s", address);
        file_close(&listener->fd);
    }
    freeaddrinfo(found);
    return ok;
}

int listener_dial(const char *address, struct error *err)
{
    struct addrinfo *found = resolve(address, err);
    if (!found)
        return -1;
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        error_set_errno(err, errno, "could not connect to %s", address);
        file_close(&fd);
    }
    freeaddrinfo(found);
    return fd;
}
