/* net/stream.h - a non-blocking socket, in the clear or in TLS, on the loop's thread only.
 *
 * Writes go straight to the socket, and only what it will not take yet is kept. That has no limit
 * of its own: the owner stops producing while stream_is_backed_up(). (libevent's bufferevents copy
 * everything and read 4 KiB at a time.) */
#ifndef BROOD_NET_STREAM_H
#define BROOD_NET_STREAM_H

#include <openssl/types.h>
#include <stdbool.h>
#include <sys/types.h>

#include "net/loop.h"
#include "net/peer.h"

struct stream;

/* No callback is made from inside a stream function, and each may close the stream. */
struct stream_handler {
    void (*readable)(void *context);
    void (*drained)(void *context); /* it was backed up, and no longer is */
    void (*hung_up)(void *context); /* the peer has gone while reading was paused; may be NULL */
};

/* Takes `fd`, and starts reading. */
MUST_USE struct stream *stream_new(struct loop *loop, int fd, const struct stream_handler *handler,
                                   void *context);

void stream_set_handler(struct stream *stream, const struct stream_handler *handler, void *context);

/* Makes no more callbacks, and frees itself once what was written is sent, or after a few seconds.
 * Accepts NULL. */
void stream_close(struct stream *stream);

/* From now on the stream is the server's side of TLS. */
MUST_USE bool stream_start_tls(struct stream *stream, SSL_CTX *context);
bool stream_is_tls(const struct stream *stream);

struct peer stream_peer(const struct stream *stream);

/* Whether the next byte, which stays unread, opens a TLS handshake. */
bool stream_sees_handshake(const struct stream *stream);

/* Returns how much was read, 0 if nothing is there yet, or -1 once the stream has ended. */
MUST_USE ssize_t stream_read(struct stream *stream, void *bytes, size_t size);

/* If the peer has gone, the bytes are dropped; reading then finds the end. */
void stream_write(struct stream *stream, const void *bytes, size_t length);

bool stream_is_backed_up(const struct stream *stream);
void stream_pause(struct stream *stream, bool paused);

#endif
