#include "collector/footprint.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "store/snapshot_json.h"

/* A map, a segment or a WAL object. */
struct part {
    struct id id;
    struct slots slots; /* of a segment */
    uint64_t length;    /* of a WAL object */
    UT_hash_handle hh;
};

struct footprint {
    struct catalog_pool *catalogs;
    struct part *parts;
    bool failed;
    struct error failure;
};

struct footprint *footprint_new(struct catalog_pool *catalogs)
{
    struct footprint *footprint = memory_new(1, sizeof *footprint);
    footprint->catalogs = catalogs;
    return footprint;
}

void footprint_free(struct footprint *footprint)
{
    if (!footprint)
        return;
    HASH_RELEASE(footprint->parts, free);
    free(footprint);
}

static struct part *find_part(const struct footprint *footprint, const struct id *id)
{
    struct part *part;
    HASH_FIND(hh, footprint->parts, id, sizeof *id, part);
    return part;
}

static struct part *add_part(struct footprint *footprint, const struct id *id)
{
    struct part *part = find_part(footprint, id);
    if (!part) {
        part = memory_new(1, sizeof *part);
        part->id = *id;
        HASH_ADD(hh, footprint->parts, id, sizeof part->id, part);
    }
    return part;
}

/* Returns how many bytes are new. */
static uint64_t add_slots(struct slots *slots, uint32_t first, uint32_t end)
{
    uint64_t added = 0;
    while (first < end) {
        uint32_t count = MIN(end - first, 64 - first % 64);
        uint64_t bits = UINT64_MAX >> (64 - count) << first % 64;
        added += (uint64_t)__builtin_popcountll(bits & ~slots->words[first / 64]);
        slots->words[first / 64] |= bits;
        first += count;
    }
    return added * BLOCK_SIZE;
}

/* A connection keeps all that it has read, so each map gets its own. */
static struct map *load_map(struct footprint *footprint, const struct id *id)
{
    struct catalog *catalog = catalog_borrow(footprint->catalogs);
    struct error err;
    struct map *map = record_load_map(catalog, id, NULL, &err);
    bool collected = !map && !catalog_row(catalog, "SELECT 1 FROM maps WHERE id = $1", "i", id) &&
                     catalog_ok(catalog, &err);
    catalog_return(catalog);
    if (!map && !collected) {
        footprint->failed = true;
        error_set(&footprint->failure, err.sqlstate, "could not read map %s: %s", id->text,
                  err.message);
    }
    return map;
}

static uint64_t add_map(struct footprint *footprint, const struct id *id)
{
    if (!id_is_set(id) || find_part(footprint, id))
        return 0;
    add_part(footprint, id);
    struct map *map = load_map(footprint, id);
    uint64_t added = 0;
    for (size_t i = 0; map && i < map_run_count(map); i++) {
        const struct run *run = map_run(map, i);
        struct part *segment = add_part(footprint, map_segment(map, run->segment));
        added += add_slots(&segment->slots, run->slot, run->slot + run->count);
    }
    map_free(map);
    return added;
}

uint64_t footprint_add(struct footprint *footprint, const struct snapshot *snapshot)
{
    uint64_t added = add_map(footprint, &snapshot->map);
    for (const struct wal_prefix *wal = snapshot->wals; wal < snapshot->wals + WAL_NAMES; wal++) {
        if (!id_is_set(&wal->object))
            continue;
        struct part *part = add_part(footprint, &wal->object);
        added += wal->length - MIN(wal->length, part->length);
        part->length = MAX(wal->length, part->length);
    }
    return added;
}

uint64_t footprint_add_row(struct footprint *footprint, const json_t *row)
{
    struct snapshot snapshot = snapshot_from_json(row);
    return footprint_add(footprint, &snapshot);
}

void footprint_add_pending(struct footprint *footprint, const struct pending *object)
{
    struct slots *slots = &add_part(footprint, &object->id)->slots;
    slots->growing = true;
    add_slots(slots, object->first_slot, SEGMENT_SLOTS);
}

bool footprint_check(const struct footprint *footprint, struct error *err)
{
    if (footprint->failed)
        *err = footprint->failure;
    return !footprint->failed;
}

const struct slots *footprint_find(const struct footprint *footprint, const struct id *id)
{
    const struct part *part = find_part(footprint, id);
    return part ? &part->slots : NULL;
}

uint64_t footprint_wal_length(const struct footprint *footprint, const struct id *id)
{
    const struct part *part = find_part(footprint, id);
    return part ? part->length : 0;
}
