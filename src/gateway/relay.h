/* gateway/relay.h - carries a session's bytes between its client and its duckling. Each side is
 * read only while the other takes what is written, so a relay holds one buffer at most. */
#ifndef BROOD_GATEWAY_RELAY_H
#define BROOD_GATEWAY_RELAY_H

#include "gateway/port.h"
#include "gateway/startup.h"

struct buffer;
struct seat;

/* Takes the client, the seat and `session_fd`, and tells the client that it has logged in.
 * `early` is what the client has sent since its password. */
void relay_start(struct port *port, struct stream *client, struct seat *seat, int session_fd,
                 const struct buffer *early);

bool relay_has_key(struct port *port, struct cancel_key key);

/* For a shutdown: ends the sessions that are between transactions or, with `all`, every one. */
void relays_drain(struct port *port, bool all);

#endif
