/* gateway/port.h - the Postgres port: what its logins and relays share, on the loop's thread.
 * Guests arrive on other threads, which use only what is atomic. */
#ifndef BROOD_GATEWAY_PORT_H
#define BROOD_GATEWAY_PORT_H

#include "net/stream.h"

struct error;

struct port {
    const struct config *config;
    struct warehouse *warehouse;
    struct loop *loop;
    SSL_CTX *tls;
    bool requires_tls;

    _Atomic int64_t clients; /* logging in or relayed, guests too */
    struct login *logins;
    struct relay *relays;
    _Atomic bool draining;
};

/* Whether a client, which is counted already, may start a session. */
MUST_USE bool port_has_room(const struct port *port, struct error *err);

/* Counts a client out, and closes its stream after sending `fatal`, unless that is NULL. */
void port_dismiss(struct port *port, struct stream *client, const struct error *fatal);

#endif
