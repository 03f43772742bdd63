#include "session/wire.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "pg/message.h"

#define SMALL_BUFFER (8 * KIB)

static bool wait_for(const struct wire *wire, short event, int64_t timeout)
{
    struct pollfd watch = {.fd = wire->fd, .events = event};
    int milliseconds = timeout ? (int)MIN((timeout + MILLISECOND - 1) / MILLISECOND, INT_MAX) : -1;
    return poll(&watch, 1, milliseconds) != 0;
}

bool wire_peek(const struct wire *wire, struct message *message)
{
    struct pg_header header;
    size_t have = wire->in.length - wire->consumed;
    if (have < PG_HEADER_SIZE || !pg_decode_header(wire->in.data + wire->consumed, &header) ||
        header.body_length > MIN(have - PG_HEADER_SIZE, wire->message_limit))
        return false;
    message->type = header.type;
    message->body = reader_of(wire->in.data + wire->consumed + PG_HEADER_SIZE, header.body_length);
    return true;
}

/* The buffer grows with what arrives, never with the length that a header claims. */
static enum wire_status receive(struct wire *wire, int64_t timeout)
{
    struct buffer *in = &wire->in;
    if (!wait_for(wire, POLLIN, timeout)) /* recv() would also wake when the peer reads */
        return WIRE_TIMEOUT;
    char *room = buffer_reserve(in, SMALL_BUFFER / 2);
    ssize_t count = recv(wire->fd, room, in->capacity - in->length, 0);
    if (count <= 0)
        return count < 0 && errno == EINTR ? WIRE_OK : WIRE_CLOSED;
    in->length += (size_t)count;
    if (in->length == in->capacity && in->capacity < WIRE_BATCH)
        buffer_grow(in, in->capacity); /* more is surely waiting: take it in fewer calls */
    return WIRE_OK;
}

enum wire_status wire_read(struct wire *wire, int64_t timeout, struct message *message)
{
    while (!wire_peek(wire, message)) {
        if (wire->consumed > 0)
            buffer_consume(&wire->in, wire->consumed);
        wire->consumed = 0;

        struct pg_header header = {0};
        if (wire->in.length >= PG_HEADER_SIZE && !pg_decode_header(wire->in.data, &header))
            return WIRE_BAD_LENGTH;
        if (header.body_length > wire->message_limit)
            return WIRE_TOO_LONG;
        enum wire_status status = receive(wire, timeout);
        if (status != WIRE_OK)
            return status;
    }
    wire->consumed += PG_HEADER_SIZE + message->body.left;
    wire->taken += PG_HEADER_SIZE + message->body.left;
    return WIRE_OK;
}

void wire_unread(struct wire *wire, const struct message *message)
{
    wire->consumed -= PG_HEADER_SIZE + message->body.left;
}

enum wire_status wire_flush(struct wire *wire, int64_t timeout)
{
    while (wire->sent < wire->out.length) {
        ssize_t count = send(wire->fd, wire->out.data + wire->sent, wire->out.length - wire->sent,
                             MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count >= 0)
            wire->sent += (size_t)count;
        else if (errno != EAGAIN && errno != EINTR)
            return WIRE_CLOSED;
        else if (!wait_for(wire, POLLOUT, timeout))
            return WIRE_TIMEOUT;
    }
    wire->flushed += wire->sent;
    wire->sent = wire->out.length = 0;
    return WIRE_OK;
}

void wire_shrink(struct wire *wire)
{
    if (wire->out.capacity > SMALL_BUFFER && wire->out.length == 0)
        buffer_free(&wire->out);
    if (wire->in.capacity > SMALL_BUFFER && wire->consumed == wire->in.length) {
        buffer_free(&wire->in);
        wire->consumed = 0;
    }
}

void wire_clear(struct wire *wire)
{
    buffer_free(&wire->in);
    buffer_free(&wire->out);
}
