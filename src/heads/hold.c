#include "heads/hold.h"

#include <pthread.h>
#include <stdatomic.h>
#include <uthash.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "depot/depot.h"
#include "flock/duckling.h"
#include "heads/internal.h"
#include "store/map.h"
#include "store/snapshot_json.h"

/* An object that a hold may use. */
struct grant {
    struct id id;
    enum object_kind kind;
    bool created;      /* by this hold, so that it may still grow */
    uint64_t length;   /* of a WAL that it did not create: as much as the snapshot has */
    struct copy *copy; /* in a cluster, once it has been created or read */
    bool wanted;       /* while grants are being pruned */
    UT_hash_handle hh;
};

struct hold {
    struct holds *holds;
    struct duckling *duckling;
    struct id source_id;
    struct id database_id;
    struct id draft_id; /* none unless it writes a draft */
    atomic_bool revoked;
    size_t new_segments; /* see hold_unpublished() */
    struct map *pinned;  /* in a cluster, if the node has all of it */

    /* Written under `holds->mutex`. */
    int64_t number;
    bool handed_over;
    struct lease lease;
    struct snapshot snapshot;
    struct grant *grants;
    struct pending *pending; /* in order of creation */
    size_t pending_count;
    UT_hash_handle hh;
};

struct holds {
    struct heads *heads;
    struct objects *objects;
    struct cache *cache; /* NULL on one machine */
    pthread_mutex_t mutex;
    struct hold *table;
    int64_t last_number;
};

struct holds *holds_new(struct heads *heads, struct objects *objects)
{
    struct holds *holds = memory_new(1, sizeof *holds);
    holds->heads = heads;
    holds->objects = objects;
    holds->cache = depot_cache(objects);
    pthread_mutex_init(&holds->mutex, NULL);
    return holds;
}

void holds_free(struct holds *holds)
{
    free(holds);
}

struct hold *hold_begin(struct holds *holds, struct duckling *duckling, const struct id *source_id,
                        const struct id *database_id)
{
    struct hold *hold = memory_new(1, sizeof *hold);
    hold->holds = holds;
    hold->duckling = duckling_retain(duckling);
    hold->source_id = *source_id;
    hold->database_id = *database_id;

    pthread_mutex_lock(&holds->mutex);
    hold->number = ++holds->last_number;
    HASH_ADD(hh, holds->table, number, sizeof hold->number, hold);
    pthread_mutex_unlock(&holds->mutex);
    return hold;
}

struct hold *hold_begin_draft(struct holds *holds, struct duckling *duckling,
                              const struct id *draft_id, const struct id *database_id)
{
    struct hold *hold = hold_begin(holds, duckling, &(struct id){0}, database_id);
    hold->draft_id = *draft_id;
    return hold;
}

bool hold_take_lease(struct hold *hold, struct catalog *catalog, enum lease_patience patience,
                     struct snapshot *snapshot, struct error *err)
{
    struct lease_request request = {hold->database_id, patience, hold->duckling, hold->number,
                                    .discards = false};
    struct lease lease;
    if (!lease_take(hold->holds->heads, catalog, &request, &lease, snapshot, err))
        return false;
    pthread_mutex_lock(&hold->holds->mutex);
    hold->lease = lease;
    pthread_mutex_unlock(&hold->holds->mutex);
    return true;
}

static struct grant *find_grant(const struct hold *hold, const struct id *id)
{
    struct grant *grant;
    HASH_FIND(hh, hold->grants, id, sizeof *id, grant);
    return grant;
}

static void add_grant(struct hold *hold, struct grant model)
{
    if (!id_is_set(&model.id) || find_grant(hold, &model.id))
        return;
    struct grant *grant = memory_new(1, sizeof *grant);
    *grant = model;
    HASH_ADD(hh, hold->grants, id, sizeof grant->id, grant);
}

static void free_grant(struct grant *grant)
{
    copy_release(grant->copy);
    free(grant);
}

bool hold_hand_over(struct hold *hold, struct catalog *catalog, const struct snapshot *snapshot,
                    struct message *message, struct error *err)
{
    struct map *map = NULL;
    if (id_is_set(&snapshot->map) &&
        !(map = record_load_map(catalog, &snapshot->map, &message->blob, err)))
        return false;

    struct holds *holds = hold->holds;
    bool only_reads = !hold->lease.head && !id_is_set(&hold->draft_id);
    bool is_pinned = holds->cache && map && only_reads && cache_pin(holds->cache, map);
    json_object_set_new(message->body, "hold", json_integer(hold->number));
    json_object_set_new(message->body, "snapshot", snapshot_to_json(snapshot));
    json_object_set_new(message->body, "has_depot", json_boolean(holds->cache));
    json_object_set_new(message->body, "is_whole", json_boolean(!holds->cache || is_pinned));

    pthread_mutex_lock(&holds->mutex);
    hold->snapshot = *snapshot;
    hold->pinned = is_pinned ? map : NULL;
    for (size_t i = 0; map && i < map_segment_count(map); i++)
        add_grant(hold, (struct grant){.id = *map_segment(map, i), .kind = OBJECT_SEGMENT});
    for (const struct wal_prefix *wal = snapshot->wals; wal < snapshot->wals + WAL_NAMES; wal++)
        add_grant(hold,
                  (struct grant){.id = wal->object, .kind = OBJECT_WAL, .length = wal->length});
    bool ok = hold->handed_over = !duckling_is_dead(hold->duckling);
    pthread_mutex_unlock(&holds->mutex);

    if (!is_pinned)
        map_free(map);
    return ok || error_set(err, SQLSTATE_CRASH_SHUTDOWN, "the duckling has stopped");
}

struct hold *hold_find(struct holds *holds, struct duckling *duckling, int64_t number,
                       struct error *err)
{
    pthread_mutex_lock(&holds->mutex);
    struct hold *hold;
    HASH_FIND(hh, holds->table, &number, sizeof number, hold);
    if (hold && (hold->duckling != duckling || !hold->handed_over))
        hold = NULL;
    pthread_mutex_unlock(&holds->mutex);
    if (!hold)
        error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the duckling has no such database open");
    return hold;
}

static bool is_writable(const struct hold *hold, struct error *err)
{
    return hold->lease.head ||
           error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the database is not open for writing");
}

static bool refuse_object(const struct id *id, struct error *err)
{
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "object \"%s\" is not part of the database",
                     id->text);
}

static void retain_copy(const struct hold *hold, struct grant *grant)
{
    if (hold->holds->cache && !grant->copy)
        grant->copy = cache_retain(hold->holds->cache, grant->kind, &grant->id);
}

int hold_create(struct hold *hold, enum object_kind kind, struct id *id, struct error *err)
{
    if (!id_is_set(&hold->draft_id) && !is_writable(hold, err))
        return -1;
    *id = id_new();
    hold->new_segments += kind == OBJECT_SEGMENT;
    pthread_mutex_lock(&hold->holds->mutex);
    add_grant(hold, (struct grant){.id = *id, .kind = kind, .created = true});
    hold->pending = memory_resize(hold->pending, hold->pending_count + 1, sizeof *hold->pending);
    hold->pending[hold->pending_count++] = (struct pending){.id = *id, .kind = kind};
    pthread_mutex_unlock(&hold->holds->mutex);
    retain_copy(hold, find_grant(hold, id));
    return objects_create(hold->holds->objects, kind, id, err);
}

static const struct grant *find_readable(struct hold *hold, const struct id *id, struct error *err)
{
    struct grant *grant = find_grant(hold, id);
    if (!grant) {
        refuse_object(id, err);
    } else if (hold->revoked) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "access to the database was revoked");
    } else {
        retain_copy(hold, grant);
        return grant;
    }
    return NULL;
}

int hold_read(struct hold *hold, const struct id *id, struct transfer *transfer, struct error *err)
{
    const struct grant *grant = find_readable(hold, id, err);
    int fd = grant ? objects_read(hold->holds->objects, grant->kind, id, err) : -1;
    if (fd >= 0 && grant->copy && grant->length > 0)
        *transfer = (struct transfer){copy_retain(grant->copy), grant->length};
    return fd;
}

bool hold_find_segment(struct hold *hold, const struct id *id, bool to_store,
                       struct transfer *transfer, struct error *err)
{
    const struct grant *grant = find_readable(hold, id, err);
    if (!grant)
        return false;
    if (!grant->copy || grant->kind != OBJECT_SEGMENT || (to_store && !grant->created))
        return refuse_object(id, err);
    *transfer = (struct transfer){.copy = copy_retain(grant->copy)};
    return true;
}

/* Invariant 15. What it did not create, a head has named before. */
static bool store_wal(const struct hold *hold, struct catalog *catalog,
                      const struct wal_prefix *wal, struct error *err)
{
    const struct grant *grant = hold->holds->cache ? find_grant(hold, &wal->object) : NULL;
    return !grant || !grant->created || grant->kind != OBJECT_WAL ||
           depot_store_wal(grant->copy, catalog, wal->length, err);
}

static bool check_stored(const struct hold *hold, const struct map *map, struct error *err)
{
    for (size_t i = 0; hold->holds->cache && i < map_run_count(map); i++) {
        const struct run *run = map_run(map, i);
        const struct grant *grant = find_grant(hold, map_segment(map, run->segment));
        if (grant->created && !copy_has_stored(grant->copy, run->slot, run->count))
            return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "segment \"%s\" has not been synced",
                             grant->id.text);
    }
    return true;
}

struct publication {
    const struct hold *hold;
    const struct buffer *encoded;
    const struct map *map;
    const struct wal_prefix *wals;
    struct snapshot result;
};

static bool check_segments(const struct hold *hold, const struct map *map, struct error *err)
{
    for (size_t i = 0; i < map_segment_count(map); i++) {
        const struct grant *grant = find_grant(hold, map_segment(map, i));
        if (!grant || grant->kind != OBJECT_SEGMENT)
            return refuse_object(map_segment(map, i), err);
    }
    return check_stored(hold, map, err);
}

static bool prepare_publication(void *context, struct catalog *catalog, struct record *record,
                                struct error *err)
{
    struct publication *publication = context;
    record->growing_wals = 0;
    for (size_t i = 0; i < WAL_NAMES; i++) {
        const struct wal_prefix *wal = &publication->wals[i];
        record->snapshot.wals[i] = *wal;
        if (!id_is_set(&wal->object))
            continue;
        /* Past its granted length, a WAL that a clone shares has the commits of the original. */
        const struct grant *grant = find_grant(publication->hold, &wal->object);
        if (!grant || grant->kind != OBJECT_WAL || (!grant->created && wal->length > grant->length))
            return refuse_object(&wal->object, err);
        record->growing_wals |= (unsigned)grant->created << i;
    }
    if (publication->map)
        record->snapshot.map = record_map(catalog, publication->map, publication->encoded);
    publication->result = record->snapshot;
    return true;
}

/* A writer fills its segments in order, and skips no slot that it may still use (invariant 5). */
static void advance_pending(struct hold *hold, const struct map *map)
{
    bool later_is_published = false;
    for (size_t at = hold->pending_count; at-- > 0;) {
        struct pending *object = &hold->pending[at];
        if (object->kind != OBJECT_SEGMENT)
            continue;
        if (later_is_published)
            object->first_slot = SEGMENT_SLOTS;
        for (size_t i = 0; !later_is_published && i < map_run_count(map); i++) {
            const struct run *run = map_run(map, i);
            if (id_equal(map_segment(map, run->segment), &object->id))
                object->first_slot = MAX(object->first_slot, run->slot + run->count);
        }
        later_is_published = object->first_slot > 0;
    }
}

static void drop_finished(struct hold *hold)
{
    const struct wal_prefix *wals = hold->snapshot.wals;
    size_t kept = 0;
    for (size_t i = 0; i < hold->pending_count; i++) {
        struct pending object = hold->pending[i];
        if (object.first_slot < SEGMENT_SLOTS && !id_equal(&object.id, &wals[WAL_MAIN].object) &&
            !id_equal(&object.id, &wals[WAL_CHECKPOINT].object))
            hold->pending[kept++] = object;
    }
    hold->pending_count = kept;
}

static void want_grant(struct hold *hold, const struct id *id)
{
    struct grant *grant = find_grant(hold, id);
    if (grant)
        grant->wanted = true;
}

/* What a writer has left behind may be collected, so it must never name that again. */
static void prune_grants(struct hold *hold, const struct map *map)
{
    for (size_t i = 0; map && i < map_segment_count(map); i++)
        want_grant(hold, map_segment(map, i));
    for (size_t i = 0; i < WAL_NAMES; i++)
        want_grant(hold, &hold->snapshot.wals[i].object);
    for (size_t i = 0; i < hold->pending_count; i++)
        want_grant(hold, &hold->pending[i].id);

    struct grant *grant, *next;
    HASH_ITER (hh, hold->grants, grant, next) {
        if (grant->wanted || (!map && grant->kind == OBJECT_SEGMENT)) {
            grant->wanted = false;
            continue;
        }
        HASH_DEL(hold->grants, grant);
        free_grant(grant);
    }
}

static void move_on(struct hold *hold, const struct publication *publication)
{
    pthread_mutex_lock(&hold->holds->mutex);
    hold->snapshot = publication->result;
    if (publication->map) {
        advance_pending(hold, publication->map);
        hold->new_segments = 0;
    }
    drop_finished(hold);
    prune_grants(hold, publication->map);
    pthread_mutex_unlock(&hold->holds->mutex);
}

static bool publish(struct publication *publication, struct catalog *catalog, struct error *err)
{
    const struct hold *hold = publication->hold;
    if (!id_is_set(&hold->draft_id) || !publication->map)
        return is_writable(hold, err) &&
               store_wal(hold, catalog, &publication->wals[WAL_MAIN], err) &&
               store_wal(hold, catalog, &publication->wals[WAL_CHECKPOINT], err) &&
               lease_publish(hold->lease, catalog, prepare_publication, publication, err);

    struct record draft = {
        .id = hold->draft_id, .database_id = hold->database_id, .kind = SNAPSHOT_DRAFT};
    catalog_begin(catalog);
    draft.snapshot.map = record_map(catalog, publication->map, publication->encoded);
    record_save(catalog, &draft);
    struct id self = cluster_self(hold->holds->heads->cluster);
    catalog_queue(catalog, "UPDATE snapshots SET node_id = $2 WHERE id = $1", "ii", &draft.id,
                  &self);
    publication->result = draft.snapshot;
    return catalog_commit(catalog, err);
}

bool hold_publish(struct hold *hold, struct catalog *catalog, const struct buffer *encoded,
                  const struct wal_prefix wals[WAL_NAMES], struct error *err)
{
    struct map *map = encoded ? map_decode(encoded->data, encoded->length, err) : NULL;
    struct publication publication = {hold, encoded, map, .wals = wals};
    bool ok = (!encoded || (map && check_segments(hold, map, err))) &&
              publish(&publication, catalog, err);
    if (ok)
        move_on(hold, &publication);
    map_free(map);
    return ok;
}

bool hold_advance(struct hold *hold, struct catalog *catalog, const struct wal_prefix *wal,
                  struct error *err)
{
    return is_writable(hold, err) && store_wal(hold, catalog, wal, err) &&
           lease_advance(hold->lease, catalog, wal, err);
}

uint64_t hold_unpublished(const struct hold *hold, struct id *database_id)
{
    *database_id = hold->database_id;
    return hold->new_segments * SEGMENT_SLOTS * BLOCK_SIZE;
}

void hold_write_off(struct hold *hold)
{
    hold->new_segments = 0;
}

void hold_resign(struct hold *hold, struct catalog *catalog)
{
    lease_end(hold->lease, catalog);
}

void hold_close(struct hold *hold, struct catalog *catalog)
{
    hold_resign(hold, catalog);
    pthread_mutex_lock(&hold->holds->mutex);
    HASH_DEL(hold->holds->table, hold);
    pthread_mutex_unlock(&hold->holds->mutex);

    HASH_RELEASE(hold->grants, free_grant);
    if (hold->pinned)
        cache_unpin(hold->holds->cache, hold->pinned);
    map_free(hold->pinned);
    duckling_release(hold->duckling);
    free(hold->pending);
    free(hold);
}

void holds_close_all(struct holds *holds, struct duckling *duckling, struct catalog *catalog)
{
    struct buffer found = {0};
    pthread_mutex_lock(&holds->mutex);
    for (struct hold *hold = holds->table; hold; hold = hold->hh.next) {
        if (hold->duckling == duckling && hold->handed_over)
            buffer_add(&found, &hold, sizeof(struct hold *));
    }
    pthread_mutex_unlock(&holds->mutex);

    for (size_t i = 0; i < found.length / sizeof(struct hold *); i++)
        hold_close(((struct hold **)found.data)[i], catalog);
    buffer_free(&found);
}

void holds_visit(struct holds *holds, void (*visit)(void *, const struct holding *), void *context)
{
    pthread_mutex_lock(&holds->mutex);
    for (const struct hold *hold = holds->table; hold; hold = hold->hh.next) {
        if (hold->handed_over)
            visit(context, &(struct holding){hold->duckling, hold->source_id, hold->database_id,
                                             hold->lease.head != NULL, hold->snapshot,
                                             hold->pending, hold->pending_count});
    }
    pthread_mutex_unlock(&holds->mutex);
}

/* A hold as it was when a revocation began. It may be closed at any moment. */
struct suspect {
    int64_t number;
    struct duckling *duckling;
    struct id source_id;
    bool writable;
};

/* Whatever the duckling has answered, it now gets no more than `rights`. */
static void enforce(struct holds *holds, struct catalog *catalog, int64_t number,
                    enum rights rights)
{
    struct lease lease = {0};
    pthread_mutex_lock(&holds->mutex);
    struct hold *hold;
    HASH_FIND(hh, holds->table, &number, sizeof number, hold);
    if (hold && rights < RIGHTS_WRITE_SCHEMAS) {
        hold->revoked |= rights == RIGHTS_NONE; /* a slower revocation must not undo this */
        lease = hold->lease;
    }
    pthread_mutex_unlock(&holds->mutex);
    lease_end(lease, catalog);
}

void holds_revoke(struct holds *holds, struct catalog *catalog, const struct id *database_id,
                  enum rights (*rights_of)(struct catalog *, const struct duckling *,
                                           const struct id *))
{
    struct buffer found = {0};
    pthread_mutex_lock(&holds->mutex);
    for (struct hold *hold = holds->table; hold; hold = hold->hh.next) {
        if ((database_id && !id_equal(&hold->database_id, database_id)) ||
            !id_is_set(&hold->source_id))
            continue;
        struct suspect suspect = {hold->number, duckling_retain(hold->duckling), hold->source_id,
                                  hold->lease.head || !hold->handed_over};
        buffer_add(&found, &suspect, sizeof suspect);
    }
    pthread_mutex_unlock(&holds->mutex);

    for (size_t i = 0; i < found.length / sizeof(struct suspect); i++) {
        const struct suspect *suspect = (struct suspect *)found.data + i;
        enum rights rights = rights_of(catalog, suspect->duckling, &suspect->source_id);
        if (rights < (suspect->writable ? RIGHTS_WRITE : RIGHTS_READ)) {
            duckling_order(suspect->duckling, "revoke", MESSAGE_EMPTY);
            enforce(holds, catalog, suspect->number, rights);
        }
        duckling_release(suspect->duckling);
    }
    buffer_free(&found);
}
