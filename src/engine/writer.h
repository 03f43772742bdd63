/* engine/writer.h - appends one value of a loaded column, as Postgres text, as Postgres binary or
 * as JSON. Internal to this folder. */
#ifndef BROOD_ENGINE_WRITER_H
#define BROOD_ENGINE_WRITER_H

#include "base/buffer.h"
#include "engine/column.h"

struct writer {
    struct buffer *out;
    struct connection *connection; /* whose time zone applies */
    bool nanoseconds;              /* Postgres's types end at microseconds, and so do drivers */
    struct zone *zone;             /* made when first needed */
};

void writer_clear(struct writer *writer);

/* The value must not be NULL. */
void writer_add_text(struct writer *writer, const struct column *column, size_t slot);

/* With its length before it. Fails for what the binary form cannot hold, such as a ragged list. */
MUST_USE bool writer_add_binary(struct writer *writer, const struct column *column, size_t slot,
                                struct error *err);

/* As Postgres's to_json() would. */
void writer_add_json(struct writer *writer, const struct column *column, size_t slot);

#endif
