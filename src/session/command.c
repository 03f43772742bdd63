/* Brood's own statements, which the gateway carries out; and LOAD, which nobody does. */
#include <stdlib.h>
#include <strings.h>

#include "pg/types.h"
#include "session/verbs.h"
#include "session/visit.h"
#include "sql/quote.h"
#include "workspace/guest.h"

/* Any query needs the current database, which a hand-over of its lease may have detached. */
static bool begin_query(struct session *session, struct error *err)
{
    return visit_begin(session, lexer_of("SELECT", strlen("SELECT")), false, err);
}

/* The rows go through DuckDB, so that they have its types and can be sent in any format. */
static bool open_rows(struct session *session, struct portal *portal, const json_t *rows,
                      struct error *err)
{
    char *json = json_dumps(rows, JSON_COMPACT);
    struct pg_value value = {.bytes = json, .length = json ? strlen(json) : 0};
    arguments_free(portal->arguments);
    portal->arguments = arguments_decode(portal->query->statement, &value, err);
    free(json);
    return portal->arguments && begin_query(session, err) && portal_open(session, portal, err);
}

static bool run_command(struct session *session, struct portal *portal, UNUSED struct lexer rest,
                        struct error *err)
{
    const struct command *command = &portal->query->command;
    const struct command_form *form = command->form;
    if (!form->in_transaction && settings_policy(session->settings).read_only)
        return transaction_refuse_write(form->tag, err);
    if (session->transaction.block == BLOCK_EXPLICIT && !form->in_transaction)
        return transaction_refuse_block(form->tag, err);
    if (!transaction_finish(session, err))
        return false;
    visit_end(session);

    json_t *rows = NULL;
    bool ok = guest_command(session->guest, command, &rows, err) &&
              (!form->columns || open_rows(session, portal, rows, err));
    json_decref(rows);
    return ok;
}

bool prepare_command(struct session *session, struct query *query, struct error *err)
{
    static const struct verb verb = {.run = run_command};
    const struct command_form *form = query->command.form;
    query->verb = &verb;
    query->traits = (struct traits){.tag = form->tag, .returns_rows = form->columns != NULL};
    if (!form->columns)
        return true;

    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT unnest(system.main.from_json($1::VARCHAR, '[' || ");
    sql_add_string(&sql, form->columns);
    buffer_add_text(&sql, " || ']'), max_depth := 2)");
    query->statement = statement_parse(session->connection, sql.data, sql.length, err);
    buffer_free(&sql);
    return query->statement && begin_query(session, err) &&
           statement_bind(query->statement, &(uint32_t){OID_TEXT}, 1, err);
}

/* Scripts ask for extensions that they need. Those that are built in are there already. */
bool run_load(UNUSED struct session *session, UNUSED struct portal *portal, struct lexer rest,
              struct error *err)
{
    static const char *const built_in[] = {"autocomplete", "core_functions", "icu", "json",
                                           "parquet"};
    char *name = token_value(lexer_next(&rest));
    bool ok = false;
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        ok |= strcasecmp(name, built_in[i]) == 0 && lexer_peek(&rest).kind == TOKEN_END;
    if (!ok) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "permission denied to load extension \"%s\"", name);
        error_hint(err, "The json, parquet and icu extensions are built in.");
    }
    free(name);
    return ok;
}
