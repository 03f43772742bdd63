/* ipc/frame.h - the messages between the gateway and a duckling, as bytes. No I/O. */
#ifndef BROOD_IPC_FRAME_H
#define BROOD_IPC_FRAME_H

#include <jansson.h>

#include "base/buffer.h"
#include "base/reader.h"

struct error;

#define FRAME_MAX_SIZE (256 * MIB)

/* Owns all three parts. */
struct message {
    json_t *body; /* an object */
    struct buffer blob;
    int fd;
};

#define MESSAGE_EMPTY ((struct message){.fd = -1})

/* A message whose body is json_pack(format, ...). */
MUST_USE struct message message_pack(const char *format, ...);

/* Leaves it empty. */
void message_clear(struct message *message);

enum frame_kind {
    FRAME_NOTICE, /* wants no answer */
    FRAME_CALL,   /* wants a reply or a failure with its serial */
    FRAME_REPLY,
    FRAME_FAILURE, /* the body is an error */
};

struct frame {
    enum frame_kind kind;
    uint32_t serial;
    bool has_fd;
    char verb[32];
    struct message message;
};

/* Appends a 32-bit size and the frame. */
void frame_encode(const struct frame *frame, struct buffer *out);

/* Decodes what follows the size, which may be hostile. The caller clears `frame->message`. */
MUST_USE bool frame_decode(struct reader bytes, struct frame *frame);

MUST_USE struct message message_of_error(const struct error *err);

/* Returns false. */
bool message_to_error(const struct message *message, struct error *err);

/* Moves the message of a reply to `reply`, which may be NULL, or turns a failure into `err`. */
MUST_USE bool frame_take_answer(struct frame *answer, struct message *reply, struct error *err);

#endif
