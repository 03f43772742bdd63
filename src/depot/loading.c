#include "depot/loading.h"

#include <errno.h>
#include <pthread.h>

#include "base/field.h"
#include "base/file.h"
#include "depot/extents.h"
#include "depot/parallel.h"
#include "store/disk.h"

#define THREADS 8

struct loading {
    struct depot *depot;
    struct objects *from;
    const struct cargo *cargo;
    void (*progress)(uint64_t done, uint64_t total);
    pthread_mutex_t mutex;
    uint64_t done, total;
};

/* Appends `length` bytes, or nothing if the file is too short: a survey reports that. */
static bool read_whole(int fd, uint64_t offset, size_t length, struct buffer *out,
                       struct error *err)
{
    ssize_t got = disk_read(fd, buffer_reserve(out, length), length, offset);
    out->length += (size_t)got == length ? length : 0;
    return got >= 0 || error_set_errno(err, errno, "could not read an object");
}

/* Empties `content`. */
static bool store(struct loading *loading, const char *kind, struct extent extent,
                  struct buffer *content, struct error *err)
{
    bool ok = content->length == 0 || extent_store(loading->depot, kind, &extent, content, err);
    pthread_mutex_lock(&loading->mutex);
    loading->done += content->length;
    loading->progress(loading->done, loading->total);
    pthread_mutex_unlock(&loading->mutex);
    content->length = 0;
    return ok;
}

static bool find_stored_slots(const json_t *rows, struct slots *slots, struct error *err)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct extent extent;
        if (!extent_from_row(json_array_get(rows, i), &extent, err))
            return false;
        for (uint32_t part = 0; part < extent.count; part++)
            slots_add(slots, extent.slots[part]);
    }
    return true;
}

static bool load_segment(struct loading *loading, const struct cargo *cargo, int fd,
                         const json_t *rows, struct error *err)
{
    struct slots stored = {0};
    struct extent extent = {.object = cargo->id};
    struct buffer blocks = {0};
    bool ok = find_stored_slots(rows, &stored, err);
    for (uint16_t slot = 0; ok && slot < SEGMENT_SLOTS; slot++) {
        if (!slots_have(cargo->slots, slot) || slots_have(&stored, slot))
            continue;
        extent.slots[blocks.length / BLOCK_SIZE] = slot;
        ok = read_whole(fd, slot_offset(slot), BLOCK_SIZE, &blocks, err) &&
             (blocks.length < EXTENT_SIZE ||
              store(loading, EXTENT_OF_SEGMENT, extent, &blocks, err));
    }
    ok = ok && store(loading, EXTENT_OF_SEGMENT, extent, &blocks, err);
    buffer_free(&blocks);
    return ok;
}

static bool load_wal(struct loading *loading, const struct cargo *cargo, int fd, const json_t *rows,
                     struct error *err)
{
    struct extent extent = {.object = cargo->id,
                            .start = (uint64_t)field_integer(json_array_get(rows, 0), "stop")};
    struct buffer bytes = {0};
    bool ok = true;
    for (; ok && extent.start < cargo->length; extent.start += EXTENT_SIZE) {
        size_t length = MIN(cargo->length - extent.start, EXTENT_SIZE);
        ok = read_whole(fd, extent.start, length, &bytes, err) &&
             store(loading, EXTENT_OF_WAL, extent, &bytes, err);
    }
    buffer_free(&bytes);
    return ok;
}

static bool load_object(void *context, size_t index, struct error *err)
{
    struct loading *loading = context;
    const struct cargo *cargo = &loading->cargo[index];
    struct catalog *catalog = catalog_borrow(loading->depot->catalogs);
    const json_t *rows = catalog_rows(catalog,
                                      "SELECT * FROM extents WHERE object_id = $1 AND "
                                      "is_stored = 1 AND dropped_at IS NULL ORDER BY stop DESC",
                                      "i", &cargo->id);
    int fd =
        catalog_ok(catalog, err) ? objects_read(loading->from, cargo->kind, &cargo->id, err) : -1;
    bool ok = fd >= 0 && (cargo->kind == OBJECT_SEGMENT ? load_segment : load_wal)(loading, cargo,
                                                                                   fd, rows, err);
    file_close(&fd);
    catalog_return(catalog);
    return ok;
}

bool depot_load(struct depot *depot, struct objects *from, const struct cargo *cargo, size_t count,
                void (*progress)(uint64_t done, uint64_t total), struct error *err)
{
    struct loading loading = {depot, from, cargo, progress, .mutex = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < count; i++)
        loading.total += cargo[i].length + slots_count(cargo[i].slots) * BLOCK_SIZE;
    return parallel_run(THREADS, count, load_object, &loading, err);
}
