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
    const struct scope *scope;
    const json_t *account; /* the caller's row, as it is now */
    json_t *arguments;     /* may be hostile; from SQL it also has `current_database` */
    json_t *result;        /* owned; an array of rows for a statement that returns some */
};

enum role role_of(const json_t *account);

/* Unpacks the arguments as json_unpack() does, reporting a mismatch as 22023. End `format` with
 * "!}" to refuse fields that would be ignored. */
MUST_USE bool call_unpack(struct call *call, struct error *err, const char *format, ...);

/* The name of a `kind` of object, such as "share", must be from 1 to 255 bytes. */
MUST_USE bool check_name(const char *kind, const char *name, struct error *err);

#endif
