/* Keeping a replaced attach open a little longer, around a fault in DuckDB 2.0.0.
 *
 * A transaction that has read one attach, and then lists the catalogs, meets the newer attach of
 * that name and fails. By then it has enlisted the newer one without counting a reference. If that
 * is replaced or detached before the rollback, the rollback uses freed memory. So while such a
 * transaction may exist, an attach that goes gets a transaction of ours that refers to it. */
#include "base/clock.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "workspace/state.h"

#define LONGEST_KEEPING SECOND /* a failed statement rolls back at once */

struct keeper {
    struct connection *connection;
    int64_t until;
    struct keeper *next; /* an older one */
};

static struct keeper *keepers;

static bool is_at_work(const struct guest *guest)
{
    return guest->visiting || (guest->holds & GUEST_HOLDS_TRANSACTION);
}

static bool is_anyone_at_work(void)
{
    for (const struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        if (is_at_work(guest))
            return true;
    }
    return false;
}

/* Whether some session has been at work since before the present attach was made. */
static bool may_have_earlier_readers(const struct database *database)
{
    for (const struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        if (is_at_work(guest) && guest->at_work_since <= database->attached_at)
            return true;
    }
    return false;
}

void keeper_keep(const struct database *database)
{
    keeper_let_go();
    if (!may_have_earlier_readers(database))
        return;
    struct error err;
    workspace_unlock();
    struct connection *connection = connection_open(&err);
    bool ok = connection && connection_run(connection, "BEGIN", NULL, &err) &&
              connection_use(connection, database->alias, &err);
    if (!ok)
        connection_close(connection);
    workspace_lock();
    if (!ok)
        return;
    struct keeper *keeper = memory_new(1, sizeof *keeper);
    *keeper = (struct keeper){connection, clock_steady() + LONGEST_KEEPING, keepers};
    keepers = keeper;
}

void keeper_let_go(void)
{
    if (!keepers)
        return;
    int64_t now = is_anyone_at_work() ? clock_steady() : FOR_EVER;
    struct keeper **cut = &keepers;
    while (*cut && (*cut)->until > now)
        cut = &(*cut)->next;
    struct keeper *keeper = *cut;
    *cut = NULL;

    workspace_unlock();
    for (struct keeper *next; keeper; keeper = next) {
        next = keeper->next;
        connection_close(keeper->connection);
        free(keeper);
    }
    workspace_lock();
}
