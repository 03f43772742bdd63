/* pg/message.h - framing of the Postgres protocol, and the messages that both the gateway and
 * a duckling send. No I/O. */
#ifndef BROOD_PG_MESSAGE_H
#define BROOD_PG_MESSAGE_H

#include "base/buffer.h"
#include "base/reader.h"

struct error;

#define PG_HEADER_SIZE 5 /* the type, then a length that counts itself */

struct pg_header {
    char type;
    size_t body_length;
};

/* Decodes PG_HEADER_SIZE bytes. Returns false if the length is impossible. */
static inline bool pg_decode_header(const char *bytes, struct pg_header *header)
{
    struct reader reader = reader_of(bytes, PG_HEADER_SIZE);
    header->type = (char)reader_u8(&reader);
    uint32_t length = reader_u32(&reader);
    header->body_length = length - 4;
    return length >= 4 && length <= INT32_MAX;
}

/* Starts a message. Add its body, then pass the result to pg_end(). */
static inline size_t pg_begin(struct buffer *out, char type)
{
    buffer_add(out, &type, 1);
    buffer_add_u32(out, 0);
    return out->length - 4;
}

static inline void pg_end(struct buffer *out, size_t begun)
{
    buffer_patch_u32(out, begun, (uint32_t)(out->length - begun));
}

enum pg_severity {
    PG_NOTICE,
    PG_WARNING,
    PG_ERROR,
    PG_FATAL,
};

/* An ErrorResponse, or a NoticeResponse below PG_ERROR. */
void pg_add_report(struct buffer *out, enum pg_severity severity, const struct error *err);

/* The body of either message. */
void pg_decode_report(struct reader body, struct error *err);

#endif
