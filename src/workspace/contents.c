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
        json_object_set(schemas, field_item(row, 0), row);
    return schemas;
}

static void add_schema(const json_t *schemas, const char *oid, struct buffer *path,
                       struct buffer *shown)
{
    const json_t *schema = json_object_get(schemas, oid);
    if (!schema)
        return;
    add_schema(schemas, field_item(schema, 2), path, shown);
    buffer_add_u8(path, '.');
    sql_add_name(path, field_item(schema, 1));
    buffer_printf(shown, "%s%s", field_item(schema, 2) ? "." : "", field_item(schema, 1));
}

static json_t *describe(const json_t *schemas, const char *database, const json_t *row)
{
    struct buffer path = {0};
    struct buffer schema = {0};
    const char *name = field_item(row, NAME);
    const char *last_part = field_item(row, TABLE) ? field_item(row, TABLE) : name;
    if (field_item(row, TABLE)) {
        sql_add_name(&path, name);
        buffer_add_text(&path, " ON ");
    }
    sql_add_name(&path, database);
    add_schema(schemas, field_item(row, SCHEMA_OID), &path, &schema);
    if (last_part) {
        buffer_add_u8(&path, '.');
        sql_add_name(&path, last_part);
    }
    json_t *object =
        json_pack("{s:s, s:s, s:s, s:s, s:b}", "name", name ? name : "", "schema",
                  buffer_text(&schema), "path", buffer_text(&path), "keyword",
                  field_item(row, KEYWORD), "needed", text_equal(field_item(row, NEEDED), "true"));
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
    json_t *macro;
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

static void note_table(const struct body *body, const json_t *parts)
{
    if (json_array_size(parts) == 1 &&
        !plan_walk(body->tree, does_not_define, (void *)field_item(parts, 0)))
        return;
    struct buffer path = {0};
    for (size_t i = 0; i < json_array_size(parts); i++) {
        buffer_add_text(&path, i > 0 ? "." : "");
        sql_add_name(&path, field_item(parts, i));
    }
    json_array_append_new(json_object_get(body->macro, "tables"), json_string(buffer_text(&path)));
    buffer_free(&path);
}

/* query('...') and query_table('...') name their tables in a string. */
static void note_call(const struct body *body, const json_t *node, json_t *parts)
{
    json_array_append(json_object_get(body->macro, "calls"), parts);
    const char *name = field_text_or(node, "function_name", "");
    const json_t *argument = json_array_get(json_object_get(node, "arguments"), 0);
    const char *text =
        field_text(json_object_get(json_object_get(argument, "expression"), "literal"), "text");
    if (!text || (strcasecmp(name, "query") != 0 && strcasecmp(name, "query_table") != 0))
        return;
    struct buffer call = {0};
    buffer_printf(&call, "%s(", name);
    sql_add_string(&call, text);
    buffer_add_u8(&call, ')');
    json_array_append_new(json_object_get(body->macro, "tables"), json_string(buffer_text(&call)));
    buffer_free(&call);
}

static bool note_name(void *body, const json_t *node)
{
    json_t *parts = json_object_get(json_object_get(node, "qualified_name"), "path");
    if (text_equal(field_text(node, "type"), "BASE_TABLE"))
        note_table(body, parts);
    else if (text_equal(field_text(node, "class"), "FUNCTION"))
        note_call(body, node, parts);
    return true;
}

json_t *contents_macros(struct connection *connection, const char *database, struct error *err)
{
    json_auto_t *rows = select_in(
        connection,
        "SELECT function_name, is_also_built_in,"
        "  json_serialize_sql(if(function_type = 'macro', 'SELECT ', '') || macro_definition) "
        "FROM (SELECT *, bool_or(internal) OVER (PARTITION BY lower(function_name))"
        "        AS is_also_built_in"
        "      FROM duckdb_functions()) WHERE NOT internal AND ",
        database, "function_oid", err);
    json_t *macros = rows ? json_object() : NULL;
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        char *name = text_lowercase(text_copy(field_item(row, 0)));
        if (!json_object_get(macros, name))
            json_object_set_new(macros, name,
                                json_pack("{s:[], s:[], s:b}", "tables", "calls",
                                          "is_also_built_in",
                                          text_equal(field_item(row, 1), "true")));
        json_auto_t *tree =
            json_loads(field_item(row, 2), JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
        plan_walk(tree, note_name, &(struct body){tree, json_object_get(macros, name)});
        free(name);
    }
    return macros;
}
