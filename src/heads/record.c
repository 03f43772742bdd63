#include "heads/record.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "store/map.h"
#include "store/snapshot_json.h"

void record_save(struct catalog *catalog, const struct record *record)
{
    const struct wal_prefix *wals = record->snapshot.wals;
    catalog_run(catalog,
                "INSERT INTO snapshots (id, database_id, kind, map_id, wal_id, wal_length,"
                "  checkpoint_wal_id, checkpoint_wal_length, growing_wals, created_at, name) "
                "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) "
                "ON CONFLICT (id) DO UPDATE SET map_id = $4, wal_id = $5, wal_length = $6,"
                "  checkpoint_wal_id = $7, checkpoint_wal_length = $8, growing_wals = $9,"
                "  created_at = $10",
                "iisiiIiIIIs", &record->id, &record->database_id, record->kind,
                &record->snapshot.map, &wals[WAL_MAIN].object, (int64_t)wals[WAL_MAIN].length,
                &wals[WAL_CHECKPOINT].object, (int64_t)wals[WAL_CHECKPOINT].length,
                (int64_t)record->growing_wals,
                record->created_at ? record->created_at : clock_wall(), record->name);
}

void record_pin(struct catalog *catalog, const struct snapshot *snapshot)
{
    catalog_pin(catalog, snapshot, sizeof *snapshot);
}

static bool read_row(struct catalog *catalog, const struct id *id, struct record *record,
                     struct error *err)
{
    json_t *row = catalog_row(catalog, "SELECT * FROM snapshots WHERE id = $1", "i", id);
    *record = (struct record){
        .id = *id,
        .database_id = field_id(row, "database_id"),
        .snapshot = snapshot_from_json(row),
        .growing_wals = (unsigned)field_integer(row, "growing_wals"),
        .created_at = field_integer(row, "created_at"),
    };
    return catalog_ok(catalog, err) &&
           (row || error_set(err, SQLSTATE_UNDEFINED_DATABASE, "the database no longer exists"));
}

/* A pin counts only if the row is still there after it was set. */
bool record_load(struct catalog *catalog, const struct id *id, struct record *record,
                 struct error *err)
{
    struct snapshot pinned = {0};
    while (read_row(catalog, id, record, err)) {
        if (snapshot_equal(&pinned, &record->snapshot))
            return true;
        pinned = record->snapshot;
        record_pin(catalog, &pinned);
    }
    return false;
}

struct id record_map(struct catalog *catalog, const struct map *map, const struct buffer *encoded)
{
    struct id id = id_new();
    catalog_run(catalog, "INSERT INTO maps (id, block_bytes, encoded) VALUES ($1, $2, $3)", "iIB",
                &id, (int64_t)map_bytes(map), encoded);
    return id;
}

struct map *record_load_map(struct catalog *catalog, const struct id *id, struct buffer *encoded,
                            struct error *err)
{
    json_t *row = catalog_row(catalog, "SELECT encoded FROM maps WHERE id = $1", "i", id);
    if (!catalog_ok(catalog, err))
        return NULL;
    if (!row) {
        error_set(err, SQLSTATE_DATA_CORRUPTED, "map %s is missing from the catalog", id->text);
        return NULL;
    }
    const json_t *bytes = json_object_get(row, "encoded");
    if (encoded)
        buffer_add(encoded, json_string_value(bytes), json_string_length(bytes));
    return map_decode(json_string_value(bytes), json_string_length(bytes), err);
}
