/* Keeping a replaced attach open a little longer, around a fault in DuckDB 2.0.0.
 *
 * A transaction that has read one attach, and then lists the catalogs, meets the newer attach of
 * that name and fails. By then it has enlisted the newer one without counting a reference. If that
 * is replaced too before the rollback, the rollback uses freed memory. So while such a transaction
 * may exist, an attach that is replaced gets a transaction of ours that refers to it. */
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

static bool is_anyone_at_work(void)
{
    for (const struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        if (guest->visiting || (guest->holds & GUEST_HOLDS_TRANSACTION))
            return true;
    }
    return false;
}

void keeper_keep(const struct database *database)
{
    if (database->volumes < 2)
        return; /* nobody has an earlier attach */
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
