/* pg/frontend.h - the messages that a client sends after login. No I/O.
 * What a decoder yields points into the message. Every name and SQL text is valid UTF-8. */
#ifndef BROOD_PG_FRONTEND_H
#define BROOD_PG_FRONTEND_H

#include "base/macros.h"
#include "base/reader.h"
#include "pg/layout.h"

struct error;

struct pg_parse {
    const char *statement;
    const char *sql;
    uint32_t *types; /* the caller frees it, also after a failure */
    size_t type_count;
};

struct pg_bind {
    const char *portal;
    const char *statement;
    struct pg_value *values; /* with OID 0 */
    size_t value_count;
    bool *binary; /* the formats of the result, as in struct row_layout */
    size_t binary_count;
};

/* Of Describe and Close. */
struct pg_target {
    bool is_portal;
    const char *name;
};

struct pg_execute {
    const char *portal;
    uint64_t row_limit; /* UINT64_MAX for none */
};

MUST_USE bool pg_decode_query(struct reader body, const char **sql, struct error *err);
MUST_USE bool pg_decode_parse(struct reader body, struct pg_parse *parse, struct error *err);
MUST_USE bool pg_decode_target(struct reader body, struct pg_target *target, struct error *err);
MUST_USE bool pg_decode_execute(struct reader body, struct pg_execute *execute, struct error *err);

/* The caller frees `values` and `binary`, also after a failure. */
MUST_USE bool pg_decode_bind(struct reader body, struct pg_bind *bind, struct error *err);

#endif
