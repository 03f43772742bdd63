/* Letting go of blocks that are no longer needed: by itself, and when the collector asks. */
#include "base/clock.h"
#include "store/volume.h"
#include "workspace/state.h"

/* DuckDB's free list can be believed only right after a checkpoint, and in such a moment. */
static bool is_quiet(const struct database *database)
{
    for (const struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        if (guest->running || (guest->holds & GUEST_HOLDS_TRANSACTION))
            return false;
    }
    return !database->busy && !workspace.paused;
}

static bool tidy(struct database *database, struct error *err)
{
    workspace.paused = true;
    database_seize(database);
    bool ok = database_tidy(database, err);
    workspace.paused = false;
    database_let_go(database);
    return ok;
}

static bool is_due(const struct database *database)
{
    const struct attach *attach = &database->attach;
    return attach->writable &&
           (volume_wants_tidying(attach->volume) || volume_is_overgrown(attach->volume));
}

void tidy_if_quiet(struct database *database)
{
    struct error logged;
    if (is_due(database) && is_quiet(database))
        tidy(database, &logged);
}

static struct database *find_source(const struct id *source)
{
    struct database *database = workspace.databases;
    while (database && !id_equal(&database->source, source))
        database = database->hh.next;
    return database;
}

static bool tidy_when_quiet(struct database *database, int64_t patience, struct error *err)
{
    int64_t deadline = clock_steady() + patience;
    workspace.draining++;
    while (database->attach.writable && !is_quiet(database) && workspace_wait(deadline))
        continue;
    workspace.draining--;
    workspace_announce();
    if (!database->attach.writable || !is_quiet(database))
        return error_set(err, SQLSTATE_LOCK_NOT_AVAILABLE, "the database is busy");
    return tidy(database, err);
}

bool workspace_tidy(const struct id *source, enum tidying zeal, int64_t patience, struct error *err)
{
    workspace_lock();
    bool claim = zeal == TIDY_ALWAYS;
    bool ok = sources_update(err);
    struct database *database = find_source(source);
    if (ok && !database)
        ok = error_set(err, SQLSTATE_UNDEFINED_DATABASE, "the database no longer exists");
    else if (ok && (claim || is_due(database) ||
                    (zeal == TIDY_IF_CHANGED && database_is_untidy(database))))
        ok = (!claim || database_ensure(database, 0, WANT_LEASE_IF_IDLE, err)) &&
             tidy_when_quiet(database, patience, err);
    workspace_unlock();
    return ok;
}

void workspace_run_if_idle(void (*brief)(void))
{
    workspace_lock();
    bool is_idle = true;
    for (const struct guest *guest = workspace.guests; guest; guest = guest->hh.next)
        is_idle &= !guest->visiting;
    for (const struct database *each = workspace.databases; each; each = each->hh.next)
        is_idle &= !each->busy;
    if (is_idle)
        brief();
    workspace_unlock();
}

void workspace_move_on(const struct id *source)
{
    workspace_lock();
    struct database *database = find_source(source);
    struct error err; /* the next statement that needs the database meets it again */
    if (database && database->attach.volume && is_quiet(database)) {
        bool moved UNUSED = database_ensure(database, 0, WANT_TO_READ, &err);
    }
    workspace_unlock();
}
