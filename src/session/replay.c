#include "session/replay.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"
#include "cache/purity.h"
#include "sql/quote.h"

/* For the format %.*s. */
#define SPAN(text) (int)((text).end - (text).next), (text).next

struct alteration {
    bool adds;
    bool if_absent;
    struct lexer table;
    struct lexer column;
    struct lexer type;       /* may be empty */
    struct lexer expression; /* the column itself, without USING */
};

/* Reading */

static struct lexer take_name(struct lexer *sql)
{
    struct lexer name = {.next = lexer_next(sql).start};
    name.end = sql->next;
    while (lexer_accept(sql, ".")) {
        lexer_next(sql);
        name.end = sql->next;
    }
    return name;
}

static bool starts_clause(struct token token)
{
    static const char *const words[] = {"DEFAULT", "USING",   "COLLATE", "CONSTRAINT", "NOT",
                                        "UNIQUE",  "PRIMARY", "CHECK",   "REFERENCES"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (token_is(token, words[i]))
            return true;
    }
    return false;
}

static struct lexer take_until_clause(struct lexer *sql)
{
    struct lexer part = {sql->next, sql->next};
    int depth = 0;
    for (struct token token; (token = lexer_peek(sql)).kind != TOKEN_END;) {
        if (depth == 0 && starts_clause(token))
            break;
        depth += token_is(token, "(") - token_is(token, ")");
        lexer_next(sql);
        part.end = sql->next;
    }
    return part;
}

static bool skip_past(struct lexer *sql, const char *word)
{
    while (!lexer_accept(sql, word)) {
        if (lexer_next(sql).kind == TOKEN_END)
            return false;
    }
    return true;
}

/* Fails for a statement that computes no column. */
static bool read_alteration(struct lexer sql, struct alteration *alteration)
{
    if (!lexer_accept(&sql, "ALTER TABLE"))
        return false;
    lexer_accept(&sql, "IF EXISTS");
    alteration->table = take_name(&sql);
    alteration->adds = lexer_accept(&sql, "ADD");
    if (!alteration->adds && !lexer_accept(&sql, "ALTER"))
        return false;
    lexer_accept(&sql, "COLUMN");
    alteration->if_absent = lexer_accept(&sql, "IF NOT EXISTS");
    alteration->column = take_name(&sql);
    if (!alteration->adds && !lexer_accept(&sql, "TYPE") && !lexer_accept(&sql, "SET DATA TYPE"))
        return false;
    alteration->type = take_until_clause(&sql);

    if (!alteration->adds) {
        alteration->expression = skip_past(&sql, "USING") ? sql : alteration->column;
        return true;
    }
    bool has_default = skip_past(&sql, "DEFAULT");
    alteration->expression = take_until_clause(&sql);
    return has_default;
}

/* Judging */

static bool calls_only_known(UNUSED void *context, const struct mention *mention)
{
    return !mention->unknown_call;
}

static bool refuse(const struct alteration *alteration, const char *cause, struct error *err)
{
    return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot %s with %s",
                     alteration->adds ? "add a column" : "change a column's type", cause);
}

static bool hint_at_update(struct error *err)
{
    return error_hint(err, "Add a plain column, and fill it with UPDATE.");
}

/* `*value` is NULL if the query has no row, or does not bind: the statement will then say why. */
static bool ask(struct session *session, char *sql, char **value, struct error *err)
{
    json_auto_t *rows = NULL;
    bool ok = connection_run(session->connection, sql, &rows, err);
    const char *text = json_string_value(json_array_get(json_array_get(rows, 0), 0));
    *value = text ? text_copy(text) : NULL;
    free(sql);
    return ok || text_after(err->sqlstate, "42");
}

static void add_names_of_types_and_calls(struct buffer *sql, struct lexer expression)
{
    for (struct token previous = {0}, token; (token = lexer_next(&expression)).kind != TOKEN_END;
         previous = token) {
        if (token_is_name(token) &&
            (token_is(previous, "::") || token_is(previous, "AS") || token_is(previous, ".") ||
             token_is(lexer_peek(&expression), "(") ||
             lexer_peek(&expression).kind == TOKEN_STRING)) {
            char *name = token_value(token);
            buffer_add_text(sql, ", lower(");
            sql_add_string(sql, name);
            buffer_add_text(sql, ")");
            free(name);
        }
    }
}

/* A replay finds none of the user's types and macros for USING, and few for DEFAULT. */
static bool check_names(struct session *session, const struct alteration *alteration,
                        struct error *err)
{
    struct buffer names = {0};
    add_names_of_types_and_calls(&names, alteration->expression);
    if (names.length == 0)
        return true;
    char *sql = text_format(
        "SELECT name FROM (SELECT database_name, schema_name, type_name AS name, internal"
        "  FROM system.main.duckdb_types() UNION ALL"
        "  SELECT database_name, schema_name, function_name, internal"
        "  FROM system.main.duckdb_functions()) "
        "WHERE NOT internal AND database_name <> '" COMPAT_DATABASE "'"
        "  AND lower(name) IN (NULL%s) AND (%s OR database_name = 'temp' OR schema_name <> 'main')",
        buffer_text(&names), alteration->adds ? "false" : "true");
    buffer_free(&names);

    char *name;
    bool ok = ask(session, sql, &name, err);
    if (ok && name) {
        refuse(alteration, "an expression that names a type or macro of your own", err);
        ok = error_hint(err,
                        "Leave out \"%s\": the value is cast to the column's type anyway. Or add a "
                        "plain column, and fill it with UPDATE.",
                        name);
    }
    free(name);
    return ok;
}

static bool check_no_rows(struct session *session, const struct alteration *alteration,
                          struct error *err)
{
    char *row;
    bool ok =
        ask(session, text_format("SELECT 1 FROM %.*s LIMIT 1", SPAN(alteration->table)), &row, err);
    if (ok && row) {
        refuse(alteration, "an expression whose value may vary", err);
        ok = alteration->adds ? error_hint(err, "Leave out IF NOT EXISTS.") : hint_at_update(err);
    }
    free(row);
    return ok;
}

static bool fingerprint(struct session *session, const struct alteration *alteration, char **value,
                        struct error *err)
{
    bool has_type = lexer_peek(&alteration->type).kind != TOKEN_END;
    char *sql =
        text_format("SELECT sum(hash((%.*s)%s%.*s)) FROM %.*s", SPAN(alteration->expression),
                    has_type ? "::" : "", SPAN(alteration->type), SPAN(alteration->table));
    return ask(session, sql, value, err);
}

/* Computes the column both ways. */
static bool check_settings(struct session *session, const struct alteration *alteration,
                           struct error *err)
{
    if (!settings_override_engine(session->settings))
        return true;
    char *own = NULL;
    char *replayed = NULL;
    bool ok = fingerprint(session, alteration, &own, err) &&
              settings_suspend_options(session->settings, session->connection, err) &&
              fingerprint(session, alteration, &replayed, err) &&
              settings_apply_options(session->settings, session->connection, err);
    if (ok && !text_equal(own, replayed)) {
        refuse(alteration, "values that depend on the session's time zone or settings", err);
        ok = error_hint(err, "Name the zone, as in USING column AT TIME ZONE 'Europe/Paris', or "
                             "SET TimeZone = 'UTC' first.");
    }
    free(own);
    free(replayed);
    return ok;
}

bool replay_check(struct session *session, const struct query *query, struct error *err)
{
    struct alteration alteration;
    if (!query->traits.writes || !read_alteration(query->text, &alteration))
        return true;
    bool is_pure = purity_scan(alteration.expression, calls_only_known, NULL);
    if (alteration.adds && !alteration.if_absent && !is_pure)
        return true; /* DuckDB fills such a column with an UPDATE */

    char *present = NULL;
    bool ok =
        !alteration.if_absent || ask(session,
                                     text_format("SELECT count(%.*s) FROM %.*s WHERE false",
                                                 SPAN(alteration.column), SPAN(alteration.table)),
                                     &present, err);
    if (ok && !present)
        ok = check_names(session, &alteration, err) &&
             (is_pure ? check_settings : check_no_rows)(session, &alteration, err);
    free(present);
    return ok;
}
