/* heads/head.h - each database's newest snapshot, and the lease on moving it.
 *
 * The catalog has the head as of its last change of map or WAL. Commits since then have only made
 * a WAL longer: that is known here, and after a crash it is read back from the WAL itself. In a
 * cluster each commit is written to the catalog too, from where the other nodes read it.
 *
 * A snapshot that a call returns is pinned (see record_pin()).
 *
 * Safe from any thread. Every call may block, and none is made inside a catalog transaction. */
#ifndef BROOD_HEADS_HEAD_H
#define BROOD_HEADS_HEAD_H

#include "cluster/cluster.h"
#include "heads/record.h"

struct config;
struct duckling;
struct head;
struct heads;
struct objects;

/* All are borrowed. */
MUST_USE struct heads *heads_new(const struct config *config, struct objects *objects,
                                 struct cluster *cluster);

/* Accepts NULL. */
void heads_free(struct heads *heads);

/* Reads the head as it was `*age` ago, which is less than `max_staleness`; with 0 it holds every
 * acknowledged commit. Callers get the same snapshot for as long as it is fresh enough, and never
 * an older one than an earlier call got. `age` may be NULL. */
MUST_USE bool head_read(struct heads *heads, struct catalog *catalog, const struct id *database_id,
                        int64_t max_staleness, struct snapshot *snapshot, int64_t *age,
                        struct error *err);

/* A state that a head has had, and the wall time from which it had it. */
struct moment {
    int64_t at;
    struct snapshot snapshot;
};

typedef bool moments_saver(struct catalog *catalog, const struct id *database_id,
                           const struct moment *moments, size_t count, struct error *err);

/* Passes the head's unsaved moments, oldest first and perhaps none, to `save`, and forgets them if
 * that succeeds. Commits go on meanwhile. */
MUST_USE bool head_save_moments(struct heads *heads, struct catalog *catalog,
                                const struct id *database_id, moments_saver *save,
                                struct error *err);

/* Lets other nodes ask for a head, or have its moments saved. */
void heads_serve(struct heads *heads, struct catalog_pool *catalogs, moments_saver *save);

/* Appends the id of each database that has unsaved moments. */
void heads_list_moved(struct heads *heads, struct buffer *ids);

/* For the collector: appends each snapshot that a head keeps beyond its row, and withdraws the
 * older snapshots that were on offer to readers. */
void heads_list_snapshots(struct heads *heads, struct buffer *snapshots);

/* The tag of a snapshot that head_read() has just given. */
struct definitions_tag head_tag(struct heads *heads, const struct id *database_id,
                                const struct snapshot *snapshot);

/* The right to move one head. Once it has ended, its fencing number is refused with 40001.
 * Zeroed, it is no lease. */
struct lease {
    struct head *head;
    uint64_t fence;
};

enum lease_patience {
    LEASE_IF_FREE,
    LEASE_IF_IDLE, /* also if its holder is not writing at this moment */
    LEASE_WAIT,    /* in order of arrival, for up to the lease timeout */
};

struct lease_request {
    struct id database_id;
    enum lease_patience patience;
    struct duckling *holder; /* NULL: the gateway itself, which ends the lease soon */
    int64_t hold;            /* what the holder knows the lease by */
    bool discards;           /* the head will not be read, so it may be damaged */
};

/* Fails with 55P03 if the lease is not to be had. `*snapshot` is the head. */
MUST_USE bool lease_take(struct heads *heads, struct catalog *catalog,
                         const struct lease_request *request, struct lease *lease,
                         struct snapshot *snapshot, struct error *err);

/* Moves the head in one catalog transaction. First `prepare` runs in it, and changes `record` from
 * the present head to the new one, along with whatever else must change at the same time. */
MUST_USE bool lease_publish(struct lease lease, struct catalog *catalog,
                            bool (*prepare)(void *context, struct catalog *catalog,
                                            struct record *record, struct error *err),
                            void *context, struct error *err);

/* Notes that one of the head's growing WALs is longer. */
MUST_USE bool lease_advance(struct lease lease, struct catalog *catalog,
                            const struct wal_prefix *wal, struct error *err);

/* The holder must have stopped writing, or died. Does nothing if the lease has ended already. */
void lease_end(struct lease lease, struct catalog *catalog);

#endif
