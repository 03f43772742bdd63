/* Checking a connection, and listing what it offers. */
#include "sync/side.h"

#define MOST_TABLES "10000"

static const char duckdb_tables[] =
    "SELECT schema_name, table_name FROM (SELECT database_name, schema_name, table_name"
    " FROM duckdb_tables() UNION ALL SELECT database_name, schema_name, view_name"
    " FROM duckdb_views() WHERE NOT internal) WHERE database_name = current_database() "
    "ORDER BY 1, 2 LIMIT " MOST_TABLES;

static const char postgres_tables[] =
    "SELECT table_schema, table_name FROM information_schema.tables "
    "WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2 "
    "LIMIT " MOST_TABLES;

bool connection_check(struct job *job, struct error *err)
{
    struct side remote = {0};
    json_auto_t *tables = NULL;
    if (side_open_remote(&remote, job, err))
        tables = side_query(&remote, err,
                            remote.dialect == DIALECT_POSTGRES ? postgres_tables : duckdb_tables);
    side_close(&remote);

    json_t *contents = json_array();
    for (size_t i = 0; i < json_array_size(tables); i++)
        json_array_append_new(contents, json_pack("{s:s, s:s}", "schema", cell(tables, i, 0),
                                                  "name", cell(tables, i, 1)));
    json_object_set_new(job->outcome, "contents", contents);
    return tables != NULL;
}
