/* warehouse/call.h - what an operation is given, and the checks that operations share.
 *
 * An operation is a function `bool name(struct call *call, struct error *err)` with a row in
 * operations.c, which says who may run it at all. It checks the rest, such as ownership, itself.
 * If the catalog has failed, that is what the caller is told, whatever the operation concluded;
 * a transaction left open is rolled back. */
#ifndef BROOD_WAREHOUSE_CALL_H
#define BROOD_WAREHOUSE_CALL_H

#include "base/error.h"
#include "base/field.h"
#include "warehouse/internal.h"

enum role {
    ROLE_EXPLORER,
    ROLE_BUILDER,
    ROLE_ADMIN,
    ROLE_OPERATOR, /* the admin who also runs the server */
};

struct call {
    struct warehouse *warehouse;
    struct catalog *catalog;
    const struct principal *who;
    const struct scope *scope;
    const char *peer;
    const json_t *account; /* the caller's row, as it is now; an operation that needs no token
                              sets it, for the audit log, once it knows who is asking */
    const json_t *token;   /* the row of the caller's token; NULL beneath a view */
    json_t *arguments;     /* may be hostile; from SQL it also has `current_database` */
    json_t *result;        /* owned; an array of rows for a statement that returns some */
};

enum role role_of(const json_t *account);
bool call_is_by(const struct call *call, const json_t *account);

/* Sets the name and organization from the account's row, which may be NULL. */
void principal_name(struct principal *who, const json_t *account);

/* Unpacks the arguments as json_unpack() does, reporting a mismatch as 22023. End `format` with
 * "!}" to refuse fields that would be ignored. */
MUST_USE bool call_unpack(struct call *call, struct error *err, const char *format, ...);

/* The argument `limit` of a paged list, from a URL's query. */
MUST_USE bool call_page_size(const struct call *call, int64_t *size, struct error *err);

/* Cuts `size` + 1 entries down to a page. Returns the `id` of its last, or NULL if no more follow.
 */
const char *end_page(json_t *entries, int64_t size);

/* Turns a `ttl` in seconds into a wall time. If it is absent or null, `*expires_at` stays. */
MUST_USE bool read_ttl(const json_t *ttl, int64_t longest, int64_t *expires_at, struct error *err);

/* The name of a `kind` of object, such as "share", must be from 1 to 255 bytes. */
MUST_USE bool check_name(const char *kind, const char *name, struct error *err);

/* Free text, such as a description, must be at most 1,024 bytes. Accepts NULL. */
MUST_USE bool check_remark(const char *field, const char *text, struct error *err);

/* Sets 42501, with "permission denied: " before the reason. Returns false. */
bool deny(struct error *err, const char *reason);

/* A column of JSON text, or NULL. The caller owns it. */
MUST_USE json_t *parse_column(const json_t *row, const char *column);

/* A column of time as the API shows it, or null. The caller owns it. */
MUST_USE json_t *show_time(const json_t *row, const char *column);

/* Returns the array of what `show` makes of each row. The caller owns it. */
MUST_USE json_t *show_rows(const json_t *rows, json_t *(*show)(const json_t *row));

#endif
