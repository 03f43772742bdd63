#include "net/stream.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"

#define LINGER_TIME (5 * SECOND)

struct stream {
    int fd;
    SSL *tls;
    const struct stream_handler *handler; /* NULL once it is closing */
    void *context;
    struct event *readable;
    struct event *writable;
    struct event *hung_up;
    bool paused;
    struct buffer unsent;
    size_t unsent_start;
};

static void destroy(struct stream *stream)
{
    if (stream->tls && SSL_is_init_finished(stream->tls))
        SSL_shutdown(stream->tls);
    SSL_free(stream->tls);
    event_free(stream->readable);
    event_free(stream->writable);
    event_free(stream->hung_up);
    close(stream->fd);
    buffer_free(&stream->unsent);
    free(stream);
}

/* Turns the result of SSL_read() or SSL_write() into that of stream_read(). */
static ssize_t tls_outcome(struct stream *stream, int result)
{
    if (result > 0)
        return result;
    int problem = SSL_get_error(stream->tls, result);
    if (problem == SSL_ERROR_WANT_WRITE)
        event_add(stream->writable, NULL);
    return problem == SSL_ERROR_WANT_READ || problem == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

static ssize_t socket_outcome(ssize_t result)
{
    if (result > 0)
        return result;
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

ssize_t stream_read(struct stream *stream, void *bytes, size_t size)
{
    if (!stream->tls)
        return socket_outcome(recv(stream->fd, bytes, size, MSG_DONTWAIT));
    ERR_clear_error();
    ssize_t got = tls_outcome(stream, SSL_read(stream->tls, bytes, (int)size));
    if (SSL_pending(stream->tls) > 0)
        event_active(stream->readable, EV_READ, 0);
    return got;
}

/* Returns how many bytes are done with: sent, or dropped because the peer has gone. */
static size_t send_some(struct stream *stream, const char *bytes, size_t length)
{
    size_t done = 0;
    while (done < length) {
        ssize_t sent;
        if (stream->tls) {
            ERR_clear_error();
            sent = tls_outcome(stream, SSL_write(stream->tls, bytes + done, (int)(length - done)));
        } else {
            sent = socket_outcome(
                send(stream->fd, bytes + done, length - done, MSG_DONTWAIT | MSG_NOSIGNAL));
        }
        if (sent <= 0)
            return sent == 0 ? done : length;
        done += (size_t)sent;
    }
    return done;
}

bool stream_is_backed_up(const struct stream *stream)
{
    return stream->unsent.length > 0;
}

void stream_write(struct stream *stream, const void *bytes, size_t length)
{
    size_t done = stream_is_backed_up(stream) ? 0 : send_some(stream, bytes, length);
    if (done < length) {
        buffer_add(&stream->unsent, (const char *)bytes + done, length - done);
        event_add(stream->writable, NULL);
    }
}

static void on_writable(evutil_socket_t fd UNUSED, short what, void *argument)
{
    struct stream *stream = argument;
    bool was_backed_up = stream_is_backed_up(stream);
    if (was_backed_up)
        stream->unsent_start += send_some(stream, stream->unsent.data + stream->unsent_start,
                                          stream->unsent.length - stream->unsent_start);
    if (stream->unsent_start < stream->unsent.length && !(what & EV_TIMEOUT))
        return;

    event_del(stream->writable);
    buffer_free(&stream->unsent);
    stream->unsent_start = 0;
    if (!stream->handler)
        destroy(stream);
    else if (was_backed_up)
        stream->handler->drained(stream->context);
    else if (!stream->paused)
        stream->handler->readable(stream->context); /* a handshake was waiting to write */
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
    struct stream *stream = argument;
    stream->handler->readable(stream->context);
}

static void on_hung_up(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
    struct stream *stream = argument;
    stream->handler->hung_up(stream->context);
}

struct stream *stream_new(struct loop *loop, int fd, const struct stream_handler *handler,
                          void *context)
{
    struct stream *stream = memory_new(1, sizeof *stream);
    stream->fd = fd;
    stream_set_handler(stream, handler, context);
    stream->readable = event_new(loop_base(loop), fd, EV_READ | EV_PERSIST, on_readable, stream);
    stream->writable = event_new(loop_base(loop), fd, EV_WRITE | EV_PERSIST, on_writable, stream);
    stream->hung_up = event_new(loop_base(loop), fd, EV_CLOSED, on_hung_up, stream);
    event_add(stream->readable, NULL);
    return stream;
}

void stream_set_handler(struct stream *stream, const struct stream_handler *handler, void *context)
{
    stream->handler = handler;
    stream->context = context;
}

void stream_pause(struct stream *stream, bool paused)
{
    if (paused == stream->paused)
        return;
    stream->paused = paused;
    event_del(paused ? stream->readable : stream->hung_up);
    if (!paused || stream->handler->hung_up)
        event_add(paused ? stream->hung_up : stream->readable, NULL);
    if (!paused && stream->tls && SSL_pending(stream->tls) > 0)
        event_active(stream->readable, EV_READ, 0);
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    if (!stream_is_backed_up(stream)) {
        destroy(stream);
        return;
    }
    stream->handler = NULL;
    event_del(stream->readable);
    event_del(stream->hung_up);
    struct timeval linger = clock_timeval(LINGER_TIME);
    event_add(stream->writable, &linger);
}

bool stream_start_tls(struct stream *stream, SSL_CTX *context)
{
    stream->tls = SSL_new(context);
    if (!stream->tls || !SSL_set_fd(stream->tls, stream->fd))
        return false;
    SSL_set_accept_state(stream->tls);
    return true;
}

struct peer stream_peer(const struct stream *stream)
{
    return peer_of(stream->fd);
}

bool stream_is_tls(const struct stream *stream)
{
    return stream->tls != NULL;
}

bool stream_sees_handshake(const struct stream *stream)
{
    unsigned char first = 0;
    return recv(stream->fd, &first, 1, MSG_PEEK | MSG_DONTWAIT) == 1 && first == SSL3_RT_HANDSHAKE;
}
