/* Giving back space in the bucket. An extent is first dropped, which hides it from readers, and
 * deleted once `store_grace` has passed. Every step is safe beside another node's collector. */
#include "base/clock.h"
#include "base/field.h"
#include "config/config.h"
#include "depot/extents.h"
#include "depot/parallel.h"
#include "depot/tails.h"

#define DELETERS         8
#define DELETION_BATCH   1000
#define LISTING_INTERVAL DAY

bool reclaim_list(struct objects *objects, enum object_kind kind, struct buffer *ids,
                  struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot_of(objects)->catalogs);
    const json_t *rows =
        catalog_rows(catalog,
                     "SELECT object_id FROM extents WHERE kind = $1 AND dropped_at IS NULL "
                     "UNION SELECT wal_id FROM wal_tails WHERE $1 = '" EXTENT_OF_WAL "'",
                     "s", kind == OBJECT_WAL ? EXTENT_OF_WAL : EXTENT_OF_SEGMENT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct id id = field_id(json_array_get(rows, i), "object_id");
        buffer_add(ids, &id, sizeof id);
    }
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

bool reclaim_measure(struct objects *objects, uint64_t *bytes, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot_of(objects)->catalogs);
    const json_t *row = catalog_row(catalog,
                                    "SELECT (SELECT sum(bytes) FROM extents) AS extents, "
                                    "(SELECT sum(length(content)) FROM wal_tails) AS tails",
                                    "");
    *bytes += (uint64_t)(field_integer(row, "extents") + field_integer(row, "tails"));
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

bool reclaim_remove(struct objects *objects, enum object_kind kind, const struct id *id,
                    uint64_t *freed, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot_of(objects)->catalogs);
    if (kind == OBJECT_WAL)
        *freed += tails_delete(catalog, id);
    *freed += extents_drop(catalog, id);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

/* Whether it was still there to drop, and still as stored or unstored as it was seen to be. */
static bool drop(struct catalog *catalog, const struct extent *extent, bool is_stored)
{
    return catalog_row(catalog,
                       "UPDATE extents SET dropped_at = $3 "
                       "WHERE id = $1 AND is_stored = $2 AND dropped_at IS NULL RETURNING id",
                       "ibI", &extent->id, is_stored, clock_wall());
}

static uint32_t count_kept(const struct extent *extent, const struct slots *kept)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < extent->count; i++)
        count += slots_have(kept, extent->slots[i]);
    return count;
}

static bool get_kept(struct depot *depot, const struct extent *old, const struct slots *kept,
                     struct extent *new, struct buffer *blocks, struct error *err)
{
    for (uint32_t first = 0, end; first < old->count; first = end + 1) {
        for (end = first; end < old->count && slots_have(kept, old->slots[end]); end++)
            new->slots[new->count++] = old->slots[end];
        if (end > first && !extent_get(depot, old, first, end - first, blocks, err))
            return false;
    }
    return true;
}

/* If another collector has dropped the old one meanwhile, the new one is left as an orphan. */
static bool rewrite(struct depot *depot, const struct extent *old, const struct slots *kept,
                    uint64_t *freed, struct error *err)
{
    struct extent new = {.object = old->object};
    struct buffer blocks = {0};
    bool ok = get_kept(depot, old, kept, &new, &blocks, err) &&
              extent_put(depot, EXTENT_OF_SEGMENT, &new, &blocks, err);
    buffer_free(&blocks);
    if (!ok)
        return false;

    struct catalog *catalog = catalog_borrow(depot->catalogs);
    catalog_begin(catalog);
    bool is_dropped = drop(catalog, old, true);
    ok = (!is_dropped || extent_confirm(catalog, &new, err)) && catalog_commit(catalog, err);
    *freed += ok && is_dropped ? old->bytes - new.bytes : 0;
    catalog_return(catalog);
    return ok;
}

/* An unfinished extent is a dead writer's, unless the segment is still growing. */
static bool trim_extent(struct depot *depot, struct catalog *catalog, const json_t *row,
                        const struct slots *kept, uint64_t *freed, struct error *err)
{
    struct extent extent;
    if (!extent_from_row(row, &extent, err))
        return false;
    bool is_stored = field_flag(row, "is_stored");
    uint32_t needed = count_kept(&extent, kept);
    if (is_stored ? needed == 0 : !kept->growing) {
        *freed += drop(catalog, &extent, is_stored) ? extent.bytes : 0;
        return true;
    }
    return !is_stored || 2 * needed > extent.count || rewrite(depot, &extent, kept, freed, err);
}

bool reclaim_trim(struct objects *objects, const struct id *id, const struct slots *kept,
                  uint64_t *freed, struct error *err)
{
    struct depot *depot = depot_of(objects);
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    const json_t *rows = catalog_rows(
        catalog, "SELECT * FROM extents WHERE object_id = $1 AND dropped_at IS NULL", "i", id);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(rows); i++)
        ok = trim_extent(depot, catalog, json_array_get(rows, i), kept, freed, err);
    ok = ok && catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

struct deletion {
    struct depot *depot;
    const json_t *rows;
};

static bool delete_extent(void *context, size_t index, struct error *err)
{
    const struct deletion *deletion = context;
    struct id id = field_id(json_array_get(deletion->rows, index), "id");
    if (!extent_delete_object(deletion->depot, &id, err))
        return false;
    struct catalog *catalog = catalog_borrow(deletion->depot->catalogs);
    catalog_row(catalog, "DELETE FROM extents WHERE id = $1 RETURNING id", "i", &id);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

static bool delete_batch(struct depot *depot, int64_t dropped_by, size_t *count, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    const json_t *rows =
        catalog_rows(catalog, "SELECT id FROM extents WHERE dropped_at <= $1 LIMIT $2", "II",
                     dropped_by, (int64_t)DELETION_BATCH);
    *count = json_array_size(rows);
    bool ok = catalog_ok(catalog, err) &&
              parallel_run(DELETERS, *count, delete_extent, &(struct deletion){depot, rows}, err);
    catalog_return(catalog);
    return ok;
}

static bool delete_dropped(struct depot *depot, struct error *err)
{
    int64_t dropped_by = clock_wall() - depot->config->store_grace;
    size_t count = DELETION_BATCH;
    bool ok = true;
    while (ok && count == DELETION_BATCH)
        ok = delete_batch(depot, dropped_by, &count, err);
    return ok;
}

/* An object has no row if it arrived after the row had been collected, as from a node that was
 * paused, or if the catalog has been restored. It gets the row of one that was dropped. */
static bool drop_strays(struct depot *depot, struct error *err)
{
    if (depot->listed_at != 0 && clock_steady() - depot->listed_at < LISTING_INTERVAL)
        return true;
    struct buffer ids = {0};
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    bool ok = bucket_list(depot->bucket, EXTENT_FOLDER, &ids, err);
    size_t count = ids.length / sizeof(struct id);
    for (size_t first = 0; ok && first < count; first += DELETION_BATCH) {
        json_auto_t *batch = json_array();
        for (size_t i = first; i < MIN(count, first + DELETION_BATCH); i++)
            json_array_append_new(batch, json_string(((struct id *)ids.data)[i].text));
        catalog_rows(catalog,
                     "INSERT INTO extents (id, object_id, kind, start, stop, bytes, parts, "
                     "dropped_at) SELECT value, value, 'stray', 0, 0, 0, '', $2 "
                     "FROM json_array_elements_text($1::json) ON CONFLICT DO NOTHING RETURNING id",
                     "jI", batch, clock_wall());
        ok = catalog_ok(catalog, err);
    }
    if (ok)
        depot->listed_at = clock_steady();
    catalog_return(catalog);
    buffer_free(&ids);
    return ok;
}

/* Files that have expired, and what a collector did not finish moving from a tail. */
static bool drop_leftovers(struct depot *depot, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    catalog_rows(catalog,
                 "UPDATE extents SET dropped_at = $1 WHERE dropped_at IS NULL AND ("
                 "  kind = '" EXTENT_OF_WAL "' AND is_stored = 0 OR"
                 "  kind = '" EXTENT_OF_FILE "' AND object_id NOT IN (SELECT id FROM kept_files)"
                 ") RETURNING id",
                 "I", clock_wall());
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

bool reclaim_finish(struct objects *objects, struct error *err)
{
    struct depot *depot = depot_of(objects);
    return drop_leftovers(depot, err) && drop_strays(depot, err) && delete_dropped(depot, err) &&
           tails_archive(depot, err);
}
