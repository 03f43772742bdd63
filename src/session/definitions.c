#include "session/definitions.h"

#include <ctype.h>
#include <pthread.h>

#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "cache/limits.h"
#include "cache/purity.h"
#include "engine/engine.h"
#include "sql/quote.h"
#include "workspace/results.h"

/* Rows of kind, name and text. `wanted` is the database. */
static const char listing_sql[] =
    "SELECT 'table', table_name, sql FROM system.main.duckdb_tables(), wanted "
    "WHERE database_name = wanted.name "
    "UNION ALL SELECT 'view', view_name, sql FROM system.main.duckdb_views(), wanted "
    "WHERE database_name = wanted.name AND NOT internal "
    "UNION ALL SELECT CASE WHEN replaces THEN 'replacement' ELSE 'macro' END, function_name, text "
    "FROM (SELECT database_name, function_name, macro_definition AS text, "
    "        system.main.bool_or(internal) "
    "          OVER (PARTITION BY system.main.lower(function_name)) AS replaces "
    "      FROM system.main.duckdb_functions()), wanted "
    "WHERE database_name = wanted.name";

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static json_t *latest; /* by alias: {identity, definitions} */

static json_t *entry_for(json_t *definitions, const char *name)
{
    char key[PURITY_NAME_SIZE] = "";
    for (size_t i = 0; name[i] && i < sizeof key - 1; i++)
        key[i] = (char)tolower((unsigned char)name[i]);
    if (!json_object_get(definitions, key))
        json_object_set_new_nocheck(definitions, key, json_pack("{s:[]}", "sql"));
    return json_object_get(definitions, key);
}

static void add_sql(json_t *entry, struct lexer sql)
{
    json_array_append_new(json_object_get(entry, "sql"),
                          json_stringn_nocheck(sql.next, (size_t)(sql.end - sql.next)));
}

static bool add_row(json_t *definitions, json_t *row)
{
    const char *kind, *name, *text;
    size_t length;
    if (json_unpack(row, "[s, s, s%]", &kind, &name, &text, &length) != 0)
        return false;
    json_t *entry = entry_for(definitions, name);
    struct lexer sql = lexer_of(text, length);
    if (text_equal(kind, "table")) {
        json_object_set_new(entry, "table", json_true());
        for (struct lexer expression; purity_next_generated(&sql, &expression);)
            add_sql(entry, expression);
    } else if (text_equal(kind, "view")) {
        add_sql(entry, purity_view_body(sql));
    } else {
        json_object_set_new(entry, "macro", json_true());
        add_sql(text_equal(kind, "macro") ? entry : entry_for(definitions, DEFINITIONS_UNNAMED),
                sql);
    }
    return true;
}

/* On a connection of its own, which no macro of the user's is in reach of. */
static json_t *ask_engine(const struct edition *edition)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "WITH wanted(name) AS (SELECT ");
    sql_add_string(&sql, edition->alias);
    buffer_printf(&sql, ") %s", listing_sql);

    struct error ignored;
    json_auto_t *rows = NULL;
    struct connection *connection = connection_open(&ignored);
    bool ok = connection && connection_run(connection, buffer_text(&sql), &rows, &ignored);
    connection_close(connection);
    buffer_free(&sql);

    json_auto_t *definitions = json_object();
    for (size_t i = 0; ok && i < json_array_size(rows); i++)
        ok = add_row(definitions, json_array_get(rows, i));
    return ok ? json_incref(definitions) : NULL;
}

static json_t *make(struct guest *guest, const struct edition *edition, uint64_t as_of)
{
    json_auto_t *definitions = ask_engine(edition);
    bool current = guest_confirm_editions(guest, edition, 1) &&
                   (!edition->writable || editions_definitions_version() == as_of);
    return current ? json_incref(definitions) : NULL;
}

static json_t *fetch(struct guest *guest, const struct edition *edition, uint64_t as_of,
                     const struct buffer *key)
{
    struct buffer value = {0};
    struct error ignored; /* the statement itself will meet it again */
    json_t *definitions = NULL;
    enum lookup lookup = results_look_up(guest, key, &value, &ignored);
    if (lookup == LOOKUP_FOUND) {
        definitions = value.length ? json_loadb(value.data, value.length, 0, NULL)
                                   : make(guest, edition, as_of);
    } else if (lookup == LOOKUP_MAKE) {
        definitions = make(guest, edition, as_of);
        value.data = json_dumps(definitions, JSON_COMPACT);
        value.length =
            value.data && strlen(value.data) <= CACHE_MOST_VALUE ? strlen(value.data) : 0;
        results_file(key, definitions ? &value : NULL);
    }
    buffer_free(&value);
    return definitions;
}

json_t *definitions_of(struct guest *guest, const struct edition *edition)
{
    if (edition->blank)
        return json_object();
    uint64_t as_of = edition->writable ? editions_definitions_version() : 1;
    if (as_of == 0)
        return NULL;
    struct buffer key = {0};
    buffer_add_text(&key, "definitions ");
    buffer_add_text(&key, edition->definitions);
    if (edition->writable)
        buffer_printf(&key, " %ju", (uintmax_t)as_of);

    pthread_mutex_lock(&mutex);
    const json_t *known = json_object_get(latest, edition->alias);
    json_t *definitions = text_equal(field_text(known, "identity"), buffer_text(&key))
                              ? json_incref(json_object_get(known, "definitions"))
                              : NULL;
    pthread_mutex_unlock(&mutex);

    if (!definitions && (definitions = fetch(guest, edition, as_of, &key))) {
        pthread_mutex_lock(&mutex);
        latest = latest ? latest : json_object();
        json_object_set_new(
            latest, edition->alias,
            json_pack("{s:s, s:O}", "identity", buffer_text(&key), "definitions", definitions));
        pthread_mutex_unlock(&mutex);
    }
    buffer_free(&key);
    return definitions;
}
