/* warehouse/exports.h - plain DuckDB files, each a logical copy of one snapshot of what an account
 * can see. One machine's end with the server, and a cluster's are in its store. Safe from any
 * thread. */
#ifndef BROOD_WAREHOUSE_EXPORTS_H
#define BROOD_WAREHOUSE_EXPORTS_H

#include "warehouse/warehouse.h"

struct call;

/* {database, storage_version?} gives {path, bytes, storage_version, expires_at, cached}. */
bool exports_create(struct call *call, struct error *err);

/* An export that is being read. On one machine its bytes stay even if it expires meanwhile. */
struct export_file {
    struct id id;
    struct id source_id;
    uint64_t size;
    int fd;                /* on one machine */
    struct buffer fetched; /* in a cluster */
    uint64_t fetched_from;
};

/* `id` and `name` are the last two segments of its path, and may be hostile. One that the caller
 * may not read is 42704, like one that does not exist. Close it even after a failure. */
MUST_USE bool exports_open(struct warehouse *warehouse, const struct principal *who, const char *id,
                           const char *name, struct export_file *file, struct error *err);

/* As pread(), for a caller who is going to read up to `end`. */
MUST_USE ssize_t exports_read(struct warehouse *warehouse, struct export_file *file, void *bytes,
                              size_t size, uint64_t offset, uint64_t end);

void exports_close(struct export_file *file);

/* Whether the caller may still read it. */
MUST_USE bool exports_check(struct warehouse *warehouse, const struct principal *who,
                            const struct export_file *file, struct error *err);

void exports_expire(struct warehouse *warehouse);

/* At start-up. */
void exports_remove_old(struct warehouse *warehouse);

#endif
