/* store/internal.h - what the files that make up a volume share. */
#ifndef BROOD_STORE_INTERNAL_H
#define BROOD_STORE_INTERNAL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/error.h"
#include "store/files.h"

#define WAL_FILES FILE_DATABASE

enum volume_state {
    VOLUME_WRITABLE,
    VOLUME_READ_ONLY, /* opened so, or fenced */
    VOLUME_FAILED,
};

struct wal_file {
    struct wal *wal;           /* NULL: the file does not exist */
    struct wal_prefix durable; /* what the head has, or would have, under this name */
    bool inherited;            /* `durable` is still what the volume was opened with */
};

/* Locks are taken in the order in which they are declared. */
struct volume {
    const struct volume_host *host;
    void *context;
    struct segments *segments;
    atomic_uint references;
    _Atomic enum volume_state state;
    atomic_size_t wal_frames;
    atomic_bool untidy;           /* a checkpoint has ended since the last tidying */
    _Atomic int64_t blocks_to_go; /* that may be written before the volume is overgrown */

    /* One sync of the segments at a time. Commits to the WAL do not wait for it. */
    pthread_mutex_t sync_lock;

    /* Shared by block writes; exclusive to capture the map or to fence (invariant 5). */
    pthread_rwlock_t write_gate;

    /* Held for all work on the WALs, and while the head moves. */
    pthread_mutex_t head_lock;
    struct wal_file wals[WAL_FILES];
    struct buffer first_map; /* of a database that was never written, until it is published */

    /* Never held across I/O. */
    pthread_mutex_t map_lock;
    struct map *map;
    bool map_changed;
    bool header_changed;
    size_t reserved_runs; /* of the process's budget for mappings */
    struct error failure;
};

/* volume.c */

/* Takes `map`. */
MUST_USE struct volume *volume_new(struct map *map, bool writable, const struct volume_host *host,
                                   void *context);
MUST_USE bool volume_check_writable(struct volume *volume, struct error *err);

/* Enters the failed state because of `cause` (invariant 9), and returns false. */
bool volume_fail(struct volume *volume, const struct error *cause);

/* These need `head_lock`. `map` may be NULL. */
MUST_USE bool volume_publish(struct volume *volume, const struct buffer *map, struct error *err);
MUST_USE bool volume_sync_wal(struct volume *volume, enum volume_file file, struct error *err);
void volume_drop_stale_wal(struct volume *volume);
void volume_count_frames(struct volume *volume);

/* blocks.c: the database file. */

uint64_t blocks_size(struct volume *volume);
MUST_USE ssize_t blocks_read(struct volume *volume, void *bytes, size_t length, uint64_t offset,
                             struct error *err);
MUST_USE bool blocks_write(struct volume *volume, const void *bytes, size_t length, uint64_t offset,
                           struct error *err);
MUST_USE bool blocks_truncate(struct volume *volume, uint64_t size, struct error *err);
MUST_USE bool blocks_sync(struct volume *volume, struct error *err);

/* tidy.c */

void tidy_set_allowance(struct volume *volume);

/* mapping.c */

void mapping_release_runs(struct volume *volume);

#endif
