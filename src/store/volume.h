/* store/volume.h - one database as a duckling holds it: the files that DuckDB sees, kept as
 * segments, a map and WAL objects. Safe from any thread. */
#ifndef BROOD_STORE_VOLUME_H
#define BROOD_STORE_VOLUME_H

#include "store/objects.h"

struct buffer;
struct error;
struct volume;

/* What a volume asks of the gateway. Calls block, and may come from several threads. */
struct volume_host {
    /* These return a descriptor that the volume then owns, or -1. */
    int (*create)(void *context, enum object_kind kind, struct id *id, struct error *err);
    int (*read)(void *context, enum object_kind kind, const struct id *id, struct error *err);

    /* Durably moves the head to these WALs and, unless it is NULL, to this encoded map. All that
     * they name is durable already. A volume makes one publish or advance at a time. */
    bool (*publish)(void *context, const struct buffer *map,
                    const struct wal_prefix wals[WAL_NAMES], struct error *err);

    /* A WAL that the head names has more synced bytes. Writes nothing to disk. */
    bool (*advance)(void *context, const struct wal_prefix *wal, struct error *err);

    /* The last reference is gone: nothing is read, mapped or written any more. */
    void (*closed)(void *context);

    /* The volume will write nothing more. May be NULL. */
    void (*fenced)(void *context);

    /* These two are NULL on one machine. In a cluster every object is a node's copy, and a publish
     * or an advance itself makes the WALs' bytes durable. */

    /* Makes the first of these slots present, and perhaps the others. */
    bool (*fetch)(void *context, const struct id *segment, uint32_t slot, uint32_t count,
                  struct error *err);

    /* Starts to make newly written slots durable, and returns once few are still on their way or,
     * if it is to `finish`, none. */
    bool (*store)(void *context, const struct id *segment, const struct slots *slots, bool finish,
                  struct error *err);
};

/* Opens `snapshot`, whose encoded map is `map` (borrowed). For a snapshot without one, pass the
 * map of a blank database: a writable volume then publishes it along with its first change.
 * On failure `closed` is not called. */
MUST_USE struct volume *volume_open(const struct snapshot *snapshot, const struct buffer *map,
                                    bool writable, const struct volume_host *host, void *context,
                                    struct error *err);

/* A writable volume with no file yet, kept in memory, for what the zygote builds. */
MUST_USE struct volume *volume_new_in_memory(void);

/* Encodes the present map. */
void volume_encode_map(struct volume *volume, struct buffer *out);

/* Ends writing for good. A commit whose WAL bytes are already written may finish its sync first;
 * once this returns every write fails and the head never moves again. An in-memory volume
 * becomes unwritable even for a forked process that holds its descriptors. */
void volume_fence(struct volume *volume);

/* How many WAL frames an attach would replay: a measure of when to checkpoint. */
size_t volume_wal_frames(struct volume *volume);

/* Whether a checkpoint has left the WAL empty, and volume_tidy() has not run since. Cheap. */
bool volume_wants_tidying(struct volume *volume);

/* Whether it has been written half its size, and 8 MiB or more, since it was opened or tidied. Bulk
 * writes hardly lengthen the WAL, so DuckDB may put off the checkpoint that frees what they
 * replaced for hundreds of them. Cheap. */
bool volume_is_overgrown(struct volume *volume);

/* Drops the blocks on DuckDB's free list from the map, gathers blocks from small segments if
 * there are too many, and publishes the result. The caller guarantees that no transaction is
 * open on the database, and that none starts meanwhile. Does nothing unless the WAL is empty. */
MUST_USE bool volume_tidy(struct volume *volume, struct error *err);

/* Fails with the first cause once a sync or a publish has failed. DuckDB reports only "fsync
 * failed", and nothing works until the head is opened again. */
MUST_USE bool volume_check(struct volume *volume, struct error *err);

/* Whether to attach with IO_MODE 'mmap': the volume cannot change, pages are 4 KiB, and its runs
 * fit the process's budget. A yes reserves them until the volume closes. */
bool volume_can_map(struct volume *volume);

/* Adds a reference and returns `volume`. */
struct volume *volume_retain(struct volume *volume);

/* Drops a reference. Accepts NULL. */
void volume_release(struct volume *volume);

#endif
