/* store/mapping.c - a database file as one stretch of memory, pieced together from its runs.
 * Every process that maps a segment shares its pages with the others. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "store/internal.h"
#include "store/map.h"
#include "store/segments.h"

/* A run and the hole after it take two of the 65,530 areas that Linux gives a process by default.
 */
#define RUN_BUDGET 16384

static atomic_size_t reserved_runs;

bool volume_can_map(struct volume *volume)
{
    if (volume->state != VOLUME_READ_ONLY || sysconf(_SC_PAGESIZE) != (long)HEADER_SIZE)
        return false;

    pthread_mutex_lock(&volume->map_lock);
    if (volume->reserved_runs == 0) {
        size_t wanted = map_run_count(volume->map) + 1; /* and the headers */
        if (atomic_fetch_add(&reserved_runs, wanted) + wanted <= RUN_BUDGET)
            volume->reserved_runs = wanted;
        else
            reserved_runs -= wanted;
    }
    bool reserved = volume->reserved_runs > 0;
    pthread_mutex_unlock(&volume->map_lock);
    return reserved;
}

void mapping_release_runs(struct volume *volume)
{
    reserved_runs -= volume->reserved_runs;
}

static bool could_not_map(struct error *err)
{
    return error_set_errno(err, errno, "could not map a database");
}

/* A read-only volume's map never changes, so this needs no lock. */
static bool fill(struct volume *volume, char *start, struct error *err)
{
    if (mprotect(start, BLOCKS_START, PROT_READ | PROT_WRITE) != 0)
        return could_not_map(err);
    memcpy(start, map_headers(volume->map), BLOCKS_START);

    for (size_t i = 0; i < map_run_count(volume->map); i++) {
        const struct run *run = map_run(volume->map, i);
        struct place place = {*map_segment(volume->map, run->segment), run->slot};
        char *address = start + block_offset(run->block);
        if (!segments_map(volume->segments, &place, run->count, address, err))
            return false;
    }
    return true;
}

void *volume_map(struct volume *volume, size_t length, struct error *err)
{
    if (!volume_can_map(volume) || length != blocks_size(volume)) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot map this database");
        return NULL;
    }
    void *start = mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        could_not_map(err);
        return NULL;
    }
    if (fill(volume, start, err))
        return start;
    munmap(start, length);
    return NULL;
}
