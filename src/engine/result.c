#include "engine/result.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "engine/document.h"
#include "engine/encoder.h"
#include "engine/parsed.h"
#include "engine/pile.h"

struct result {
    struct connection *connection;
    duckdb_v2_schema_handle schema;
    struct shape shape;
    struct encoder *encoder;
    struct document *document; /* in the encoder's place */
    bool uses_oids;
    uint64_t count;
    int64_t bound_at;

    /* Rows come from `chunk`, then from `source` or `aside`. Without a chunk none are left. */
    duckdb_v2_data_chunk_handle chunk;
    size_t row;
    size_t chunk_size;
    duckdb_v2_result_handle source;
    struct pile aside;
    struct pile_reader aside_reader;
    struct error *loss; /* why the rows after `chunk` cannot be had */
};

static void close_source(struct result *result)
{
    duckdb_v2_result_destroy(&result->source);
    if (result->connection->running == result)
        result->connection->running = NULL;
}

static void end_rows(struct result *result)
{
    duckdb_v2_data_chunk_destroy(&result->chunk);
    close_source(result);
    pile_reader_clear(&result->aside_reader);
    pile_clear(&result->aside);
}

/* Remembers the failure, so that a reader who tries again never takes it for the end. */
static bool lose_rows(struct result *result, const struct error *err)
{
    close_source(result);
    free(result->loss);
    result->loss = memory_new(1, sizeof *result->loss);
    *result->loss = *err;
    return false;
}

static bool next_chunk(struct result *result, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    DUCKDB_V2_ERROR code = DUCKDB_V2_ERROR_NONE;
    duckdb_v2_data_chunk_destroy(&result->chunk);
    if (result->loss) {
        *err = *result->loss;
        return false;
    }
    if (result->source)
        code = duckdb_v2_result_fetch_chunk(result->source, &result->chunk, &info);
    else if (result->aside.rows)
        code = pile_read(&result->aside, &result->aside_reader, result->connection->factory,
                         &result->chunk, &info);

    idx_t size = 0;
    if (result->chunk)
        duckdb_v2_data_chunk_get_size(result->chunk, &size, NULL);
    else
        end_rows(result);
    result->row = 0;
    result->chunk_size = size;
    return !code || engine_fail(&info, err) || lose_rows(result, err);
}

static bool read_shape(struct result *result, uint64_t fingerprint, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    if (duckdb_v2_result_get_schema(result->source, &result->schema, &info))
        return engine_fail(&info, err);
    shape_read(&result->shape, result->schema, result->uses_oids);
    if (fingerprint && fingerprint != result->shape.fingerprint)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, RESULT_SHAPE_CHANGED);
    return true;
}

/* A statement that returns no rows answers with the number that it changed, or with nothing. */
static bool read_count(struct result *result, struct error *err)
{
    DUCKDB_V2_RESULT_TYPE type = DUCKDB_V2_RESULT_TYPE_QUERY_RESULT;
    duckdb_v2_result_get_result_type(result->source, &type, NULL);
    if (type == DUCKDB_V2_RESULT_TYPE_QUERY_RESULT)
        return true;

    if (!next_chunk(result, err))
        return false;
    if (result->chunk_size > 0) {
        duckdb_v2_vector_handle vector = NULL;
        duckdb_v2_data_chunk_get_vector(result->chunk, 0, &vector, NULL);
        char *count = engine_vector_text(vector, 0);
        result->count = count ? strtoull(count, NULL, 10) : 0;
        free(count);
    }
    return true;
}

struct result *result_open(struct statement *statement, const struct arguments *arguments,
                           uint64_t fingerprint, struct error *err)
{
    struct result *result = memory_new(1, sizeof *result);
    result->connection = statement->connection;
    result->uses_oids = statement->uses_oids;
    bool bound = statement_submit(statement, arguments, &result->source, err) &&
                 source_reach_last_step(result->source, err);
    result->bound_at = clock_steady();
    if (!bound || !read_shape(result, fingerprint, err) || !read_count(result, err) ||
        !next_chunk(result, err)) {
        result_free(result);
        return NULL;
    }
    if (result->source)
        result->connection->running = result;
    return result;
}

void result_free(struct result *result)
{
    if (!result)
        return;
    end_rows(result);
    encoder_free(result->encoder);
    document_free(result->document);
    shape_clear(&result->shape);
    duckdb_v2_schema_destroy(&result->schema);
    free(result->loss);
    free(result);
}

const struct shape *result_shape(const struct result *result)
{
    return &result->shape;
}

int64_t result_bound_at(const struct result *result)
{
    return result->bound_at;
}

uint64_t result_count(const struct result *result)
{
    return result->count;
}

bool result_has_rows(const struct result *result)
{
    return result->chunk || result->loss;
}

bool result_set_layout(struct result *result, const struct row_layout *layout, struct error *err)
{
    document_free(result->document);
    result->document = NULL;
    if (row_format_is_document(layout->format)) {
        result->document = document_new(result->connection, result->schema, layout->format);
        return true;
    }
    encoder_free(result->encoder);
    result->encoder =
        encoder_new(result->connection, result->schema, layout, result->uses_oids, err);
    return result->encoder != NULL;
}

static bool encode(struct result *result, size_t end, struct buffer *out, size_t enough,
                   struct error *err)
{
    if (result->document)
        return document_write(result->document, result->chunk, &result->row, end, out, enough, err);
    return encoder_write(result->encoder, result->chunk, &result->row, end, out, enough, err);
}

bool result_write(struct result *result, uint64_t most, struct buffer *out, size_t enough,
                  struct error *err)
{
    if (!result->chunk)
        return next_chunk(result, err);
    size_t first = result->row;
    size_t end = first + MIN(most, result->chunk_size - first);
    if (!out)
        result->row = end;
    else if (!encode(result, end, out, enough, err)) {
        end_rows(result);
        return lose_rows(result, err);
    }
    result->count += result->row - first;
    return result->row < result->chunk_size || next_chunk(result, err);
}

bool result_finish_document(struct result *result, struct buffer *out, struct error *err)
{
    return document_finish(result->document, out, err);
}

bool result_set_aside(struct result *result, struct error *err)
{
    if (!result->source)
        return true;
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_data_chunk_handle chunk = NULL;
    bool ok = !duckdb_v2_result_fetch_chunk(result->source, &chunk, &info) &&
              (!chunk || pile_fill(&result->aside, result->connection->factory, result->schema,
                                   chunk, result->source, &info));
    close_source(result);
    if (ok)
        return true;

    pile_clear(&result->aside);
    engine_fail(&info, err);
    err->position = 0; /* the caller may be running another statement */
    return lose_rows(result, err);
}
