/* Mark and sweep, while everything else goes on. What may be deleted is listed first, so whatever
 * is made later is safe. marks.c says why nothing older is missed. */
#include "collector/sweep.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"

struct sweep {
    struct catalog *catalog;
    struct footprint *needed;

    /* What may be deleted. */
    const json_t *maps;
    struct buffer segments;
    struct buffer wals;
};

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

/* One object that resists does not keep the others. A bucket that is down would keep each waiting.
 */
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
        if (!ok && text_after(err->message, STORE_FAILURE))
            break;
    }
    return ok;
}

bool sweep(const struct grounds *grounds, struct marks *marks, uint64_t *freed, struct error *err)
{
    struct sweep sweep = {.catalog = catalog_borrow(grounds->catalogs),
                          .needed = footprint_new(grounds->catalogs)};
    sweep.maps = catalog_rows(sweep.catalog, "SELECT id FROM maps", "");
    bool ok = objects_list(grounds->objects, OBJECT_SEGMENT, &sweep.segments, err) &&
              objects_list(grounds->objects, OBJECT_WAL, &sweep.wals, err) &&
              marks_gather(marks, sweep.catalog, sweep.needed, err) &&
              objects_lock(grounds->objects, true, err) && delete_maps(&sweep, err);
    if (ok) {
        ok = sweep_objects(grounds->objects, sweep.needed, OBJECT_WAL, &sweep.wals, freed, err);
        ok &= sweep_objects(grounds->objects, sweep.needed, OBJECT_SEGMENT, &sweep.segments, freed,
                            err);
        ok &= objects_finish(grounds->objects, err);
    }

    buffer_free(&sweep.wals);
    buffer_free(&sweep.segments);
    footprint_free(sweep.needed);
    catalog_return(sweep.catalog);
    objects_unlock(grounds->objects);
    return ok;
}
