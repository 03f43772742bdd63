#include "session/jsonb.h"

#include <strings.h>

#include "base/text.h"

bool jsonb_is_missed(const struct error *err)
{
    return strcasecmp(err->message, "Type with name jsonb does not exist!") == 0;
}

bool jsonb_define(struct session *session, struct error *err)
{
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

bool jsonb_check(const struct session *session, const struct query *query, struct error *err)
{
    const char *tag = query->traits.tag;
    bool stores_text = session->has_jsonb && !query->traits.temporary &&
                       (text_after(tag, "CREATE") || text_after(tag, "ALTER"));
    if (!stores_text || !casts_to_jsonb(query->text))
        return true;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot store a cast to jsonb in a definition");
    return error_hint(err, "Cast to json, which is the same type here.");
}
