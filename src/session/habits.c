#include "session/habits.h"

#include <strings.h>

#include "base/text.h"

bool habits_supply_jsonb(struct session *session, struct error *err)
{
    if (strcasecmp(err->message, "Type with name jsonb does not exist!") != 0)
        return false;
    session->has_jsonb = true;
    return connection_run(session->connection, "CREATE TEMP TYPE jsonb AS JSON", NULL, err);
}

static bool casts_to_jsonb(struct lexer sql)
{
    while (lexer_peek(&sql).kind != TOKEN_END) {
        if (lexer_accept(&sql, ":: jsonb") || lexer_accept(&sql, "AS jsonb )") ||
            lexer_accept(&sql, "AS jsonb ["))
            return true;
        lexer_next(&sql);
    }
    return false;
}

bool habits_check(const struct session *session, const struct query *query, struct error *err)
{
    const char *tag = query->traits.tag;
    bool stores_text = session->has_jsonb && !query->traits.temporary &&
                       (text_after(tag, "CREATE") || text_after(tag, "ALTER"));
    if (!stores_text || !casts_to_jsonb(query->text))
        return true;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot store a cast to jsonb in a definition");
    return error_hint(err, "Cast to json, which is the same type here.");
}

static bool has_bare_numeric(struct lexer sql)
{
    for (struct token previous = {0}, token; (token = lexer_next(&sql)).kind != TOKEN_END;
         previous = token) {
        if ((token_is(token, "numeric") || token_is(token, "decimal")) && token_is_name(previous) &&
            !token_is(lexer_peek(&sql), "("))
            return true;
    }
    return false;
}

void habits_warn(struct session *session, const struct query *query)
{
    const char *tag = query->traits.tag;
    if (query->traits.writes &&
        (text_equal(tag, "CREATE TABLE") || text_equal(tag, "ALTER TABLE")) &&
        has_bare_numeric(query->text))
        session_warn(session, SQLSTATE_WARNING,
                     "numeric without a precision is numeric(18,3), which rounds to 3 decimals");
}
