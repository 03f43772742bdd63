#include "cluster/tunnel.h"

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

#define MOST_KEPT   256 /* tunnels, to all peers together */
#define SPLICE_SIZE (64 * KIB)
#define NO_DEADLINE 0

struct tunnel {
    struct tunnels *tunnels;
    int fd;
    SSL *ssl;
    struct tls_fingerprint key;
    bool is_dialled;
    bool is_kept;
    LIST_ENTRY(tunnel) link;
};

struct tunnels {
    SSL_CTX *context;
    struct tls_fingerprint key;
    int64_t timeout;
    pthread_mutex_t mutex;
    LIST_HEAD(, tunnel) all; /* that are past their handshake */
    size_t kept;
};

struct tunnels *tunnels_new(int64_t timeout, struct error *err)
{
    struct tunnels *tunnels = memory_new(1, sizeof *tunnels);
    tunnels->timeout = timeout;
    pthread_mutex_init(&tunnels->mutex, NULL);
    if ((tunnels->context = tls_context_for_peers(err))) {
        tunnels->key = tls_fingerprint(SSL_CTX_get0_certificate(tunnels->context));
        return tunnels;
    }
    free(tunnels);
    return NULL;
}

const char *tunnels_key(const struct tunnels *tunnels)
{
    return tunnels->key.text;
}

const char *tunnel_key(const struct tunnel *tunnel)
{
    return tunnel->key.text;
}

static void destroy(struct tunnel *tunnel)
{
    SSL_free(tunnel->ssl);
    close(tunnel->fd);
    free(tunnel);
}

void tunnel_close(struct tunnel *tunnel)
{
    if (!tunnel)
        return;
    pthread_mutex_lock(&tunnel->tunnels->mutex);
    LIST_REMOVE(tunnel, link);
    pthread_mutex_unlock(&tunnel->tunnels->mutex);
    destroy(tunnel);
}

void tunnels_free(struct tunnels *tunnels)
{
    if (!tunnels)
        return;
    tunnels_cut(tunnels, NULL, NULL);
    SSL_CTX_free(tunnels->context);
    free(tunnels);
}

/* TCP_USER_TIMEOUT would also end a stream whose reader is merely slow. */
static bool is_silent(const struct tunnel *tunnel)
{
    struct tcp_info tcp = {0};
    getsockopt(tunnel->fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp});
    return (tcp.tcpi_retransmits > 0 || tcp.tcpi_probes > 1) &&
           tcp.tcpi_last_ack_recv * MILLISECOND > tunnel->tunnels->timeout;
}

/* Nothing is due on a kept tunnel, so whatever it has to read is its end. */
static bool has_ended(const struct tunnel *tunnel)
{
    return tunnel->is_kept && poll(&(struct pollfd){tunnel->fd, POLLIN, 0}, 1, 0) != 0;
}

void tunnels_cut(struct tunnels *tunnels, bool (*wanted)(void *, const char *), void *context)
{
    pthread_mutex_lock(&tunnels->mutex);
    for (struct tunnel *tunnel = LIST_FIRST(&tunnels->all), *next; tunnel; tunnel = next) {
        next = LIST_NEXT(tunnel, link);
        if (wanted && wanted(context, tunnel->key.text) && !is_silent(tunnel) && !has_ended(tunnel))
            continue;
        shutdown(tunnel->fd, SHUT_RDWR);
        if (tunnel->is_kept) {
            tunnels->kept--;
            LIST_REMOVE(tunnel, link);
            destroy(tunnel);
        }
    }
    pthread_mutex_unlock(&tunnels->mutex);
}

/* What the TLS call that returned `status` waits for, or 0 if it has failed. */
static short awaited(const struct tunnel *tunnel, int status)
{
    int reason = SSL_get_error(tunnel->ssl, status);
    ERR_clear_error();
    if (reason == SSL_ERROR_WANT_READ)
        return POLLIN;
    return reason == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
}

/* Returns whether to repeat that call. */
static bool await(const struct tunnel *tunnel, int status, int64_t deadline)
{
    struct pollfd socket = {.fd = tunnel->fd, .events = awaited(tunnel, status)};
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

static struct tunnel *shake_hands(struct tunnels *tunnels, int fd, bool is_dialled)
{
    struct tunnel *tunnel = memory_new(1, sizeof *tunnel);
    *tunnel = (struct tunnel){tunnels, fd, SSL_new(tunnels->context), .is_dialled = is_dialled};
    probe_when_idle(fd, tunnels->timeout);
    int64_t deadline = clock_steady() + tunnels->timeout;
    int status = 0;
    ERR_clear_error();
    if (tunnel->ssl && SSL_set_fd(tunnel->ssl, fd)) {
        while ((status = is_dialled ? SSL_connect(tunnel->ssl) : SSL_accept(tunnel->ssl)) != 1 &&
               await(tunnel, status, deadline))
            continue;
    }
    if (status != 1) {
        destroy(tunnel);
        return NULL;
    }
    tunnel->key = tls_fingerprint(SSL_get0_peer_certificate(tunnel->ssl));
    pthread_mutex_lock(&tunnels->mutex);
    LIST_INSERT_HEAD(&tunnels->all, tunnel, link);
    pthread_mutex_unlock(&tunnels->mutex);
    return tunnel;
}

struct tunnel *tunnel_accept(struct tunnels *tunnels, int fd)
{
    return shake_hands(tunnels, fd, false);
}

static struct tunnel *take_kept(struct tunnels *tunnels, const char *key)
{
    pthread_mutex_lock(&tunnels->mutex);
    struct tunnel *tunnel;
    LIST_FOREACH (tunnel, &tunnels->all, link) {
        if (tunnel->is_kept && text_equal(tunnel->key.text, key) && !has_ended(tunnel)) {
            tunnel->is_kept = false;
            tunnels->kept--;
            break;
        }
    }
    pthread_mutex_unlock(&tunnels->mutex);
    return tunnel;
}

struct tunnel *tunnel_dial(struct tunnels *tunnels, const char *address, const char *key,
                           struct error *err)
{
    struct tunnel *tunnel = take_kept(tunnels, key);
    if (tunnel)
        return tunnel;
    int fd = listener_dial(address, err);
    if (fd < 0)
        return NULL;
    tunnel = shake_hands(tunnels, fd, true);
    if (tunnel && text_equal(tunnel->key.text, key))
        return tunnel;
    error_set(err, SQLSTATE_CONNECTION_FAILURE,
              tunnel ? "another process answers at %s" : "nothing answers at %s", address);
    tunnel_close(tunnel);
    return NULL;
}

void tunnel_keep(struct tunnel *tunnel)
{
    struct tunnels *tunnels = tunnel->tunnels;
    pthread_mutex_lock(&tunnels->mutex);
    bool kept = tunnel->is_kept = tunnels->kept < MOST_KEPT;
    tunnels->kept += kept;
    pthread_mutex_unlock(&tunnels->mutex);
    if (!kept)
        tunnel_close(tunnel);
}

bool tunnel_send(struct tunnel *tunnel, const struct frame *frame)
{
    struct buffer bytes = {0};
    frame_encode(frame, &bytes);
    bool ok = true;
    ERR_clear_error();
    for (size_t sent = 0, more; ok && sent < bytes.length; sent += more) {
        more = 0;
        ok = SSL_write_ex(tunnel->ssl, bytes.data + sent, bytes.length - sent, &more) ||
             await(tunnel, 0, NO_DEADLINE);
    }
    buffer_free(&bytes);
    return ok;
}

static bool read_up_to(struct tunnel *tunnel, struct buffer *bytes, size_t length)
{
    bool ok = true;
    ERR_clear_error();
    while (ok && bytes->length < length) {
        size_t wanted = MIN(length - bytes->length, SPLICE_SIZE);
        size_t got = 0;
        ok = SSL_read_ex(tunnel->ssl, buffer_reserve(bytes, wanted), wanted, &got) ||
             await(tunnel, 0, NO_DEADLINE);
        bytes->length += got;
    }
    return ok;
}

bool tunnel_receive(struct tunnel *tunnel, struct frame *frame)
{
    *frame = (struct frame){.message = MESSAGE_EMPTY};
    struct buffer bytes = {0};
    bool ok = read_up_to(tunnel, &bytes, sizeof(uint32_t));
    struct reader header = reader_of(bytes.data, bytes.length);
    size_t size = reader_u32(&header);
    bytes.length = 0;
    ok = ok && size <= FRAME_MAX_SIZE && read_up_to(tunnel, &bytes, size) &&
         frame_decode(reader_of(bytes.data, size), frame);
    buffer_free(&bytes);
    if (!ok)
        message_clear(&frame->message);
    return ok;
}

/* One direction of a splice. It reads only when all that it has read is written.
 *
 * In the tunnel the bytes travel in chunks, each after its 32-bit length, and an empty chunk ends
 * them. So the tunnel outlasts the stream: a handshake costs several times as much as a login. */
struct flow {
    size_t start;
    size_t end;
    bool has_ended;
    char bytes[SPLICE_SIZE];
};

struct splice {
    struct tunnel *tunnel;
    struct pollfd remote; /* with what it waits for */
    struct pollfd local;
    struct flow *in;
    struct flow *out;
    char header[sizeof(uint32_t)]; /* of the next chunk that comes in */
    size_t header_length;
    size_t owed; /* of the chunk at hand */
    bool is_broken;
};

/* After a TLS call that has got nowhere: returns whether it may later. */
static bool may_resume(struct splice *splice)
{
    short events = awaited(splice->tunnel, 0);
    splice->remote.events = (short)(splice->remote.events | events);
    splice->is_broken |= events == 0;
    return events != 0;
}

/* Never past the stream's end, since a request may follow. */
static bool read_some(struct splice *splice, char *bytes, size_t most, size_t *length)
{
    size_t got = 0;
    if (!SSL_read_ex(splice->tunnel->ssl, bytes + *length, most, &got))
        splice->in->has_ended = !may_resume(splice);
    *length += got;
    return got > 0;
}

static bool read_header(struct splice *splice)
{
    size_t *length = &splice->header_length;
    while (*length < sizeof splice->header) {
        if (!read_some(splice, splice->header, sizeof splice->header - *length, length))
            return false;
    }
    *length = 0;
    struct reader header = reader_of(splice->header, sizeof splice->header);
    splice->owed = reader_u32(&header);
    splice->in->has_ended = splice->owed == 0;
    if (splice->in->has_ended)
        shutdown(splice->local.fd, SHUT_RDWR);
    return true;
}

/* The four steps return whether they got anywhere. */

static bool read_remote(struct splice *splice)
{
    struct flow *flow = splice->in;
    if (flow->start < flow->end || flow->has_ended || (!splice->owed && !read_header(splice)))
        return false;
    flow->start = flow->end = 0;
    size_t wanted = MIN(splice->owed, SPLICE_SIZE);
    while (flow->end < wanted && read_some(splice, flow->bytes, wanted - flow->end, &flow->end))
        continue;
    splice->owed -= flow->end;
    return flow->end > 0 || flow->has_ended;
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
    uint32_t header;
    ssize_t got = recv(splice->local.fd, flow->bytes + sizeof header, SPLICE_SIZE - sizeof header,
                       MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) {
        splice->local.events |= POLLIN;
        return false;
    }
    size_t length = (size_t)MAX(got, 0);
    header = htobe32((uint32_t)length);
    memcpy(flow->bytes, &header, sizeof header);
    flow->start = 0;
    flow->end = sizeof header + length;
    flow->has_ended = length == 0;
    return true;
}

static bool write_remote(struct splice *splice)
{
    struct flow *flow = splice->out;
    size_t before = flow->start;
    for (size_t sent; flow->start < flow->end; flow->start += sent) {
        if (SSL_write_ex(splice->tunnel->ssl, flow->bytes + flow->start, flow->end - flow->start,
                         &sent))
            continue;
        if (!may_resume(splice))
            flow->start = flow->end;
        break;
    }
    return flow->start > before;
}

static bool is_spent(const struct flow *flow)
{
    return flow->has_ended && flow->start == flow->end;
}

/* Returns false if waiting is of no use. A caller that has left is not waited for: its server
 * must learn of that even while it reads nothing. A server's last words are. */
static bool await_either(struct splice *splice)
{
    struct pollfd ends[] = {splice->remote, splice->local};
    bool dialled = splice->tunnel->is_dialled;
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

bool tunnel_splice(struct tunnel *tunnel, int fd, bool (*may_go_on)(void *), void *context)
{
    struct splice splice = {.tunnel = tunnel,
                            .remote.fd = tunnel->fd,
                            .local.fd = fd,
                            .in = memory_new(1, sizeof(struct flow)),
                            .out = memory_new(1, sizeof(struct flow))};
    ERR_clear_error();
    for (;;) {
        splice.remote.events = splice.local.events = 0;
        bool moved = read_remote(&splice);
        moved |= read_local(&splice);
        if (!may_go_on(context))
            break;
        moved |= write_local(&splice);
        moved |= write_remote(&splice);
        if (is_spent(splice.in) && (splice.is_broken || is_spent(splice.out)))
            break;
        if (!moved && !await_either(&splice))
            break;
    }
    bool is_whole = !splice.is_broken && is_spent(splice.in) && is_spent(splice.out);
    free(splice.out);
    free(splice.in);
    return is_whole;
}
