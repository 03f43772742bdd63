#include "workspace/contents.h"

#include <strings.h>

#include "base/buffer.h"
#include "base/field.h"
#include "base/text.h"
#include "engine/plan.h"
#include "sql/quote.h"

enum column {
    KEYWORD,
    SCHEMA_OID,
    NAME,
    TABLE, /* of a trigger */
    NEEDED,
};

/* Each ends where a condition on `database_name` follows. */
static const struct {
    const char *query;
    const char *oid;
} listings[CONTENT_KINDS] = {
    [CONTENT_TRIGGER] = {"SELECT 'TRIGGER', schema_oid, trigger_name, table_name "
                         "FROM duckdb_triggers() WHERE ",
                         "trigger_oid"},
    [CONTENT_VIEW] =
        {"SELECT 'VIEW', schema_oid, view_name FROM duckdb_views() WHERE NOT internal AND ",
         "view_oid"},
    [CONTENT_TABLE] = {"SELECT 'TABLE', schema_oid, table_name FROM duckdb_tables() WHERE ",
                       "table_oid"},
    /* DuckDB gives only the last part of a macro's schema, so every schema of that name counts. */
    [CONTENT_MACRO] =
        {"SELECT if(function_type = 'macro', 'MACRO', 'MACRO TABLE'), oid, function_name "
         "FROM duckdb_functions() f JOIN duckdb_schemas() USING (database_name, schema_name) "
         "WHERE NOT f.internal AND ",
         "function_oid"},
    [CONTENT_TYPE] =
        {"SELECT 'TYPE', schema_oid, type_name FROM duckdb_types() WHERE NOT internal AND ",
         "type_oid"},
    /* DuckDB forgets what a table depends on once a foreign key refers to it. */
    [CONTENT_SEQUENCE] =
        {"SELECT 'SEQUENCE', schema_oid, sequence_name, NULL,"
         "  sequence_oid IN (SELECT objid FROM duckdb_dependencies()) OR EXISTS ("
         "    FROM (SELECT lower(replace(sql, '\"', '')) AS ddl, schema_oid AS home"
         "          FROM duckdb_tables() WHERE database_name = current_database())"
         "    WHERE contains(ddl, lower(schema_name || '.' || sequence_name) || ''')')"
         "       OR ((home = schema_oid OR schema_name = 'main')"
         "           AND contains(ddl, 'nextval(''' || lower(sequence_name) || ''')'))) "
         "FROM duckdb_sequences() WHERE ",
         "sequence_oid"},
    [CONTENT_SCHEMA] = {"SELECT 'SCHEMA', oid FROM duckdb_schemas() WHERE NOT internal AND ",
                        "oid"},
};

static const char *cell(const json_t *row, size_t column)
{
    return json_string_value(json_array_get(row, column));
}

static json_t *select_in(struct connection *connection, const char *query, const char *database,
                         const char *newest, struct error *err)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "%s database_name = ", query);
    sql_add_string(&sql, database);
    buffer_printf(&sql, " ORDER BY %s DESC", newest);
    json_t *rows = NULL;
    bool ok = connection_run(connection, buffer_text(&sql), &rows, err);
    buffer_free(&sql);
    return ok ? rows : NULL;
}

/* Rows of an oid, a name and a parent's oid, by oid. */
static json_t *index_schemas(struct connection *connection, const char *database, struct error *err)
{
    json_auto_t *rows = select_in(
        connection, "SELECT oid, schema_name, parent_schema_oid FROM duckdb_schemas() WHERE ",
        database, "oid", err);
    json_t *schemas = rows ? json_object() : NULL;
    size_t i;
    json_t *row;
    json_array_foreach (rows, i, row)
        json_object_set(schemas, cell(row, 0), row);
    return schemas;
}

static void add_schema(const json_t *schemas, const char *oid, struct buffer *path,
                       struct buffer *shown)
{
    const json_t *schema = json_object_get(schemas, oid);
    if (!schema)
        return;
    add_schema(schemas, cell(schema, 2), path, shown);
    buffer_add_u8(path, '.');
    sql_add_name(path, cell(schema, 1));
    buffer_printf(shown, "%s%s", cell(schema, 2) ? "." : "", cell(schema, 1));
}

static json_t *describe(const json_t *schemas, const char *database, const json_t *row)
{
    struct buffer path = {0};
    struct buffer schema = {0};
    const char *name = cell(row, NAME);
    const char *last_part = cell(row, TABLE) ? cell(row, TABLE) : name;
    if (cell(row, TABLE)) {
        sql_add_name(&path, name);
        buffer_add_text(&path, " ON ");
    }
    sql_add_name(&path, database);
    add_schema(schemas, cell(row, SCHEMA_OID), &path, &schema);
    if (last_part) {
        buffer_add_u8(&path, '.');
        sql_add_name(&path, last_part);
    }
    json_t *object = json_pack("{s:s, s:s, s:s, s:s, s:b}", "name", name ? name : "", "schema",
                               buffer_text(&schema), "path", buffer_text(&path), "keyword",
                               cell(row, KEYWORD), "needed", text_equal(cell(row, NEEDED), "true"));
    buffer_free(&schema);
    buffer_free(&path);
    return object;
}

json_t *contents_list(struct connection *connection, const char *database, enum content_kind kind,
                      struct error *err)
{
    json_auto_t *rows =
        select_in(connection, listings[kind].query, database, listings[kind].oid, err);
    if (json_array_size(rows) == 0)
        return json_incref(rows);
    json_auto_t *schemas = index_schemas(connection, database, err);
    if (!schemas)
        return NULL;
    json_t *objects = json_array();
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        json_array_append_new(objects, describe(schemas, database, row));
    return objects;
}

struct body {
    const json_t *tree;
    json_t *tables;
};

static bool does_not_define(void *name, const json_t *node)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(json_object_get(node, "cte_map"), "map"), i, entry) {
        if (strcasecmp(field_text_or(entry, "key", ""), name) == 0)
            return false;
    }
    return true;
}

static bool note_table(void *context, const json_t *node)
{
    struct body *body = context;
    const json_t *parts = json_object_get(json_object_get(node, "qualified_name"), "path");
    if (!text_equal(field_text(node, "type"), "BASE_TABLE") ||
        (json_array_size(parts) == 1 &&
         !plan_walk(body->tree, does_not_define, (void *)cell(parts, 0))))
        return true;
    struct buffer path = {0};
    for (size_t i = 0; i < json_array_size(parts); i++) {
        buffer_add_text(&path, i > 0 ? "." : "");
        sql_add_name(&path, cell(parts, i));
    }
    json_array_append_new(body->tables, json_string(buffer_text(&path)));
    buffer_free(&path);
    return true;
}

json_t *contents_macro_tables(struct connection *connection, const char *database,
                              struct error *err)
{
    json_auto_t *rows = select_in(
        connection,
        "SELECT lower(function_name),"
        "  json_serialize_sql(if(function_type = 'macro', 'SELECT ', '') || macro_definition) "
        "FROM duckdb_functions() WHERE NOT internal AND ",
        database, "function_oid", err);
    json_t *index = rows ? json_object() : NULL;
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        if (!json_object_get(index, cell(row, 0)))
            json_object_set_new(index, cell(row, 0), json_array());
        json_auto_t *tree =
            json_loads(cell(row, 1), JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
        plan_walk(tree, note_table, &(struct body){tree, json_object_get(index, cell(row, 0))});
    }
    return index;
}
