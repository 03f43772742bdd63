/* cluster/tunnel.h - TLS connections between nodes. Each end proves that it has a key, and the
 * caller judges whose that is. A tunnel carries one frame and its answer at a time, or for a
 * while a stream.
 *
 * Calls block. A tunnel is for one thread at a time, and the set of them for any. */
#ifndef BROOD_CLUSTER_TUNNEL_H
#define BROOD_CLUSTER_TUNNEL_H

#include "ipc/frame.h"

struct tunnel;
struct tunnels;

/* Makes a key, which lasts as long as the set. `timeout` is how long a peer may be silent. */
MUST_USE struct tunnels *tunnels_new(int64_t timeout, struct error *err);

/* Every tunnel must have been closed or kept. Accepts NULL. */
void tunnels_free(struct tunnels *tunnels);

const char *tunnels_key(const struct tunnels *tunnels);

/* Fails the tunnels whose peer is silent, and those whose key is not `wanted`. With NULL, all. */
void tunnels_cut(struct tunnels *tunnels, bool (*wanted)(void *context, const char *key),
                 void *context);

/* A kept tunnel or a new one. Fails with 08006, also if the peer has another key. */
MUST_USE struct tunnel *tunnel_dial(struct tunnels *tunnels, const char *address, const char *key,
                                    struct error *err);

/* Takes `fd`, a non-blocking socket. NULL if the handshake fails. */
MUST_USE struct tunnel *tunnel_accept(struct tunnels *tunnels, int fd);

/* The peer's. */
const char *tunnel_key(const struct tunnel *tunnel);

/* After a failure the tunnel is good for nothing. A frame's descriptor does not travel. */
MUST_USE bool tunnel_send(struct tunnel *tunnel, const struct frame *frame);
MUST_USE bool tunnel_receive(struct tunnel *tunnel, struct frame *frame);

/* Carries bytes both ways between the tunnel and the socket `fd` (borrowed), until one of them ends
 * or `may_go_on` says no. Returns whether the tunnel is good for another frame. */
MUST_USE bool tunnel_splice(struct tunnel *tunnel, int fd, bool (*may_go_on)(void *context),
                            void *context);

/* Leaves a dialled tunnel for the next tunnel_dial(). */
void tunnel_keep(struct tunnel *tunnel);

/* Accepts NULL. */
void tunnel_close(struct tunnel *tunnel);

#endif
