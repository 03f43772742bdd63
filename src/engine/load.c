/* In DuckDB 2.0.0, an ordered parallel INSERT or CREATE TABLE AS of no rows leaves an empty row
 * group in the transaction. A small insert fills it, but a bulk one goes behind it, and scans stop
 * there: the rows are hidden until a checkpoint. So an INSERT here that may have no rows is not of
 * that kind, and a load starts with small INSERTs until one of them has stored a row. */
#include "engine/load.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/filler.h"
#include "engine/parsed.h"
#include "engine/result.h"
#include "engine/table.h"
#include "pg/scan.h"
#include "sql/quote.h"

#define FUNCTION_NAME "brood_copy_rows"

/* A block is one of DuckDB's row groups, which its thread can compress and write at once. */
#define BLOCK_ROWS  122880
#define FIRST_ROWS  2048
#define BLOCK_BYTES (16 * MIB)
#define MAX_THREADS 8

/* Input is taken in steps, so that little is left over when a block is full. */
#define INPUT_STEP (128 * KIB)

/* How long one of DuckDB's threads may wait for a block. */
#define PATIENCE (250 * MILLISECOND)

struct load {
    const struct load_plan *plan;
    struct filler_plan fields;
    struct buffer sql;

    pthread_mutex_t lock; /* during an INSERT, for all that follows */
    load_reader *read;
    void *client;
    struct reader unread;
    bool input_ended;
    struct pg_copy_cutter cutter;
    bool flowing; /* the INSERT may take more blocks */
    uint64_t blocks_taken;
    bool failed;
    struct error failure;
};

/* One thread of an INSERT. */
struct worker {
    struct load *load;
    struct filler *filler;
    struct pg_copy_block block;
    uint64_t block_number;
    size_t row;
};

/* DuckDB binds a statement on the thread that starts it. So no SQL can reach another's load. */
static _Thread_local struct load *starting;

/* The stream */

static bool is_ready(const struct load *load)
{
    return pg_copy_is_full(&load->cutter) || (load->input_ended && load->cutter.ended);
}

static enum load_input feed(struct load *load, bool patient, struct error *err)
{
    enum load_input input = INPUT_DATA;
    if (!load->unread.left && !load->input_ended)
        input = load->read(load->client, patient, &load->unread, err);
    load->input_ended |= input == INPUT_ENDED;
    size_t step = MIN(load->unread.left, INPUT_STEP);
    buffer_add(&load->cutter.block.bytes, reader_take(&load->unread, step), step);
    if (input != INPUT_FAILED && !pg_copy_cut(&load->cutter, load->input_ended, err))
        input = INPUT_FAILED;
    if (input == INPUT_FAILED)
        filler_locate(&load->fields, load->cutter.line + 1, NULL, err);
    return input;
}

/* Reads until a block is ready, or without patience until that takes too long. */
static bool gather(struct load *load, bool patient, struct error *err)
{
    int64_t deadline = clock_steady() + PATIENCE;
    while (!is_ready(load) && (patient || clock_steady() < deadline)) {
        enum load_input input = feed(load, patient, err);
        if (input == INPUT_FAILED || input == INPUT_STALLED)
            return input == INPUT_STALLED;
    }
    return true;
}

static bool match_header(const struct filler_plan *plan, struct pg_copy_block *block,
                         struct error *err)
{
    size_t count = block->count ? plan->count : 0;
    struct pg_copy_field *fields = memory_new(plan->count, sizeof *fields);
    bool ok = !count || pg_copy_split(&plan->splitter, block, 0, fields, &count, err);
    if (ok && count != plan->count)
        ok = error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                       "wrong number of fields in header line: got %zu, expected %zu", count,
                       plan->count);
    for (size_t i = 0; ok && i < count; i++) {
        if (!scan_is(reader_of(fields[i].bytes, fields[i].length), plan->columns[i].name))
            ok = error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                           "column name mismatch in header line field %zu: expected \"%s\"", i + 1,
                           plan->columns[i].name);
    }
    free(fields);
    return ok || filler_locate(plan, 1, NULL, err);
}

bool load_wait(struct load *load, struct error *err)
{
    if (load->cutter.block_rows == 1) {
        struct pg_copy_block header = {0};
        if (!gather(load, true, err))
            return false;
        pg_copy_take(&load->cutter, &header);
        bool ok = load->plan->header != HEADER_MATCHED || match_header(&load->fields, &header, err);
        pg_copy_block_free(&header);
        if (!ok)
            return false;
        load->cutter.block_rows = FIRST_ROWS;
    }
    return load->flowing = gather(load, true, err);
}

bool load_is_done(const struct load *load)
{
    return load->input_ended && load->cutter.ended && load->cutter.block.count == 0;
}

/* The table function */

/* With the lock held. The first failure is kept whole, since DuckDB would pass on only its text. */
static void fail(struct load *load, const struct error *err, duckdb_v2_error_info_handle *info)
{
    if (!load->failed)
        load->failure = *err;
    load->failed = true;
    load->flowing = false;
    engine_raise(info, err);
}

/* Otherwise the rows count as unordered, and one thread keeps their order. */
static bool is_parallel(const struct load *load)
{
    return load->flowing && !load->plan->condition;
}

static void bind_rows(duckdb_v2_function_bind_info_handle call,
                      duckdb_v2_table_function_bind_info_handle table,
                      UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    if (!starting) {
        struct error err;
        error_set(&err, SQLSTATE_WRONG_STATE, FUNCTION_NAME "() can only be called by COPY");
        engine_raise(info, &err);
        return;
    }
    const struct filler_plan *fields = &starting->fields;
    bool failed =
        duckdb_v2_function_bind_set_bind_data(call, &(duckdb_v2_opaque){.ptr = starting}, info) ||
        (!is_parallel(starting) && duckdb_v2_table_function_bind_set_order_preservation(
                                       table, DUCKDB_V2_ORDER_PRESERVATION_NO_ORDER, info));
    for (size_t i = 0; !failed && i < fields->count; i++)
        failed = duckdb_v2_table_function_bind_add_result_column(
            table, ENGINE_TEXT(fields->columns[i].name), fields->columns[i].type, info);
}

static void start_scan(duckdb_v2_table_function_init_global_info_handle call,
                       UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *load;
    if (!duckdb_v2_table_function_init_global_get_bind_data(call, &load, info))
        duckdb_v2_table_function_init_global_set_max_threads(
            call, is_parallel(load) ? MAX_THREADS : 1, info);
}

static void free_worker(void *data)
{
    struct worker *worker = data;
    filler_free(worker->filler);
    pg_copy_block_free(&worker->block);
    free(worker);
}

static void start_worker(duckdb_v2_table_function_init_local_info_handle call,
                         UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *load;
    if (duckdb_v2_table_function_init_local_get_bind_data(call, &load, info))
        return;
    struct worker *worker = memory_new(1, sizeof *worker);
    worker->load = load;
    worker->filler = filler_new(&worker->load->fields);
    duckdb_v2_table_function_init_local_set_local_state(
        call, &(duckdb_v2_opaque){.ptr = worker, .destroy = free_worker}, info);
}

static void claim_block(duckdb_v2_table_function_claim_batch_info_handle call,
                        UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    struct worker *worker;
    if (duckdb_v2_table_function_claim_batch_get_local_state(call, (void **)&worker, info))
        return;
    struct load *load = worker->load;
    struct error err;

    pthread_mutex_lock(&load->lock);
    if (load->flowing && !gather(load, false, &err))
        fail(load, &err, info);
    load->flowing &= is_ready(load) && !load_is_done(load);
    if (load->flowing) {
        pg_copy_take(&load->cutter, &worker->block);
        worker->block_number = load->blocks_taken++;
        worker->row = 0;
        load->flowing = load->cutter.block_rows == BLOCK_ROWS;
        duckdb_v2_table_function_claim_batch_set_claimed(call, true, info);
    }
    pthread_mutex_unlock(&load->lock);
}

static void convert_rows(duckdb_v2_table_function_exec_info_handle call,
                         duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    struct worker *worker;
    duckdb_v2_factory_handle factory;
    duckdb_v2_data_chunk_handle chunk;
    struct error err;
    if (duckdb_v2_table_function_exec_get_local_state(call, (void **)&worker, info) ||
        duckdb_v2_table_function_exec_get_output_chunk(call, &chunk, info) ||
        duckdb_v2_context_get_factory(context, &factory, info) ||
        filler_fill(worker->filler, factory, &worker->block, &worker->row, chunk, &err))
        return;
    pthread_mutex_lock(&worker->load->lock);
    fail(worker->load, &err, info);
    pthread_mutex_unlock(&worker->load->lock);
}

/* By these numbers DuckDB keeps the rows in order. */
static void number_block(duckdb_v2_table_function_partition_data_info_handle call,
                         UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    struct worker *worker;
    if (!duckdb_v2_table_function_partition_data_get_local_state(call, (void **)&worker, info))
        duckdb_v2_table_function_partition_data_set_batch_index(call, worker->block_number, info);
}

bool load_define_function(struct connection *connection, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_table_function_handle function = NULL;
    bool failed =
        duckdb_v2_table_function_create(connection->factory, &function, &info) ||
        duckdb_v2_table_function_set_name(function, ENGINE_TEXT(FUNCTION_NAME), &info) ||
        duckdb_v2_table_function_set_bind_callback(function, bind_rows, &info) ||
        duckdb_v2_table_function_set_init_global_callback(function, start_scan, &info) ||
        duckdb_v2_table_function_set_init_local_callback(function, start_worker, &info) ||
        duckdb_v2_table_function_set_claim_batch_callback(function, claim_block, &info) ||
        duckdb_v2_table_function_set_exec_callback(function, convert_rows, &info) ||
        duckdb_v2_table_function_set_partition_data_callback(function, number_block, &info) ||
        duckdb_v2_connection_register_table_function(connection->handle, function, &info);
    duckdb_v2_table_function_destroy(&function);
    return !failed || engine_fail(&info, err);
}

/* The statement */

bool load_insert(struct load *load, struct statement *statement, uint64_t *count, struct error *err)
{
    if (load_is_done(load))
        return true;
    starting = load;
    struct result *result = result_open(statement, NULL, 0, err);
    starting = NULL;
    if (!result) {
        if (load->failed)
            *err = load->failure;
        return false;
    }
    *count += result_count(result);
    if (result_count(result) > 0)
        load->cutter.block_rows = BLOCK_ROWS;
    result_free(result);
    return true;
}

/* DuckDB resolves the names, and tells the types. */
static bool find_columns(struct load *load, struct connection *connection, const json_t *names,
                         struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT ");
    table_add_names(&sql, names, ", ");
    buffer_add_text(&sql, " FROM ");
    table_add_names(&sql, load->plan->table, ".");
    struct statement *statement = statement_parse(connection, sql.data, sql.length, err);
    buffer_free(&sql);
    if (!statement)
        return false;

    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_schema_handle schema = NULL;
    bool failed =
        duckdb_v2_statement_bind(connection->handle, statement->parsed, &schema, NULL, &info);
    for (size_t i = 0; !failed && i < load->fields.count; i++) {
        duckdb_v2_identifier_t name;
        duckdb_v2_logical_type_handle type = NULL;
        duckdb_v2_schema_get_field(schema, i, &name, &type, NULL);
        column_init(&load->fields.columns[i], type);
        load->fields.columns[i].name = text_copy(json_string_value(json_array_get(names, i)));
    }
    duckdb_v2_schema_destroy(&schema);
    statement_free(statement);
    return !failed || engine_fail(&info, err);
}

static void write_sql(struct load *load, const json_t *names)
{
    struct buffer *sql = &load->sql;
    buffer_add_text(sql, "INSERT INTO ");
    table_add_names(sql, load->plan->table, ".");
    buffer_add_text(sql, " (");
    table_add_names(sql, names, ", ");
    buffer_add_text(sql, ") SELECT * FROM system.main." FUNCTION_NAME "() AS ");
    sql_add_name(sql, load->fields.table);
    if (load->plan->condition)
        buffer_printf(sql, " WHERE (%s)", load->plan->condition);
    buffer_text(sql);
}

struct load *load_new(struct connection *connection, const struct load_plan *plan,
                      load_reader *read, void *client, struct error *err)
{
    json_auto_t *stored = table_stored_columns(connection, plan->table, err);
    if (!stored)
        return NULL;
    const json_t *names = plan->columns ? plan->columns : stored;
    size_t count = json_array_size(names);

    struct load *load = memory_new(1, sizeof *load);
    *load = (struct load){
        .plan = plan,
        .fields = {.table = json_string_value(
                       json_array_get(plan->table, json_array_size(plan->table) - 1)),
                   .count = count,
                   .columns = memory_new(count, sizeof *load->fields.columns),
                   .never_null = memory_new(count, sizeof(bool)),
                   .quoted_nulls = memory_new(count, sizeof(bool))},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .read = read,
        .client = client,
        .cutter = {.format = plan->format,
                   .style = plan->style,
                   .block_rows = plan->header == HEADER_NONE ? FIRST_ROWS : 1,
                   .block_bytes = BLOCK_BYTES},
    };
    pg_copy_splitter_init(&load->fields.splitter, plan->format, &plan->style);
    write_sql(load, names);
    if (find_columns(load, connection, names, err) &&
        table_mark_columns(names, "FORCE_NOT_NULL", plan->never_null, load->fields.never_null,
                           err) &&
        table_mark_columns(names, "FORCE_NULL", plan->quoted_nulls, load->fields.quoted_nulls, err))
        return load;
    load_free(load);
    return NULL;
}

void load_free(struct load *load)
{
    if (!load)
        return;
    for (size_t i = 0; i < load->fields.count; i++)
        column_clear(&load->fields.columns[i]);
    free(load->fields.columns);
    free(load->fields.never_null);
    free(load->fields.quoted_nulls);
    pg_copy_block_free(&load->cutter.block);
    buffer_free(&load->sql);
    pthread_mutex_destroy(&load->lock);
    free(load);
}

size_t load_column_count(const struct load *load)
{
    return load->fields.count;
}

const char *load_sql(const struct load *load)
{
    return load->sql.data;
}
