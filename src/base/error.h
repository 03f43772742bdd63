/* base/error.h - the one error object. It is set once, at the cause, and rendered only at the
 * edge: as an ErrorResponse, as HTTP JSON or as CLI text. */
#ifndef BROOD_BASE_ERROR_H
#define BROOD_BASE_ERROR_H

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/sqlstate.h"

/* Lives on the caller's stack and holds no pointers, so there is nothing to free. */
struct error {
    char sqlstate[6];
    uint32_t position;  /* of the fault in the SQL text, in characters from 1; 0 if unknown */
    char message[1024]; /* for the client */
    char hint[512];     /* for the client; may be empty */
    char where[160];    /* for the client, such as a line of its data; may be empty */
    char context[256];  /* for the log only, so it may name server paths */
};

/* These return false, so that reporting and leaving is one statement. */
PRINTF_LIKE(3, 4) bool error_set(struct error *err, const char *sqlstate, const char *format, ...);

/* Picks the SQLSTATE from `errnum` and appends the system's reason. */
PRINTF_LIKE(3, 4) bool error_set_errno(struct error *err, int errnum, const char *format, ...);

PRINTF_LIKE(2, 3) bool error_hint(struct error *err, const char *format, ...);

/* Puts "PREFIX: " before the message. */
PRINTF_LIKE(2, 3) bool error_prefix(struct error *err, const char *format, ...);

/* Appends to `context`; the code and message of the first cause stay. */
PRINTF_LIKE(2, 3) bool error_add_context(struct error *err, const char *format, ...);

bool error_is(const struct error *err, const char *sqlstate);

#endif
