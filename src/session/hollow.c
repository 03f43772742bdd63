#include "session/hollow.h"

#include "base/text.h"
#include "engine/result.h"

#define ROW_GROUP_SIZE 122880
#define ANY_TABLE      "" /* after an ALTER, which may have renamed one */

/* Without its schema and in lowercase, so two tables may pass for one. The caller frees it. */
static char *table_of(struct lexer sql)
{
    bool found = lexer_accept(&sql, "COPY");
    for (struct token word; !found && (word = lexer_next(&sql)).kind != TOKEN_END;)
        found = token_is(word, "INTO") || token_is(word, "TABLE");
    lexer_accept(&sql, "IF NOT EXISTS");
    struct token name;
    do
        name = lexer_next(&sql);
    while (lexer_accept(&sql, "."));
    return text_lowercase(token_value(name));
}

static bool is_at_risk(const struct session *session, const struct portal *portal)
{
    const json_t *hollow = session->transaction.hollow_tables;
    const char *tag = portal->traits.tag;
    if (!hollow || portal->traits.returns_rows ||
        !(text_after(tag, "INSERT") || text_equal(tag, "MERGE") || text_equal(tag, "COPY")))
        return false;
    char *table = table_of(portal_subject(portal)->text);
    bool at_risk = json_object_get(hollow, table) || json_object_get(hollow, ANY_TABLE);
    free(table);
    return at_risk;
}

bool hollow_prepare(struct session *session, struct portal *portal, struct error *err)
{
    if (!is_at_risk(session, portal) || !text_after(portal->traits.tag, "INSERT"))
        return true;
    char *sql = text_format("%s\nRETURNING 1", portal_subject(portal)->sql);
    struct query *sequential = query_new(session, lexer_of(sql, strlen(sql)), err);
    free(sql);
    if (!sequential)
        return false;
    query_release(portal->target);
    portal->target = sequential;
    return true;
}

static void note(struct transaction *transaction, const char *table)
{
    if (!transaction->hollow_tables)
        transaction->hollow_tables = json_object();
    json_object_set_new_nocheck(transaction->hollow_tables, table, json_true());
}

bool hollow_settle(struct session *session, struct portal *portal, struct error *err)
{
    struct transaction *transaction = &session->transaction;
    const struct traits *traits = &portal->traits;
    struct result *result = portal->result;
    if (!transaction->in_engine || !traits->writes)
        return true;

    bool was_made_sequential = !traits->returns_rows && result_has_rows(result);
    while (was_made_sequential && result_has_rows(result)) {
        if (!result_write(result, UINT64_MAX, NULL, SIZE_MAX, err))
            return false;
    }
    if (!was_made_sequential && result_count(result) >= ROW_GROUP_SIZE &&
        is_at_risk(session, portal)) {
        error_set(
            err, SQLSTATE_FEATURE_NOT_SUPPORTED,
            "cannot %s this many rows after an empty insert into the table in one transaction",
            traits->tag);
        return error_hint(err, "Commit in between, or use INSERT ... SELECT.");
    }

    if (traits->counted && result_count(result) == 0 && !result_has_rows(result)) {
        char *table = table_of(portal_subject(portal)->text);
        if (*table)
            note(transaction, table);
        free(table);
    } else if (transaction->hollow_tables && text_after(traits->tag, "ALTER")) {
        note(transaction, ANY_TABLE);
    }
    return true;
}
