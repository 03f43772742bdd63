/* base/reader.h - the one bounds-checked reader for wire and disk formats. Integers are
 * big-endian. After the first overrun every read yields zero or "", so a decoder checks once,
 * with reader_done(), before it acts on any field. */
#ifndef BROOD_BASE_READER_H
#define BROOD_BASE_READER_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct reader {
    const char *next;
    size_t left;
    bool failed;
};

static inline struct reader reader_of(const void *bytes, size_t length)
{
    return (struct reader){.next = bytes ? bytes : "", .left = length};
}

/* The next `length` bytes, or NULL if there are fewer. */
static inline const char *reader_take(struct reader *reader, size_t length)
{
    if (reader->failed || length > reader->left) {
        reader->failed = true;
        return NULL;
    }
    const char *start = reader->next;
    reader->next += length;
    reader->left -= length;
    return start;
}

static inline void reader_copy(struct reader *reader, void *out, size_t length)
{
    const char *bytes = reader_take(reader, length);
    if (bytes)
        memcpy(out, bytes, length);
    else
        memset(out, 0, length);
}

static inline uint8_t reader_u8(struct reader *reader)
{
    uint8_t wire;
    reader_copy(reader, &wire, sizeof wire);
    return wire;
}

static inline uint16_t reader_u16(struct reader *reader)
{
    uint16_t wire;
    reader_copy(reader, &wire, sizeof wire);
    return be16toh(wire);
}

static inline uint32_t reader_u32(struct reader *reader)
{
    uint32_t wire;
    reader_copy(reader, &wire, sizeof wire);
    return be32toh(wire);
}

static inline uint64_t reader_u64(struct reader *reader)
{
    uint64_t wire;
    reader_copy(reader, &wire, sizeof wire);
    return be64toh(wire);
}

/* The result points into the input and dies with it. */
static inline const char *reader_cstring(struct reader *reader)
{
    const char *text = reader_take(reader, strnlen(reader->next, reader->left) + 1);
    return text ? text : "";
}

/* Whether every read succeeded and nothing is left over. */
static inline bool reader_done(const struct reader *reader)
{
    return !reader->failed && reader->left == 0;
}

#endif
