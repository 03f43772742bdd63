#include "session/search_path.h"

#include <stdlib.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "sql/quote.h"

struct entry {
    char *database; /* may be NULL */
    char *schema;
};

/* Up to a dot or comma outside quotes. A name may have spaces without being quoted. Those around
 * it are `padding` in a user's path, but part of the name in one that DuckDB has written. */
static char *take_name(const char **path, const char *padding)
{
    struct buffer name = {0};
    const char *next = *path + strspn(*path, padding);
    size_t kept = 0;
    for (bool quoted = false; *next && (quoted || (*next != '.' && *next != ',')); next++) {
        if (*next == '"' && !(quoted && next[1] == '"')) {
            quoted = !quoted;
            continue;
        }
        next += *next == '"';
        buffer_add(&name, next, 1);
        kept = quoted || !strchr(padding, *next) ? name.length : kept;
    }
    name.length = kept;
    *path = next;
    return buffer_text(&name);
}

static struct entry take_entry(const char **path, const char *padding)
{
    struct entry entry = {.schema = take_name(path, padding)};
    if (**path == '.') {
        ++*path;
        entry.database = entry.schema;
        entry.schema = take_name(path, padding);
    }
    *path += **path != '\0';
    return entry;
}

static void entry_clear(struct entry *entry)
{
    free(entry->database);
    free(entry->schema);
}

static struct entry current_entry(struct connection *connection)
{
    char *path = connection_search_path(connection);
    const char *next = path;
    struct entry entry = take_entry(&next, "");
    free(path);
    return entry;
}

char *search_path_database(struct connection *connection)
{
    struct entry current = current_entry(connection);
    char *database = text_copy(current.database ? current.database : current.schema);
    entry_clear(&current);
    return database;
}

bool search_path_put(struct connection *connection, const char *path, struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "SET SESSION search_path = ");
    sql_add_string(&sql, path);
    bool ok = connection_run(connection, buffer_text(&sql), NULL, err);
    buffer_free(&sql);
    return ok;
}

/* Extends the connection's path, `found`, if there is such a schema. */
static bool try_schema(struct connection *connection, struct buffer *found, const char *database,
                       const char *schema, struct error *err)
{
    size_t before = found->length;
    buffer_add_text(found, before > 0 ? "," : "");
    sql_add_name(found, database);
    buffer_add_text(found, ".");
    sql_add_name(found, schema);
    if (search_path_put(connection, buffer_text(found), err))
        return true;
    found->length = before;
    return false;
}

static bool is_missing(const struct error *err)
{
    return error_is(err, SQLSTATE_UNDEFINED_SCHEMA) || error_is(err, SQLSTATE_UNDEFINED_DATABASE);
}

/* DuckDB searches these wherever they stand. */
static bool is_implied(const char *schema)
{
    static const char *const implied[] = {"", "$user", "pg_catalog", "pg_temp",
                                          "information_schema"};
    for (size_t i = 0; i < COUNT_OF(implied); i++) {
        if (strcasecmp(schema, implied[i]) == 0)
            return true;
    }
    return false;
}

static bool try_entry(struct connection *connection, struct buffer *found, const char *current,
                      const struct entry *entry, struct error *err)
{
    const char *database = entry->database ? entry->database : current;
    if (is_implied(entry->schema) || try_schema(connection, found, database, entry->schema, err))
        return true;
    if (!is_missing(err))
        return false;
    if (strcasecmp(entry->schema, "public") == 0)
        return try_schema(connection, found, database, "main", err);
    return !entry->database && try_schema(connection, found, entry->schema, "main", err);
}

bool search_path_apply(struct connection *connection, const char *path, bool strict, bool *complete,
                       struct error *err)
{
    char *database = search_path_database(connection);
    struct buffer found = {0};
    bool ok = true;
    *complete = true;
    while (ok && *path) {
        struct entry entry = take_entry(&path, " ");
        if (!try_entry(connection, &found, database, &entry, err)) {
            ok = is_missing(err) && !(strict && entry.database);
            *complete = false;
        }
        entry_clear(&entry);
    }
    if (ok && found.length == 0 && !try_schema(connection, &found, database, "main", err))
        ok = is_missing(err); /* the database is gone, and USE must still work */
    free(database);
    buffer_free(&found);
    return ok;
}

char *search_path_current(struct connection *connection)
{
    struct entry current = current_entry(connection);
    struct buffer path = {0};
    if (strpbrk(current.schema, "\"., "))
        sql_add_name(&path, current.schema);
    else
        buffer_add_text(&path, current.schema);
    entry_clear(&current);
    return buffer_text(&path);
}
