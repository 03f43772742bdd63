#include "sync/columns.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

#define MOST_DECIMAL_DIGITS 38

/* The first row with a name is what that name becomes. `digits` orders the types of a family. */
static const struct type {
    const char *duckdb;
    const char *postgres;
    enum family family;
    int digits;
} types[] = {
    {"SMALLINT", "smallint", FAMILY_INTEGER, 5},
    {"INTEGER", "integer", FAMILY_INTEGER, 10},
    {"BIGINT", "bigint", FAMILY_INTEGER, 19},
    {"TINYINT", "smallint", FAMILY_INTEGER, 3},
    {"UTINYINT", "smallint", FAMILY_INTEGER, 3},
    {"USMALLINT", "integer", FAMILY_INTEGER, 5},
    {"UINTEGER", "bigint", FAMILY_INTEGER, 10},
    {"UBIGINT", "numeric(20)", FAMILY_INTEGER, 20},
    {"HUGEINT", "numeric(39)", FAMILY_INTEGER, 39},
    {"UHUGEINT", "numeric(39)", FAMILY_INTEGER, 39},
    {"FLOAT", "real", FAMILY_FLOAT, 6},
    {"DOUBLE", "double precision", FAMILY_FLOAT, 15},
    {"DATE", "date", FAMILY_TIME, 0},
    {"TIMESTAMP", "timestamp without time zone", FAMILY_TIME, 0},
    {"TIMESTAMP_S", "timestamp without time zone", FAMILY_TIME, 0},
    {"TIMESTAMP_MS", "timestamp without time zone", FAMILY_TIME, 0},
    {"TIMESTAMP_NS", "timestamp without time zone", FAMILY_TIME, 0},
    {"TIMESTAMP WITH TIME ZONE", "timestamp with time zone", FAMILY_TIME, 0},
    {"TIME", "time without time zone", FAMILY_OTHER, 0},
    {"TIME WITH TIME ZONE", "time with time zone", FAMILY_OTHER, 0},
    {"INTERVAL", "interval", FAMILY_OTHER, 0},
    {"BOOLEAN", "boolean", FAMILY_OTHER, 0},
    {"VARCHAR", "text", FAMILY_OTHER, 0},
    {"BLOB", "bytea", FAMILY_OTHER, 0},
    {"UUID", "uuid", FAMILY_OTHER, 0},
    {"JSON", "json", FAMILY_OTHER, 0},
    {"JSON", "jsonb", FAMILY_OTHER, 0},
};

/* Follows a domain to its base type. */
static const char postgres_columns[] =
    "WITH RECURSIVE typed AS ("
    "  SELECT attnum, attname, atttypid AS type, atttypmod AS modifier FROM pg_catalog.pg_attribute"
    "  WHERE attrelid = %L::regclass AND attnum > 0 AND NOT attisdropped"
    "  UNION ALL SELECT attnum, attname, typbasetype, typtypmod"
    "  FROM typed JOIN pg_catalog.pg_type ON oid = type WHERE typtype = 'd') "
    "SELECT attname, CASE WHEN typcategory IN ('A', 'C') THEN '[]'"
    "  ELSE format_type(type, CASE typname WHEN 'numeric' THEN modifier END) END "
    "FROM typed JOIN pg_catalog.pg_type ON oid = type WHERE typtype <> 'd' ORDER BY attnum";

static bool take_plain(struct column *column, const char *name, bool is_postgres)
{
    for (const struct type *type = types; type < types + COUNT_OF(types); type++) {
        if (!text_equal(name, is_postgres ? type->postgres : type->duckdb))
            continue;
        text_write(column->type, sizeof column->type, "%s", type->duckdb);
        text_write(column->postgres_type, sizeof column->postgres_type, "%s", type->postgres);
        column->family = type->family;
        column->digits = type->digits;
        return true;
    }
    return false;
}

static bool take_decimal(struct column *column, const char *name, bool is_postgres)
{
    const char *rest = text_after(name, is_postgres ? "numeric(" : "DECIMAL(");
    if (!rest)
        return false;
    char *end;
    long width = strtol(rest, &end, 10);
    long scale = *end == ',' ? strtol(end + 1, &end, 10) : -1;
    if (!text_equal(end, ")") || scale < 0 || scale > width || width > MOST_DECIMAL_DIGITS)
        return false;
    text_write(column->type, sizeof column->type, "DECIMAL(%ld,%ld)", width, scale);
    memcpy(column->postgres_type, column->type, sizeof column->type);
    column->family = FAMILY_DECIMAL;
    column->digits = (int)(width - scale);
    column->scale = (int)scale;
    return true;
}

static bool is_nested(const char *name)
{
    static const char *const kinds[] = {"STRUCT", "MAP", "UNION", "TUPLE", "VARIANT"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (text_after(name, kinds[i]))
            return true;
    }
    return text_equal(strrchr(name, ']'), "]");
}

/* A type that the other side may lack travels as its own text. */
static struct column column_of(const char *name, const char *type, bool is_postgres)
{
    struct column column = {.name = text_copy(name), .reading = "%N"};
    if (take_plain(&column, type, is_postgres) || take_decimal(&column, type, is_postgres))
        return column;
    column.reading = is_nested(type) ? "to_json(%N)" : "CAST(%N AS VARCHAR)";
    take_plain(&column, is_nested(type) ? "JSON" : "VARCHAR", false);
    return column;
}

bool columns_describe(struct columns *columns, struct side *side, const char *from,
                      struct error *err)
{
    bool is_postgres = side->dialect == DIALECT_POSTGRES;
    json_auto_t *rows =
        side_query(side, err, is_postgres ? postgres_columns : "DESCRIBE SELECT * FROM %s", from);
    if (!rows)
        return false;
    columns->each = memory_new(json_array_size(rows) + 1, sizeof *columns->each);
    for (size_t i = 0; cell(rows, i, 0) && cell(rows, i, 1); i++)
        columns->each[columns->count++] =
            column_of(cell(rows, i, 0), cell(rows, i, 1), is_postgres);
    return (columns->count > 0 && columns->count == json_array_size(rows)) ||
           error_set(err, SQLSTATE_UNDEFINED_COLUMN, "the source has no columns");
}

void columns_free(struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        free(columns->each[i].name);
    free(columns->each);
}

const struct column *columns_find(const struct columns *columns, const char *name)
{
    const struct column *found = NULL;
    for (const struct column *each = columns->each; each < columns->each + columns->count; each++) {
        if (text_equal(each->name, name) || (!found && strcasecmp(each->name, name) == 0))
            found = each;
    }
    return found;
}

char *columns_select(const struct columns *columns, const char *from)
{
    struct buffer sql = {0};
    for (size_t i = 0; i < columns->count; i++) {
        buffer_add_text(&sql, i ? ", " : "SELECT ");
        sql_write(&sql, columns->each[i].reading, columns->each[i].name);
        sql_write(&sql, " AS %N", columns->each[i].name);
    }
    sql_write(&sql, " FROM %s", from);
    return buffer_text(&sql);
}

char *columns_define(const struct columns *columns, enum dialect dialect)
{
    struct buffer sql = {0};
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->each[i];
        sql_write(&sql, i ? ", %N %s" : "%N %s", column->name,
                  dialect == DIALECT_POSTGRES ? column->postgres_type : column->type);
    }
    return buffer_text(&sql);
}

static bool is_unsigned(const struct column *column)
{
    return column->family == FAMILY_INTEGER && column->type[0] == 'U';
}

/* Whether every value of `narrow` is a value of `wide`. */
static bool holds(const struct column *wide, const struct column *narrow)
{
    bool is_exact = narrow->family == FAMILY_INTEGER || narrow->family == FAMILY_DECIMAL;
    if (text_equal(wide->type, narrow->type))
        return true;
    switch (wide->family) {
    case FAMILY_INTEGER:
        return narrow->family == FAMILY_INTEGER && wide->digits > narrow->digits &&
               (!is_unsigned(wide) || is_unsigned(narrow)) && !text_equal(narrow->type, "UHUGEINT");
    case FAMILY_DECIMAL:
        return is_exact && wide->digits >= narrow->digits && wide->scale >= narrow->scale;
    case FAMILY_FLOAT:
        return (narrow->family == FAMILY_FLOAT || narrow->family == FAMILY_INTEGER) &&
               wide->digits >= narrow->digits;
    case FAMILY_TIME:
        return text_equal(wide->type, "TIMESTAMP") && text_equal(narrow->type, "DATE");
    case FAMILY_OTHER:
        break;
    }
    return false;
}

/* Whether each value of `column` in `from` comes back unchanged from the type of `other`. */
static bool survives(struct side *local, const char *from, const struct column *column,
                     const struct column *other)
{
    struct error err; /* which leaves the transaction failed */
    json_auto_t *lost = side_query(local, &err,
                                   "SELECT 1 FROM %s WHERE %N IS DISTINCT FROM "
                                   "TRY_CAST(TRY_CAST(%N AS %s) AS %s) LIMIT 1",
                                   from, column->name, column->name, other->type, column->type);
    return lost && json_array_size(lost) == 0;
}

static bool adapt_column(struct job *job, struct side *local, const char *table,
                         const struct column *present, const struct column *incoming,
                         const char *rows, struct error *err)
{
    if (!present) {
        job_note(job, "added column \"%s\"", incoming->name);
        return side_run(local, err, "ALTER TABLE %s ADD COLUMN %N %s", table, incoming->name,
                        incoming->type);
    }
    if (holds(present, incoming) || (rows && survives(local, rows, incoming, present)))
        return true;
    if (holds(incoming, present) || (rows && survives(local, table, present, incoming))) {
        job_note(job, "widened column \"%s\" to %s", incoming->name, incoming->type);
        return side_run(local, err, "ALTER TABLE %s ALTER COLUMN %N TYPE %s", table, present->name,
                        incoming->type);
    }
    error_set(err, SQLSTATE_DATATYPE_MISMATCH,
              "cannot change the type of column \"%s\" from %s to %s without loss", present->name,
              present->type, incoming->type);
    return error_hint(err, "A full refresh loads the table again, with the new type.");
}

bool columns_adapt(struct job *job, struct side *local, const char *table,
                   const struct columns *incoming, const char *rows, struct error *err)
{
    struct columns present = {0};
    bool ok = columns_describe(&present, local, table, err);
    for (size_t i = 0; ok && i < incoming->count; i++) {
        const struct column *column = &incoming->each[i];
        ok = adapt_column(job, local, table, columns_find(&present, column->name), column, rows,
                          err);
    }
    columns_free(&present);
    return ok;
}
