#include "engine/table.h"

#include <strings.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "engine/internal.h"
#include "sql/quote.h"

static void add_if_stored(json_t *names, duckdb_v2_table_description_handle table, idx_t index)
{
    duckdb_v2_column_description_handle column = NULL;
    duckdb_v2_identifier_t name = {0};
    bool generated = false;
    duckdb_v2_table_description_get_column(table, index, &column, NULL);
    duckdb_v2_column_description_get_name(column, &name, NULL);
    duckdb_v2_column_description_has_generated(column, &generated, NULL);
    if (!generated)
        json_array_append_new(names, json_stringn_nocheck(name.ptr, name.len));
    duckdb_v2_column_description_destroy(&column);
}

json_t *table_stored_columns(struct connection *connection, const json_t *table, struct error *err)
{
    if (!connection_make_way(connection, err))
        return NULL;
    size_t part_count = json_array_size(table);
    duckdb_v2_identifier_t *parts = memory_new(part_count, sizeof *parts);
    for (size_t i = 0; i < part_count; i++)
        parts[i] = *ENGINE_TEXT(field_item(table, i));

    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_qname_handle name = NULL;
    duckdb_v2_table_description_handle description = NULL;
    json_t *names = NULL;
    idx_t count = 0;
    if (duckdb_v2_qname_create(parts, part_count, &name, &info) ||
        duckdb_v2_connection_describe_table(connection->handle, name, &description, &info) ||
        duckdb_v2_table_description_get_column_count(description, &count, &info))
        engine_fail(&info, err);
    else
        names = json_array();
    for (idx_t i = 0; i < count; i++)
        add_if_stored(names, description, i);

    duckdb_v2_table_description_destroy(&description);
    duckdb_v2_qname_destroy(&name);
    free(parts);
    return names;
}

void table_add_names(struct buffer *sql, const json_t *names, const char *separator)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        buffer_add_text(sql, i > 0 ? separator : "");
        sql_add_name(sql, field_item(names, i));
    }
}

bool table_mark_columns(const json_t *columns, const char *option, const json_t *list, bool *flags,
                        struct error *err)
{
    size_t count = json_array_size(columns);
    memset(flags, json_is_true(list), count);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = field_item(list, i);
        size_t at = 0;
        while (at < count && strcasecmp(name, field_item(columns, at)) != 0)
            at++;
        if (at == count)
            return error_set(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                             "%s column \"%s\" not referenced by COPY", option, name);
        flags[at] = true;
    }
    return true;
}
