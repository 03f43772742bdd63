/* engine/thrift.h - writes Thrift's compact protocol, as Parquet's metadata is.
 * A field always spells out its number, so nothing needs remembering between calls. */
#ifndef BROOD_ENGINE_THRIFT_H
#define BROOD_ENGINE_THRIFT_H

#include <stdbool.h>

#include "base/buffer.h"

enum thrift_type {
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_TEXT = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
};

/* Bare values, as the elements of a list are. */

static inline void thrift_add_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_add_u8(out, (uint8_t)(value | 0x80));
    buffer_add_u8(out, (uint8_t)value);
}

/* Parquet has no negative numbers. */
static inline void thrift_add_number(struct buffer *out, uint64_t value)
{
    thrift_add_varint(out, value << 1);
}

static inline void thrift_add_text(struct buffer *out, const char *text)
{
    thrift_add_varint(out, strlen(text));
    buffer_add_text(out, text);
}

/* Fields. A struct's own follow its thrift_field(), up to thrift_end(). */

static inline void thrift_field(struct buffer *out, unsigned field, enum thrift_type type)
{
    buffer_add_u8(out, (uint8_t)type);
    thrift_add_number(out, field);
}

static inline void thrift_end(struct buffer *out)
{
    buffer_add_u8(out, 0);
}

static inline void thrift_i32(struct buffer *out, unsigned field, uint64_t value)
{
    thrift_field(out, field, THRIFT_I32);
    thrift_add_number(out, value);
}

static inline void thrift_i64(struct buffer *out, unsigned field, uint64_t value)
{
    thrift_field(out, field, THRIFT_I64);
    thrift_add_number(out, value);
}

static inline void thrift_text(struct buffer *out, unsigned field, const char *text)
{
    thrift_field(out, field, THRIFT_TEXT);
    thrift_add_text(out, text);
}

static inline void thrift_list(struct buffer *out, unsigned field, enum thrift_type type,
                               size_t count)
{
    thrift_field(out, field, THRIFT_LIST);
    buffer_add_u8(out, (uint8_t)(MIN(count, 15) << 4 | type));
    if (count >= 15)
        thrift_add_varint(out, count);
}

#endif
