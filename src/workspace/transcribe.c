/* DuckDB's COPY FROM DATABASE does the definitions. The rest is done here, because it leaves
 * triggers out and fails on a table that refers to itself. */
#include "workspace/transcribe.h"

#include "base/field.h"
#include "base/text.h"
#include "sql/quote.h"
#include "workspace/attach.h"

extern const char embedded_transcribe_sql[];

/* The columns of table_plans() and of trigger_plans(). */
enum {
    SCHEMA,
    TABLE,
    COLUMNS,
    LINKS,
    DEFINITION = 1
};

/* Names are as SQL writes them. */
struct copy {
    struct connection *connection;
    const char *from;
    const char *to;
    const char *search_path;
};

/* Frees `sql`. */
static bool run(struct connection *connection, char *sql, json_t **rows, struct error *err)
{
    bool ok = connection_run(connection, sql, rows, err);
    free(sql);
    return ok;
}

static struct connection *open_connection(struct error *err)
{
    struct connection *connection = connection_open(err);
    if (connection && connection_use(connection, SYSTEM_DATABASE, err) &&
        connection_run(connection, embedded_transcribe_sql, NULL, err))
        return connection;
    connection_close(connection);
    return NULL;
}

/* The rows of a table macro of transcribe.sql. */
static json_t *list(struct connection *connection, const char *macro, const char *database,
                    struct error *err)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "FROM %s(", macro);
    sql_add_string(&sql, database);
    buffer_add_text(&sql, ")");
    json_t *rows = NULL;
    return run(connection, buffer_text(&sql), &rows, err) ? rows : NULL;
}

static bool search_original(const struct copy *copy, struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "SET search_path = ");
    sql_add_string(&sql, copy->search_path);
    return run(copy->connection, buffer_text(&sql), NULL, err);
}

/* Frees `query`. A constraint finds the macros that it calls by the search path. */
static bool insert(const struct copy *copy, const json_t *plan, char *query, struct error *err)
{
    char *sql = text_format("USE %s.%s; INSERT INTO %s.%s %s", copy->to, field_item(plan, SCHEMA),
                            copy->to, field_item(plan, TABLE), query);
    free(query);
    return run(copy->connection, sql, NULL, err) && search_original(copy, err);
}

/* A row may refer only to rows of earlier statements, so each generation gets its own. */
static bool copy_tree(const struct copy *copy, const json_t *plan, struct error *err)
{
    char *sort = text_format(
        "BEGIN;"
        "CREATE OR REPLACE TEMP TABLE generations AS WITH RECURSIVE"
        "  numbered AS MATERIALIZED ("
        "    SELECT row_number() OVER () AS n, struct_pack(%s) AS r FROM %s.%s),"
        "  links (child, parent) AS MATERIALIZED (%s),"
        "  depths (n, depth) AS ("
        "    SELECT n, 0 FROM numbered ANTI JOIN links ON child = n UNION"
        "    SELECT child, depth + 1 FROM depths JOIN links ON parent = n),"
        "  deepest AS (SELECT n, max(depth) AS depth FROM depths GROUP BY n) "
        "SELECT coalesce(depth, 0) AS depth, r FROM numbered LEFT JOIN deepest USING (n) "
        "ORDER BY 1, n;"
        "SELECT DISTINCT depth FROM temp.generations ORDER BY depth",
        field_item(plan, COLUMNS), copy->from, field_item(plan, TABLE), field_item(plan, LINKS));
    json_auto_t *depths = NULL;
    bool ok = run(copy->connection, sort, &depths, err);
    for (size_t i = 0; ok && i < json_array_size(depths); i++)
        ok = insert(copy, plan,
                    text_format("SELECT r.* FROM temp.generations WHERE depth = %s",
                                field_item(json_array_get(depths, i), 0)),
                    err);
    return ok && connection_run(copy->connection, "COMMIT", NULL, err);
}

static bool copy_rows(const struct copy *copy, const json_t *plan, struct error *err)
{
    if (field_item(plan, LINKS))
        return copy_tree(copy, plan, err);
    return insert(copy, plan,
                  text_format("SELECT %s FROM %s.%s", field_item(plan, COLUMNS), copy->from,
                              field_item(plan, TABLE)),
                  err);
}

static bool copy_trigger(const struct copy *copy, const json_t *plan, struct error *err)
{
    return run(copy->connection,
               text_format("USE %s.%s; %s", copy->to, field_item(plan, SCHEMA),
                           field_item(plan, DEFINITION)),
               NULL, err);
}

static bool copy_each(const struct copy *copy, const char *macro, const char *database,
                      bool (*step)(const struct copy *, const json_t *, struct error *),
                      struct error *err)
{
    json_auto_t *plans = list(copy->connection, macro, database, err);
    bool ok = plans != NULL;
    for (size_t i = 0; ok && i < json_array_size(plans); i++)
        ok = step(copy, json_array_get(plans, i), err);
    return ok;
}

bool transcribe(const char *from, const char *to, struct error *err)
{
    struct buffer quoted_from = {0};
    struct buffer quoted_to = {0};
    sql_add_name(&quoted_from, from);
    sql_add_name(&quoted_to, to);
    struct connection *connection = open_connection(err);
    json_auto_t *path = connection ? list(connection, "search_path", from, err) : NULL;
    struct copy copy = {connection, buffer_text(&quoted_from), buffer_text(&quoted_to),
                        field_item(json_array_get(path, 0), 0)};
    bool ok =
        path && search_original(&copy, err) &&
        run(connection, text_format("COPY FROM DATABASE %s TO %s (SCHEMA)", copy.from, copy.to),
            NULL, err) &&
        copy_each(&copy, "table_plans", to, copy_rows, err) &&
        copy_each(&copy, "trigger_plans", from, copy_trigger, err);

    connection_close(connection);
    buffer_free(&quoted_to);
    buffer_free(&quoted_from);
    return ok && attach_run("CHECKPOINT", to, "", err);
}

bool transcribe_check_portable(const char *database, struct error *err)
{
    struct connection *connection = open_connection(err);
    json_auto_t *obstacles = connection ? list(connection, "obstacles", database, err) : NULL;
    connection_close(connection);
    if (json_array_size(obstacles) == 0)
        return obstacles != NULL;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s, which storage version v1.4.0 cannot hold",
              field_item(json_array_get(obstacles, 0), 0));
    return error_hint(err, "Storage version v2.0.0 can, but only DuckDB 2.0 and later read it.");
}
