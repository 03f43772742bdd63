/* pg/copy.h - the three formats of COPY data. No I/O. */
#ifndef BROOD_PG_COPY_H
#define BROOD_PG_COPY_H

#include "pg/escape.h"
#include "pg/layout.h"

/* Writing text and CSV */

struct pg_copy_writer {
    struct pg_copy_style style;
    struct pg_escapes escapes;
    bool lone_column;
    bool spares_numbers; /* no number, date or the like ever needs escaping */
};

void pg_copy_writer_init(struct pg_copy_writer *writer, enum row_format format,
                         const struct pg_copy_style *style, size_t columns);

/* Makes a field of the bytes from `start` to the end of `out`. */
void pg_copy_escape(const struct pg_copy_writer *writer, struct buffer *out, size_t start,
                    bool always_quoted);

#endif
