/* engine/document.h - writes a whole result as one JSON, CSV, Arrow or Parquet document, in
 * CopyData messages of many rows each. Internal to this folder. */
#ifndef BROOD_ENGINE_DOCUMENT_H
#define BROOD_ENGINE_DOCUMENT_H

#include "base/buffer.h"
#include "engine/column.h"

struct document {
    const struct document_format *format;
    struct connection *connection;
    struct column *columns; /* each has its name */
    size_t count;
    uint64_t rows; /* written so far */
    bool begun;
    bool within_chunk; /* the last call stopped early, so the views still hold */
    void *state;       /* the format's, zeroed at first */
};

struct document_format {
    size_t state_size;

    /* Appends what comes before the rows. */
    bool (*begin)(struct document *document, struct buffer *out, struct error *err);

    /* Takes rows of the loaded columns from `*row` up to `end`, and raises `*row`. May stop early
     * once `out` holds `enough` bytes. */
    bool (*add_rows)(struct document *document, size_t *row, size_t end, struct buffer *out,
                     size_t enough, struct error *err);

    /* Optional. Appends what follows the rows, short of the bytes that mark the document whole. */
    bool (*finish)(struct document *document, struct buffer *out, struct error *err);

    /* Optional. */
    void (*clear)(struct document *document);
};

extern const struct document_format json_format;
extern const struct document_format csv_format;
extern const struct document_format spreadsheet_format;
extern const struct document_format arrow_format;
extern const struct document_format parquet_format;

MUST_USE struct document *document_new(struct connection *connection,
                                       duckdb_v2_schema_handle schema, enum row_format format);

/* As encoder_write(). */
MUST_USE bool document_write(struct document *document, duckdb_v2_data_chunk_handle chunk,
                             size_t *row, size_t end, struct buffer *out, size_t enough,
                             struct error *err);

MUST_USE bool document_finish(struct document *document, struct buffer *out, struct error *err);

/* Accepts NULL. */
void document_free(struct document *document);

/* The columns as the fields of a struct, which is not to be cleared. */
static inline struct column document_row(const struct document *document)
{
    return (struct column){
        .kind = KIND_STRUCT, .children = document->columns, .child_count = document->count};
}

/* For formats that name what DuckDB does not. `is_entry` says that `parent` is the child of a map.
 * The caller frees it. */
MUST_USE char *document_child_name(const struct column *parent, size_t index, bool is_entry);

#endif
