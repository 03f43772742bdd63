#include "heads/record.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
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

struct record record_of_row(const json_t *row)
{
    struct record record = {
        .id = field_id(row, "id"),
        .database_id = field_id(row, "database_id"),
        .snapshot = snapshot_from_json(row),
        .growing_wals = (unsigned)field_integer(row, "growing_wals"),
        .created_at = field_integer(row, "created_at"),
        .claim = {field_id(row, "node_id"), field_integer(row, "fence")},
    };
    text_write(record.tag.text, sizeof record.tag.text, "%s",
               field_text_or(row, "definitions", ""));
    return record;
}

static bool read_row(struct catalog *catalog, const struct id *id, struct record *record,
                     struct error *err)
{
    json_t *row = catalog_row(catalog, "SELECT * FROM snapshots WHERE id = $1", "i", id);
    *record = record_of_row(row);
    return catalog_ok(catalog, err) &&
           (row || error_set(err, SQLSTATE_UNDEFINED_DATABASE, "the database no longer exists"));
}

static bool have_same_objects(const struct snapshot *left, const struct snapshot *right)
{
    return id_equal(&left->map, &right->map) &&
           id_equal(&left->wals[WAL_MAIN].object, &right->wals[WAL_MAIN].object) &&
           id_equal(&left->wals[WAL_CHECKPOINT].object, &right->wals[WAL_CHECKPOINT].object);
}

/* A pin counts only if the row still has its objects after it was set. */
bool record_reload(struct catalog *catalog, const struct id *id, struct record *record,
                   struct error *err)
{
    struct snapshot pinned;
    do {
        pinned = record->snapshot;
        record_pin(catalog, &pinned);
        if (!read_row(catalog, id, record, err))
            return false;
    } while (!have_same_objects(&pinned, &record->snapshot));
    return true;
}

bool record_load(struct catalog *catalog, const struct id *id, struct record *record,
                 struct error *err)
{
    record->snapshot = (struct snapshot){0};
    return record_reload(catalog, id, record, err);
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
