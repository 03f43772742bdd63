/* pg/layout.h - how values and rows are laid out on the wire. */
#ifndef BROOD_PG_LAYOUT_H
#define BROOD_PG_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As RowDescription states it. */
struct pg_type {
    uint32_t oid;
    int16_t size;     /* -1 if it varies */
    int32_t modifier; /* -1 if there is none */
};

/* A parameter as a client sent it. */
struct pg_value {
    uint32_t oid; /* 0 if the client left the type open */
    bool binary;
    const char *bytes; /* NULL for SQL's NULL */
    size_t length;
};

enum row_format {
    ROWS_DATA, /* DataRow messages */
    ROWS_COPY_TEXT,
    ROWS_COPY_CSV,
    ROWS_COPY_BINARY,

    /* Documents: a whole result, columns too, in CopyData messages that end anywhere. */
    ROWS_JSON,
    ROWS_CSV,
    ROWS_SPREADSHEET, /* CSV in which no text is taken for a formula */
    ROWS_ARROW,
    ROWS_PARQUET,
};

/* A Parquet file starts and ends with the first; an Arrow stream ends with the second. */
#define PARQUET_MAGIC "PAR1"
#define ARROW_END     "\377\377\377\377\0\0\0\0"

static inline bool row_format_is_document(enum row_format format)
{
    return format >= ROWS_JSON && format <= ROWS_PARQUET;
}

/* The punctuation of COPY's text and CSV formats. */
struct pg_copy_style {
    char delimiter;
    char quote;
    char escape;
    char null[64];
    size_t null_length;
};

struct row_layout {
    enum row_format format;

    /* For ROWS_DATA, as in Bind: no entry means text, and one stands for every column. */
    const bool *binary;
    size_t binary_count;

    /* For ROWS_COPY_TEXT and ROWS_COPY_CSV. */
    const struct pg_copy_style *style;
    const bool *quoted; /* for each column, whether CSV always quotes it; NULL for none */
};

#endif
