/* net/listener.h - a listening TCP socket. */
#ifndef BROOD_NET_LISTENER_H
#define BROOD_NET_LISTENER_H

#include <stdbool.h>

#include "base/macros.h"

struct error;

struct listener {
    int fd; /* non-blocking */
    bool is_loopback;
    char host[64]; /* numeric */
    int port;
    char address[80]; /* HOST:PORT, with brackets around an IPv6 host */
};

/* `address` is HOST:PORT; port 0 picks a free one. May block on a name look-up. */
MUST_USE bool listener_open(struct listener *listener, const char *address, struct error *err);

/* Starts to connect to another's listener. Returns a non-blocking socket, or -1. */
MUST_USE int listener_dial(const char *address, struct error *err);

#endif
