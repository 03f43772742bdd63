#include "warehouse/leftovers.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

#define RUNS   "FROM syncs WHERE run_id IS NOT NULL AND node_id IS NULL"
#define DRAFTS "FROM snapshots WHERE kind = 'draft' AND node_id IS NULL"
#define LINKS  "FROM admin_links WHERE node_id IS NULL"

/* A run that has lost its token stops, wherever it may still be. */
static void queue_runs(struct catalog *catalog)
{
    catalog_run(catalog, "DELETE FROM tokens WHERE id IN (SELECT run_id " RUNS ")", "");
    catalog_run(catalog,
                "UPDATE sync_runs SET status = 'error', status_error = 'the server stopped' "
                "WHERE id IN (SELECT run_id " RUNS ")",
                "");
    catalog_run(catalog,
                "UPDATE syncs SET run_id = NULL, status = 'starting',"
                "  due_at = CASE WHEN archived_at IS NULL THEN $1 END "
                "WHERE id IN (SELECT id " RUNS ")",
                "I", clock_wall());
}

void leftovers_clear(struct warehouse *warehouse)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    if (catalog_row(catalog,
                    "SELECT 1 " RUNS " UNION ALL SELECT 1 " DRAFTS " UNION ALL SELECT 1 " LINKS,
                    "")) {
        struct error err;
        catalog_begin(catalog);
        queue_runs(catalog);
        catalog_run(catalog, "DELETE " DRAFTS, "");
        catalog_run(catalog, "DELETE " LINKS, "");
        if (!catalog_commit(catalog, &err))
            log_error("could not clear up after a stopped server", &err, "{}");
    }
    catalog_return(catalog);
}
