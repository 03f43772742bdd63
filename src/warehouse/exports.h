/* warehouse/exports.h - plain DuckDB files, each a logical copy of one snapshot of what an account
 * can see. They are files without a name, so they end with the server. Safe from any thread. */
#ifndef BROOD_WAREHOUSE_EXPORTS_H
#define BROOD_WAREHOUSE_EXPORTS_H

#include "warehouse/warehouse.h"

struct call;
struct exports;

MUST_USE struct exports *exports_new(void);

/* Accepts NULL. */
void exports_free(struct exports *exports);

/* {database, storage_version?} gives {path, bytes, storage_version, expires_at, cached}. */
bool exports_create(struct call *call, struct error *err);

/* An export that is being read. Its bytes stay even if it expires meanwhile. */
struct export_file {
    int fd;
    uint64_t size;
    struct id source_id;
};

/* `id` and `name` are the last two segments of its path, and may be hostile. One that the caller
 * may not read is 42704, like one that does not exist. The caller closes `file->fd`. */
MUST_USE bool exports_open(struct warehouse *warehouse, const struct principal *who, const char *id,
                           const char *name, struct export_file *file, struct error *err);

/* Whether the caller may still read it. */
MUST_USE bool exports_check(struct warehouse *warehouse, const struct principal *who,
                            const struct export_file *file, struct error *err);

void exports_expire(struct warehouse *warehouse);

#endif
