/* gateway/port.h - the Postgres port: what its logins and relays share, on the loop's thread. */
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

    int64_t clients; /* logging in or relayed */
    struct login *logins;
    struct relay *relays; /* by process id */
    bool draining;
};

/* Counts a client out, and closes its stream after sending `fatal`, unless that is NULL. */
void port_dismiss(struct port *port, struct stream *client, const struct error *fatal);

#endif
