/* A simulated machine under the store: a host that plays the gateway, on a disk that can fail any
 * step and lose power. Objects are real files on tmpfs. */
#ifndef BROOD_TESTS_MACHINE_H
#define BROOD_TESTS_MACHINE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/error.h"
#include "store/volume.h"

/* As the gateway has it. It holds no pointers, so a copy is a snapshot. */
struct head {
    struct snapshot snapshot;
    uint64_t stored_lengths[WAL_NAMES]; /* what the catalog knows: no advances */
    struct id inherited[WAL_NAMES];
    size_t map_length;
    char map[16 * KIB];
};

enum fault {
    FAULT_NONE,
    FAULT_STOP,       /* the step and all later ones never happen */
    FAULT_STOP_AFTER, /* the same, but this step happens unreported */
    FAULT_IO_ERROR,   /* one step fails, a write after half of it */
    FAULT_DISK_FULL,  /* from this step on creations fail, and writes after half */
};

/* What a power cut does to unsynced writes. */
enum loss {
    LOSE_NOTHING,
    LOSE_ALL,
    LOSE_SECTORS
};

struct machine {
    enum fault fault;
    size_t fault_at;
    atomic_size_t steps; /* creations, writes, syncs, publishes and advances */
    atomic_size_t open_volumes;
    void (*before_sync)(void); /* runs once, within the next sync of a segment */
    char folder[64];
};

extern struct machine machine;

void machine_start(void);
void machine_stop(void);

/* Counts steps from 0 again, and strikes at `step`. */
void machine_arm(enum fault fault, size_t step);

/* Loses unsynced data and recovers `head` as the gateway would. No volume may be writing. */
void machine_crash(struct head *head, enum loss loss);

/* Deletes the objects created since machine_keep_objects(). */
void machine_keep_objects(void);
void machine_drop_objects(void);

/* Opens an object's file for damaging it. */
int machine_object(enum object_kind kind, const struct id *id);

void head_init(struct head *head, const struct buffer *map);
struct head head_copy(const struct head *head);

/* A writable volume moves `head`. */
struct volume *head_open(struct head *head, bool writable, struct error *err);

/* Seeded: below `limit`. */
uint32_t machine_random(uint32_t limit);

#endif
