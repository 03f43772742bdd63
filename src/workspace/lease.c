/* Giving leases up: to another duckling, or for good. */
#include "base/clock.h"
#include "workspace/state.h"

/* A transaction that has written, and has been idle for this long, loses to a waiting writer. */
#define IDLE_WRITER_GRACE (5 * SECOND)

static struct database *find_leased(int64_t hold)
{
    struct database *database = workspace.databases;
    while (database && !(database->attach.writable && database->attach.hold == hold))
        database = database->hh.next;
    return database;
}

/* A lease that was only just claimed is wanted by a retry that has not arrived yet. */
static bool is_in_use(const struct database *database)
{
    for (const struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        if (guest_find_use(guest, database))
            return true;
    }
    return clock_steady() < database->kept_until;
}

/* Dooms the writers that have been idle for too long. Returns when to look at the others again, or
 * 0 if there are none. */
static int64_t settle_writers(const struct database *database)
{
    int64_t now = clock_steady();
    int64_t again = 0;
    for (struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        const struct use *use = guest_find_use(guest, database);
        if (!use || !use->written || (in_force(&guest->doom) && !guest->visiting))
            continue;
        int64_t due = guest->visiting ? FOR_EVER : guest->left_at + IDLE_WRITER_GRACE;
        if (due > now) {
            again = again ? MIN(again, due) : due;
            continue;
        }
        struct error why;
        error_set(&why, SQLSTATE_SERIALIZATION_FAILURE,
                  "could not serialize access: the transaction was idle while another duckling "
                  "waited to write database \"%s\"",
                  database->alias);
        guest_doom(guest, &why);
    }
    return again;
}

void lease_note_retry(struct guest *guest)
{
    struct use *use = guest_find_use(guest, guest->claimed);
    if (use && use->now && !use->outdated && use->database->attach.writable)
        use->written = true;
}

void lease_end_retry(struct guest *guest)
{
    const struct use *use = guest_find_use(guest, guest->claimed);
    if (!use || !use->written)
        return;
    guest->claimed = NULL;
    for (const struct guest *other = workspace.guests; other; other = other->hh.next) {
        if (other->claimed == use->database)
            return;
    }
    use->database->kept_until = 0;
}

static bool refuse_busy(struct error *err)
{
    return error_set(err, SQLSTATE_LOCK_NOT_AVAILABLE, "the database is being written");
}

bool lease_yield(struct database *database, int64_t patience, struct error *err)
{
    int64_t hold = database->attach.hold;
    int64_t deadline = clock_steady() + patience;
    while (clock_steady() < MIN(database->kept_until, deadline))
        workspace_wait(MIN(database->kept_until, deadline));

    database->yielding++;
    int64_t again;
    while ((again = settle_writers(database)) && clock_steady() < deadline)
        workspace_wait(MIN(again, deadline));
    if (!again) {
        database_seize(database);
        if (database->attach.hold == hold)
            database_detach(database);
        database_let_go(database);
    }
    database->yielding--;
    workspace_announce();
    return !again || refuse_busy(err);
}

bool workspace_recall(int64_t hold, int64_t patience, struct error *err)
{
    workspace_lock();
    struct database *database = find_leased(hold);
    bool ok = database && !database->claiming;
    if (!ok)
        error_set(err, SQLSTATE_OBJECT_IN_USE, "the lease is not attached");
    else if (patience == 0 && is_in_use(database))
        ok = refuse_busy(err);
    else
        ok = lease_yield(database, patience, err);
    workspace_unlock();
    return ok;
}

void workspace_stop(void)
{
    workspace_lock();
    while (workspace.guests)
        workspace_wait(FOR_EVER);
    for (struct database *each = workspace.databases; each; each = each->hh.next) {
        database_seize(each);
        struct error err;
        if ((!database_is_untidy(each) || database_tidy(each, &err)) && each->attach.writable)
            database_detach(each);
        database_let_go(each);
    }
    workspace_unlock();
}
