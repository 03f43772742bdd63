/* Pulling a remote table.
 *
 * The cursor is not stored anywhere: it is the greatest value in the destination. So it commits
 * with the rows, and follows them through a crash or a restore. Rows at the cursor are read again,
 * since more may have arrived with the same value, and replace their earlier copies. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "sync/destination.h"
#include "sync/pump.h"

struct pull {
    struct job *job;
    struct side remote;
    struct destination destination;
    char *source; /* SQL, as are the three after `cursor` */
    struct columns columns;
    const struct column *cursor; /* or NULL */
    struct buffer key;           /* a list of names; may be empty */
    struct buffer same_key;      /* of the rows `old` and `new` */
    struct buffer bound;         /* the least cursor to read; empty for all rows */
};

static const struct column *find_column(const struct pull *pull, const char *role, const char *name,
                                        struct error *err)
{
    const struct column *column = columns_find(&pull->columns, name);
    if (!column)
        error_set(err, SQLSTATE_UNDEFINED_COLUMN, "%s column \"%s\" does not exist in %s", role,
                  name, pull->source);
    return column;
}

static bool refuse_nulls(struct side *side, const char *table, const char *role, const char *name,
                         struct error *err)
{
    json_auto_t *nulls =
        side_query(side, err, "SELECT count(*) FROM %s WHERE %N IS NULL", table, name);
    const char *count = cell(nulls, 0, 0);
    return nulls &&
           (text_equal(count, "0") || error_set(err, SQLSTATE_NOT_NULL_VIOLATION,
                                                "%s column \"%s\" is NULL in %s of the rows", role,
                                                name, count ? count : "some"));
}

static bool find_cursor(struct pull *pull, struct error *err)
{
    const char *name = field_text(pull->job->settings, "incremental_column");
    if (!name)
        return true;
    const struct column *cursor = pull->cursor = find_column(pull, "incremental", name, err);
    if (!cursor)
        return false;
    if (cursor->family != FAMILY_TIME && cursor->family != FAMILY_INTEGER &&
        cursor->family != FAMILY_DECIMAL)
        return error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                         "incremental column \"%s\" must be a date, a timestamp or an exact "
                         "number, not %s",
                         name, cursor->type);
    const json_t *lookback = json_object_get(pull->job->settings, "lookback");
    if (lookback && json_is_string(lookback) != (cursor->family == FAMILY_TIME))
        return error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                         "lookback must be %s, since column \"%s\" is %s",
                         json_is_string(lookback) ? "a number" : "an interval such as \"1h\"", name,
                         cursor->type);
    return refuse_nulls(&pull->remote, pull->source, "incremental", cursor->name, err);
}

static bool find_key(struct pull *pull, struct error *err)
{
    size_t i;
    const json_t *name;
    json_array_foreach (json_object_get(pull->job->settings, "upsert_columns"), i, name) {
        const struct column *column = find_column(pull, "upsert", json_string_value(name), err);
        if (!column)
            return false;
        sql_write(&pull->key, i ? ", %N" : "%N", column->name);
        sql_write(&pull->same_key, i ? " AND old.%N = new.%N" : "old.%N = new.%N", column->name,
                  column->name);
    }
    return true;
}

/* Everything is then read from one snapshot. */
static bool open_source(struct pull *pull, struct error *err)
{
    struct side *remote = &pull->remote;
    if (!side_open_remote(remote, pull->job, err))
        return false;
    pull->source = side_name_table(remote, json_object_get(pull->job->settings, "options"));
    return side_run(remote, err,
                    remote->dialect == DIALECT_POSTGRES
                        ? "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
                        : "BEGIN") &&
           columns_describe(&pull->columns, remote, pull->source, err) && find_cursor(pull, err) &&
           find_key(pull, err);
}

/* "infinity" does not count, or no row would ever be new again. */
static bool find_bound(struct pull *pull, struct error *err)
{
    const struct column *cursor = pull->cursor;
    const json_t *settings = pull->job->settings;
    bool is_time = cursor->family == FAMILY_TIME;
    int64_t lookback = field_integer(settings, "lookback");
    if (is_time && !text_to_duration(field_text_or(settings, "lookback", "0"), SECOND, &lookback))
        lookback = 0;

    /* Arithmetic would round a cursor with nanoseconds, so there is none unless it is needed. */
    char less[64] = "";
    if (lookback > 0 && is_time)
        text_write(less, sizeof less, "- to_microseconds(%" PRId64 ")", lookback);
    else if (lookback > 0)
        text_write(less, sizeof less, "%s - %" PRId64,
                   cursor->family == FAMILY_INTEGER ? "::HUGEINT" : "", lookback);

    struct side *local = &pull->destination.side;
    const char *table = pull->destination.table;
    json_auto_t *found =
        is_time ? side_query(local, err,
                             "SELECT CAST(max(%N) %s AS %s)::VARCHAR FROM %s WHERE %N < 'infinity'",
                             cursor->name, less, cursor->type, table, cursor->name)
                : side_query(local, err, "SELECT max(%N) %s FROM %s", cursor->name, less, table);
    if (cell(found, 0, 0))
        sql_write(&pull->bound, is_time ? "%L" : "%s", cell(found, 0, 0));
    return found != NULL;
}

static bool fetch(struct pull *pull, const char *table, struct error *err)
{
    struct side *local = &pull->destination.side;
    struct buffer from = {0};
    buffer_add_text(&from, pull->source);
    if (pull->bound.length > 0)
        sql_write(&from, " WHERE %N >= %s", pull->cursor->name, buffer_text(&pull->bound));
    char *query = columns_select(&pull->columns, buffer_text(&from));
    char *definitions = columns_define(&pull->columns, DIALECT_BROOD);
    bool ok = side_run(local, err, "CREATE OR REPLACE %s TABLE %s (%s)",
                       text_equal(table, STAGE) ? "TEMP" : "", table, definitions) &&
              pump(pull->job, &pull->remote, query, local, table, &pull->columns, err) &&
              side_run(&pull->remote, err, "COMMIT");
    free(definitions);
    free(query);
    buffer_free(&from);
    return ok;
}

static bool stage(struct pull *pull, struct error *err)
{
    bool ok = fetch(pull, STAGE, err);
    size_t i;
    const json_t *name;
    json_array_foreach (json_object_get(pull->job->settings, "upsert_columns"), i, name)
        ok = ok &&
             refuse_nulls(&pull->destination.side, STAGE, "upsert", json_string_value(name), err);
    return ok;
}

/* `statement` takes the destination's name, and is followed by the newest staged row of each key.
 * Few tables repeat a key, and finding that out is much cheaper than ranking every row. */
static bool store_staged(struct pull *pull, const char *statement, struct error *err)
{
    struct side *local = &pull->destination.side;
    const char *key = buffer_text(&pull->key);
    json_auto_t *repeated =
        *key ? side_query(local, err,
                          "SELECT 1 FROM " STAGE " GROUP BY %s HAVING count(*) > 1 LIMIT 1", key)
             : json_array();
    struct buffer sql = {0};
    sql_write(&sql, statement, pull->destination.table);
    buffer_add_text(&sql, " SELECT * FROM " STAGE);
    if (json_array_size(repeated) > 0) {
        sql_write(&sql, " QUALIFY row_number() OVER (PARTITION BY %s", key);
        if (pull->cursor)
            sql_write(&sql, " ORDER BY %N DESC", pull->cursor->name);
        buffer_add_text(&sql, ") = 1");
    }
    bool ok = repeated && side_run(local, err, "%s", buffer_text(&sql));
    buffer_free(&sql);
    return ok;
}

static bool replace(struct pull *pull, struct error *err)
{
    if (pull->key.length == 0)
        return fetch(pull, pull->destination.table, err);
    return stage(pull, err) && store_staged(pull, "CREATE OR REPLACE TABLE %s AS", err);
}

/* A source that lags behind the last run takes no newer row away. */
static bool delete_superseded(struct pull *pull, struct error *err)
{
    struct side *local = &pull->destination.side;
    const char *table = pull->destination.table;
    const char *cursor = pull->cursor->name;
    if (pull->key.length > 0)
        return side_run(local, err, "DELETE FROM %s AS old USING " STAGE " AS new WHERE %s", table,
                        buffer_text(&pull->same_key));
    if (pull->bound.length == 0)
        return side_run(local, err, "DELETE FROM %s", table);
    return side_run(local, err,
                    "DELETE FROM %s WHERE %N >= %s AND %N <= (SELECT max(%N) FROM " STAGE ")",
                    table, cursor, buffer_text(&pull->bound), cursor, cursor);
}

static bool extend(struct pull *pull, struct error *err)
{
    struct destination *destination = &pull->destination;
    return columns_adapt(pull->job, &destination->side, destination->table, &pull->columns, NULL,
                         err) &&
           find_bound(pull, err) && stage(pull, err) && delete_superseded(pull, err) &&
           store_staged(pull, "INSERT INTO %s BY NAME", err);
}

bool dataset_pull(struct job *job, struct error *err)
{
    struct pull pull = {.job = job};
    bool ok =
        open_source(&pull, err) && destination_open(&pull.destination, job, err) &&
        (pull.destination.is_fresh || !pull.cursor ? replace(&pull, err) : extend(&pull, err)) &&
        destination_commit(&pull.destination, job, err);
    buffer_free(&pull.bound);
    buffer_free(&pull.same_key);
    buffer_free(&pull.key);
    columns_free(&pull.columns);
    free(pull.source);
    destination_close(&pull.destination);
    side_close(&pull.remote);
    return ok;
}
