#include "store/snapshot_json.h"

#include "base/field.h"

static const struct {
    const char *object;
    const char *length;
} wal_keys[WAL_NAMES] = {
    [WAL_MAIN] = {"wal_id", "wal_length"},
    [WAL_CHECKPOINT] = {"checkpoint_wal_id", "checkpoint_wal_length"},
};

json_t *snapshot_to_json(const struct snapshot *snapshot)
{
    json_t *object = json_pack("{s:s}", "map_id", snapshot->map.text);
    for (size_t i = 0; i < WAL_NAMES; i++) {
        const struct wal_prefix *wal = &snapshot->wals[i];
        json_object_set_new(object, wal_keys[i].object, json_string(wal->object.text));
        json_object_set_new(object, wal_keys[i].length, json_integer((json_int_t)wal->length));
    }
    return object;
}

struct snapshot snapshot_from_json(const json_t *object)
{
    struct snapshot snapshot = {.map = field_id(object, "map_id")};
    for (size_t i = 0; i < WAL_NAMES; i++) {
        struct wal_prefix *wal = &snapshot.wals[i];
        wal->object = field_id(object, wal_keys[i].object);
        if (id_is_set(&wal->object))
            wal->length = (uint64_t)MAX(field_integer(object, wal_keys[i].length), 0);
    }
    return snapshot;
}

bool snapshot_equal(const struct snapshot *left, const struct snapshot *right)
{
    for (size_t i = 0; i < WAL_NAMES; i++) {
        if (!id_equal(&left->wals[i].object, &right->wals[i].object) ||
            left->wals[i].length != right->wals[i].length)
            return false;
    }
    return id_equal(&left->map, &right->map);
}
