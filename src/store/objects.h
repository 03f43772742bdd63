/* store/objects.h - the folder of segments and WAL objects, as the gateway keeps it. Ducklings
 * get at an object only through a descriptor from here. Safe from any thread; blocks. */
#ifndef BROOD_STORE_OBJECTS_H
#define BROOD_STORE_OBJECTS_H

#include "store/snapshot.h"

struct error;
struct objects;

enum object_kind {
    OBJECT_SEGMENT,
    OBJECT_WAL,
};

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

/* For a WAL whose writer died: raises `wal->length` over every whole frame that follows it, and
 * makes those frames durable. The object may be hostile. Only for a WAL that the dead writer
 * itself created: past an inherited prefix lie the commits of another history (invariant 6). */
MUST_USE bool objects_recover_wal(struct objects *objects, struct wal_prefix *wal,
                                  struct error *err);

#endif
