/* session/wire.h - a session's socket: whole messages in, buffered bytes out. */
#ifndef BROOD_SESSION_WIRE_H
#define BROOD_SESSION_WIRE_H

#include "base/buffer.h"
#include "base/reader.h"

/* Rows are written once this much has gathered. */
#define WIRE_BATCH (128 * KIB)

struct wire {
    int fd;
    size_t message_limit;
    struct buffer in;
    size_t consumed; /* of `in` */
    struct buffer out;
    size_t sent; /* of `out` */

    uint64_t taken;   /* bytes of messages read, since this was last zeroed */
    uint64_t flushed; /* bytes that have left `out` */
};

struct message {
    char type;
    struct reader body; /* valid until the next wire_read() or wire_shrink() */
};

enum wire_status {
    WIRE_OK,
    WIRE_TIMEOUT,
    WIRE_CLOSED,
    WIRE_BAD_LENGTH,
    WIRE_TOO_LONG,
};

/* Both give up when no byte has moved for `timeout` (0 for never), and may be called again. */
MUST_USE enum wire_status wire_read(struct wire *wire, int64_t timeout, struct message *message);
MUST_USE enum wire_status wire_flush(struct wire *wire, int64_t timeout);

/* The message that wire_read() would return next, if all of it has arrived. Never waits. */
bool wire_peek(const struct wire *wire, struct message *message);

/* Makes wire_read() return again the message that it has just returned. */
void wire_unread(struct wire *wire, const struct message *message);

/* Gives back the memory of buffers that are large and empty. */
void wire_shrink(struct wire *wire);

void wire_clear(struct wire *wire);

#endif
