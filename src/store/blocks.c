/* store/blocks.c - a volume's database file: headers in the map, blocks in segments. */
#include <errno.h>

#include "store/internal.h"
#include "store/map.h"
#include "store/segments.h"

uint64_t blocks_size(struct volume *volume)
{
    pthread_mutex_lock(&volume->map_lock);
    uint64_t size = map_file_size(volume->map);
    pthread_mutex_unlock(&volume->map_lock);
    return size;
}

/* Reads as much as lies in one place: the headers, a run or a hole. Returns how much, or -1. */
static ssize_t read_part(struct volume *volume, char *bytes, size_t length, uint64_t offset,
                         struct error *err)
{
    if (offset < BLOCKS_START) {
        length = MIN(length, BLOCKS_START - offset);
        pthread_mutex_lock(&volume->map_lock);
        memcpy(bytes, map_headers(volume->map) + offset, length);
        pthread_mutex_unlock(&volume->map_lock);
        return (ssize_t)length;
    }

    uint32_t block = (uint32_t)((offset - BLOCKS_START) / BLOCK_SIZE);
    uint32_t end = block + 1;
    struct place place = {0};
    pthread_mutex_lock(&volume->map_lock);
    const struct run *run = map_find(volume->map, block);
    if (run) {
        place.segment = *map_segment(volume->map, run->segment);
        place.slot = run->slot + (block - run->block);
        end = run->block + run->count;
    }
    pthread_mutex_unlock(&volume->map_lock);

    length = MIN(length, block_offset(end) - offset);
    size_t skip = offset - block_offset(block);
    if (!id_is_set(&place.segment))
        memset(bytes, 0, length);
    else if (!segments_read(volume->segments, &place, skip, bytes, length, err))
        return -1;
    return (ssize_t)length;
}

ssize_t blocks_read(struct volume *volume, void *bytes, size_t length, uint64_t offset,
                    struct error *err)
{
    if (!volume_check(volume, err))
        return -1;
    uint64_t size = blocks_size(volume);
    length = offset < size ? MIN(length, size - offset) : 0;
    for (size_t done = 0; done < length;) {
        ssize_t got = read_part(volume, (char *)bytes + done, length - done, offset + done, err);
        if (got < 0)
            return -1;
        done += (size_t)got;
    }
    return (ssize_t)length;
}

/* Finds the block that starts at `offset`. */
static bool find_block(uint64_t offset, uint32_t *block, struct error *err)
{
    *block = (uint32_t)(offset / BLOCK_SIZE);
    if (offset >= block_offset(BLOCK_LIMIT))
        return error_set_errno(err, EFBIG, "cannot extend a database beyond 16 TiB");
    return offset == block_offset(*block) ||
           error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot store a part of a block");
}

static void write_header(struct volume *volume, const void *bytes, uint64_t offset)
{
    pthread_mutex_lock(&volume->map_lock);
    map_set_header(volume->map, offset / HEADER_SIZE, bytes);
    volume->map_changed = true;
    volume->header_changed |= offset > 0; /* the first one only names the format */
    pthread_mutex_unlock(&volume->map_lock);
}

static bool write_block(struct volume *volume, const void *bytes, size_t length, uint64_t offset,
                        struct error *err)
{
    if (length != BLOCK_SIZE)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot store a block of %zu bytes",
                         length);
    uint32_t block;
    struct place place;
    if (!find_block(offset, &block, err) || !segments_append(volume->segments, bytes, &place, err))
        return false;

    pthread_mutex_lock(&volume->map_lock);
    map_set_block(volume->map, block, &place.segment, place.slot);
    volume->map_changed = true;
    volume->blocks_to_go--;
    pthread_mutex_unlock(&volume->map_lock);
    return true;
}

static void work_ahead(struct volume *volume, bool (*work)(struct segments *, struct error *))
{
    struct error err;
    pthread_mutex_lock(&volume->sync_lock);
    if (volume->state == VOLUME_WRITABLE && !work(volume->segments, &err))
        volume_fail(volume, &err);
    pthread_mutex_unlock(&volume->sync_lock);
}

bool blocks_write(struct volume *volume, const void *bytes, size_t length, uint64_t offset,
                  struct error *err)
{
    if (segments_want_sync(volume->segments))
        work_ahead(volume, segments_sync);
    else if (segments_want_sending(volume->segments))
        work_ahead(volume, segments_send_ahead);

    pthread_rwlock_rdlock(&volume->write_gate);
    bool ok = volume_check_writable(volume, err);
    if (ok && length == HEADER_SIZE && offset < BLOCKS_START && offset % HEADER_SIZE == 0)
        write_header(volume, bytes, offset);
    else if (ok)
        ok = write_block(volume, bytes, length, offset, err);
    pthread_rwlock_unlock(&volume->write_gate);
    return ok;
}

bool blocks_truncate(struct volume *volume, uint64_t size, struct error *err)
{
    uint32_t blocks;
    if (!volume_check_writable(volume, err) || !find_block(size, &blocks, err))
        return false;
    pthread_mutex_lock(&volume->map_lock);
    volume->map_changed |= size != map_file_size(volume->map);
    map_resize(volume->map, blocks);
    pthread_mutex_unlock(&volume->map_lock);
    return true;
}

/* Encodes the map if it has changed. Returns whether it ends a checkpoint. */
static bool capture_map(struct volume *volume, struct buffer *out)
{
    pthread_rwlock_wrlock(&volume->write_gate);
    pthread_mutex_lock(&volume->map_lock);
    if (volume->map_changed)
        map_encode(volume->map, out);
    bool checkpointed = volume->header_changed;
    volume->map_changed = false;
    volume->header_changed = false;
    pthread_mutex_unlock(&volume->map_lock);
    pthread_rwlock_unlock(&volume->write_gate);
    return checkpointed;
}

static bool publish_map(struct volume *volume, struct error *err)
{
    struct buffer map = {0};
    bool checkpointed = capture_map(volume, &map);
    if (map.length == 0)
        return true;

    bool ok = segments_sync(volume->segments, err) || volume_fail(volume, err);
    if (ok) {
        pthread_mutex_lock(&volume->head_lock);
        if (checkpointed)
            volume_drop_stale_wal(volume);
        ok = volume_publish(volume, &map, err);
        pthread_mutex_unlock(&volume->head_lock);
    }
    if (ok && checkpointed)
        volume->untidy = true;
    buffer_free(&map);
    return ok;
}

bool blocks_sync(struct volume *volume, struct error *err)
{
    pthread_mutex_lock(&volume->sync_lock);
    bool ok = volume_check_writable(volume, err) && publish_map(volume, err);
    pthread_mutex_unlock(&volume->sync_lock);
    return ok;
}
