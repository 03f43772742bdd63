/* session/prepared.h - prepared statements. Those of Parse and of PREPARE share their names. */
#ifndef BROOD_SESSION_PREPARED_H
#define BROOD_SESSION_PREPARED_H

#include <uthash.h>

#include "session/query.h"

struct prepared {
    char *name;
    struct query *query;
    char *types; /* PREPARE's list of them, with its closing bracket; or NULL */
    UT_hash_handle hh;
};

/* Retains the query. Fails if the name is taken. */
MUST_USE struct prepared *prepared_add(struct session *session, const char *name,
                                       struct query *query, struct error *err);

MUST_USE struct prepared *prepared_find(const struct session *session, const char *name,
                                        struct error *err);

/* If it exists. */
void prepared_drop(struct session *session, const char *name);
void prepared_drop_all(struct session *session);

#endif
