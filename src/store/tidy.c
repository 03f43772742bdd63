/* store/tidy.c - keeping a map small after a checkpoint (invariants 11 and 12). */
#include "base/memory.h"
#include "store/freelist.h"
#include "store/internal.h"
#include "store/map.h"

/* Each writer starts a segment of its own, so a database that is written now and then collects
 * small ones. Every one of them costs a reader a descriptor. */
#define SMALL_SEGMENT_BLOCKS 64
#define SMALL_SEGMENT_LIMIT  16
#define GATHER_LIMIT         SEGMENT_SLOTS /* blocks moved by one tidying */

#define LEAST_ALLOWANCE (8 * MIB)

void tidy_set_allowance(struct volume *volume)
{
    pthread_mutex_lock(&volume->map_lock);
    volume->blocks_to_go = (int64_t)(MAX(map_bytes(volume->map) / 2, LEAST_ALLOWANCE) / BLOCK_SIZE);
    pthread_mutex_unlock(&volume->map_lock);
}

bool volume_is_overgrown(struct volume *volume)
{
    return volume->blocks_to_go <= 0 && volume->state == VOLUME_WRITABLE;
}

bool volume_wants_tidying(struct volume *volume)
{
    return volume->untidy && volume->wal_frames == 0 && volume->state == VOLUME_WRITABLE;
}

static bool drop_free_blocks(struct volume *volume, struct error *err)
{
    struct freelist list;
    bool ok = freelist_read(volume, &list, err);
    pthread_mutex_lock(&volume->map_lock);
    if (ok && volume->state == VOLUME_WRITABLE) {
        volume->map_changed |= map_drop(volume->map, list.block_count, BLOCK_LIMIT);
        for (size_t end = list.count; end > 0;) {
            size_t start = end - 1;
            while (start > 0 && list.blocks[start - 1] + 1 == list.blocks[start])
                start--;
            volume->map_changed |=
                map_drop(volume->map, list.blocks[start], list.blocks[end - 1] + 1);
            end = start;
        }
    }
    pthread_mutex_unlock(&volume->map_lock);
    free(list.blocks);
    return ok;
}

/* Lists the blocks of small segments if there are too many of those. Returns how many. */
static size_t choose_blocks(const struct map *map, uint32_t chosen[GATHER_LIMIT])
{
    uint32_t *sizes = memory_new(map_segment_count(map) + 1, sizeof *sizes);
    for (size_t i = 0; i < map_run_count(map); i++)
        sizes[map_run(map, i)->segment] += map_run(map, i)->count;

    size_t small = 0;
    size_t room = GATHER_LIMIT;
    for (size_t i = 0; i < map_segment_count(map); i++) {
        bool is_small = sizes[i] > 0 && sizes[i] < SMALL_SEGMENT_BLOCKS;
        small += is_small;
        if (is_small && sizes[i] <= room)
            room -= sizes[i];
        else
            sizes[i] = 0; /* stays where it is */
    }

    size_t count = 0;
    for (size_t i = 0; small > SMALL_SEGMENT_LIMIT && i < map_run_count(map); i++) {
        const struct run *run = map_run(map, i);
        for (uint32_t j = 0; sizes[run->segment] > 0 && j < run->count; j++)
            chosen[count++] = run->block + j;
    }
    free(sizes);
    return count;
}

static bool gather_small_segments(struct volume *volume, struct error *err)
{
    uint32_t chosen[GATHER_LIMIT];
    pthread_mutex_lock(&volume->map_lock);
    size_t count = choose_blocks(volume->map, chosen);
    pthread_mutex_unlock(&volume->map_lock);
    if (count == 0)
        return true;

    void *block = memory_new(1, BLOCK_SIZE);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t offset = block_offset(chosen[i]);
        ok = blocks_read(volume, block, BLOCK_SIZE, offset, err) >= 0 &&
             blocks_write(volume, block, BLOCK_SIZE, offset, err);
    }
    free(block);
    return ok;
}

static bool tidy(struct volume *volume, struct error *err)
{
    if (volume->wal_frames > 0 || volume->state != VOLUME_WRITABLE)
        return volume_check(volume, err);
    volume->untidy = false;
    if (!drop_free_blocks(volume, err))
        return false;

    /* On a full disk gathering fails, just when what was dropped is needed most. */
    bool gathered = gather_small_segments(volume, err);
    return blocks_sync(volume, err) && gathered;
}

bool volume_tidy(struct volume *volume, struct error *err)
{
    bool ok = tidy(volume, err);
    tidy_set_allowance(volume);
    return ok;
}
