/* heads/hold.h - what each duckling has open. A hold is one attach of one snapshot: it keeps the
 * snapshot's objects from the collector, and lists the only objects that the duckling may read or
 * publish. A writable hold has the database's lease.
 *
 * A hold is opened on any thread. From hold_hand_over() on, it belongs to the thread that reads
 * its duckling's requests. */
#ifndef BROOD_HEADS_HOLD_H
#define BROOD_HEADS_HOLD_H

#include "heads/head.h"
#include "store/objects.h"

struct hold;
struct holds;
struct message;

/* Both are borrowed. */
MUST_USE struct holds *holds_new(struct heads *heads, struct objects *objects);

/* Every hold must be closed. Accepts NULL. */
void holds_free(struct holds *holds);

/* From now on holds_revoke() finds it, so authorize the duckling after this call. */
MUST_USE struct hold *hold_begin(struct holds *holds, struct duckling *duckling,
                                 const struct id *source_id, const struct id *database_id);

/* A hold that is writable without the lease, and that no revocation concerns. What it publishes,
 * a map without a WAL, becomes the snapshot `draft_id`. */
MUST_USE struct hold *hold_begin_draft(struct holds *holds, struct duckling *duckling,
                                       const struct id *draft_id, const struct id *database_id);

/* As lease_take(). */
MUST_USE bool hold_take_lease(struct hold *hold, struct catalog *catalog,
                              enum lease_patience patience, struct snapshot *snapshot,
                              struct error *err);

/* Ends the opening, and adds to `message` what the duckling needs: the number by which it names the
 * hold, the snapshot, and the encoded map if there is one. After a failure the caller still has to
 * close the hold. */
MUST_USE bool hold_hand_over(struct hold *hold, struct catalog *catalog,
                             const struct snapshot *snapshot, struct message *message,
                             struct error *err);

/* Fails with 08P01 unless that duckling has that hold. */
MUST_USE struct hold *hold_find(struct holds *holds, struct duckling *duckling, int64_t number,
                                struct error *err);

/* What is left of a request in a cluster. It may take long, and no longer needs the hold. */
struct transfer {
    struct copy *copy;   /* retained, for the caller to release */
    uint64_t wal_length; /* to fetch before the duckling may have a WAL's descriptor */
};

/* The requests of struct volume_host. The duckling may have made up every argument. */
MUST_USE int hold_create(struct hold *hold, enum object_kind kind, struct id *id,
                         struct error *err);
MUST_USE int hold_read(struct hold *hold, const struct id *id, struct transfer *transfer,
                       struct error *err);
MUST_USE bool hold_find_segment(struct hold *hold, const struct id *id, bool to_store,
                                struct transfer *transfer, struct error *err);
MUST_USE bool hold_publish(struct hold *hold, struct catalog *catalog, const struct buffer *map,
                           const struct wal_prefix wals[WAL_NAMES], struct error *err);
MUST_USE bool hold_advance(struct hold *hold, struct catalog *catalog, const struct wal_prefix *wal,
                           struct error *err);

/* The size, when full, of the segments that it has created since it last published a map or was
 * written off, which is for a statement that has failed. */
uint64_t hold_unpublished(const struct hold *hold, struct id *database_id);
void hold_write_off(struct hold *hold);

/* These end its lease, if it has one. */
void hold_resign(struct hold *hold, struct catalog *catalog);
void hold_close(struct hold *hold, struct catalog *catalog);

/* For a duckling that has died. */
void holds_close_all(struct holds *holds, struct duckling *duckling, struct catalog *catalog);

/* An object that a writer has created, and of which it may yet publish more. */
struct pending {
    struct id id;
    enum object_kind kind;
    uint32_t first_slot; /* of a segment: those before it are published or will never be */
};

/* What a hold keeps. Its snapshot is the one that it opened, or published last. */
struct holding {
    struct duckling *duckling;
    struct id source_id;
    struct id database_id;
    bool writable;
    struct snapshot snapshot;
    const struct pending *pending;
    size_t pending_count;
};

/* Shows every hold at one instant. `visit` runs under a lock, so it must not block. */
void holds_visit(struct holds *holds, void (*visit)(void *context, const struct holding *holding),
                 void *context);

enum rights {
    RIGHTS_NONE,
    RIGHTS_READ,
    RIGHTS_WRITE_SCHEMAS, /* only some, which the duckling keeps to */
    RIGHTS_WRITE,
};

/* Call after committing a change that may take rights on a database away. On return no duckling
 * can start, or go on with, a statement that `rights_of` no longer allows. NULL stands for every
 * database. */
void holds_revoke(struct holds *holds, struct catalog *catalog, const struct id *database_id,
                  enum rights (*rights_of)(struct catalog *catalog, const struct duckling *duckling,
                                           const struct id *source_id));

#endif
