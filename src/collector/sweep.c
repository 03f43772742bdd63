/* Mark and sweep, while everything else goes on. Nothing that is in use is missed, because:
 *
 * 1. What may be deleted is listed first, so whatever is made later is safe.
 * 2. New data goes from a hold to a head, and from there to a row, and the next place has it
 *    before the last lets go. The places are read in that order.
 * 3. Any other way from one place to another is by a pin, and every pin that exists at any time
 *    during the marking counts. */
#include "collector/sweep.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "collector/footprint.h"

struct sweep {
    const struct grounds *grounds;
    struct catalog *catalog;
    struct footprint *needed;
    struct buffer snapshots; /* whose maps are still to be read */

    /* What may be deleted. */
    const json_t *maps;
    struct buffer segments;
    struct buffer wals;
};

static void mark_holding(void *context, const struct holding *holding)
{
    struct sweep *sweep = context;
    buffer_add(&sweep->snapshots, &holding->snapshot, sizeof holding->snapshot);
    for (size_t i = 0; i < holding->pending_count; i++)
        footprint_add_pending(sweep->needed, &holding->pending[i]);
}

static void mark_snapshots(struct footprint *needed, const struct buffer *snapshots)
{
    for (size_t i = 0; i < snapshots->length / sizeof(struct snapshot); i++)
        footprint_add(needed, (struct snapshot *)snapshots->data + i);
}

static bool mark(struct sweep *sweep, struct error *err)
{
    const struct grounds *grounds = sweep->grounds;
    struct buffer pins = {0};
    catalog_watch_pins(grounds->catalogs, &pins);
    holds_visit(grounds->holds, mark_holding, sweep);
    heads_list_snapshots(grounds->heads, &sweep->snapshots);
    const json_t *rows = catalog_rows(
        sweep->catalog, "SELECT DISTINCT map_id, wal_id, checkpoint_wal_id FROM snapshots", "");
    catalog_watch_pins(grounds->catalogs, NULL);

    mark_snapshots(sweep->needed, &pins);
    mark_snapshots(sweep->needed, &sweep->snapshots);
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        footprint_add_row(sweep->needed, row);
    buffer_free(&pins);
    return catalog_ok(sweep->catalog, err) && footprint_check(sweep->needed, err);
}

/* The rows of maps that a full disk leaves behind do no harm, and go the next time. */
static bool delete_maps(struct sweep *sweep, struct error *err)
{
    catalog_begin(sweep->catalog);
    size_t i;
    const json_t *map;
    json_array_foreach (sweep->maps, i, map) {
        struct id id = field_id(map, "id");
        if (!footprint_find(sweep->needed, &id))
            catalog_run(sweep->catalog, "DELETE FROM maps WHERE id = $1", "i", &id);
    }
    return catalog_commit(sweep->catalog, err) || error_is(err, SQLSTATE_DISK_FULL);
}

/* One object that resists does not keep the others. */
bool sweep_objects(struct objects *objects, const struct footprint *needed, enum object_kind kind,
                   const struct buffer *ids, uint64_t *freed, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; i < ids->length / sizeof(struct id); i++) {
        const struct id *id = (struct id *)ids->data + i;
        const struct slots *kept = footprint_find(needed, id);
        if (!kept)
            ok &= objects_remove(objects, kind, id, freed, err);
        else if (kind == OBJECT_SEGMENT)
            ok &= objects_trim(objects, id, kept, freed, err);
    }
    return ok;
}

bool sweep(const struct grounds *grounds, uint64_t *freed, struct error *err)
{
    int lock = objects_lock(grounds->objects, true, err);
    if (lock < 0)
        return false;
    struct sweep sweep = {.grounds = grounds,
                          .catalog = catalog_borrow(grounds->catalogs),
                          .needed = footprint_new(grounds->catalogs)};
    sweep.maps = catalog_rows(sweep.catalog, "SELECT id FROM maps", "");
    bool ok = objects_list(grounds->objects, OBJECT_SEGMENT, &sweep.segments, err) &&
              objects_list(grounds->objects, OBJECT_WAL, &sweep.wals, err) && mark(&sweep, err) &&
              delete_maps(&sweep, err);
    if (ok) {
        ok = sweep_objects(grounds->objects, sweep.needed, OBJECT_WAL, &sweep.wals, freed, err);
        ok &= sweep_objects(grounds->objects, sweep.needed, OBJECT_SEGMENT, &sweep.segments, freed,
                            err);
    }

    buffer_free(&sweep.wals);
    buffer_free(&sweep.segments);
    buffer_free(&sweep.snapshots);
    footprint_free(sweep.needed);
    catalog_return(sweep.catalog);
    file_close(&lock);
    return ok;
}
