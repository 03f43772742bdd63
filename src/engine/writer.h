/* engine/writer.h - appends one value of a loaded column, as Postgres text, as Postgres binary or
 * as JSON. Internal to this folder. */
#ifndef BROOD_ENGINE_WRITER_H
#define BROOD_ENGINE_WRITER_H

#include "base/buffer.h"
#include "engine/column.h"
#include "pg/format.h"

struct writer {
    struct buffer *out;
    struct connection *connection; /* whose time zone applies */
    bool nanoseconds;              /* Postgres's types end at microseconds, and so do drivers */
    bool for_javascript;           /* JSON that JSON.parse() takes, and without rounding */
    struct zone *zone;             /* made when first needed */
    struct pg_date_memo date;
};

void writer_clear(struct writer *writer);

static inline void writer_add_bytes(struct buffer *out, const struct column *column, size_t slot)
{
    const duckdb_v2_bytes *bytes = &COLUMN_VALUE(column, duckdb_v2_bytes, slot);
    const size_t inlined = sizeof bytes->value.inlined.inlined;
    size_t length = bytes->value.inlined.length;
    if (length > inlined) {
        buffer_add(out, bytes->value.pointer.ptr, length);
        return;
    }
    /* A copy of fixed size needs no call. */
    memcpy(buffer_reserve(out, inlined), bytes->value.inlined.inlined, inlined);
    out->length += length;
}

/* The slow half of writer_add_text(). */
void writer_add_any_text(struct writer *writer, const struct column *column, size_t slot);

/* The value must not be NULL. The commonest types take so little work that a call would double it.
 */
static inline void writer_add_text(struct writer *writer, const struct column *column, size_t slot)
{
    struct buffer *out = writer->out;
    if (column->kind == KIND_TEXT) {
        writer_add_bytes(out, column, slot);
    } else if (column->id == TYPE_ID(BIGINT) || column->id == TYPE_ID(INTEGER)) {
        int64_t value = column->size == 8 ? COLUMN_VALUE(column, int64_t, slot)
                                          : COLUMN_VALUE(column, int32_t, slot);
        char *at = buffer_reserve(out, PG_FORMAT_SIZE);
        out->length += (size_t)(pg_format_integer(at, value) - at);
    } else {
        writer_add_any_text(writer, column, slot);
    }
}

/* With its length before it. Fails for what the binary form cannot hold, such as a ragged list. */
MUST_USE bool writer_add_binary(struct writer *writer, const struct column *column, size_t slot,
                                struct error *err);

/* As Postgres's to_json() would. */
void writer_add_json(struct writer *writer, const struct column *column, size_t slot);

#endif
