#include <fcntl.h>

#include "base/memory.h"
#include "base/thread.h"
#include "config/config.h"
#include "depot/extents.h"
#include "depot/tails.h"
#include "store/format.h"

#define LEAST_CACHE (32 * MIB)
#define UPLOADERS   16
#define MOST_AHEAD  (4 * EXTENT_SLOTS) /* of one segment, on their way while its writer goes on */

static int open_copy(struct objects *objects, enum object_kind kind, const struct id *id,
                     bool is_new, struct error *err)
{
    struct copy *copy = cache_retain(depot_of(objects)->cache, kind, id);
    int fd = is_new ? copy_create(copy, err) : copy_open(copy, O_RDONLY, err);
    copy_release(copy);
    return fd;
}

static int create_object(struct objects *objects, enum object_kind kind, const struct id *id,
                         struct error *err)
{
    return open_copy(objects, kind, id, true, err);
}

static int read_object(struct objects *objects, enum object_kind kind, const struct id *id,
                       struct error *err)
{
    return open_copy(objects, kind, id, false, err);
}

static void close_depot(struct objects *objects)
{
    struct depot *depot = depot_of(objects);
    pool_free(depot->uploaders);
    cache_close(depot->cache);
    bucket_close(depot->bucket);
    free(depot);
}

static const struct objects_methods methods = {
    .create = create_object,
    .read = read_object,
    .list = reclaim_list,
    .measure = reclaim_measure,
    .lock = backups_lock,
    .unlock = backups_unlock,
    .remove = reclaim_remove,
    .trim = reclaim_trim,
    .finish = reclaim_finish,
    .close = close_depot,
};

struct objects *depot_open(const struct config *config, struct catalog_pool *catalogs, int data_fd,
                           struct error *err)
{
    if ((uint64_t)config->store_cache < LEAST_CACHE || config->store_timeout <= 0) {
        error_set(err, SQLSTATE_CONFIG_FILE_ERROR,
                  "option \"store_cache\" must be at least %zuMB, and \"store_timeout\" not 0",
                  LEAST_CACHE / MIB);
        return NULL;
    }
    struct depot *depot = memory_new(1, sizeof *depot);
    *depot = (struct depot){{&methods}, config, catalogs, .uploaders = pool_new(UPLOADERS)};
    if ((depot->bucket = bucket_open(config, err)) && label_check(depot, err) &&
        (depot->cache = cache_open(data_fd, (uint64_t)config->store_cache, err)))
        return &depot->objects;
    close_depot(&depot->objects);
    return NULL;
}

struct depot *depot_of(struct objects *objects)
{
    return objects->methods == &methods ? (struct depot *)objects : NULL;
}

struct cache *depot_cache(struct objects *objects)
{
    const struct depot *depot = depot_of(objects);
    return depot ? depot->cache : NULL;
}

static bool get_slots(void *depot, const struct id *segment, uint32_t slot, uint32_t count,
                      struct buffer *out, struct error *err)
{
    return extents_read_slots(depot, segment, slot, count, out, err);
}

bool depot_fetch_slots(struct depot *depot, struct copy *segment, uint32_t slot, uint32_t count,
                       struct error *err)
{
    return copy_fill_slots(segment, slot, count, get_slots, depot, err);
}

static bool get_wal(void *depot, const struct wal_prefix *wanted, uint64_t offset,
                    struct buffer *out, struct error *err)
{
    return tails_read(depot, wanted, offset, out, err);
}

bool depot_fetch_wal(struct depot *depot, struct copy *wal, uint64_t length, struct error *err)
{
    return copy_fill_wal(wal, length, get_wal, depot, err);
}

struct upload {
    struct depot *depot;
    struct copy *segment;
    struct extent extent;
};

/* Nobody has synced the file, so a failed write-back would show only in the block's checksum. */
static bool read_block(struct copy *segment, uint32_t slot, struct buffer *out, struct error *err)
{
    return copy_read(segment, slot_offset(slot), BLOCK_SIZE, out, err) &&
           (format_block_is_intact(out->data + out->length - BLOCK_SIZE, BLOCK_SIZE) ||
            error_set(err, SQLSTATE_DATA_CORRUPTED,
                      "cannot store slot %u of segment \"%s\": its checksum is wrong", slot,
                      copy_id(segment)->text));
}

static void run_upload(void *argument)
{
    struct upload *upload = argument;
    struct extent *extent = &upload->extent;
    struct buffer blocks = {0};
    struct error err;
    buffer_reserve(&blocks, extent->count * BLOCK_SIZE);
    bool ok = copy_await_storing(upload->segment, SEGMENT_SLOTS, &err); /* unless one has failed */
    for (uint32_t i = 0; ok && i < extent->count; i++)
        ok = read_block(upload->segment, extent->slots[i], &blocks, &err);
    ok = ok && extent_store(upload->depot, EXTENT_OF_SEGMENT, extent, &blocks, &err);
    buffer_free(&blocks);
    copy_end_storing(upload->segment, extent->slots, extent->count, ok ? NULL : &err);
    copy_release(upload->segment);
    free(upload);
}

/* Starts on an extent's worth of the slots from `slot` on. Returns where to go on. */
static uint32_t start_upload(struct depot *depot, struct copy *segment, const struct slots *slots,
                             uint32_t slot)
{
    struct upload upload = {depot, segment, {.object = *copy_id(segment)}};
    for (; slot < SEGMENT_SLOTS && upload.extent.count < EXTENT_SLOTS; slot++) {
        if (slots_have(slots, slot))
            upload.extent.slots[upload.extent.count++] = (uint16_t)slot;
    }
    if (upload.extent.count > 0) {
        copy_retain(segment);
        pool_run(depot->uploaders, run_upload, memory_copy(&upload, sizeof upload));
    }
    return slot;
}

bool depot_store_slots(struct depot *depot, struct copy *segment, struct slots slots, bool finish,
                       struct error *err)
{
    copy_begin_storing(segment, &slots);
    for (uint32_t slot = 0; slot < SEGMENT_SLOTS;)
        slot = start_upload(depot, segment, &slots, slot);
    return copy_await_storing(segment, finish ? 0 : MOST_AHEAD, err);
}

bool depot_store_wal(struct copy *wal, struct catalog *catalog, uint64_t length, struct error *err)
{
    uint64_t stored;
    struct buffer bytes = {0};
    bool ok = copy_stored_length(wal, &stored, err);
    while (ok && stored < length) {
        bytes.length = 0;
        ok = copy_read(wal, stored, MIN(length - stored, TAIL_ROW_SIZE), &bytes, err) &&
             tails_add(catalog, copy_id(wal), stored + bytes.length, &bytes, err);
        stored += bytes.length;
        copy_note_length(wal, stored, ok ? NULL : err);
    }
    buffer_free(&bytes);
    return ok;
}
