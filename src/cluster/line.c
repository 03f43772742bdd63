#include "cluster/line.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/listener.h"
#include "net/tls.h"

#define MOST_KEPT   64 /* lines, to all peers together */
#define SPLICE_SIZE (64 * KIB)
#define NO_DEADLINE 0

struct line {
    struct lines *lines;
    int fd;
    SSL *ssl;
    struct tls_fingerprint key;
    bool is_dialled;
    bool is_kept;
    LIST_ENTRY(line) link;
};

struct lines {
    SSL_CTX *context;
    struct tls_fingerprint key;
    int64_t timeout;
    pthread_mutex_t mutex;
    LIST_HEAD(, line) all; /* that are past their handshake */
    size_t kept;
};

struct lines *lines_new(int64_t timeout, struct error *err)
{
    struct lines *lines = memory_new(1, sizeof *lines);
    lines->timeout = timeout;
    pthread_mutex_init(&lines->mutex, NULL);
    if ((lines->context = tls_context_for_peers(err))) {
        lines->key = tls_fingerprint(SSL_CTX_get0_certificate(lines->context));
        return lines;
    }
    free(lines);
    return NULL;
}

const char *lines_key(const struct lines *lines)
{
    return lines->key.text;
}

const char *line_key(const struct line *line)
{
    return line->key.text;
}

static void destroy(struct line *line)
{
    SSL_free(line->ssl);
    close(line->fd);
    free(line);
}

void line_close(struct line *line)
{
    if (!line)
        return;
    pthread_mutex_lock(&line->lines->mutex);
    LIST_REMOVE(line, link);
    pthread_mutex_unlock(&line->lines->mutex);
    destroy(line);
}

void lines_free(struct lines *lines)
{
    if (!lines)
        return;
    lines_cut(lines, NULL, NULL);
    SSL_CTX_free(lines->context);
    free(lines);
}

/* TCP_USER_TIMEOUT would also end a stream whose reader is merely slow. */
static bool is_silent(const struct line *line)
{
    struct tcp_info tcp = {0};
    getsockopt(line->fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp});
    return (tcp.tcpi_retransmits > 0 || tcp.tcpi_probes > 1) &&
           tcp.tcpi_last_ack_recv * MILLISECOND > line->lines->timeout;
}

/* Nothing is due on a kept line, so whatever it has to read is its end. */
static bool has_ended(const struct line *line)
{
    return line->is_kept && poll(&(struct pollfd){line->fd, POLLIN, 0}, 1, 0) != 0;
}

void lines_cut(struct lines *lines, bool (*wanted)(void *, const char *), void *context)
{
    pthread_mutex_lock(&lines->mutex);
    for (struct line *line = LIST_FIRST(&lines->all), *next; line; line = next) {
        next = LIST_NEXT(line, link);
        if (wanted && wanted(context, line->key.text) && !is_silent(line) && !has_ended(line))
            continue;
        shutdown(line->fd, SHUT_RDWR);
        if (line->is_kept) {
            lines->kept--;
            LIST_REMOVE(line, link);
            destroy(line);
        }
    }
    pthread_mutex_unlock(&lines->mutex);
}

/* What the TLS call that returned `status` waits for, or 0 if it has failed. */
static short awaited(const struct line *line, int status)
{
    int reason = SSL_get_error(line->ssl, status);
    ERR_clear_error();
    if (reason == SSL_ERROR_WANT_READ)
        return POLLIN;
    return reason == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
}

/* Returns whether to repeat that call. */
static bool await(const struct line *line, int status, int64_t deadline)
{
    struct pollfd socket = {.fd = line->fd, .events = awaited(line, status)};
    int patience = deadline ? (int)MAX((deadline - clock_steady()) / MILLISECOND, 0) : -1;
    return socket.events && poll(&socket, 1, patience) != 0;
}

static void probe_when_idle(int fd, int64_t timeout)
{
    const int on = 1;
    const int idle = (int)MAX(timeout / SECOND, 1);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle, sizeof idle);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){idle + 2}, sizeof(int));
}

static struct line *shake_hands(struct lines *lines, int fd, bool is_dialled)
{
    struct line *line = memory_new(1, sizeof *line);
    *line = (struct line){lines, fd, SSL_new(lines->context), .is_dialled = is_dialled};
    probe_when_idle(fd, lines->timeout);
    int64_t deadline = clock_steady() + lines->timeout;
    int status = 0;
    ERR_clear_error();
    if (line->ssl && SSL_set_fd(line->ssl, fd)) {
        while ((status = is_dialled ? SSL_connect(line->ssl) : SSL_accept(line->ssl)) != 1 &&
               await(line, status, deadline))
            continue;
    }
    if (status != 1) {
        destroy(line);
        return NULL;
    }
    line->key = tls_fingerprint(SSL_get0_peer_certificate(line->ssl));
    pthread_mutex_lock(&lines->mutex);
    LIST_INSERT_HEAD(&lines->all, line, link);
    pthread_mutex_unlock(&lines->mutex);
    return line;
}

struct line *line_accept(struct lines *lines, int fd)
{
    return shake_hands(lines, fd, false);
}

static struct line *take_kept(struct lines *lines, const char *key)
{
    pthread_mutex_lock(&lines->mutex);
    struct line *line;
    LIST_FOREACH (line, &lines->all, link) {
        if (line->is_kept && text_equal(line->key.text, key) && !has_ended(line)) {
            line->is_kept = false;
            lines->kept--;
            break;
        }
    }
    pthread_mutex_unlock(&lines->mutex);
    return line;
}

struct line *line_dial(struct lines *lines, const char *address, const char *key, struct error *err)
{
    struct line *line = take_kept(lines, key);
    if (line)
        return line;
    int fd = listener_dial(address, err);
    if (fd < 0)
        return NULL;
    line = shake_hands(lines, fd, true);
    if (line && text_equal(line->key.text, key))
        return line;
    error_set(err, SQLSTATE_CONNECTION_FAILURE,
              line ? "another process answers at %s" : "nothing answers at %s", address);
    line_close(line);
    return NULL;
}

void line_keep(struct line *line)
{
    struct lines *lines = line->lines;
    pthread_mutex_lock(&lines->mutex);
    bool kept = line->is_kept = lines->kept < MOST_KEPT;
    lines->kept += kept;
    pthread_mutex_unlock(&lines->mutex);
    if (!kept)
        line_close(line);
}

bool line_send(struct line *line, const struct frame *frame)
{
    struct buffer bytes = {0};
    frame_encode(frame, &bytes);
    bool ok = true;
    ERR_clear_error();
    for (size_t sent = 0, more; ok && sent < bytes.length; sent += more) {
        more = 0;
        ok = SSL_write_ex(line->ssl, bytes.data + sent, bytes.length - sent, &more) ||
             await(line, 0, NO_DEADLINE);
    }
    buffer_free(&bytes);
    return ok;
}

static bool read_up_to(struct line *line, struct buffer *bytes, size_t length)
{
    bool ok = true;
    ERR_clear_error();
    while (ok && bytes->length < length) {
        size_t wanted = MIN(length - bytes->length, SPLICE_SIZE);
        size_t got = 0;
        ok = SSL_read_ex(line->ssl, buffer_reserve(bytes, wanted), wanted, &got) ||
             await(line, 0, NO_DEADLINE);
        bytes->length += got;
    }
    return ok;
}

bool line_receive(struct line *line, struct frame *frame)
{
    *frame = (struct frame){.message = MESSAGE_EMPTY};
    struct buffer bytes = {0};
    bool ok = read_up_to(line, &bytes, sizeof(uint32_t));
    struct reader header = reader_of(bytes.data, bytes.length);
    size_t size = reader_u32(&header);
    bytes.length = 0;
    ok = ok && size <= FRAME_MAX_SIZE && read_up_to(line, &bytes, size) &&
         frame_decode(reader_of(bytes.data, size), frame);
    buffer_free(&bytes);
    if (!ok)
        message_clear(&frame->message);
    return ok;
}

/* One direction of a splice. It reads only when all that it has read is written. */
struct flow {
    size_t start;
    size_t end;
    bool has_ended;
    char bytes[SPLICE_SIZE];
};

struct splice {
    struct line *line;
    struct pollfd remote; /* with what it waits for */
    struct pollfd local;
    struct flow *in;
    struct flow *out;
};

/* The four steps return whether they got anywhere. */

static bool read_remote(struct splice *splice)
{
    struct flow *flow = splice->in;
    if (flow->start < flow->end || flow->has_ended)
        return false;
    flow->start = flow->end = 0;
    size_t got;
    do {
        if (!SSL_read_ex(splice->line->ssl, flow->bytes + flow->end, SPLICE_SIZE - flow->end,
                         &got)) {
            short events = awaited(splice->line, 0);
            splice->remote.events = (short)(splice->remote.events | events);
            flow->has_ended = events == 0;
            break;
        }
        flow->end += got;
    } while (got == SSL3_RT_MAX_PLAIN_LENGTH && flow->end < SPLICE_SIZE);
    return flow->end > 0;
}

/* If the local end takes no more, it may still have something to say. */
static bool write_local(struct splice *splice)
{
    struct flow *flow = splice->in;
    if (flow->start == flow->end)
        return false;
    ssize_t sent = send(splice->local.fd, flow->bytes + flow->start, flow->end - flow->start,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) {
        splice->local.events |= POLLOUT;
        return false;
    }
    flow->start = sent < 0 ? flow->end : flow->start + (size_t)sent;
    return true;
}

static bool read_local(struct splice *splice)
{
    struct flow *flow = splice->out;
    if (flow->start < flow->end || flow->has_ended)
        return false;
    ssize_t got = recv(splice->local.fd, flow->bytes, SPLICE_SIZE, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) {
        splice->local.events |= POLLIN;
        return false;
    }
    flow->start = 0;
    flow->end = (size_t)MAX(got, 0);
    /* To close with bytes unread would reset the connection, and the peer would lose its own. */
    if ((flow->has_ended = got <= 0))
        shutdown(splice->remote.fd, SHUT_WR);
    return true;
}

static bool write_remote(struct splice *splice)
{
    struct flow *flow = splice->out;
    size_t before = flow->start;
    for (size_t sent; flow->start < flow->end; flow->start += sent) {
        if (SSL_write_ex(splice->line->ssl, flow->bytes + flow->start, flow->end - flow->start,
                         &sent))
            continue;
        short events = awaited(splice->line, 0);
        splice->remote.events = (short)(splice->remote.events | events);
        if (events == 0)
            flow->start = flow->end;
        break;
    }
    return flow->start > before;
}

/* Returns false if waiting is of no use. A caller that has left is not waited for: its server
 * must learn of that even while it reads nothing. A server's last words are. */
static bool await_either(struct splice *splice)
{
    struct pollfd ends[] = {splice->remote, splice->local};
    bool dialled = splice->line->is_dialled;
    bool is_sending = splice->out->start < splice->out->end;
    if (!ends[1].events && !(dialled && is_sending))
        ends[1].fd = -1;
    if (!ends[0].events && dialled)
        ends[0].fd = -1;
    poll(ends, COUNT_OF(ends), -1);
    if (dialled && is_sending && (ends[1].revents & POLLHUP)) {
        struct linger reset = {.l_onoff = 1};
        setsockopt(splice->remote.fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        return false;
    }
    return ends[0].events || !ends[0].revents;
}

void line_splice(struct line *line, int fd, bool (*may_go_on)(void *), void *context)
{
    struct splice splice = {line,
                            {.fd = line->fd},
                            {.fd = fd},
                            memory_new(1, sizeof(struct flow)),
                            memory_new(1, sizeof(struct flow))};
    ERR_clear_error();
    for (;;) {
        splice.remote.events = splice.local.events = 0;
        bool moved = read_remote(&splice);
        moved |= read_local(&splice);
        if (!may_go_on(context))
            break;
        moved |= write_local(&splice);
        moved |= write_remote(&splice);
        if (splice.in->has_ended && splice.in->start == splice.in->end)
            break;
        if (!moved && !await_either(&splice))
            break;
    }
    free(splice.out);
    free(splice.in);
}
