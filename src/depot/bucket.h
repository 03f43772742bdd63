/* depot/bucket.h - a cluster's prefix of an S3 bucket. Keys are relative to it. Safe from any
 * thread; blocks.
 *
 * A request is tried again until `store_timeout` has passed. A missing object is 42704, one that is
 * not new 40001, and every other failure 58030. */
#ifndef BROOD_DEPOT_BUCKET_H
#define BROOD_DEPOT_BUCKET_H

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

struct bucket;
struct config;

/* Does not connect yet. `config` is borrowed. */
MUST_USE struct bucket *bucket_open(const struct config *config, struct error *err);

/* Accepts NULL. */
void bucket_close(struct bucket *bucket);

/* As in s3/s3.h. */
MUST_USE bool bucket_read(struct bucket *bucket, const char *key, uint64_t offset, size_t length,
                          struct buffer *out, struct error *err);
MUST_USE bool bucket_write(struct bucket *bucket, const char *key, const struct buffer *bytes,
                           bool only_new, struct error *err);
MUST_USE bool bucket_delete(struct bucket *bucket, const char *key, struct error *err);

/* Appends the id of every object that is named `folder` and then an id. */
MUST_USE bool bucket_list(struct bucket *bucket, const char *folder, struct buffer *ids,
                          struct error *err);

#endif
