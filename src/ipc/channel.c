#include "ipc/channel.h"

#include <poll.h>
#include <pthread.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "ipc/socket.h"

#define SEND_TIMEOUT (10 * SECOND)
#define READ_SIZE    (16 * KIB)

/* On the stack of a thread that waits in channel_call(). */
struct waiter {
    uint32_t serial;
    bool answered;
    struct frame answer;
    pthread_cond_t wake;
    LIST_ENTRY(waiter) link;
};

struct channel {
    int fd;
    const struct channel_handler *handler;
    void *context;
    pthread_mutex_t sending;

    pthread_mutex_t mutex; /* for the rest */
    LIST_HEAD(, waiter) waiters;
    uint32_t last_serial;
    bool closed;
};

/* What has arrived of frames that are not whole yet. */
struct inbox {
    struct buffer bytes;
    struct buffer fds; /* of int, in order of arrival */
};

struct channel *channel_new(int fd)
{
    struct channel *channel = memory_new(1, sizeof *channel);
    channel->fd = fd;
    pthread_mutex_init(&channel->sending, NULL);
    pthread_mutex_init(&channel->mutex, NULL);
    struct timeval timeout = clock_timeval(SEND_TIMEOUT);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    return channel;
}

void channel_shut(struct channel *channel)
{
    shutdown(channel->fd, SHUT_RDWR);
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    close(channel->fd);
    free(channel);
}

static void send_frame(struct channel *channel, enum frame_kind kind, uint32_t serial,
                       const char *verb, struct message message)
{
    struct frame frame = {kind, serial, message.fd >= 0, "", message};
    text_write(frame.verb, sizeof frame.verb, "%s", verb);
    struct buffer bytes = {0};
    frame_encode(&frame, &bytes);

    pthread_mutex_lock(&channel->sending);
    if (!socket_send(channel->fd, bytes.data, bytes.length, message.fd))
        channel_shut(channel);
    pthread_mutex_unlock(&channel->sending);
    buffer_free(&bytes);
    message_clear(&message);
}

void channel_notify(struct channel *channel, const char *verb, struct message message)
{
    send_frame(channel, FRAME_NOTICE, 0, verb, message);
}

void channel_answer(struct channel *channel, struct frame *request, struct message reply,
                    const struct error *err)
{
    if (request->kind == FRAME_CALL && !err) {
        send_frame(channel, FRAME_REPLY, request->serial, "", reply);
    } else {
        message_clear(&reply);
        if (request->kind == FRAME_CALL)
            send_frame(channel, FRAME_FAILURE, request->serial, "", message_of_error(err));
    }
    message_clear(&request->message);
}

bool channel_call(struct channel *channel, const char *verb, struct message message,
                  int64_t timeout, struct message *reply, struct error *err)
{
    struct waiter waiter = {.answer.message = MESSAGE_EMPTY, .wake = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&channel->mutex);
    waiter.serial = ++channel->last_serial;
    LIST_INSERT_HEAD(&channel->waiters, &waiter, link);
    pthread_mutex_unlock(&channel->mutex);

    send_frame(channel, FRAME_CALL, waiter.serial, verb, message);

    int64_t deadline = timeout ? clock_steady() + timeout : INT64_MAX;
    pthread_mutex_lock(&channel->mutex);
    while (!waiter.answered && !channel->closed) {
        if (!clock_wait(&waiter.wake, &channel->mutex, deadline)) {
            channel_shut(channel);
            break;
        }
    }
    LIST_REMOVE(&waiter, link);
    pthread_mutex_unlock(&channel->mutex);
    pthread_cond_destroy(&waiter.wake);

    if (!waiter.answered)
        return error_set(err, SQLSTATE_CRASH_SHUTDOWN, "the duckling has stopped");
    return frame_take_answer(&waiter.answer, reply, err);
}

/* Takes the frame's message if someone waits for it. */
static bool wake_waiter(struct channel *channel, const struct frame *answer)
{
    pthread_mutex_lock(&channel->mutex);
    struct waiter *waiter;
    LIST_FOREACH (waiter, &channel->waiters, link) {
        if (waiter->serial == answer->serial && !waiter->answered) {
            waiter->answered = true;
            waiter->answer = *answer;
            pthread_cond_signal(&waiter->wake);
            break;
        }
    }
    pthread_mutex_unlock(&channel->mutex);
    return waiter != NULL;
}

static bool take_fd(struct inbox *inbox, int *fd)
{
    if (inbox->fds.length == 0)
        return false;
    memcpy(fd, inbox->fds.data, sizeof *fd);
    buffer_consume(&inbox->fds, sizeof *fd);
    return true;
}

static bool deliver(struct channel *channel, struct inbox *inbox, struct reader bytes)
{
    struct frame frame;
    bool ok = frame_decode(bytes, &frame) && (!frame.has_fd || take_fd(inbox, &frame.message.fd));
    if (ok && frame.kind <= FRAME_CALL)
        channel->handler->received(channel->context, &frame);
    else if (ok)
        ok = wake_waiter(channel, &frame);
    if (!ok)
        message_clear(&frame.message);
    return ok;
}

static bool deliver_whole_frames(struct channel *channel, struct inbox *inbox)
{
    struct reader rest = reader_of(inbox->bytes.data, inbox->bytes.length);
    for (;;) {
        struct reader ahead = rest;
        size_t size = reader_u32(&ahead);
        if (size > FRAME_MAX_SIZE)
            return false;
        const char *bytes = reader_take(&ahead, size);
        if (!bytes)
            break;
        if (!deliver(channel, inbox, reader_of(bytes, size)))
            return false;
        rest = ahead;
    }
    buffer_consume(&inbox->bytes, inbox->bytes.length - rest.left);
    if (inbox->bytes.length == 0 && inbox->bytes.capacity > 4 * READ_SIZE)
        buffer_free(&inbox->bytes);
    return true;
}

static bool receive(struct channel *channel, struct inbox *inbox)
{
    /* A thread that waits in recvmsg() is also woken whenever the peer reads. */
    poll(&(struct pollfd){.fd = channel->fd, .events = POLLIN}, 1, -1);
    int fd;
    ssize_t got =
        socket_receive(channel->fd, buffer_reserve(&inbox->bytes, READ_SIZE), READ_SIZE, &fd);
    if (fd >= 0)
        buffer_add(&inbox->fds, &fd, sizeof fd);
    if (got <= 0 || (fd >= 0 && !channel->handler->accepts_descriptors))
        return false;
    inbox->bytes.length += (size_t)got;
    return true;
}

static void *read_until_closed(void *argument)
{
    struct channel *channel = argument;
    struct inbox inbox = {0};
    while (receive(channel, &inbox) && deliver_whole_frames(channel, &inbox))
        continue;

    for (int fd; take_fd(&inbox, &fd);)
        close(fd);
    buffer_free(&inbox.fds);
    buffer_free(&inbox.bytes);
    channel_shut(channel);

    pthread_mutex_lock(&channel->mutex);
    channel->closed = true;
    struct waiter *waiter;
    LIST_FOREACH (waiter, &channel->waiters, link)
        pthread_cond_signal(&waiter->wake);
    pthread_mutex_unlock(&channel->mutex);

    channel->handler->closed(channel->context);
    return NULL;
}

bool channel_start(struct channel *channel, const struct channel_handler *handler, void *context,
                   struct error *err)
{
    channel->handler = handler;
    channel->context = context;
    return thread_start(read_until_closed, channel, err);
}
