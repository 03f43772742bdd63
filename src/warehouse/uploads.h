/* warehouse/uploads.h - files that an account has sent for its SQL to read, kept for an hour. */
#ifndef BROOD_WAREHOUSE_UPLOADS_H
#define BROOD_WAREHOUSE_UPLOADS_H

#include "warehouse/call.h"

struct upload;

/* `name` is the client's name for the file; DuckDB picks a reader by its extension. `size` is what
 * the client has announced, or 0. */
MUST_USE struct upload *upload_begin(struct warehouse *warehouse, const struct principal *who,
                                     const char *name, uint64_t size, struct error *err);
MUST_USE bool upload_write(struct upload *upload, const void *bytes, size_t length,
                           struct error *err);

/* Returns {path}, which the caller owns, or NULL. */
MUST_USE json_t *upload_finish(struct upload *upload, struct error *err);

/* Removes the file unless it was finished. Accepts NULL. */
void upload_free(struct upload *upload);

/* A read-only descriptor of the upload at `path`, which may be hostile, or -1. */
MUST_USE int uploads_open(struct warehouse *warehouse, const struct scope *scope, const char *path,
                          struct error *err);

/* Ends an upload early. What is open stays readable. `path` may be NULL. */
void uploads_remove(struct warehouse *warehouse, const char *path);

/* The operation: ends the caller's own upload at `path`. */
bool uploads_delete(struct call *call, struct error *err);

void uploads_expire(struct warehouse *warehouse);

/* At start-up: removes what a crash interrupted. */
void uploads_remove_unfinished(struct warehouse *warehouse);

#endif
