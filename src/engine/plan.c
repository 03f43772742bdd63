#include "engine/plan.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "engine/parsed.h"
#include "sql/quote.h"

void connection_set_guard(struct connection *connection, connection_guard *guard, void *context)
{
    connection->guard = guard;
    connection->guard_context = context;
}

const char *statement_sql(const struct statement *statement)
{
    return statement->sql;
}

/* Text is left without a type, since DuckDB binds such a parameter as it does a bare literal. */
static void add_literal(struct buffer *sql, duckdb_v2_value_handle value)
{
    char *text = engine_value_text(value);
    struct buffer type = {0};
    engine_add_type_of(&type, value);
    bool is_typed = text && strcmp(buffer_text(&type), "VARCHAR") != 0;
    buffer_add_text(sql, is_typed ? " CAST(" : " ");
    if (text)
        sql_add_string(sql, text);
    else
        buffer_add_text(sql, "NULL ");
    if (is_typed)
        buffer_printf(sql, " AS %s)", buffer_text(&type));
    buffer_free(&type);
    free(text);
}

/* A parameter can name a table or a sequence, and only text can be planned. This is never run. */
static void add_with_values(struct buffer *sql, const struct statement *statement,
                            const struct arguments *arguments)
{
    duckdb_v2_value_handle *values =
        memory_new(statement->parameter_count + 1, sizeof(duckdb_v2_value_handle));
    for (size_t i = 0; arguments && i < arguments->count; i++) {
        size_t number = strtoul(arguments->names[i].ptr, NULL, 10);
        if (number > 0 && number <= statement->parameter_count)
            values[number] = arguments->values[i];
    }

    const char *copied = statement->sql;
    struct lexer lexer = lexer_of(copied, strlen(copied));
    size_t highest = 0;
    for (struct token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        size_t number = parameter_number(token, &highest);
        if (number > statement->parameter_count || !values[number])
            continue;
        buffer_add(sql, copied, (size_t)(token.start - copied));
        add_literal(sql, values[number]);
        copied = token.start + token.length;
    }
    buffer_add_text(sql, copied);
    free(values);
}

static bool check_binding(struct statement *statement, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_schema_handle columns = NULL;
    duckdb_v2_schema_handle parameters = NULL;
    DUCKDB_V2_ERROR code = duckdb_v2_statement_bind(
        statement->connection->handle, statement->parsed, &columns, &parameters, &info);
    duckdb_v2_schema_destroy(&columns);
    duckdb_v2_schema_destroy(&parameters);
    return code ? engine_fail(&info, err) : true;
}

bool statement_plan(struct statement *statement, const struct arguments *arguments, json_t **plan,
                    struct error *err)
{
    *plan = NULL;
    if (statement->kind == STATEMENT_SEVERAL || statement->kind == STATEMENT_EXPLAIN)
        return true;

    struct buffer planned = {0};
    struct buffer sql = {0};
    add_with_values(&planned, statement, arguments);
    buffer_add_text(&sql, "SELECT system.main.json_serialize_plan(");
    sql_add_string(&sql, buffer_text(&planned));
    buffer_add_text(&sql, ", skip_null := true, skip_empty := true, skip_default := true)");
    json_auto_t *rows = NULL;
    bool ok = connection_run(statement->connection, buffer_text(&sql), &rows, err);
    buffer_free(&sql);
    buffer_free(&planned);
    if (!ok)
        return false;

    const char *text = json_string_value(json_array_get(json_array_get(rows, 0), 0));
    json_auto_t *answer = json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    *plan = json_incref(json_object_get(answer, "plans"));
    return *plan || check_binding(statement, err);
}

/* The depth is bounded by that which jansson parses. */
bool plan_walk(const json_t *plan, bool (*visit)(void *context, const json_t *node), void *context)
{
    if (json_is_object(plan) && !visit(context, plan))
        return false;
    const char *key;
    size_t i;
    json_t *child;
    json_object_foreach ((json_t *)plan, key, child) {
        if (!plan_walk(child, visit, context))
            return false;
    }
    json_array_foreach (plan, i, child) {
        if (!plan_walk(child, visit, context))
            return false;
    }
    return true;
}

const json_t *plan_path(const json_t *node, const char *key)
{
    return json_object_get(json_object_get(json_object_get(node, key), "qualified_name"), "path");
}
