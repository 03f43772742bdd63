/* The SQL here is made up from SQLite's description of the tables. Plans are cached by the address
 * of their SQL, so each text is kept until the connections that have seen it are closed. */
#include "catalog/moving.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/field.h"
#include "base/text.h"
#include "catalog/pool.h"

#define PAGE "256" /* rows */

struct mover {
    const struct move *move;
    bool is_inward;
    struct line *cluster;
    struct line *file;
    json_t *texts;
    struct error *err;
};

struct table {
    const char *name;
    const json_t *columns; /* {name, type} */
    const char *names;     /* with commas */
    const char *insert;
};

/* Takes `text`. */
static const char *keep(struct mover *mover, char *text)
{
    json_t *kept = json_string(text);
    json_array_append_new(mover->texts, kept);
    free(text);
    return json_string_value(kept);
}

static bool run(struct mover *mover, struct line *line, const char *script)
{
    return line_execute(line, &(struct statement){.sql = script}, mover->err);
}

/* Appends to `rows`. `parameter` may be NULL. */
static bool query(struct mover *mover, struct line *line, const char *sql,
                  const struct parameter *parameter, json_t *rows)
{
    struct statement statement = {sql, parameter, parameter != NULL, .rows = rows};
    return line_execute(line, &statement, mover->err);
}

static struct parameter parameter_for(const json_t *column, const json_t *row)
{
    const char *type = field_text(column, "type");
    const json_t *value = json_object_get(row, field_text(column, "name"));
    return (struct parameter){
        .type = strstr(type, "INT")         ? PARAMETER_INTEGER
                : text_equal(type, "BYTEA") ? PARAMETER_BYTES
                                            : PARAMETER_TEXT,
        .is_null = json_is_null(value),
        .integer = json_integer_value(value),
        .bytes = json_string_value(value),
        .length = json_string_length(value),
    };
}

static bool insert_rows(struct mover *mover, const struct table *table, const json_t *rows)
{
    json_auto_t *none = json_array();
    bool ok = true;
    for (size_t row = 0; ok && row < json_array_size(rows); row++) {
        struct parameter parameters[MAX_PARAMETERS];
        struct statement statement = {table->insert, parameters, .is_queued = true, .rows = none};
        for (size_t i = 0; i < json_array_size(table->columns); i++)
            parameters[statement.count++] =
                parameter_for(json_array_get(table->columns, i), json_array_get(rows, row));
        ok = line_execute(mover->is_inward ? mover->cluster : mover->file, &statement, mover->err);
    }
    return ok;
}

/* `next_page` reads on from where the last page ended, which in a file is after row $1. */
static bool copy_pages(struct mover *mover, const struct table *table, const char *next_page)
{
    struct parameter after = {PARAMETER_INTEGER, .integer = INT64_MIN};
    json_auto_t *rows = json_array();
    bool ok;
    do {
        json_array_clear(rows);
        ok = (mover->is_inward ? query(mover, mover->file, next_page, &after, rows)
                               : query(mover, mover->cluster, next_page, NULL, rows)) &&
             insert_rows(mover, table, rows);
        after.integer = field_integer(json_array_get(rows, json_array_size(rows) - 1), "_rowid");
    } while (ok && json_array_size(rows) > 0);
    return ok;
}

static bool copy_out(struct mover *mover, const struct table *table)
{
    char *declare =
        text_format("DECLARE pages CURSOR FOR SELECT %s FROM %s", table->names, table->name);
    return run(mover, mover->cluster, keep(mover, declare)) &&
           copy_pages(mover, table, keep(mover, text_copy("FETCH " PAGE " FROM pages"))) &&
           run(mover, mover->cluster, "CLOSE pages");
}

static bool copy_in(struct mover *mover, const struct table *table)
{
    json_auto_t *found = json_array();
    char *probe = text_format("SELECT 1 FROM %s LIMIT 1", table->name);
    if (!query(mover, mover->cluster, keep(mover, probe), NULL, found))
        return false;
    if (json_array_size(found) > 0)
        return error_set(mover->err, SQLSTATE_DUPLICATE_OBJECT, "the catalog is not empty");
    char *page = text_format("SELECT rowid AS _rowid, %s FROM %s WHERE rowid > $1 "
                             "ORDER BY rowid LIMIT " PAGE,
                             table->names, table->name);
    return copy_pages(mover, table, keep(mover, page));
}

static bool copy_table(struct mover *mover, const char *name)
{
    json_auto_t *columns = json_array();
    struct parameter parameter = {PARAMETER_TEXT, .bytes = name, .length = strlen(name)};
    if (!query(mover, mover->file,
               "SELECT name, type FROM pragma_table_info($1) WHERE name <> 'node_id'", &parameter,
               columns))
        return false;
    if (json_array_size(columns) > MAX_PARAMETERS)
        return error_set(mover->err, SQLSTATE_PROGRAM_LIMIT, "it has too many columns");

    struct buffer names = {0};
    struct buffer places = {0};
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *comma = i > 0 ? ", " : "";
        buffer_printf(&names, "%s\"%s\"", comma, field_text(json_array_get(columns, i), "name"));
        buffer_printf(&places, "%s$%zu", comma, i + 1);
    }
    struct table table = {name, columns, .names = keep(mover, buffer_text(&names))};
    table.insert = keep(mover, text_format("INSERT INTO %s (%s) VALUES (%s)", name, table.names,
                                           buffer_text(&places)));
    buffer_free(&places);
    return mover->is_inward ? copy_in(mover, &table) : copy_out(mover, &table);
}

static bool is_skipped(const struct move *move, const char *table)
{
    const char *const *each = move->skipped;
    while (*each && !text_equal(*each, table))
        each++;
    return *each != NULL;
}

/* A table is made after those that it refers to. References within one must be DEFERRABLE. */
static bool copy_file(struct mover *mover, struct catalog_pool *file)
{
    if (!(mover->file = line_take(file, clock_steady(), mover->err)))
        return false;
    json_auto_t *tables = json_array();
    bool ok = run(mover, mover->file, "BEGIN; PRAGMA defer_foreign_keys = ON") &&
              query(mover, mover->file,
                    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'migrations' "
                    "AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '*[^a-z_]*' ORDER BY rowid",
                    NULL, tables);
    for (size_t i = 0; ok && i < json_array_size(tables); i++) {
        const char *name = field_text(json_array_get(tables, i), "name");
        ok = is_skipped(mover->move, name) || copy_table(mover, name) ||
             error_prefix(mover->err, "could not copy table \"%s\"", name);
    }
    ok = ok && run(mover, mover->file, "COMMIT");
    line_release(mover->file, false);
    return ok;
}

static bool move_rows(const struct move *move, bool is_inward, struct error *err)
{
    json_auto_t *texts = json_array();
    struct mover mover = {move, is_inward, line_take(move->cluster, clock_steady(), err),
                          .texts = texts, .err = err};
    if (!mover.cluster)
        return false;
    bool ok = is_inward ? run(&mover, mover.cluster, move->cluster->origin.begin) &&
                              run(&mover, mover.cluster, "SET CONSTRAINTS ALL DEFERRED")
                        : run(&mover, mover.cluster, "BEGIN ISOLATION LEVEL REPEATABLE READ");
    for (struct catalog_pool *const *file = move->files; ok && *file; file++)
        ok = copy_file(&mover, *file);
    ok = ok && run(&mover, mover.cluster, "COMMIT");
    line_release(mover.cluster, false);
    return ok;
}

bool catalog_move_out(const struct move *move, struct error *err)
{
    return move_rows(move, false, err);
}

bool catalog_move_in(const struct move *move, struct error *err)
{
    return move_rows(move, true, err);
}
