/* pg/copy.h - the three formats of COPY data. No I/O. */
#ifndef BROOD_PG_COPY_H
#define BROOD_PG_COPY_H

#include "pg/escape.h"
#include "pg/layout.h"

struct error;

/* Binary data starts with this, its NUL included, then flags and the length of an extension. */
#define PG_COPY_SIGNATURE "PGCOPY\n\377\r\n"

/* Postgres sends it in one message with the first row, and drivers count on that. */
static inline void pg_copy_add_signature(struct buffer *out)
{
    buffer_add_cstring(out, PG_COPY_SIGNATURE);
    buffer_add_u32(out, 0);
    buffer_add_u32(out, 0);
}

static inline bool pg_copy_is_null(const struct pg_copy_style *style, const char *text,
                                   size_t length)
{
    return length == style->null_length && (length == 0 || memcmp(text, style->null, length) == 0);
}

/* Writing text and CSV */

struct pg_copy_writer {
    struct pg_copy_style style;
    struct pg_escapes escapes;
    struct pg_escapes triggers; /* the same, less what is escaped only within quotes */
    bool lone_column;
    bool spares_numbers; /* no number, date or the like ever needs escaping */
};

void pg_copy_writer_init(struct pg_copy_writer *writer, enum row_format format,
                         const struct pg_copy_style *style, size_t columns);

/* Makes a field of the bytes from `start` to the end of `out`. */
static inline void pg_copy_escape(const struct pg_copy_writer *writer, struct buffer *out,
                                  size_t start, bool always_quoted)
{
    const char *text = out->data + start;
    size_t length = out->length - start;
    bool mistakable = writer->escapes.quote &&
                      (pg_copy_is_null(&writer->style, text, length) ||
                       (writer->lone_column && length == 2 && memcmp(text, "\\.", 2) == 0));
    if (always_quoted || mistakable || pg_needs_escape(text, length, &writer->triggers))
        pg_escape(out, start, &writer->escapes);
}

/* Reading takes two steps: one thread cuts the stream into blocks of whole rows, which is quick,
 * and any number of threads then split those into fields. */

#define PG_COPY_MAX_ROW (256 * MIB)

struct pg_copy_block {
    struct buffer bytes;
    struct pg_copy_row {
        uint32_t start;
        uint32_t length; /* without the newline */
        uint64_t line;   /* where it ends; in binary, its number */
    } * rows;
    size_t count;
    size_t capacity;
};

void pg_copy_block_free(struct pg_copy_block *block);

/* Set the first four fields and zero the rest. Input is appended to `block.bytes`. */
struct pg_copy_cutter {
    enum row_format format;
    struct pg_copy_style style;
    size_t block_rows;
    size_t block_bytes;

    struct pg_copy_block block;
    uint64_t line; /* the last one that has been passed */
    bool ended;    /* by the end marker, or by the end of the input */

    size_t row_start;  /* of the unfinished row */
    size_t line_start; /* of its last line */
    size_t searched;   /* how much of that holds no newline */
    bool in_quotes;
    bool past_signature;
};

/* Finds rows until the block is full or the input runs out. `last` says that no more will come. */
MUST_USE bool pg_copy_cut(struct pg_copy_cutter *cutter, bool last, struct error *err);
bool pg_copy_is_full(const struct pg_copy_cutter *cutter);

/* Exchanges the rows found so far for `block`, whose memory is used again. */
void pg_copy_take(struct pg_copy_cutter *cutter, struct pg_copy_block *block);

struct pg_copy_field {
    const char *bytes; /* NULL for the null string, unless it is in quotes */
    size_t length;
    bool is_ascii; /* known to be */
};

struct pg_copy_splitter {
    enum row_format format;
    struct pg_copy_style style;
    bool special[256];
};

void pg_copy_splitter_init(struct pg_copy_splitter *splitter, enum row_format format,
                           const struct pg_copy_style *style);

/* Undoes quotes and escapes within the block itself, so a row can be split only once. It may have
 * fewer than `*count` fields, which is then lowered, but not more. */
MUST_USE bool pg_copy_split(const struct pg_copy_splitter *splitter, struct pg_copy_block *block,
                            size_t row, struct pg_copy_field *fields, size_t *count,
                            struct error *err);

#endif
