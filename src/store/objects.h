/* store/objects.h - the segments and WAL objects, as the gateway keeps them: in a folder, or in a
 * cluster's depot. Ducklings get at an object only through a descriptor from here. Safe from any
 * thread; blocks. */
#ifndef BROOD_STORE_OBJECTS_H
#define BROOD_STORE_OBJECTS_H

#include "store/map.h"
#include "store/snapshot.h"

struct buffer;
struct error;

struct objects {
    const struct objects_methods *methods;
};

/* How the message begins when a cluster's bucket is out of reach, or refuses. */
#define STORE_FAILURE "could not use the store"

enum object_kind {
    OBJECT_SEGMENT,
    OBJECT_WAL,
};

/* Some of a segment's slots. Zeroed, it is none. */
struct slots {
    uint64_t words[SEGMENT_SLOTS / 64];
    bool growing; /* a writer may be appending */
};

static inline bool slots_have(const struct slots *slots, uint32_t slot)
{
    return slots->words[slot / 64] >> slot % 64 & 1;
}

static inline void slots_add(struct slots *slots, uint32_t slot)
{
    slots->words[slot / 64] |= UINT64_C(1) << slot % 64;
}

static inline uint32_t slots_count(const struct slots *slots)
{
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(slots->words); i++)
        count += __builtin_popcountll(slots->words[i]);
    return (uint32_t)count;
}

/* Opens the store under `data_fd` (borrowed), creating it if it is missing. */
MUST_USE struct objects *objects_open(int data_fd, struct error *err);

/* Accepts NULL. */
void objects_close(struct objects *objects);

/* Creates an object whose name is durable, and returns a writable descriptor or -1. */
MUST_USE int objects_create(struct objects *objects, enum object_kind kind, const struct id *id,
                            struct error *err);

/* Returns a read-only descriptor or -1. A missing object is XX001. */
MUST_USE int objects_read(struct objects *objects, enum object_kind kind, const struct id *id,
                          struct error *err);

/* For a backup: copies a range of an object to the same place in `target`, a folder, where the
 * object is created if it is missing. Only objects_sync() makes that durable. */
MUST_USE bool objects_copy(struct objects *objects, struct objects *target, enum object_kind kind,
                           const struct id *id, uint64_t offset, uint64_t length,
                           struct error *err);
MUST_USE bool objects_sync(struct objects *objects, enum object_kind kind, const struct id *id,
                           struct error *err);

/* For a WAL whose writer died: raises `wal->length` over every whole frame that follows it, and
 * makes those frames durable. The object may be hostile. Only for a WAL that the dead writer
 * itself created: past an inherited prefix lie the commits of another history (invariant 6). */
MUST_USE bool objects_recover_wal(struct objects *objects, struct wal_prefix *wal,
                                  struct error *err);

/* Appends the id of every object of that kind. */
MUST_USE bool objects_list(struct objects *objects, enum object_kind kind, struct buffer *ids,
                           struct error *err);

/* Adds the disk space that all objects take to `*bytes`. */
MUST_USE bool objects_measure(struct objects *objects, uint64_t *bytes, struct error *err);

/* A backup shares this lock, and a collection has it alone, from when it has marked. Other
 * processes take part, in a folder by flock(2) on `segments`. To have it alone fails with 55006
 * rather than wait. For one holder at a time, who unlocks even after a failure. Closing unlocks
 * too. */
MUST_USE bool objects_lock(struct objects *objects, bool alone, struct error *err);
void objects_unlock(struct objects *objects);

/* The two below add the disk space that they give back to `*freed`. */

MUST_USE bool objects_remove(struct objects *objects, enum object_kind kind, const struct id *id,
                             uint64_t *freed, struct error *err);

/* Frees all slots of a segment but `kept`, by punching holes. If the file system cannot, a segment
 * that no writer has and that takes a fifth more than it needs is replaced by a sparse copy. */
MUST_USE bool objects_trim(struct objects *objects, const struct id *id, const struct slots *kept,
                           uint64_t *freed, struct error *err);

/* Ends a collection: a depot deletes only now. */
MUST_USE bool objects_finish(struct objects *objects, struct error *err);

/* For those who implement the above. Only `finish` may be NULL. */
struct objects_methods {
    __typeof__(objects_create) *create;
    __typeof__(objects_read) *read;
    __typeof__(objects_list) *list;
    __typeof__(objects_measure) *measure;
    __typeof__(objects_lock) *lock;
    __typeof__(objects_unlock) *unlock;
    __typeof__(objects_remove) *remove;
    __typeof__(objects_trim) *trim;
    __typeof__(objects_finish) *finish;
    __typeof__(objects_close) *close;
};

/* Reports that a backup has the lock, and returns false. */
bool objects_refuse_collection(struct error *err);

#endif
