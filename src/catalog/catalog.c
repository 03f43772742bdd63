/* A borrower's statements, transaction, failure and pins. */
#include <assert.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/migrate.h"
#include "catalog/pool.h"

struct catalog {
    struct catalog_pool *pool;
    struct line *line; /* during a transaction that has not failed */
    json_t *results;
    bool in_transaction;
    bool is_casual;
    bool failed;
    struct error failure;
    struct buffer pins;
    struct id pinned_as;
    LIST_ENTRY(catalog) pinning; /* while it has pins */
};

struct catalog *catalog_borrow(struct catalog_pool *pool)
{
    struct catalog *catalog = memory_new(1, sizeof *catalog);
    catalog->pool = pool;
    catalog->results = json_array();
    return catalog;
}

void catalog_return(struct catalog *catalog)
{
    catalog_rollback(catalog);
    if (catalog->pins.length > 0) {
        pthread_mutex_lock(&catalog->pool->mutex);
        LIST_REMOVE(catalog, pinning);
        pthread_mutex_unlock(&catalog->pool->mutex);
    }
    buffer_free(&catalog->pins);
    json_decref(catalog->results);
    free(catalog);
}

static bool attempt(struct catalog *catalog, struct statement *statement, int64_t asked_at)
{
    struct error *err = &catalog->failure;
    if (!catalog->line && !(catalog->line = line_take(catalog->pool, asked_at, err)))
        return false;
    bool ok = line_execute(catalog->line, statement, err);
    if (!ok || !catalog->in_transaction) {
        line_release(catalog->line, ok);
        catalog->line = NULL;
    }
    return ok;
}

/* A write whose connection was lost may have happened, so it is never sent again. */
static void submit(struct catalog *catalog, struct statement *statement, int64_t asked_at)
{
    if (catalog->failed)
        return;
    bool is_repeatable =
        !catalog->line && (text_after(statement->sql, "SELECT ") || statement->begins);
    bool ok = attempt(catalog, statement, asked_at);
    if (!ok && is_repeatable && error_is(&catalog->failure, SQLSTATE_CONNECTION_FAILURE))
        ok = attempt(catalog, statement, asked_at);
    if (!ok)
        error_prefix(&catalog->failure, "could not use the catalog");
    catalog->failed = !ok;
}

void catalog_run_script(struct catalog *catalog, const char *sql)
{
    submit(catalog, &(struct statement){.sql = sql}, clock_steady());
}

static struct parameter text_parameter(const char *text)
{
    return (struct parameter){PARAMETER_TEXT, !text, .bytes = text,
                              .length = text ? strlen(text) : 0};
}

static struct parameter read_parameter(char type, va_list *arguments)
{
    switch (type) {
    case 's':
        return text_parameter(va_arg(*arguments, const char *));
    case 'i': {
        const struct id *id = va_arg(*arguments, const struct id *);
        return text_parameter(id_is_set(id) ? id->text : NULL);
    }
    case 'j':
        return text_parameter(json_dumps(va_arg(*arguments, const json_t *), JSON_COMPACT));
    case 'B': {
        const struct buffer *bytes = va_arg(*arguments, const struct buffer *);
        return (struct parameter){PARAMETER_BYTES, .bytes = bytes->data ? bytes->data : "",
                                  .length = bytes->length};
    }
    case 'b':
        return (struct parameter){PARAMETER_INTEGER, .integer = va_arg(*arguments, int)};
    default: {
        int64_t integer = va_arg(*arguments, int64_t);
        return (struct parameter){PARAMETER_INTEGER, type == 'N' && integer == 0,
                                  .integer = integer};
    }
    }
}

static struct statement execute(struct catalog *catalog, struct statement statement,
                                const char *types, va_list *arguments)
{
    struct parameter parameters[MAX_PARAMETERS];
    assert(strlen(types) <= MAX_PARAMETERS);
    for (; types[statement.count]; statement.count++)
        parameters[statement.count] = read_parameter(types[statement.count], arguments);
    statement.parameters = parameters;
    statement.rows = json_array();
    json_array_append_new(catalog->results, statement.rows);

    int64_t asked_at = clock_steady();
    if (statement.is_lone_write)
        pthread_mutex_lock(&catalog->pool->writing);
    submit(catalog, &statement, asked_at);
    if (statement.is_lone_write)
        pthread_mutex_unlock(&catalog->pool->writing);

    for (int i = 0; i < statement.count; i++)
        if (types[i] == 'j')
            free((char *)parameters[i].bytes);
    return (struct statement){.rows = statement.rows, .changes = statement.changes};
}

json_t *catalog_rows(struct catalog *catalog, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    json_t *rows = execute(catalog, (struct statement){.sql = sql}, types, &arguments).rows;
    va_end(arguments);
    return rows;
}

json_t *catalog_row(struct catalog *catalog, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    json_t *rows = execute(catalog, (struct statement){.sql = sql}, types, &arguments).rows;
    va_end(arguments);
    return json_array_get(rows, 0);
}

size_t catalog_run(struct catalog *catalog, const char *sql, const char *types, ...)
{
    struct statement statement = {.sql = sql, .is_lone_write = !catalog->in_transaction};
    va_list arguments;
    va_start(arguments, types);
    size_t changes = execute(catalog, statement, types, &arguments).changes;
    va_end(arguments);
    return catalog->failed ? 0 : changes;
}

void catalog_queue(struct catalog *catalog, const char *sql, const char *types, ...)
{
    assert(catalog->in_transaction);
    va_list arguments;
    va_start(arguments, types);
    execute(catalog, (struct statement){.sql = sql, .is_queued = true}, types, &arguments);
    va_end(arguments);
}

int64_t catalog_now(struct catalog *catalog)
{
    const char *sql = catalog->pool->origin.driver->read_clock;
    return sql ? field_integer(catalog_row(catalog, sql, ""), "now") : clock_wall();
}

void catalog_begin(struct catalog *catalog)
{
    int64_t asked_at = clock_steady();
    pthread_mutex_lock(&catalog->pool->writing);
    catalog->in_transaction = true;
    submit(catalog, &(struct statement){.sql = catalog->pool->origin.begin, .begins = true},
           asked_at);
}

void catalog_begin_casual(struct catalog *catalog, const char *key)
{
    const struct driver *driver = catalog->pool->origin.driver;
    if (!driver->begin_casual) {
        catalog_begin(catalog);
        return;
    }
    catalog->in_transaction = catalog->is_casual = true;
    submit(catalog, &(struct statement){.sql = driver->begin_casual, .begins = true},
           clock_steady());
    if (key)
        catalog_queue(catalog, driver->lock_key, "s", key);
}

static void end_transaction(struct catalog *catalog, const char *sql)
{
    if (!catalog->in_transaction)
        return;
    catalog->in_transaction = false;
    catalog_run_script(catalog, sql);
    if (!catalog->is_casual)
        pthread_mutex_unlock(&catalog->pool->writing);
    catalog->is_casual = false;
}

/* A node's row is deleted under the lock that this transaction has. */
static void check_pins(struct catalog *catalog)
{
    if (!id_is_set(&catalog->pinned_as) ||
        catalog_row(catalog, "SELECT 1 FROM nodes WHERE id = $1", "i", &catalog->pinned_as) ||
        catalog->failed)
        return;
    catalog_rollback(catalog);
    catalog->failed = true;
    error_set(&catalog->failure, SQLSTATE_SERIALIZATION_FAILURE,
              "could not commit: this node was cut off from its cluster meanwhile");
}

bool catalog_commit(struct catalog *catalog, struct error *err)
{
    check_pins(catalog);
    end_transaction(catalog, "COMMIT");
    return catalog_ok(catalog, err);
}

void catalog_rollback(struct catalog *catalog)
{
    end_transaction(catalog, "ROLLBACK");
}

bool catalog_ok(const struct catalog *catalog, struct error *err)
{
    if (catalog->failed)
        *err = catalog->failure;
    return !catalog->failed;
}

void catalog_forgive(struct catalog *catalog)
{
    catalog->failed = false;
}

void catalog_pin(struct catalog *catalog, const void *bytes, size_t length)
{
    struct catalog_pool *pool = catalog->pool;
    pthread_mutex_lock(&pool->mutex);
    if (catalog->pins.length == 0) {
        LIST_INSERT_HEAD(&pool->pinning, catalog, pinning);
        catalog->pinned_as = pool->node;
    }
    buffer_add(&catalog->pins, bytes, length);
    if (pool->seen_pins)
        buffer_add(pool->seen_pins, bytes, length);
    pthread_mutex_unlock(&pool->mutex);
}

void catalog_pin_as(struct catalog_pool *pool, const struct id *node)
{
    pthread_mutex_lock(&pool->mutex);
    pool->node = *node;
    pthread_mutex_unlock(&pool->mutex);
}

void catalog_watch_pins(struct catalog_pool *pool, struct buffer *seen)
{
    pthread_mutex_lock(&pool->mutex);
    pool->seen_pins = seen;
    for (struct catalog *each = LIST_FIRST(&pool->pinning); seen && each;
         each = LIST_NEXT(each, pinning))
        buffer_add(seen, each->pins.data, each->pins.length);
    pthread_mutex_unlock(&pool->mutex);
}
