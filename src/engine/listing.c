#include "engine/listing.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/parsed.h"
#include "engine/pile.h"

#define SCAN_FUNCTION "brood_listing"

struct listing {
    atomic_size_t references;
    duckdb_v2_schema_handle schema;
    struct pile pile;
};

struct scan {
    struct listing *listing;
    struct pile_reader reader;
    duckdb_v2_data_chunk_handle chunk;
};

static struct {
    const char *database;
    const char *schema;
    listing_finder *find;
} home;

/* From the choice of a listing to the binding of its scan, which follows at once. */
static _Thread_local struct listing *chosen;

struct listing *listing_make(struct connection *connection, const char *macro, struct error *err)
{
    char *sql = text_format("FROM %s.%s.%s()", home.database, home.schema, macro);
    struct statement *statement = statement_parse(connection, sql, strlen(sql), err);
    free(sql);
    if (!statement || !connection_make_way(connection, err)) {
        statement_free(statement);
        return NULL;
    }

    struct listing *listing = memory_new(1, sizeof *listing);
    listing->references = 1;
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_result_handle source = NULL;
    duckdb_v2_data_chunk_handle chunk = NULL;
    bool failed =
        duckdb_v2_statement_execute(connection->handle, statement->parsed, NULL, NULL, 0, &source,
                                    &info) ||
        duckdb_v2_result_get_schema(source, &listing->schema, &info) ||
        duckdb_v2_result_fetch_chunk(source, &chunk, &info) ||
        !pile_fill(&listing->pile, connection->factory, listing->schema, chunk, source, &info);
    duckdb_v2_result_destroy(&source);
    statement_free(statement);
    if (!failed)
        return listing;
    listing_release(listing);
    engine_fail(&info, err);
    err->position = 0; /* it is not in any text of the user's */
    return NULL;
}

struct listing *listing_retain(struct listing *listing)
{
    if (listing)
        listing->references++;
    return listing;
}

void listing_release(struct listing *listing)
{
    if (!listing || --listing->references > 0)
        return;
    pile_clear(&listing->pile);
    duckdb_v2_schema_destroy(&listing->schema);
    free(listing);
}

/* Scanning */

static void release(void *listing)
{
    listing_release(listing);
}

static void bind_scan(duckdb_v2_function_bind_info_handle call,
                      duckdb_v2_table_function_bind_info_handle table,
                      UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    struct listing *listing = chosen;
    chosen = NULL;
    if (!listing) {
        struct error err;
        error_set(&err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "permission denied for function " SCAN_FUNCTION);
        engine_raise(info, &err);
        return;
    }
    idx_t count = 0;
    bool failed = duckdb_v2_function_bind_set_bind_data(
                      call, &(duckdb_v2_opaque){.ptr = listing, .destroy = release}, info) ||
                  duckdb_v2_column_data_collection_row_count(listing->pile.rows, &count, info) ||
                  duckdb_v2_table_function_bind_set_cardinality(table, count, true, info);
    for (size_t i = 0; !failed && i < listing->pile.width; i++) {
        duckdb_v2_str name;
        duckdb_v2_logical_type_handle type;
        failed = duckdb_v2_schema_get_field(listing->schema, i, &name, &type, info) ||
                 duckdb_v2_table_function_bind_add_result_column(table, &name, type, info);
    }
}

static void scan_free(void *data)
{
    struct scan *scan = data;
    duckdb_v2_data_chunk_destroy(&scan->chunk);
    pile_reader_clear(&scan->reader);
    listing_release(scan->listing);
    free(scan);
}

static void start_scan(duckdb_v2_table_function_init_global_info_handle call,
                       UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *listing = NULL;
    if (duckdb_v2_table_function_init_global_get_bind_data(call, &listing, info))
        return;
    struct scan *scan = memory_new(1, sizeof *scan);
    scan->listing = listing_retain(listing);
    duckdb_v2_table_function_init_global_set_global_state(
        call, &(duckdb_v2_opaque){.ptr = scan, .destroy = scan_free}, info);
}

static void continue_scan(duckdb_v2_table_function_exec_info_handle call,
                          duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *data = NULL;
    duckdb_v2_factory_handle factory = NULL;
    duckdb_v2_data_chunk_handle output = NULL;
    idx_t width = 0;
    if (duckdb_v2_table_function_exec_get_global_state(call, &data, info) ||
        duckdb_v2_table_function_exec_get_output_chunk(call, &output, info) ||
        duckdb_v2_table_function_exec_get_column_count(call, &width, info) ||
        duckdb_v2_context_get_factory(context, &factory, info))
        return;

    struct scan *scan = data;
    bool failed = pile_read(&scan->listing->pile, &scan->reader, factory, &scan->chunk, info);
    for (idx_t i = 0; !failed && scan->chunk && i < width; i++) {
        idx_t column = 0;
        duckdb_v2_vector_handle from = NULL, to = NULL;
        failed = duckdb_v2_table_function_exec_get_column_index(call, i, &column, info) ||
                 duckdb_v2_data_chunk_get_vector(scan->chunk, column, &from, info) ||
                 duckdb_v2_data_chunk_get_vector(output, i, &to, info) ||
                 duckdb_v2_vector_reference(to, from, info);
    }
}

/* Standing in for a table */

/* The last part of a name in the home schema, which the caller frees. NULL for any other name. */
static char *macro_named(duckdb_v2_qname_handle name)
{
    idx_t count = 0;
    char *parts[3] = {0};
    duckdb_v2_qname_get_part_count(name, &count, NULL);
    for (size_t i = 0; count == COUNT_OF(parts) && i < count; i++) {
        duckdb_v2_str part;
        duckdb_v2_qname_get_part(name, i, &part, NULL);
        parts[i] = memory_copy(part.ptr, part.len);
    }
    bool is_home = text_equal(parts[0], home.database) && text_equal(parts[1], home.schema);
    char *macro = is_home ? text_copy(parts[2]) : NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        free(parts[i]);
    return macro;
}

static void stand_in(duckdb_v2_replacement_scan_info_handle call,
                     UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    duckdb_v2_qname_handle name = NULL;
    if (duckdb_v2_replacement_scan_get_name(call, &name, info))
        return;
    char *macro = macro_named(name);
    struct listing *listing = macro ? home.find(macro) : NULL;
    if (listing) {
        duckdb_v2_str parts[] = {*ENGINE_TEXT("system"), *ENGINE_TEXT("main"),
                                 *ENGINE_TEXT(SCAN_FUNCTION)};
        duckdb_v2_qname_destroy(&name);
        duckdb_v2_qname_create(parts, COUNT_OF(parts), &name, NULL);
        listing_release(chosen);
        chosen = listing_retain(listing);
    }
    if (macro)
        duckdb_v2_replacement_scan_set_function_name(call, name, info);
    duckdb_v2_qname_destroy(&name);
    free(macro);
}

bool listing_define_tables(const char *database, const char *schema, listing_finder *find,
                           struct error *err)
{
    home.database = database;
    home.schema = schema;
    home.find = find;
    struct connection *connection = connection_open(err);
    if (!connection)
        return false;

    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_table_function_handle function = NULL;
    duckdb_v2_replacement_scan_handle replacement = NULL;
    bool failed =
        duckdb_v2_table_function_create(connection->factory, &function, &info) ||
        duckdb_v2_table_function_set_name(function, ENGINE_TEXT(SCAN_FUNCTION), &info) ||
        duckdb_v2_table_function_set_projection_pushdown(function, true, &info) ||
        duckdb_v2_table_function_set_bind_callback(function, bind_scan, &info) ||
        duckdb_v2_table_function_set_init_global_callback(function, start_scan, &info) ||
        duckdb_v2_table_function_set_exec_callback(function, continue_scan, &info) ||
        duckdb_v2_connection_register_table_function(connection->handle, function, &info) ||
        duckdb_v2_replacement_scan_create(connection->factory, &replacement, &info) ||
        duckdb_v2_replacement_scan_set_callback(replacement, stand_in, &info) ||
        duckdb_v2_instance_register_replacement_scan(engine_instance(), replacement, &info);
    duckdb_v2_replacement_scan_destroy(&replacement);
    duckdb_v2_table_function_destroy(&function);
    connection_close(connection);
    return failed ? engine_fail(&info, err) : true;
}
