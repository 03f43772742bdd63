#include "engine/encoder.h"

#include "base/error.h"
#include "base/memory.h"
#include "engine/writer.h"
#include "pg/copy.h"
#include "pg/message.h"

/* Postgres sends no larger message, so clients need not take one. */
#define MAX_ROW_BYTES GIB

struct output {
    struct column column;
    bool binary;
    bool always_quoted;
    bool never_escaped;
};

struct encoder {
    enum row_format format;
    struct writer writer;
    struct pg_copy_writer copy;
    bool owes_signature;
    bool within_chunk; /* the last call stopped early, so the views still hold */
    size_t count;
    struct output outputs[];
};

struct pg_type encoder_type_of(duckdb_v2_logical_type_handle type, bool oids)
{
    struct column column;
    column_init(&column, type);
    if (oids)
        column_use_oids(&column);
    struct pg_type pg = column.pg;
    column_clear(&column);
    return pg;
}

static void init_output(struct encoder *encoder, size_t index, duckdb_v2_logical_type_handle type,
                        const struct row_layout *layout)
{
    struct output *output = &encoder->outputs[index];
    column_init(&output->column, type);
    output->binary = layout->format == ROWS_COPY_BINARY ||
                     (layout->binary_count && layout->binary[layout->binary_count > 1 ? index : 0]);
    output->always_quoted = layout->quoted && layout->quoted[index];
    output->never_escaped = encoder->copy.spares_numbers && !output->always_quoted &&
                            output->column.kind >= KIND_BIT && output->column.kind < KIND_LIST;
}

struct encoder *encoder_new(struct connection *connection, duckdb_v2_schema_handle schema,
                            const struct row_layout *layout, bool oids, struct error *err)
{
    idx_t count = 0;
    duckdb_v2_schema_get_count(schema, &count, NULL);
    if (layout->binary_count > 1 && layout->binary_count != count) {
        error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                  "bind message has %zu result formats but query has %zu columns",
                  layout->binary_count, (size_t)count);
        return NULL;
    }
    if (count > INT16_MAX) {
        error_set(err, SQLSTATE_PROGRAM_LIMIT, "a row can have at most %d columns", INT16_MAX);
        return NULL;
    }

    struct encoder *encoder = memory_new(1, sizeof *encoder + count * sizeof *encoder->outputs);
    encoder->format = layout->format;
    encoder->count = count;
    encoder->owes_signature = layout->format == ROWS_COPY_BINARY;
    encoder->writer.connection = connection;
    if (layout->format == ROWS_COPY_TEXT || layout->format == ROWS_COPY_CSV) {
        encoder->writer.nanoseconds = true;
        pg_copy_writer_init(&encoder->copy, layout->format, layout->style, count);
    }
    for (size_t i = 0; i < count; i++) {
        duckdb_v2_identifier_t name;
        duckdb_v2_logical_type_handle type = NULL;
        duckdb_v2_schema_get_field(schema, i, &name, &type, NULL);
        init_output(encoder, i, type, layout);
        if (oids)
            column_use_oids(&encoder->outputs[i].column);
    }
    return encoder;
}

/* A DataRow and a row of binary COPY are laid out alike. */
static bool add_counted_fields(struct encoder *encoder, size_t row, struct buffer *out,
                               struct error *err)
{
    buffer_add_u16(out, (uint16_t)encoder->count);
    for (size_t i = 0; i < encoder->count; i++) {
        const struct column *column = &encoder->outputs[i].column;
        size_t slot = column_slot(column, row);
        if (encoder->outputs[i].binary || column_is_null(column, slot)) {
            if (!writer_add_binary(&encoder->writer, column, slot, err))
                return false;
            continue;
        }
        buffer_add_u32(out, 0);
        size_t start = out->length;
        writer_add_text(&encoder->writer, column, slot);
        buffer_patch_u32(out, start - 4, (uint32_t)(out->length - start));
    }
    return true;
}

static void add_delimited_fields(struct encoder *encoder, size_t row, struct buffer *out)
{
    const struct pg_copy_writer *copy = &encoder->copy;
    for (size_t i = 0; i < encoder->count; i++) {
        const struct output *output = &encoder->outputs[i];
        size_t slot = column_slot(&output->column, row);
        size_t start = out->length;
        if (column_is_null(&output->column, slot)) {
            buffer_add(out, copy->style.null, copy->style.null_length);
        } else {
            writer_add_text(&encoder->writer, &output->column, slot);
            if (!output->never_escaped)
                pg_copy_escape(copy, out, start, output->always_quoted);
        }
        buffer_add_u8(out, i + 1 < encoder->count ? (uint8_t)copy->style.delimiter : '\n');
    }
}

static bool add_row(struct encoder *encoder, size_t row, struct buffer *out, struct error *err)
{
    size_t begun = pg_begin(out, encoder->format == ROWS_DATA ? 'D' : 'd');
    if (encoder->owes_signature)
        pg_copy_add_signature(out);
    encoder->owes_signature = false;
    if (encoder->format == ROWS_COPY_TEXT || encoder->format == ROWS_COPY_CSV)
        add_delimited_fields(encoder, row, out);
    else if (!add_counted_fields(encoder, row, out, err))
        return false;
    if (out->length - begun > MAX_ROW_BYTES)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "cannot send a row of more than 1 GB");
    pg_end(out, begun);
    return true;
}

static bool load_chunk(struct encoder *encoder, duckdb_v2_data_chunk_handle chunk,
                       struct error *err)
{
    duckdb_v2_factory_handle factory = connection_factory(encoder->writer.connection);
    for (size_t i = 0; i < encoder->count; i++) {
        if (!column_load_from(&encoder->outputs[i].column, factory, chunk, i, err))
            return false;
    }
    return true;
}

bool encoder_write(struct encoder *encoder, duckdb_v2_data_chunk_handle chunk, size_t *row,
                   size_t end, struct buffer *out, size_t enough, struct error *err)
{
    if (!encoder->within_chunk && !load_chunk(encoder, chunk, err))
        return false;
    encoder->within_chunk = false;
    encoder->writer.out = out;
    for (; *row < end && out->length < enough; ++*row) {
        size_t whole = out->length;
        if (!add_row(encoder, *row, out, err)) {
            out->length = whole;
            return false;
        }
    }
    encoder->within_chunk = *row < end;
    return true;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    for (size_t i = 0; i < encoder->count; i++)
        column_clear(&encoder->outputs[i].column);
    writer_clear(&encoder->writer);
    free(encoder);
}
