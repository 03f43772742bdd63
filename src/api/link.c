#include "api/link.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "pg/message.h"

#define MOST_KEPT 64
#define LINGER    (500 * MILLISECOND)

/* Every message but CopyData is read whole, and must fit. */
#define INPUT_SIZE (16 * KIB)

struct link {
    struct links *links;
    char *key;
    struct seat *seat;
    int fd;
    int client_fd;
    int64_t kept_until;
    TAILQ_ENTRY(link) entry;

    bool is_ready; /* between calls */
    bool is_clean;
    char tag[64];
    size_t owed; /* of the CopyData message at hand */
    struct reader unread;
    char input[INPUT_SIZE];
};

struct links {
    struct warehouse *warehouse;
    pthread_t sweeper;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(kept, link) kept; /* the latest first */
    size_t count;
    bool closing;
};

/* Speaking to the session */

static bool lose_session(struct link *link, struct error *err)
{
    seat_explain_end(link->seat, err);
    return false;
}

static bool await(struct link *link, short event, struct error *err)
{
    struct pollfd watched[] = {{link->fd, event, 0}, {link->client_fd, POLLRDHUP, 0}};
    while (poll(watched, COUNT_OF(watched), -1) < 0) {
        if (errno != EINTR)
            return error_set_errno(err, errno, "could not wait for the session");
    }
    return !watched[1].revents ||
           error_set(err, SQLSTATE_CONNECTION_FAILURE, "connection to client lost");
}

static ssize_t receive(struct link *link, char *bytes, size_t size, struct error *err)
{
    ssize_t count;
    while ((count = recv(link->fd, bytes, size, MSG_DONTWAIT)) < 0 && errno == EAGAIN) {
        if (!await(link, POLLIN, err))
            return -1;
    }
    return (count > 0 && seat_is_served(link->seat)) || lose_session(link, err) ? count : -1;
}

static bool buffer_at_least(struct link *link, size_t length, struct error *err)
{
    struct reader *unread = &link->unread;
    if (length > INPUT_SIZE)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "the session sent too long a message");
    while (unread->left < length) {
        unread->next = memmove(link->input, unread->next, unread->left);
        ssize_t count = receive(link, link->input + unread->left, INPUT_SIZE - unread->left, err);
        if (count < 0)
            return false;
        unread->left += (size_t)count;
    }
    return true;
}

static bool read_message(struct link *link, struct error *err)
{
    struct pg_header header;
    if (!buffer_at_least(link, PG_HEADER_SIZE, err))
        return false;
    if (!pg_decode_header(reader_take(&link->unread, PG_HEADER_SIZE), &header))
        return lose_session(link, err);
    if (header.type == 'd') {
        link->owed = header.body_length;
        return true;
    }
    if (!buffer_at_least(link, header.body_length, err))
        return false;

    struct reader body =
        reader_of(reader_take(&link->unread, header.body_length), header.body_length);
    link->is_ready = header.type == 'Z';
    link->is_clean |= header.type == PG_CALL_CLEAN;
    if (header.type == 'C')
        text_write(link->tag, sizeof link->tag, "%s", reader_cstring(&body));
    if (header.type == 'E')
        pg_decode_report(body, err);
    return header.type != 'E';
}

bool link_call(struct link *link, const struct pg_call *call, struct error *err)
{
    struct buffer message = {0};
    pg_add_call(&message, call);
    link->is_ready = link->is_clean = false;

    /* If the session will not take it all, reading finds out why. */
    bool ok = true;
    for (size_t sent = 0; ok && sent < message.length;) {
        ssize_t count =
            send(link->fd, message.data + sent, message.length - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EAGAIN)
            ok = await(link, POLLOUT, err);
        else
            break;
    }
    buffer_free(&message);
    return ok;
}

ssize_t link_read(struct link *link, char *bytes, size_t size, struct error *err)
{
    while (link->owed == 0) {
        if (link->is_ready)
            return 0;
        if (!read_message(link, err))
            return -1;
    }
    size = MIN(size, link->owed);
    size_t buffered = MIN(size, link->unread.left);
    reader_copy(&link->unread, bytes, buffered);
    ssize_t more = buffered < size ? receive(link, bytes + buffered, size - buffered, err) : 0;
    if (more < 0)
        return -1;
    link->owed -= buffered + (size_t)more;
    return (ssize_t)buffered + more;
}

const char *link_tag(const struct link *link)
{
    return link->tag;
}

/* Starting, keeping and ending */

static void end_link(struct link *link)
{
    if (link->fd >= 0)
        close(link->fd);
    seat_leave(link->seat);
    free(link->key);
    free(link);
}

static bool start_session(struct link *link, const char *token, const char *database,
                          const json_t *settings, struct error *err)
{
    link->unread = reader_of(link->input, 0);
    struct knock knock = {token, peer_of(link->client_fd), database, settings,
                          .is_for_calls = true};
    struct arrival arrival;
    bool ok = warehouse_connect(link->links->warehouse, &knock, &arrival, err);
    link->seat = arrival.seat;
    link->fd = arrival.fd;
    while (ok && !link->is_ready)
        ok = read_message(link, err);
    return ok;
}

static struct link *unlist(struct links *links, struct link *link)
{
    TAILQ_REMOVE(&links->kept, link, entry);
    links->count--;
    return link;
}

/* A kept session has nothing to say, unless it has ended. */
static struct link *find_kept(struct links *links, const char *key)
{
    struct link *link;
    pthread_mutex_lock(&links->mutex);
    TAILQ_FOREACH (link, &links->kept, entry) {
        if (text_equal(link->key, key) && poll(&(struct pollfd){link->fd, POLLIN, 0}, 1, 0) == 0) {
            unlist(links, link);
            break;
        }
    }
    pthread_mutex_unlock(&links->mutex);
    return link;
}

struct link *link_take(struct links *links, const char *token, const char *database,
                       const json_t *settings, int client_fd, struct error *err)
{
    json_auto_t *identity = json_pack(
        "[I, s, s, O]", (json_int_t)warehouse_version(links->warehouse), token, database, settings);
    char *key = json_dumps(identity, JSON_COMPACT);
    struct link *link = find_kept(links, key);
    if (link) {
        free(key);
        link->client_fd = client_fd;
        return link;
    }
    link = memory_new(1, sizeof *link);
    link->links = links;
    link->key = key;
    link->client_fd = client_fd;
    if (start_session(link, token, database, settings, err))
        return link;
    end_link(link);
    return NULL;
}

void link_release(struct link *link)
{
    if (!link)
        return;
    struct links *links = link->links;
    if (link->is_ready && link->is_clean) {
        link->kept_until = clock_steady() + LINGER;
        pthread_mutex_lock(&links->mutex);
        TAILQ_INSERT_HEAD(&links->kept, link, entry);
        link = ++links->count > MOST_KEPT ? unlist(links, TAILQ_LAST(&links->kept, kept)) : NULL;
        pthread_mutex_unlock(&links->mutex);
    }
    if (link)
        end_link(link);
}

static void *sweep(void *argument)
{
    struct links *links = argument;
    pthread_mutex_lock(&links->mutex);
    while (!links->closing || links->count > 0) {
        struct link *oldest = TAILQ_LAST(&links->kept, kept);
        int64_t now = clock_steady();
        if (oldest && (links->closing || oldest->kept_until <= now)) {
            unlist(links, oldest);
            pthread_mutex_unlock(&links->mutex);
            end_link(oldest);
            pthread_mutex_lock(&links->mutex);
        } else {
            clock_wait(&links->changed, &links->mutex, oldest ? oldest->kept_until : now + LINGER);
        }
    }
    pthread_mutex_unlock(&links->mutex);
    return NULL;
}

struct links *links_open(struct warehouse *warehouse, struct error *err)
{
    struct links *links = memory_new(1, sizeof *links);
    links->warehouse = warehouse;
    pthread_mutex_init(&links->mutex, NULL);
    pthread_cond_init(&links->changed, NULL);
    TAILQ_INIT(&links->kept);
    int failure = pthread_create(&links->sweeper, NULL, sweep, links);
    if (!failure)
        return links;
    error_set_errno(err, failure, "could not start a thread");
    free(links);
    return NULL;
}

void links_close(struct links *links)
{
    if (!links)
        return;
    pthread_mutex_lock(&links->mutex);
    links->closing = true;
    pthread_cond_signal(&links->changed);
    pthread_mutex_unlock(&links->mutex);
    pthread_join(links->sweeper, NULL);
    free(links);
}
