/* s3/s3.h - one bucket of an S3 server, addressed by path. It blocks, and is for one thread at a
 * time. It follows no redirect and uses no proxy.
 *
 * A server that cannot be reached or is overloaded is 08006, a refusal 42501, a missing bucket or
 * object 42704, and an object that has changed, or is not new, 40001. */
#ifndef BROOD_S3_S3_H
#define BROOD_S3_S3_H

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

#define S3_LARGEST_PUT (5 * GIB)

struct s3_endpoint {
    char host[256];      /* an IPv6 address is without brackets */
    char authority[272]; /* as in a URL */
    int port;
    bool is_secure;
};

/* Takes http[s]://HOST[:PORT] and nothing more, or NULL for Amazon's endpoint in `region`. */
MUST_USE bool s3_parse_endpoint(const char *url, const char *region, struct s3_endpoint *endpoint,
                                struct error *err);

/* The text is borrowed. */
struct s3_options {
    struct s3_endpoint endpoint;
    const char *region;
    const char *bucket;
    const char *access_key_id;
    const char *secret_access_key;
    const char *authorities; /* a PEM file */
    /* Asked about each numeric address before it is dialled. May be NULL. */
    bool (*may_dial)(void *context, const char *address, struct error *err);
    void *context;
    int64_t timeout; /* of one request; 0 for as long as bytes keep moving */
    int64_t stall;   /* how long nothing may move; 0 for a minute */
};

/* Refuses a region, bucket or key id that could not be one. */
MUST_USE bool s3_check_names(const struct s3_options *options, struct error *err);

struct s3;

/* Does not connect yet. */
MUST_USE struct s3 *s3_open(const struct s3_options *options, struct error *err);

/* Accepts NULL. */
void s3_close(struct s3 *s3);

/* One page of the objects whose keys start with `prefix`: {objects: [{key, etag}], next}. `page`
 * is NULL or an earlier `next`, which the last page lacks. The caller owns the result. */
MUST_USE json_t *s3_list(struct s3 *s3, const char *prefix, const char *page, struct error *err);

/* Writes the object, provided that it still has that `etag`, to `fd`. */
MUST_USE bool s3_get(struct s3 *s3, const char *key, const char *etag, int fd, struct error *err);

/* Stores the whole file. A reader finds the old object or the new one. */
MUST_USE bool s3_put(struct s3 *s3, const char *key, int fd, struct error *err);

/* Appends `length` bytes from `offset` on, or fewer at the object's end. At most 16 MiB. */
MUST_USE bool s3_read(struct s3 *s3, const char *key, uint64_t offset, size_t length,
                      struct buffer *out, struct error *err);

/* As s3_put(), but the server verifies what it gets. With `only_new` it replaces nothing. */
MUST_USE bool s3_write(struct s3 *s3, const char *key, const struct buffer *bytes, bool only_new,
                       struct error *err);

/* An object that is missing already is no failure. */
MUST_USE bool s3_delete(struct s3 *s3, const char *key, struct error *err);

#endif
