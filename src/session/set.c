/* SET, RESET, SHOW and USE. */
#include <stdlib.h>

#include "base/text.h"
#include "session/search_path.h"
#include "session/setting_table.h"
#include "session/verbs.h"
#include "session/visit.h"
#include "sql/quote.h"

/* The standard's phrases for some settings. SET takes their value with no TO. */
static const char *accept_phrase(struct lexer *text)
{
    static const char *const phrases[][2] = {
        {"TIME ZONE", "TimeZone"},
        {"TRANSACTION ISOLATION LEVEL", "transaction_isolation"},
        {"SESSION AUTHORIZATION", "session_authorization"},
        {"NAMES", "client_encoding"},
        {"SCHEMA", "search_path"},
        {"ROLE", "role"},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (lexer_accept(text, phrases[i][0]))
            return phrases[i][1];
    }
    return NULL;
}

/* The caller frees it. */
static char *read_name(struct lexer *text, bool *is_phrase, struct error *err)
{
    struct lexer after_phrase = *text;
    const char *phrase = accept_phrase(&after_phrase);
    *is_phrase = phrase && !token_is(lexer_peek(&after_phrase), ".");
    if (*is_phrase) {
        *text = after_phrase;
        return text_copy(phrase);
    }
    struct buffer name = {0};
    do {
        char *part = syntax_name(text, err);
        if (!part) {
            buffer_free(&name);
            return NULL;
        }
        buffer_printf(&name, "%s%s", name.length ? "." : "", part);
        free(part);
    } while (lexer_accept(text, "."));
    return buffer_text(&name);
}

/* A list of words, strings and numbers. A search path keeps the quotes of its names. */
static bool read_value(struct lexer text, bool is_path, struct buffer *value, struct error *err)
{
    for (;;) {
        if (!lexer_accept(&text, "+") && lexer_accept(&text, "-"))
            buffer_add_text(value, "-");
        struct token token = lexer_peek(&text);
        if (!token_is_name(token) && token.kind != TOKEN_STRING && token.kind != TOKEN_NUMBER)
            return syntax_error(text, err);
        char *item =
            token.kind == TOKEN_WORD ? syntax_name(&text, err) : token_value(lexer_next(&text));
        if (is_path && token.kind == TOKEN_QUOTED)
            sql_add_name(value, item);
        else
            buffer_add_text(value, item);
        free(item);

        if (is_path && lexer_accept(&text, "."))
            buffer_add_text(value, ".");
        else if (lexer_accept(&text, ","))
            buffer_add_text(value, ", ");
        else
            return syntax_end(text, err);
    }
}

/* Leaves only the string of INTERVAL '+02:00' [HOUR [TO MINUTE]] in `text`. */
static void unwrap_interval(struct lexer *text, struct buffer *value)
{
    if (!lexer_accept(text, "INTERVAL"))
        return;
    buffer_add_text(value, "INTERVAL ");
    struct lexer rest = *text;
    struct token offset = lexer_next(&rest);
    if (lexer_accept(&rest, "HOUR"))
        lexer_accept(&rest, "TO MINUTE");
    if (rest.next == rest.end)
        *text = lexer_of(offset.start, offset.length);
}

static bool attempt_nothing(UNUSED struct session *session, UNUSED void *argument,
                            UNUSED struct error *err)
{
    return true;
}

static bool set(struct session *session, const char *name, struct lexer text, bool local,
                struct error *err)
{
    const struct setting *setting = setting_find(name);
    bool is_path = setting == setting_find("search_path");
    bool is_zone = setting == setting_find("TimeZone");
    if (lexer_accept(&text, "DEFAULT") || (is_zone && lexer_accept(&text, "LOCAL")))
        return syntax_end(text, err) && settings_set(session->settings, name, NULL, local, err);

    struct buffer value = {0};
    if (is_zone)
        unwrap_interval(&text, &value);
    bool ok = read_value(text, is_path, &value, err) &&
              settings_set(session->settings, name, buffer_text(&value), local, err);
    /* DuckDB hears of it now, in a visit: a path may name a database that is not attached yet. */
    if (ok && (is_path || (setting && (setting->flags & SETTING_ENGINE))))
        ok = visit_begin(session, lexer_of(value.data, value.length), false, err) &&
             visit_attempt(session, attempt_nothing, NULL, err);
    buffer_free(&value);
    return ok;
}

static bool read_scope(struct lexer *text, bool *local, struct error *err)
{
    struct lexer ahead = *text;
    *local = lexer_accept(text, "LOCAL");
    if (lexer_accept(text, "GLOBAL")) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "permission denied to set a GLOBAL parameter");
        return error_hint(err, "Other sessions share the engine. Leave out GLOBAL.");
    }
    if (!*local && !lexer_accept(&ahead, "SESSION AUTHORIZATION"))
        lexer_accept(text, "SESSION");
    return true;
}

bool run_set(struct session *session, struct portal *portal, struct lexer rest, struct error *err)
{
    bool local;
    bool is_phrase;
    if (!read_scope(&rest, &local, err))
        return false;
    if (lexer_accept(&rest, "TRANSACTION"))
        return run_set_transaction(session, portal, rest, err);
    char *name = read_name(&rest, &is_phrase, err);
    if (!name)
        return false;
    bool ok = lexer_accept(&rest, "=") || lexer_accept(&rest, "TO") || is_phrase ||
              syntax_error(rest, err);
    if (ok && local && session->transaction.block == BLOCK_NONE && session->is_last)
        session_warn(session, SQLSTATE_NO_ACTIVE_TRANSACTION,
                     "SET LOCAL can only be used in transaction blocks");
    ok = ok && set(session, name, rest, local, err);
    free(name);
    return ok;
}

bool run_reset(struct session *session, UNUSED struct portal *portal, struct lexer rest,
               struct error *err)
{
    bool local;
    bool is_phrase;
    if (lexer_accept(&rest, "ALL")) {
        settings_reset_all(session->settings);
        return syntax_end(rest, err);
    }
    char *name = read_scope(&rest, &local, err) ? read_name(&rest, &is_phrase, err) : NULL;
    bool ok =
        name && syntax_end(rest, err) && settings_set(session->settings, name, NULL, local, err);
    free(name);
    return ok;
}

bool prepare_set(struct session *session, struct query *query, struct error *err)
{
    return !token_is(lexer_peek(&query->rest), "VARIABLE") ||
           query_pass_on(session, query, query->text, err);
}

/* Writes the query for a SHOW of settings, and nothing for DuckDB's other kinds of SHOW. */
static void write_show(struct session *session, struct lexer text, struct buffer *sql)
{
    if (lexer_accept(&text, "ALL")) {
        if (text.next == text.end)
            buffer_add_text(
                sql, "SELECT name, system.main.current_setting(name) AS setting, short_desc AS "
                     "description FROM system.main.brood_settings() ORDER BY name COLLATE NOCASE");
        return;
    }
    struct error unused;
    bool is_phrase;
    char *name = read_name(&text, &is_phrase, &unused);
    char *value = name && text.next == text.end ? settings_get(session->settings, name) : NULL;
    if (value) {
        const struct setting *setting = setting_find(name);
        buffer_add_text(sql, "SELECT system.main.current_setting(");
        sql_add_string(sql, name);
        buffer_add_text(sql, ") AS ");
        sql_add_name(sql, setting ? setting->name : name);
    }
    free(value);
    free(name);
}

bool prepare_show(struct session *session, struct query *query, struct error *err)
{
    struct buffer sql = {0};
    write_show(session, query->rest, &sql);
    if (sql.length == 0)
        return query_pass_on(session, query, query->text, err);
    bool ok = query_replace(session, query, buffer_text(&sql), err);
    query->traits = (struct traits){.tag = "SHOW", .returns_rows = true};
    buffer_free(&sql);
    return ok;
}

/* The database is DuckDB's to keep. The schema becomes the search path. */
static bool run_use(struct session *session, struct portal *portal, struct lexer rest,
                    struct error *err)
{
    if (!portal_open(session, portal, err)) {
        if (error_is(err, SQLSTATE_UNDEFINED_SCHEMA))
            error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database or schema%.*s does not exist",
                      (int)(rest.end - rest.next), rest.next);
        return false;
    }
    char *path = search_path_current(session->connection);
    bool ok = settings_set(session->settings, "search_path", path, false, err);
    settings_forget_path(session->settings);
    free(path);
    return ok;
}

bool prepare_use(struct session *session, struct query *query, struct error *err)
{
    static const struct verb verb = {.run = run_use};
    bool ok = query_pass_on(session, query, query->text, err);
    query->verb = &verb;
    return ok;
}
