/* ipc/channel.h - the control socket between the gateway and one duckling. Either side may call
 * the other, from any thread. Each end reads on a thread of its own. */
#ifndef BROOD_IPC_CHANNEL_H
#define BROOD_IPC_CHANNEL_H

#include "ipc/frame.h"

struct channel;

struct channel_handler {
    /* Runs on the reading thread, so it must not wait for this channel's peer. It owns
     * `request->message`, and answers a call now or later, from any thread. */
    void (*received)(void *context, struct frame *request);

    /* The reading thread's last act. By then every call has failed. */
    void (*closed)(void *context);

    bool accepts_descriptors;
};

/* Takes `fd`. */
MUST_USE struct channel *channel_new(int fd);

/* Starts reading. After a failure `closed` is never called. */
MUST_USE bool channel_start(struct channel *channel, const struct channel_handler *handler,
                            void *context, struct error *err);

/* Makes the reading thread finish. */
void channel_shut(struct channel *channel);

/* Only after `closed`, and once no other thread uses it. Accepts NULL. */
void channel_free(struct channel *channel);

/* The functions below clear the message that they are given. A peer that stops reading, or does
 * not answer within `timeout` (0: no limit), has the channel shut on it. */

void channel_notify(struct channel *channel, const char *verb, struct message message);

/* Fails with the peer's error, or 57P02 if the channel has closed. `reply` may be NULL. */
MUST_USE bool channel_call(struct channel *channel, const char *verb, struct message message,
                           int64_t timeout, struct message *reply, struct error *err);

/* Answers with `reply`, or with `err` unless that is NULL, and clears the request's message.
 * Sends nothing if the request was a notice. */
void channel_answer(struct channel *channel, struct frame *request, struct message reply,
                    const struct error *err);

#endif
