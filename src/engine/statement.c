#include "engine/statement.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/decoder.h"
#include "engine/parsed.h"
#include "pg/format.h"

#define MAX_PARAMETERS UINT16_MAX /* the protocol counts them in 16 bits */

static enum statement_kind kind_of(const struct statement *statement)
{
    DUCKDB_V2_STATEMENT_TYPE type = DUCKDB_V2_STATEMENT_TYPE_INVALID;
    duckdb_v2_sql_statement_get_type(statement->parsed, &type, NULL);
    struct lexer sql = lexer_of(statement->sql, strlen(statement->sql));
    if (type == DUCKDB_V2_STATEMENT_TYPE_PRAGMA && lexer_accept(&sql, "COPY FROM DATABASE"))
        return STATEMENT_SEVERAL; /* the schema, and then the data */
    switch (type) {
    case DUCKDB_V2_STATEMENT_TYPE_SELECT:
        return STATEMENT_QUERY;
    case DUCKDB_V2_STATEMENT_TYPE_INSERT:
    case DUCKDB_V2_STATEMENT_TYPE_UPDATE:
    case DUCKDB_V2_STATEMENT_TYPE_DELETE:
    case DUCKDB_V2_STATEMENT_TYPE_MERGE_INTO:
        return STATEMENT_CHANGE;
    case DUCKDB_V2_STATEMENT_TYPE_CREATE:
    case DUCKDB_V2_STATEMENT_TYPE_ALTER:
    case DUCKDB_V2_STATEMENT_TYPE_DROP:
        return STATEMENT_DEFINITION;
    case DUCKDB_V2_STATEMENT_TYPE_COPY:
    case DUCKDB_V2_STATEMENT_TYPE_COPY_DATABASE:
        return STATEMENT_COPY;
    case DUCKDB_V2_STATEMENT_TYPE_EXPLAIN:
        return STATEMENT_EXPLAIN;
    case DUCKDB_V2_STATEMENT_TYPE_SET:
        return STATEMENT_SET;
    case DUCKDB_V2_STATEMENT_TYPE_CALL:
    case DUCKDB_V2_STATEMENT_TYPE_PRAGMA:
    case DUCKDB_V2_STATEMENT_TYPE_VACUUM:
    case DUCKDB_V2_STATEMENT_TYPE_ANALYZE:
        return STATEMENT_UTILITY;
    case DUCKDB_V2_STATEMENT_TYPE_MULTI:
        return STATEMENT_SEVERAL;
    default:
        return STATEMENT_UNSUPPORTED;
    }
}

static bool parse_one(struct statement *statement, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_statement_iterator_handle iterator = NULL;
    duckdb_v2_sql_statement_handle second = NULL;
    bool failed =
        duckdb_v2_parse_sql(statement->connection->handle, statement->sql, &iterator, &info) ||
        duckdb_v2_statement_iterator_next(iterator, &statement->parsed, &info) ||
        duckdb_v2_statement_iterator_next(iterator, &second, &info);
    bool exactly_one = statement->parsed && !second;
    duckdb_v2_sql_statement_destroy(&second);
    duckdb_v2_statement_iterator_destroy(&iterator);
    if (failed)
        return engine_fail(&info, err);
    return exactly_one || error_set(err, SQLSTATE_SYNTAX_ERROR, "expected exactly one statement");
}

/* Named parameters, such as $limit, are left to DuckDB, which takes them from variables. */
static bool find_parameters(struct statement *statement, struct error *err)
{
    idx_t count = 0;
    duckdb_v2_sql_statement_get_parameter_count(statement->parsed, &count, NULL);
    if (count == 0)
        return true;

    struct lexer sql = lexer_of(statement->sql, strlen(statement->sql));
    struct lexer again = sql;
    size_t last = 0;
    for (struct token token; (token = lexer_next(&sql)).kind != TOKEN_END;) {
        size_t number = parameter_number(token, &last);
        statement->parameter_count = MAX(statement->parameter_count, number);
    }
    if (statement->parameter_count > MAX_PARAMETERS)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "a statement can have at most %d parameters",
                         MAX_PARAMETERS);

    statement->parameters = memory_new(statement->parameter_count, sizeof(struct parameter));
    last = 0;
    for (struct token token; (token = lexer_next(&again)).kind != TOKEN_END;) {
        size_t number = parameter_number(token, &last);
        if (number > 0)
            statement->parameters[number - 1].used = true;
    }
    return true;
}

size_t parameter_number(struct token token, size_t *highest)
{
    if (token.kind != TOKEN_PARAMETER)
        return 0;
    size_t number = *token.start == '?' ? *highest + 1 : 0;
    if (token.length > 1)
        number = strtoul(token.start + 1, NULL, 10);
    *highest = MAX(*highest, number);
    return number;
}

struct statement *statement_parse(struct connection *connection, const char *sql, size_t length,
                                  struct error *err)
{
    struct statement *statement = memory_new(1, sizeof *statement);
    statement->connection = connection;
    statement->sql = memory_copy(sql, length);
    if (!parse_one(statement, err) || !find_parameters(statement, err)) {
        statement_free(statement);
        return NULL;
    }
    statement->kind = kind_of(statement);
    return statement;
}

void statement_free(struct statement *statement)
{
    if (!statement)
        return;
    for (size_t i = 0; statement->parameters && i < statement->parameter_count; i++)
        column_clear(&statement->parameters[i].wanted);
    duckdb_v2_prepared_statement_destroy(&statement->plan);
    duckdb_v2_sql_statement_destroy(&statement->parsed);
    shape_clear(&statement->shape);
    free(statement->parameters);
    free(statement->sql);
    free(statement);
}

void statement_use_oids(struct statement *statement)
{
    statement->uses_oids = true;
}

void statement_keep_no_plan(struct statement *statement)
{
    statement->plans_anew = true;
}

enum statement_kind statement_kind(const struct statement *statement)
{
    return statement->kind;
}

size_t statement_parameter_count(const struct statement *statement)
{
    return statement->parameter_count;
}

/* A plan is made for the second run, and kept if DuckDB can use it again. It checks a plan against
 * the tables that it names, but not against options, the search path or new temporary tables. */
static bool update_plan(struct statement *statement, struct error *err)
{
    struct connection *connection = statement->connection;
    if (statement->kind != STATEMENT_QUERY && statement->kind != STATEMENT_CHANGE) {
        connection_begin_epoch(connection);
        return true;
    }
    if (statement->epoch != connection->epoch) {
        duckdb_v2_prepared_statement_destroy(&statement->plan);
        statement->epoch = connection->epoch;
        statement->runs = 0;
    }
    if (statement->plans_anew || ++statement->runs != 2)
        return true;

    duckdb_v2_error_info_handle info = NULL;
    bool reusable = false;
    if (duckdb_v2_prepared_statement_create(connection->handle, statement->parsed, false,
                                            &statement->plan, &info) ||
        duckdb_v2_prepared_statement_reuses_plan(statement->plan, &reusable, &info))
        return engine_fail(&info, err);
    if (!reusable)
        duckdb_v2_prepared_statement_destroy(&statement->plan);
    return true;
}

bool statement_submit(struct statement *statement, const struct arguments *arguments,
                      duckdb_v2_result_handle *result, struct error *err)
{
    struct connection *connection = statement->connection;
    if (!connection_make_way(connection, err) ||
        (connection->guard &&
         !connection->guard(connection->guard_context, statement, arguments, err)) ||
        !update_plan(statement, err))
        return false;

    struct arguments given = arguments ? *arguments : (struct arguments){0};
    duckdb_v2_error_info_handle info = NULL;
    DUCKDB_V2_ERROR code;
    if (statement->plan)
        code = duckdb_v2_prepared_statement_execute(statement->plan, given.names, given.values,
                                                    given.count, result, &info);
    else
        code = duckdb_v2_statement_execute(statement->connection->handle, statement->parsed,
                                           given.names, given.values, given.count, result, &info);
    return code ? engine_fail(&info, err) : true;
}

static struct arguments *arguments_new(size_t capacity)
{
    struct arguments *arguments = memory_new(1, sizeof *arguments);
    arguments->names = memory_new(capacity, sizeof *arguments->names);
    arguments->values = memory_new(capacity, sizeof(duckdb_v2_value_handle));
    return arguments;
}

/* Takes `name`, and returns where the value goes. */
static duckdb_v2_value_handle *add_argument(struct arguments *arguments, char *name)
{
    arguments->names[arguments->count] = *ENGINE_TEXT(name);
    return &arguments->values[arguments->count++];
}

/* Not by printf(), which takes longer than decoding the value. */
static char *name_of_parameter(size_t index)
{
    char digits[PG_FORMAT_SIZE];
    return memory_copy(digits, (size_t)(pg_format_integer(digits, (int64_t)index + 1) - digits));
}

struct arguments *arguments_decode(struct statement *statement, const struct pg_value *values,
                                   struct error *err)
{
    struct arguments *arguments = arguments_new(statement->parameter_count);
    for (size_t i = 0; i < statement->parameter_count; i++) {
        const struct parameter *parameter = &statement->parameters[i];
        if (!parameter->used)
            continue;
        struct pg_value value = values[i];
        value.oid = statement->uses_oids ? statement_parameter_type(statement, i) : parameter->oid;
        if (!decoder_read(statement->connection, &value, &parameter->wanted,
                          add_argument(arguments, name_of_parameter(i)), err)) {
            arguments_free(arguments);
            return NULL;
        }
    }
    return arguments;
}

static bool is_unused(const struct statement *statement, const char *name)
{
    int64_t number;
    return text_to_integer(name, &number) && number >= 1 &&
           (size_t)number <= statement->parameter_count && !statement->parameters[number - 1].used;
}

static struct arguments *arguments_of_row(const struct statement *statement,
                                          duckdb_v2_schema_handle schema,
                                          duckdb_v2_data_chunk_handle row)
{
    struct shape shape;
    shape_read(&shape, schema, false);
    struct arguments *arguments = arguments_new(shape.count);
    for (size_t i = 0; i < shape.count; i++) {
        if (is_unused(statement, shape.columns[i].name))
            continue;
        duckdb_v2_vector_handle vector = NULL;
        duckdb_v2_data_chunk_get_vector(row, i, &vector, NULL);
        duckdb_v2_vector_get_value(vector, 0,
                                   add_argument(arguments, text_copy(shape.columns[i].name)), NULL);
    }
    shape_clear(&shape);
    return arguments;
}

struct arguments *arguments_evaluate(struct statement *statement, struct statement *query,
                                     struct error *err)
{
    struct arguments *arguments = NULL;
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_result_handle result = NULL;
    duckdb_v2_schema_handle schema = NULL;
    duckdb_v2_data_chunk_handle row = NULL;
    idx_t changed;

    if (!statement_submit(query, NULL, &result, err))
        return NULL;
    if (duckdb_v2_result_fetch_chunk(result, &row, &info) ||
        duckdb_v2_result_get_schema(result, &schema, &info) ||
        duckdb_v2_result_drain(result, &changed, &info))
        engine_fail(&info, err);
    else if (!row)
        error_set(err, SQLSTATE_CARDINALITY_VIOLATION, "the arguments yield no value");
    else
        arguments = arguments_of_row(statement, schema, row);
    duckdb_v2_data_chunk_destroy(&row);
    duckdb_v2_schema_destroy(&schema);
    duckdb_v2_result_destroy(&result);
    return arguments;
}

void arguments_free(struct arguments *arguments)
{
    if (!arguments)
        return;
    for (size_t i = 0; i < arguments->count; i++) {
        free((char *)arguments->names[i].ptr);
        duckdb_v2_value_destroy(&arguments->values[i]);
    }
    free(arguments->names);
    free(arguments->values);
    free(arguments);
}
