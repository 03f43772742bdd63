#include "collector/history.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "collector/footprint.h"
#include "collector/thinning.h"
#include "store/snapshot_json.h"

/* The bounds on one database's automatic snapshots. docs/snapshots.md states them. */
#define MOST_SAVED_AT_ONCE 256
#define MOST_KEPT          512
#define MOST_COPIES        8          /* together they take at most this multiple of the largest, */
#define LEAST_ALLOWANCE    (32 * MIB) /* or this much */

/* A state that began before the retention time is still needed until a later one did too. */
static void expire_snapshots(struct catalog *catalog, const json_t *database)
{
    const char *id = field_text(database, "id");
    int64_t limit = clock_wall() - field_integer(database, "retention");
    catalog_run(catalog,
                "DELETE FROM snapshots WHERE database_id = $1 AND kind IN ('manual', 'replaced') "
                "AND created_at <= $2",
                "sI", id, limit);
    catalog_run(catalog,
                "DELETE FROM snapshots WHERE database_id = $1 AND kind = 'automatic' "
                "AND created_at < (SELECT max(created_at) FROM snapshots"
                "  WHERE database_id = $1 AND kind = 'automatic' AND created_at <= $2)",
                "sI", id, limit);
}

static void insert_moments(struct catalog *catalog, const struct id *database_id,
                           const struct moment *moments, size_t count)
{
    const json_t *row = catalog_row(catalog,
                                    "SELECT * FROM snapshots WHERE database_id = $1 "
                                    "AND kind = 'automatic' ORDER BY created_at DESC LIMIT 1",
                                    "i", database_id);
    struct record last = {.database_id = *database_id,
                          .kind = SNAPSHOT_AUTOMATIC,
                          .snapshot = snapshot_from_json(row),
                          .created_at = field_integer(row, "created_at")};
    int64_t now = clock_wall();
    int coarseness = thinning_fit(moments, count, now, MOST_SAVED_AT_ONCE);
    for (size_t i = 0; i < count; i++) {
        if (!thinning_keeps(moments, count, i, now, coarseness) ||
            (last.created_at && snapshot_equal(&last.snapshot, &moments[i].snapshot)))
            continue;
        last.id = id_new();
        last.snapshot = moments[i].snapshot;
        last.created_at = MAX(moments[i].at, last.created_at + 1);
        record_save(catalog, &last);
    }
}

static bool save_moments(struct catalog *catalog, const struct id *database_id,
                         const struct moment *moments, size_t count, struct error *err)
{
    catalog_begin(catalog);
    const json_t *database = catalog_row(
        catalog, "SELECT id, retention FROM databases JOIN snapshots USING (id) WHERE id = $1", "i",
        database_id);
    if (database) {
        insert_moments(catalog, database_id, moments, count);
        expire_snapshots(catalog, database);
    }
    return catalog_commit(catalog, err);
}

bool history_update(struct heads *heads, struct catalog *catalog, const struct id *database_id,
                    struct error *err)
{
    return head_save_moments(heads, catalog, database_id, save_moments, err);
}

bool history_update_moved(struct heads *heads, struct catalog_pool *catalogs, struct error *err)
{
    struct buffer ids = {0};
    heads_list_moved(heads, &ids);
    bool ok = true;
    for (size_t i = 0; ok && i < ids.length / sizeof(struct id); i++) {
        struct catalog *catalog = catalog_borrow(catalogs);
        ok = history_update(heads, catalog, (struct id *)ids.data + i, err);
        catalog_return(catalog);
    }
    buffer_free(&ids);
    return ok;
}

void history_serve(struct heads *heads, struct catalog_pool *catalogs)
{
    heads_serve(heads, catalogs, save_moments);
}

/* Named snapshots outlive their database, and keep its row, unless its owner has been deleted. */
static void expire_dropped(struct catalog *catalog)
{
    int64_t now = clock_wall();
    catalog_run(
        catalog,
        "DELETE FROM snapshots "
        "WHERE database_id IN (SELECT id FROM databases WHERE dropped_at + retention <= $1) "
        "AND (kind <> 'named' OR EXISTS (SELECT 1 FROM databases"
        "  JOIN accounts ON accounts.id = owner_id"
        "  WHERE databases.id = database_id AND deleted_at IS NOT NULL))",
        "I", now);
    catalog_run(catalog,
                "DELETE FROM databases WHERE dropped_at + retention <= $1 "
                "AND NOT EXISTS (SELECT 1 FROM snapshots WHERE database_id = databases.id)",
                "I", now);
}

bool history_expire(struct catalog_pool *catalogs, struct error *err)
{
    struct catalog *catalog = catalog_borrow(catalogs);
    catalog_begin(catalog);
    expire_dropped(catalog);
    const json_t *databases = catalog_rows(catalog, "SELECT id, retention FROM databases", "");
    size_t i;
    const json_t *database;
    json_array_foreach (databases, i, database)
        expire_snapshots(catalog, database);
    bool ok = catalog_commit(catalog, err);
    catalog_return(catalog);
    return ok;
}

static uint64_t cost_of(struct catalog_pool *catalogs, const struct moment *moments, size_t count,
                        int64_t now, int coarseness)
{
    struct footprint *footprint = footprint_new(catalogs);
    uint64_t cost = 0;
    for (size_t i = 0; i < count; i++) {
        if (thinning_keeps(moments, count, i, now, coarseness))
            cost += footprint_add(footprint, &moments[i].snapshot);
    }
    footprint_free(footprint);
    return cost;
}

static int choose_coarseness(struct catalog_pool *catalogs, const struct moment *moments,
                             size_t count, int64_t now, uint64_t allowance)
{
    for (size_t most = MOST_KEPT;;) {
        int coarseness = thinning_fit(moments, count, now, most);
        size_t kept = thinning_count(moments, count, now, coarseness);
        if (kept <= MOST_COPIES || cost_of(catalogs, moments, count, now, coarseness) <= allowance)
            return coarseness;
        most = kept - 1;
    }
}

static bool thin_one(struct catalog_pool *catalogs, const char *database_id, struct error *err)
{
    struct catalog *catalog = catalog_borrow(catalogs);
    const json_t *rows = catalog_rows(catalog,
                                      "SELECT * FROM snapshots JOIN snapshot_sizes USING (id) "
                                      "WHERE database_id = $1 AND kind = 'automatic' "
                                      "ORDER BY created_at",
                                      "s", database_id);
    size_t count = json_array_size(rows);
    struct moment *moments = memory_new(count + 1, sizeof *moments);
    uint64_t allowance = LEAST_ALLOWANCE;
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        moments[i] = (struct moment){field_integer(row, "created_at"), snapshot_from_json(row)};
        allowance = MAX(allowance, MOST_COPIES * (uint64_t)field_integer(row, "bytes"));
    }
    int64_t now = clock_wall();
    int coarseness = choose_coarseness(catalogs, moments, count, now, allowance);

    catalog_begin(catalog);
    json_array_foreach (rows, i, row) {
        if (!thinning_keeps(moments, count, i, now, coarseness))
            catalog_run(catalog, "DELETE FROM snapshots WHERE id = $1", "s", field_text(row, "id"));
    }
    bool ok = catalog_commit(catalog, err);
    catalog_return(catalog);
    free(moments);
    return ok;
}

bool history_thin(struct catalog_pool *catalogs, int64_t since, struct error *err)
{
    struct catalog *catalog = catalog_borrow(catalogs);
    const json_t *grown = catalog_rows(catalog,
                                       "SELECT id FROM databases WHERE EXISTS (SELECT 1"
                                       "  FROM snapshots WHERE database_id = databases.id"
                                       "  AND kind = 'automatic' AND created_at >= $1)",
                                       "I", since);
    bool ok = catalog_ok(catalog, err);
    for (size_t i = 0; ok && i < json_array_size(grown); i++)
        ok = thin_one(catalogs, field_text(json_array_get(grown, i), "id"), err);
    catalog_return(catalog);
    return ok;
}
