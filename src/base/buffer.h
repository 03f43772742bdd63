/* base/buffer.h - the one writer for wire and disk formats. Integers are big-endian.
 * A zeroed buffer is empty and ready. It has no ceiling of its own: its owner keeps one. */
#ifndef BROOD_BASE_BUFFER_H
#define BROOD_BASE_BUFFER_H

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_free(struct buffer *buffer);

/* The slow half of buffer_reserve(). */
void buffer_grow(struct buffer *buffer, size_t more);

/* Makes room for `more` bytes and returns where they go. The caller then raises `length`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (more >= buffer->capacity - buffer->length)
        buffer_grow(buffer, more);
    return buffer->data + buffer->length;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length > 0)
        memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

static inline void buffer_add_u8(struct buffer *buffer, uint8_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_add_u16(struct buffer *buffer, uint16_t value)
{
    uint16_t wire = htobe16(value);
    buffer_add(buffer, &wire, sizeof wire);
}

static inline void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
    uint32_t wire = htobe32(value);
    buffer_add(buffer, &wire, sizeof wire);
}

static inline void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
    uint64_t wire = htobe64(value);
    buffer_add(buffer, &wire, sizeof wire);
}

/* Overwrites four bytes that were added earlier, such as a length. */
static inline void buffer_patch_u32(struct buffer *buffer, size_t offset, uint32_t value)
{
    uint32_t wire = htobe32(value);
    memcpy(buffer->data + offset, &wire, sizeof wire);
}

/* Without its NUL. */
static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

/* With its NUL. */
static inline void buffer_add_cstring(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text) + 1);
}

PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Drops the first `length` bytes. */
void buffer_consume(struct buffer *buffer, size_t length);

/* The contents as a string, valid until the buffer changes. Freeing it frees the buffer. */
char *buffer_text(struct buffer *buffer);

#endif
