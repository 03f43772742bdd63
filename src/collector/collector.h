/* collector/collector.h - giving back the disk space that nothing needs any more. It stops no
 * reader and no writer. Safe from any thread; blocks. To hold it off, see objects_lock(). */
#ifndef BROOD_COLLECTOR_COLLECTOR_H
#define BROOD_COLLECTOR_COLLECTOR_H

#include "heads/hold.h"

struct collector;
struct flocks;

/* What a collector works on. All of it is borrowed. */
struct grounds {
    const struct config *config;
    int folder_fd;
    struct catalog_pool *catalogs;
    struct objects *objects;
    struct heads *heads;
    struct holds *holds;
    struct flocks *flocks;
    struct cluster *cluster;
};

MUST_USE struct collector *collector_new(const struct grounds *grounds);

/* Accepts NULL. */
void collector_close(struct collector *collector);

/* Turns the heads' recent states into automatic snapshots. Call it about once a second. */
void collector_save_history(struct collector *collector);

/* Collects if it is time to, or if the disk is nearly full. Call it a few times a second. In a
 * cluster every node tidies, and the leader deletes. */
void collector_tick(struct collector *collector);

struct collection {
    uint64_t freed_bytes;
    size_t busy_databases; /* that could not be tidied, and may still name freed blocks */
};

/* Has every database checkpointed and tidied, and collects. Fails with 55006 during a backup. */
MUST_USE bool collector_run(struct collector *collector, struct collection *outcome,
                            struct error *err);

#endif
