/* sync/destination.h - the local table that a dataset fills, in one transaction. */
#ifndef BROOD_SYNC_DESTINATION_H
#define BROOD_SYNC_DESTINATION_H

#include "sync/side.h"

#define STAGE "temp.main.brood_sync_stage" /* for rows on their way there */

/* Starts out zeroed. Call destination_close() even after a failure. */
struct destination {
    struct side side;
    char *table;   /* SQL */
    bool is_fresh; /* the run must replace the table, rather than add to it */
};

/* Begins the transaction, and creates the schema if it is missing. */
MUST_USE bool destination_open(struct destination *destination, const struct job *job,
                               struct error *err);
MUST_USE bool destination_commit(struct destination *destination, struct job *job,
                                 struct error *err);
void destination_close(struct destination *destination);

#endif
