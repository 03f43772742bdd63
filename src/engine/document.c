#include "engine/document.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "pg/message.h"

static const struct document_format *const formats[] = {
    [ROWS_JSON] = &json_format,
    [ROWS_CSV] = &csv_format,
    [ROWS_SPREADSHEET] = &spreadsheet_format,
    [ROWS_ARROW] = &arrow_format,
    [ROWS_PARQUET] = &parquet_format,
};

struct document *document_new(struct connection *connection, duckdb_v2_schema_handle schema,
                              enum row_format format)
{
    idx_t count = 0;
    duckdb_v2_schema_get_count(schema, &count, NULL);
    struct document *document = memory_new(1, sizeof *document);
    document->format = formats[format];
    document->connection = connection;
    document->columns = memory_new(count, sizeof *document->columns);
    document->count = count;
    document->state = memory_new(1, document->format->state_size);
    for (size_t i = 0; i < count; i++) {
        duckdb_v2_identifier_t name;
        duckdb_v2_logical_type_handle type = NULL;
        duckdb_v2_schema_get_field(schema, i, &name, &type, NULL);
        column_init(&document->columns[i], type);
        document->columns[i].name = memory_copy(name.ptr, name.len);
    }
    return document;
}

static bool begin(struct document *document, struct buffer *out, struct error *err)
{
    bool begun = document->begun;
    document->begun = true;
    return begun || document->format->begin(document, out, err);
}

static bool load_chunk(struct document *document, duckdb_v2_data_chunk_handle chunk,
                       struct error *err)
{
    for (size_t i = 0; i < document->count; i++) {
        if (!column_load_from(&document->columns[i], document->connection->factory, chunk, i, err))
            return false;
    }
    return true;
}

/* Drops the message if it failed or stayed empty. */
static bool end_message(struct buffer *out, size_t start, bool ok, struct error *err)
{
    if (ok && out->length - start > GIB)
        ok = error_set(err, SQLSTATE_PROGRAM_LIMIT, "cannot send a row of more than 1 GB");
    if (ok && out->length - start > PG_HEADER_SIZE)
        pg_end(out, start + 1);
    else
        out->length = start;
    return ok;
}

bool document_write(struct document *document, duckdb_v2_data_chunk_handle chunk, size_t *row,
                    size_t end, struct buffer *out, size_t enough, struct error *err)
{
    size_t start = out->length;
    size_t first = *row;
    pg_begin(out, 'd');
    bool ok = begin(document, out, err) &&
              (document->within_chunk || load_chunk(document, chunk, err)) &&
              document->format->add_rows(document, row, end, out, enough, err);
    document->rows += *row - first;
    document->within_chunk = *row < end;
    return end_message(out, start, ok, err);
}

bool document_finish(struct document *document, struct buffer *out, struct error *err)
{
    size_t start = out->length;
    pg_begin(out, 'd');
    bool ok = begin(document, out, err) &&
              (!document->format->finish || document->format->finish(document, out, err));
    return end_message(out, start, ok, err);
}

void document_free(struct document *document)
{
    if (!document)
        return;
    if (document->format->clear)
        document->format->clear(document);
    for (size_t i = 0; i < document->count; i++)
        column_clear(&document->columns[i]);
    free(document->columns);
    free(document->state);
    free(document);
}

char *document_child_name(const struct column *parent, size_t index, bool is_entry)
{
    if (is_entry)
        return text_copy(index == 0 ? "key" : "value");
    if (parent->kind == KIND_LIST || parent->kind == KIND_MAP)
        return text_copy(parent->kind == KIND_LIST ? "element" : "key_value");
    const char *name = parent->children[index].name;
    return *name ? text_copy(name) : text_format("element%zu", index + 1);
}
