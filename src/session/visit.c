#include "session/visit.h"

#include "base/text.h"
#include "engine/result.h"
#include "meter/meter.h"
#include "session/cache.h"
#include "session/habits.h"
#include "workspace/guest.h"

bool visit_begin(struct session *session, struct lexer sql, bool writes, struct error *err)
{
    if (session->visiting)
        return true;
    if (sql.next != sql.end && !meter_check(session->meter, err))
        return false;
    struct policy policy = settings_policy(session->settings);
    struct visit visit = {
        .sql = sql,
        .writes = writes,
        .may_write_later = session->transaction.block != BLOCK_NONE && !policy.read_only,
        .max_staleness = policy.max_staleness,
        .timeout = policy.statement_timeout,
    };
    session->visiting = true;
    if (guest_enter(session->guest, &visit, err))
        return true;
    session->transaction.evicted = error_is(err, SQLSTATE_SERIALIZATION_FAILURE) ||
                                   error_is(err, SQLSTATE_INSUFFICIENT_PRIVILEGE);
    return false;
}

/* The next attempt begins the transaction again. */
static bool restart(void *session, struct error *err)
{
    return transaction_undo_engine(session, err);
}

/* DuckDB cannot list its catalog in a transaction that has met a database which has since moved to
 * a newer snapshot. One that has seen no table's rows loses nothing by starting again. */
static bool can_list_again(const struct session *session, const struct error *err)
{
    return error_is(err, SQLSTATE_SERIALIZATION_FAILURE) &&
           text_after(err->message, "Database name") && !session->transaction.has_read &&
           session->transaction.writes == 0;
}

bool visit_attempt(struct session *session,
                   bool (*attempt)(struct session *session, void *argument, struct error *err),
                   void *argument, struct error *err)
{
    for (;;) {
        if (settings_apply_options(session->settings, session->connection, err) &&
            settings_apply_path(session->settings, session->connection, err) &&
            attempt(session, argument, err))
            return true;
        if (can_list_again(session, err) && guest_check(session->guest, err) &&
            restart(session, err))
            continue;
        if (habits_supply_jsonb(session, err))
            continue;
        meter_drop_turn(session->meter); /* mending may wait for a lease */
        if (!guest_mend(session->guest, session->transaction.has_run ? NULL : restart, session,
                        err))
            return false;
    }
}

bool visit_explain(struct session *session, struct error *err)
{
    meter_drop_turn(session->meter);
    UNUSED bool mended = guest_mend(session->guest, NULL, session, err);
    return false;
}

void visit_end(struct session *session)
{
    meter_drop_turn(session->meter);
    unsigned holds = session->transaction.in_engine ? GUEST_HOLDS_TRANSACTION : 0;
    for (const struct portal *portal = session->portals; portal; portal = portal->hh.next) {
        if (portal->result && result_has_rows(portal->result))
            holds |= GUEST_HOLDS_ROWS | (portal->committed ? 0 : GUEST_HOLDS_TRANSACTION);
    }
    if (session->visiting || holds != session->holds)
        guest_leave(session->guest, holds);
    cache_note_visit_end(session);
    session->visiting = false;
    session->holds = holds;
}
