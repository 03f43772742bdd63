/* A guest's visits: getting the databases ready, mending what was missed, and leaving. */
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/engine.h"
#include "sql/quote.h"
#include "workspace/state.h"

#define MOST_MENDS 32

static bool is_untroubled(const struct guest *guest, struct error *err)
{
    if (guest->troubled)
        *err = in_force(&guest->doom) ? guest->doom : guest->stop;
    return !guest->troubled;
}

/* A transaction that has read cannot change to a writable attach later, so an owner takes a lease
 * that nobody has. So does a write, which saves attaching twice, and which may come too late in its
 * transaction for that to start over. */
static enum appetite appetite_for(const struct guest *guest, const struct database *database)
{
    if (guest->visit.writes)
        return WANT_LEASE_IF_IDLE;
    if (!database->is_owner)
        return WANT_TO_READ;
    return guest->visit.may_write_later ? WANT_LEASE_IF_IDLE : WANT_LEASE_IF_FREE;
}

/* A failure counts only if the statement then misses the database: a word may be something else.
 * If the source is gone, the name may stand for a new one. */
static void ensure(struct guest *guest, struct database *database, enum appetite appetite)
{
    struct error err;
    struct id source;
    do {
        source = database->source;
        if (database_ensure(database, guest->visit.max_staleness, appetite, &err))
            return;
        guest->attach_error = err;
    } while (sources_update(&err) && id_is_set(&database->source) &&
             !id_equal(&source, &database->source));
}

static void get_ready(struct guest *guest, bool lists_all)
{
    for (struct database *each = workspace.databases; each; each = each->hh.next) {
        const struct use *use = guest_find_use(guest, each);
        bool kept =
            (use && use->earlier) || (!each->may_write && (guest->holds & GUEST_HOLDS_TRANSACTION));
        if (!id_is_set(&each->source) || (kept && each->attach.volume))
            continue;
        if (use && use->now)
            ensure(guest, each, use->earlier ? WANT_TO_READ : appetite_for(guest, each));
        else if (lists_all || each->attach.volume)
            ensure(guest, each, WANT_TO_READ);
    }
}

static bool must_wait(const struct guest *guest)
{
    for (const struct use *use = guest->uses; use < guest->uses + guest->use_count; use++) {
        if (guest->visit.writes && use->now && !use->written && use->database->yielding)
            return true;
    }
    return workspace.paused ||
           (workspace.draining > 0 && !(guest->holds & GUEST_HOLDS_TRANSACTION));
}

static bool fail_outdated(const struct database *database, struct error *err)
{
    error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
              "could not serialize access: database \"%s\" had another writer during this "
              "transaction",
              database->alias);
    return error_hint(err, "Retry the transaction.");
}

static bool note_writes(struct guest *guest, struct error *err)
{
    for (struct use *use = guest->uses; use < guest->uses + guest->use_count; use++) {
        if (use->outdated && (use->now || use->written))
            return fail_outdated(use->database, err);
        use->written |= use->now && use->database->attach.writable;
    }
    return true;
}

static bool start_running(struct guest *guest, bool has_sql, bool lists_all, struct error *err)
{
    for (;;) {
        if (guest->suspect)
            guest_settle_suspicion(guest);
        if (has_sql)
            get_ready(guest, lists_all);
        if (!(must_wait(guest) || guest->suspect) || guest->troubled)
            break;
        while (must_wait(guest) && !guest->troubled)
            workspace_wait(FOR_EVER);
    }
    lease_note_retry(guest);
    guest->running = is_untroubled(guest, err) && (!guest->visit.writes || note_writes(guest, err));
    return guest->running;
}

bool guest_enter(struct guest *guest, const struct visit *visit, struct error *err)
{
    bool has_sql = visit->sql.next != visit->sql.end;
    char *search_path = has_sql ? connection_search_path(guest->connection) : NULL;

    workspace_lock();
    if (!(guest->holds & GUEST_HOLDS_TRANSACTION))
        guest->at_work_since = clock_steady();
    guest->visit = *visit;
    guest->visiting = true;
    guest->mends_left = MOST_MENDS;
    guest->detaches_seen = workspace.detaches;
    guest->attach_error.sqlstate[0] = '\0';
    guest->deadline = visit->timeout ? clock_steady() + visit->timeout : 0;
    if (guest->deadline)
        watch_set_alarm(guest->deadline);

    bool ok = is_untroubled(guest, err) && (!has_sql || sources_update(err));
    bool lists_all = ok && has_sql && guest_note_uses(guest, search_path ? search_path : "");
    ok = ok && guest_check_quota(guest, err) && start_running(guest, has_sql, lists_all, err);
    workspace_unlock();
    free(search_path);
    return ok;
}

bool guest_check(struct guest *guest, struct error *err)
{
    if (!guest->troubled)
        return true;
    workspace_lock();
    bool ok = is_untroubled(guest, err);
    workspace_unlock();
    return ok;
}

static bool is_about_a_missing_name(const struct error *err)
{
    return error_is(err, SQLSTATE_UNDEFINED_DATABASE) || error_is(err, SQLSTATE_UNDEFINED_SCHEMA) ||
           error_is(err, SQLSTATE_UNDEFINED_TABLE) || error_is(err, SQLSTATE_UNDEFINED_FUNCTION) ||
           error_is(err, SQLSTATE_UNDEFINED_OBJECT);
}

/* News of a grant may still be on its way when the statement that needs it arrives. */
static void catch_up(struct guest *guest)
{
    struct error ignored;
    if (sources_relist(&ignored))
        guest_note_uses(guest, "");
}

static bool names(const struct error *err, const struct database *database)
{
    char *bare = text_format("name %s does not exist", database->alias);
    char *quoted = text_format("\"%s\" does not exist", database->alias);
    bool found = strcasestr(err->message, bare) || strcasestr(err->message, quoted);
    free(bare);
    free(quoted);
    return found;
}

static void explain_lost_database(const struct database *database, struct error *err)
{
    if (error_is(err, SQLSTATE_UNDEFINED_DATABASE) && text_after(err->message, "Catalog ") &&
        names(err, database)) {
        error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist",
                  database->alias);
        error_hint(err, "It was dropped or detached. If it is the current one, USE another.");
    }
}

static bool mend_missing_name(struct guest *guest, struct error *err)
{
    catch_up(guest);
    bool mended = guest->detaches_seen != workspace.detaches;
    guest->detaches_seen = workspace.detaches;
    for (struct database *each = workspace.databases; each; each = each->hh.next) {
        const struct use *use = guest_find_use(guest, each);
        if (id_is_set(&each->source) && !each->attach.volume &&
            ((use && use->now) || strcasestr(err->message, each->alias))) {
            ensure(guest, each, WANT_TO_READ);
            mended |= each->attach.volume != NULL;
        } else if (!id_is_set(&each->source)) {
            explain_lost_database(each, err);
        }
    }
    if (!mended && in_force(&guest->attach_error))
        *err = guest->attach_error;
    return mended;
}

/* The database that DuckDB has refused to write, if the guest may write it after all. */
static struct database *find_refused(const struct error *err)
{
    struct buffer phrase = {0};
    struct database *database = workspace.databases;
    for (; database; database = database->hh.next) {
        phrase.length = 0;
        buffer_add_text(&phrase, "on database ");
        sql_add_name(&phrase, database->alias);
        if (database->may_write && strstr(err->message, buffer_text(&phrase)))
            break;
    }
    buffer_free(&phrase);
    return database;
}

/* While it waits the guest must not hold up another lease, or two ducklings could deadlock. */
static bool await_lease(struct guest *guest, struct database *database, struct error *err)
{
    for (size_t i = 0; i < guest->use_count; i++)
        guest->uses[i].written = false;
    workspace_announce();

    guest->claimed = database;
    database_claim(database);
    while (database->claiming && !guest->troubled)
        workspace_wait(FOR_EVER);
    if (!is_untroubled(guest, err))
        return false;
    if (in_force(&database->claim_error))
        *err = database->claim_error;
    return !in_force(&database->claim_error);
}

static bool mend_refused_write(struct guest *guest, bool can_start_over, struct error *err)
{
    if (!find_refused(err))
        catch_up(guest);
    struct database *database = find_refused(err);
    if (!database)
        return false;
    if (guest->unjudged && database->schemas)
        return confine_refuse_unjudged(database, err);
    if (!await_lease(guest, database, err))
        return false;
    if (!can_start_over)
        return fail_outdated(database, err);
    for (struct use *use = guest->uses; use < guest->uses + guest->use_count; use++)
        use->earlier = use->outdated = false;
    return true;
}

static bool abandon_broken(struct error *err)
{
    bool any = false;
    for (struct database *each = workspace.databases; each; each = each->hh.next) {
        if (!database_is_broken(each, err))
            continue;
        any = true;
        database_seize(each);
        if (each->attach.writable && !engine_has_failed()) /* or the whole duckling ends */
            database_abandon(each);
        database_let_go(each);
    }
    return any;
}

/* Takes a copy, since nothing may replace the news of the commit or invite a retry. */
static bool abandon_after_commit(struct error err)
{
    abandon_broken(&err);
    return false;
}

bool guest_mend(struct guest *guest, bool (*restart)(void *session, struct error *err),
                void *session, struct error *err)
{
    bool refused = error_is(err, SQLSTATE_READ_ONLY);
    bool overtaken = strstr(err->message, "was already used by a different database") != NULL;
    workspace_lock();
    guest->running = false;
    workspace_announce();
    bool mended = guest->mends_left-- > 0;
    if (engine_failed_after_commit(err))
        mended = abandon_after_commit(*err);
    else if (!refused && abandon_broken(err))
        mended = false;
    else if (guest->troubled && (error_is(err, SQLSTATE_QUERY_CANCELED) || in_force(&guest->doom)))
        mended = is_untroubled(guest, err);
    else if (refused && strstr(err->message, strerror(EROFS)))
        mended = error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                           "could not serialize access: the database has another writer now");
    else if (refused)
        mended = mended && mend_refused_write(
                               guest, restart || !(guest->holds & GUEST_HOLDS_TRANSACTION), err);
    else if (overtaken) /* a listing of the catalogs has met a newer attach; see keeper.c */
        mended = mended && restart;
    else
        mended = mended && is_about_a_missing_name(err) && mend_missing_name(guest, err);

    mended = mended && start_running(guest, true, false, err);
    guest->running = true;
    workspace_unlock();
    return mended && (!(refused || overtaken) || !restart || restart(session, err));
}

void guest_leave(struct guest *guest, unsigned holds)
{
    workspace_lock();
    guest->visiting = guest->running = false;
    if (holds == 0)
        guest->suspect = NULL;
    guest->holds = holds;
    guest->deadline = 0;
    guest->left_at = clock_steady();
    guest->stop.sqlstate[0] = '\0';
    if (holds == 0 && !guest->ended)
        guest->doom.sqlstate[0] = '\0';
    guest->troubled = in_force(&guest->doom);

    bool goes_on = holds & GUEST_HOLDS_TRANSACTION;
    guest->unjudged &= goes_on;
    if (goes_on || guest->visit.writes)
        lease_end_retry(guest);
    for (size_t i = 0; i < guest->use_count; i++) {
        struct use *use = &guest->uses[i];
        *use = (struct use){use->database, false, goes_on, goes_on && use->written,
                            goes_on && use->outdated};
        if (!goes_on)
            tidy_if_quiet(use->database);
    }
    if (!goes_on)
        guest->use_count = 0;
    workspace_announce();
    keeper_let_go();
    workspace_unlock();
}
