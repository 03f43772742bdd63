/* Which copies and pieces there are, and which must go. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "depot/cache_parts.h"
#include "store/disk.h"
#include "store/segments.h"

#define FOLDER     "cache"
#define PROBE_FILE "probe"

static bool empty_folder(int folder, struct error *err)
{
    return file_prune_folder(folder, NULL, NULL) ||
           error_set_errno(err, errno, "could not empty folder \"" FOLDER "\"");
}

static bool punch_slot(int fd, uint32_t slot)
{
    return fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)slot_offset(slot),
                     BLOCK_SIZE) == 0;
}

static bool check_holes(int folder, struct error *err)
{
    int fd = disk_open(folder, PROBE_FILE, O_WRONLY | O_CREAT);
    bool ok = (fd >= 0 && punch_slot(fd, 0)) ||
              error_set_errno(err, errno, "cannot punch holes in the files of the cache");
    unlinkat(folder, PROBE_FILE, 0);
    file_close(&fd);
    return ok;
}

struct cache *cache_open(int data_fd, uint64_t limit, struct error *err)
{
    struct cache *cache = memory_new(1, sizeof *cache);
    cache->folder = file_open_folder(data_fd, FOLDER, err);
    cache->limit = limit;
    cache->last_stamp = ORIGINAL_STAMP;
    pthread_mutex_init(&cache->mutex, NULL);
    pthread_cond_init(&cache->changed, NULL);
    for (size_t i = 0; i < WARMTHS; i++)
        TAILQ_INIT(&cache->queues[i]);
    if (cache->folder >= 0 && empty_folder(cache->folder, err) && check_holes(cache->folder, err))
        return cache;
    cache_close(cache);
    return NULL;
}

struct piece *piece_find(const struct copy *copy, uint32_t slot)
{
    return slot < copy->capacity ? copy->pieces[slot] : NULL;
}

static void enqueue(struct piece *piece, enum warmth warmth)
{
    struct cache *cache = piece->copy->cache;
    piece->warmth = warmth;
    cache->bytes[warmth] += piece->bytes;
    TAILQ_INSERT_TAIL(&cache->queues[warmth], piece, link);
}

static void dequeue(struct piece *piece)
{
    struct cache *cache = piece->copy->cache;
    cache->bytes[piece->warmth] -= piece->bytes;
    TAILQ_REMOVE(&cache->queues[piece->warmth], piece, link);
}

static void requeue(struct piece *piece, enum warmth warmth)
{
    dequeue(piece);
    enqueue(piece, warmth);
}

struct piece *piece_add(struct copy *copy, uint32_t slot, enum warmth warmth)
{
    if (slot >= copy->capacity) {
        uint32_t capacity = MIN(2 * slot + 1, SEGMENT_SLOTS);
        copy->pieces = memory_resize(copy->pieces, capacity, sizeof(struct piece *));
        while (copy->capacity < capacity)
            copy->pieces[copy->capacity++] = NULL;
    }
    struct piece *piece = memory_new(1, sizeof *piece);
    *piece = (struct piece){
        .copy = copy, .slot = slot, .bytes = copy->kind == OBJECT_SEGMENT ? BLOCK_SIZE : 0};
    copy->pieces[slot] = piece;
    copy->piece_count++;
    enqueue(piece, warmth);
    return piece;
}

void piece_resize(struct piece *piece, uint64_t bytes)
{
    dequeue(piece);
    piece->bytes = bytes;
    enqueue(piece, piece->warmth);
}

void piece_forget(struct piece *piece)
{
    dequeue(piece);
    piece->copy->pieces[piece->slot] = NULL;
    piece->copy->piece_count--;
    free(piece);
}

static void drop_if_unused(struct copy *copy)
{
    if (copy->references > 0 || copy->piece_count > 0)
        return;
    unlinkat(copy->cache->folder, copy->id.text, 0);
    HASH_DEL(copy->cache->copies, copy);
    if (copy->original)
        free(copy->original->failure);
    free(copy->original);
    free(copy->failure);
    free(copy->pieces);
    free(copy);
}

void cache_close(struct cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < WARMTHS; i++) {
        for (struct piece *piece; (piece = TAILQ_FIRST(&cache->queues[i]));) {
            struct copy *copy = piece->copy;
            piece_forget(piece);
            drop_if_unused(copy);
        }
    }
    file_close(&cache->folder);
    free(cache);
}

/* With `punch`, the slot's bytes go too. Sets errno on failure. */
static bool write_stamp(const struct piece *piece, uint64_t stamp, bool punch)
{
    const struct copy *copy = piece->copy;
    if (copy->kind != OBJECT_SEGMENT)
        return true;
    int fd = disk_open(copy->cache->folder, copy->id.text, O_WRONLY);
    bool ok = fd >= 0 && disk_write(fd, &stamp, sizeof stamp, stamp_offset(piece->slot)) &&
              (!punch || punch_slot(fd, piece->slot));
    file_close(&fd);
    return ok;
}

bool piece_show(struct piece *piece, struct error *err)
{
    if (!write_stamp(piece, ++piece->copy->cache->last_stamp, false))
        return error_set_errno(err, errno, "could not write to the node's cache");
    requeue(piece, PIECE_HOT);
    return true;
}

/* What cannot be cleared keeps its bytes, which are right. */
static void evict(struct piece *piece)
{
    struct copy *copy = piece->copy;
    if (!write_stamp(piece, 0, true)) {
        struct error err;
        error_set_errno(&err, errno, "could not write file \"" FOLDER "/%s\"", copy->id.text);
        log_error("could not evict a block", &err, "{}");
    }
    piece_forget(piece);
    drop_if_unused(copy);
}

static uint64_t total_bytes(const struct cache *cache)
{
    uint64_t total = 0;
    for (size_t i = 0; i < WARMTHS; i++)
        total += cache->bytes[i];
    return total;
}

void cache_make_room(struct cache *cache)
{
    struct piece *piece;
    while (total_bytes(cache) - cache->bytes[PIECE_COOL] > cache->limit / 4 * 3 &&
           (piece = TAILQ_FIRST(&cache->queues[PIECE_HOT]))) {
        write_stamp(piece, 0, false); /* which eviction does again */
        requeue(piece, PIECE_COOL);
    }
    while (total_bytes(cache) > cache->limit && (piece = TAILQ_FIRST(&cache->queues[PIECE_COOL])))
        evict(piece);
    metric_set(METRIC_STORE_CACHE_BYTES, (int64_t)total_bytes(cache));
}

static struct copy *find_copy(const struct cache *cache, const struct id *id)
{
    struct copy *copy;
    HASH_FIND(hh, cache->copies, id, sizeof *id, copy);
    return copy;
}

struct copy *cache_retain(struct cache *cache, enum object_kind kind, const struct id *id)
{
    pthread_mutex_lock(&cache->mutex);
    struct copy *copy = find_copy(cache, id);
    if (!copy) {
        copy = memory_new(1, sizeof *copy);
        *copy = (struct copy){cache, *id, .kind = kind};
        HASH_ADD(hh, cache->copies, id, sizeof copy->id, copy);
        if (kind == OBJECT_WAL)
            piece_add(copy, 0, PIECE_PINNED);
    }
    if (copy->references++ == 0 && copy->kind == OBJECT_WAL)
        requeue(piece_find(copy, 0), PIECE_PINNED);
    pthread_mutex_unlock(&cache->mutex);
    return copy;
}

struct copy *copy_retain(struct copy *copy)
{
    return cache_retain(copy->cache, copy->kind, &copy->id);
}

/* The writer has gone, so what it wrote and never stored is of no use. Until that has been hidden,
 * the copy must go on as an original, of which such slots are never fetched. */
static void retire_original(struct copy *copy)
{
    uint64_t stamps[SEGMENT_SLOTS] = {0};
    struct slots present = {0};
    for (uint32_t slot = 0; slot < copy->capacity; slot++) {
        if (!copy->pieces[slot])
            continue;
        slots_add(&present, slot);
        if (copy->pieces[slot]->warmth != PIECE_COOL)
            stamps[slot] = ++copy->cache->last_stamp;
    }
    int fd = disk_open(copy->cache->folder, copy->id.text, O_WRONLY);
    if (fd >= 0 && disk_write(fd, stamps, sizeof stamps, stamp_offset(0)) &&
        segment_punch_holes(fd, &present)) {
        free(copy->original->failure);
        free(copy->original);
        copy->original = NULL;
    }
    file_close(&fd);
}

static void note_idle(struct copy *copy)
{
    struct piece *wal = copy->kind == OBJECT_WAL ? piece_find(copy, 0) : NULL;
    if (wal && wal->bytes > 0)
        requeue(wal, PIECE_HOT);
    else if (wal)
        piece_forget(wal);
    else if (copy->original)
        retire_original(copy);
    drop_if_unused(copy);
}

void copy_release(struct copy *copy)
{
    if (!copy)
        return;
    struct cache *cache = copy->cache;
    pthread_mutex_lock(&cache->mutex);
    if (--copy->references == 0) {
        note_idle(copy);
        cache_make_room(cache);
    }
    pthread_mutex_unlock(&cache->mutex);
}

/* Stops at the first slot that is absent or that `visit` refuses. */
static bool visit_pieces(struct cache *cache, const struct map *map,
                         bool (*visit)(struct piece *piece, uint64_t *bytes), uint64_t *bytes)
{
    for (size_t i = 0; i < map_run_count(map); i++) {
        const struct run *run = map_run(map, i);
        const struct copy *copy = find_copy(cache, map_segment(map, run->segment));
        if (!copy || copy->kind != OBJECT_SEGMENT)
            return false;
        for (uint32_t slot = run->slot; slot < run->slot + run->count; slot++) {
            struct piece *piece = piece_find(copy, slot);
            if (!piece || !visit(piece, bytes))
                return false;
        }
    }
    return true;
}

static bool count_unpinned(struct piece *piece, uint64_t *bytes)
{
    *bytes += piece->pins == 0 ? piece->bytes : 0;
    return piece->warmth != PIECE_FILLING;
}

static bool show_if_cool(struct piece *piece, uint64_t *bytes UNUSED)
{
    struct error ignored;
    return piece->warmth != PIECE_COOL || piece_show(piece, &ignored);
}

static bool pin(struct piece *piece, uint64_t *bytes UNUSED)
{
    if (piece->pins++ == 0)
        requeue(piece, PIECE_PINNED);
    return true;
}

static bool unpin(struct piece *piece, uint64_t *bytes UNUSED)
{
    if (--piece->pins == 0)
        requeue(piece, PIECE_HOT);
    return true;
}

bool cache_pin(struct cache *cache, const struct map *map)
{
    uint64_t more = 0;
    pthread_mutex_lock(&cache->mutex);
    bool ok = map_bytes(map) <= cache->limit / 2 &&
              visit_pieces(cache, map, count_unpinned, &more) &&
              cache->bytes[PIECE_PINNED] + more <= cache->limit / 2 &&
              visit_pieces(cache, map, show_if_cool, NULL) && visit_pieces(cache, map, pin, NULL);
    pthread_mutex_unlock(&cache->mutex);
    return ok;
}

void cache_unpin(struct cache *cache, const struct map *map)
{
    pthread_mutex_lock(&cache->mutex);
    visit_pieces(cache, map, unpin, NULL);
    cache_make_room(cache);
    pthread_mutex_unlock(&cache->mutex);
}
