/* session/portal.h - one run of a query. A cursor is a portal too. */
#ifndef BROOD_SESSION_PORTAL_H
#define BROOD_SESSION_PORTAL_H

#include <uthash.h>

#include "session/query.h"

struct portal {
    char *name;      /* NULL unless it is among the session's */
    uint64_t serial; /* rises with each portal made */
    struct query *query;
    struct query *target; /* what EXECUTE runs in the query's place */
    struct traits traits;
    struct arguments *arguments;
    bool *binary; /* as in struct row_layout */
    size_t binary_count;
    enum row_format format;
    bool skips_rows; /* runs to its end, and sends nothing */

    struct buffer parameters; /* as they came, if the result may be cached */

    bool is_simple; /* of a Query message */
    bool describes; /* sends a RowDescription before its rows */
    bool held;      /* WITH HOLD */
    bool committed; /* and its transaction has committed */

    bool started;
    bool suspended;
    bool cache_hit;       /* its rows came from the result cache, so it has no `result` */
    uint64_t fingerprint; /* of the shape that the client expects, or 0 */
    struct result *result;
    char *cursor;       /* for FETCH, the name of the portal that has the rows */
    uint64_t rows_left; /* that it may still take from there */
    uint64_t count;     /* for the tag */

    UT_hash_handle hh;
};

MUST_USE struct portal *portal_new(struct session *session, struct query *query);
void portal_free(struct portal *portal);

/* Gives it a value for each of its query's parameters. */
MUST_USE bool portal_bind(struct session *session, struct portal *portal,
                          const struct pg_value *values, struct error *err);

/* Hands it to the session, unless the name is taken. */
MUST_USE bool portal_add(struct session *session, const char *name, struct portal *portal,
                         struct error *err);

/* NULL if there is none. */
struct portal *portal_find(const struct session *session, const char *name);

/* None of these drops the portal that is running. The first accepts NULL. */
void portal_drop(struct session *session, struct portal *portal);
void portal_drop_all(struct session *session);

/* Drops those made after `serial`, as a rollback does. */
void portal_roll_back(struct session *session, uint64_t serial);

/* The query whose statement it runs. */
struct query *portal_subject(const struct portal *portal);

/* Starts the portal's statement in DuckDB, within the session's transaction. */
MUST_USE bool portal_open(struct session *session, struct portal *portal, struct error *err);

/* A query that is bound starts at its first Execute, unless one of these comes first. They leave
 * other portals alone, and drop one that fails. Not within a visit. */
MUST_USE bool portal_start_early(struct session *session, struct portal *portal, struct error *err);
MUST_USE bool portal_start_all_early(struct session *session, struct error *err);

/* Runs it, or goes on with it, and sends up to `row_limit` rows. */
MUST_USE bool portal_execute(struct session *session, struct portal *portal, uint64_t row_limit,
                             struct error *err);

/* Sends the message that ends an Execute. */
void portal_complete(struct session *session, const struct portal *portal);

/* Adds all that decides how the portal's rows are encoded. */
void portal_add_layout_key(const struct portal *portal, struct buffer *key);

/* Sends RowDescription or NoData. */
MUST_USE bool portal_describe(struct session *session, struct portal *portal, struct error *err);
void portal_send_shape(struct session *session, const struct shape *shape,
                       const struct row_layout *layout);

/* Streams up to `most` rows to the client in that layout, within the token's limit; or with
 * `layout` NULL skips them. */
MUST_USE bool portal_send_rows(struct session *session, struct result *result,
                               const struct row_layout *layout, uint64_t most, struct error *err);

#endif
