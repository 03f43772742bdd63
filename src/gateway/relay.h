/* gateway/relay.h - carries a session's bytes between its client and its duckling. Each side is
 * read only while the other takes what is written, so a relay holds one buffer at most. */
#ifndef BROOD_GATEWAY_RELAY_H
#define BROOD_GATEWAY_RELAY_H

#include "gateway/port.h"

struct arrival;
struct buffer;

/* Takes the client and the session, and tells the client that it has logged in. `early` is what the
 * client has sent since its password. */
void relay_start(struct port *port, struct stream *client, const struct arrival *arrival,
                 const struct buffer *early);

/* The same for a guest, whose socket it takes. */
void relay_start_guest(struct port *port, int client_fd, const struct arrival *arrival);

/* For a shutdown: ends the sessions that are between transactions or, with `all`, every one. */
void relays_drain(struct port *port, bool all);

#endif
