/* Holding the collector off while a backup reads the bucket. A backup keeps renewing a row of
 * `backups`. If it is too late with that, it may find data missing, and fails. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/rota.h"
#include "depot/internal.h"

#define LIFETIME MINUTE

struct renewal {
    struct catalog_pool *catalogs;
    struct id id;
    struct rota *rota;
};

static bool renew(const struct renewal *renewal, struct error *err)
{
    struct catalog *catalog = catalog_borrow(renewal->catalogs);
    catalog_run(catalog,
                "INSERT INTO backups (id, expires_at) VALUES ($1, $2) "
                "ON CONFLICT (id) DO UPDATE SET expires_at = $2",
                "iI", &renewal->id, catalog_now(catalog) + LIFETIME);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

static void renew_again(void *renewal)
{
    struct error made_up_for_next_time;
    renew(renewal, &made_up_for_next_time);
}

static bool check_none(struct depot *depot, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    catalog_rows(catalog, "DELETE FROM backups WHERE expires_at <= $1 RETURNING id", "I",
                 catalog_now(catalog));
    bool is_running = catalog_row(catalog, "SELECT id FROM backups", "");
    bool ok = catalog_ok(catalog, err) && (!is_running || objects_refuse_collection(err));
    catalog_return(catalog);
    return ok;
}

bool backups_lock(struct objects *objects, bool alone, struct error *err)
{
    struct depot *depot = depot_of(objects);
    if (alone)
        return check_none(depot, err);
    struct renewal *renewal = memory_new(1, sizeof *renewal);
    *renewal = (struct renewal){depot->catalogs, id_new(), rota_new()};
    depot->renewal = renewal;
    rota_add(renewal->rota, LIFETIME / 6, renew_again, renewal);
    return renew(renewal, err);
}

void backups_unlock(struct objects *objects)
{
    struct depot *depot = depot_of(objects);
    struct renewal *renewal = depot->renewal;
    if (!renewal)
        return;
    rota_free(renewal->rota);

    struct catalog *catalog = catalog_borrow(depot->catalogs);
    catalog_run(catalog, "DELETE FROM backups WHERE id = $1", "i", &renewal->id);
    catalog_return(catalog);
    free(renewal);
    depot->renewal = NULL;
}
