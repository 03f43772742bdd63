/* DISCARD: what a connection pool sends before it lends a session to someone else. */
#include <stdlib.h>

#include "base/field.h"
#include "base/text.h"
#include "session/prepared.h"
#include "session/search_path.h"
#include "session/verbs.h"
#include "session/visit.h"
#include "sql/quote.h"

/* The start of a statement that removes each, and its name; the latest first, for dependencies. */
static const char list_temporaries[] =
    "SELECT removal, name FROM ("
    " SELECT 'DROP TABLE temp.main.' AS removal, table_name AS name, table_oid AS oid"
    "  FROM system.main.duckdb_tables() WHERE database_name = 'temp'"
    " UNION SELECT 'DROP VIEW temp.main.', view_name, view_oid"
    "  FROM system.main.duckdb_views() WHERE database_name = 'temp' AND NOT internal"
    " UNION SELECT 'DROP SEQUENCE temp.main.', sequence_name, sequence_oid"
    "  FROM system.main.duckdb_sequences() WHERE database_name = 'temp'"
    " UNION SELECT 'DROP TYPE temp.main.', type_name, type_oid"
    "  FROM system.main.duckdb_types() WHERE database_name = 'temp' AND NOT internal"
    " UNION SELECT CASE function_type WHEN 'macro' THEN 'DROP MACRO temp.main.'"
    "  ELSE 'DROP MACRO TABLE temp.main.' END, function_name, function_oid"
    "  FROM system.main.duckdb_functions() WHERE database_name = 'temp' AND NOT internal"
    " UNION SELECT 'RESET VARIABLE ', name, 0 FROM system.main.duckdb_variables()"
    ") ORDER BY removal = 'DROP TABLE temp.main.' DESC, oid DESC";

static bool attempt_drop(struct session *session, UNUSED void *argument, struct error *err)
{
    json_t *rows;
    if (!transaction_start_engine(session, err) ||
        !connection_run(session->connection, list_temporaries, &rows, err))
        return false;
    struct buffer sql = {0};
    size_t index;
    json_t *row;
    json_array_foreach (rows, index, row) {
        buffer_add_text(&sql, field_item(row, 0));
        sql_add_name(&sql, field_item(row, 1));
        buffer_add_text(&sql, ";");
    }
    bool ok = connection_run(session->connection, buffer_text(&sql), NULL, err);
    buffer_free(&sql);
    json_decref(rows);
    return ok;
}

static bool drop_temporaries(struct session *session, struct error *err)
{
    if (!session->has_temporaries)
        return true;
    bool ok = visit_begin(session, (struct lexer){0}, false, err) &&
              visit_attempt(session, attempt_drop, NULL, err);
    transaction_record(session, &(struct traits){.writes = true}, ok ? NULL : err);
    session->has_temporaries = !ok || session->transaction.in_engine; /* it may be rolled back */
    return ok;
}

static bool attempt_return(struct session *session, UNUSED void *argument, struct error *err)
{
    return search_path_put(session->connection, session->first_path, err);
}

static bool discard_all(struct session *session, struct error *err)
{
    if (session->transaction.block != BLOCK_NONE)
        return transaction_refuse_block("DISCARD ALL", err);
    portal_drop_all(session);
    prepared_drop_all(session);
    settings_reset_all(session->settings);
    settings_commit(session->settings);
    if (!drop_temporaries(session, err))
        return false;

    char *path = connection_search_path(session->connection);
    bool unchanged = text_equal(path, session->first_path);
    free(path);
    if (unchanged)
        return true;
    bool ok = visit_begin(session, lexer_of(session->first_path, strlen(session->first_path)),
                          false, err) &&
              visit_attempt(session, attempt_return, NULL, err);
    settings_forget_path(session->settings);
    return ok;
}

bool run_discard(struct session *session, struct portal *portal, struct lexer rest,
                 struct error *err)
{
    struct lexer start = rest;
    struct token what = lexer_next(&rest);
    if (!syntax_end(rest, err))
        return false;
    if (token_is(what, "ALL")) {
        portal->traits.tag = "DISCARD ALL";
        return discard_all(session, err);
    }
    if (token_is(what, "TEMP") || token_is(what, "TEMPORARY")) {
        portal->traits.tag = "DISCARD TEMP";
        return drop_temporaries(session, err);
    }
    /* Plans renew themselves, and a session keeps nothing of a sequence. */
    portal->traits.tag = token_is(what, "PLANS") ? "DISCARD PLANS" : "DISCARD SEQUENCES";
    return token_is(what, "PLANS") || token_is(what, "SEQUENCES") || syntax_error(start, err);
}
