/* warehouse/errands.h - exporting or importing in a duckling that is started for that alone. It
 * serves no session, sees no database but the one that it is handed, and is killed afterwards. So a
 * hostile file can harm only its own import. An account runs one errand at a time. */
#ifndef BROOD_WAREHOUSE_ERRANDS_H
#define BROOD_WAREHOUSE_ERRANDS_H

#include <sys/queue.h>

#include "store/snapshot.h"
#include "warehouse/call.h"

struct errands;

MUST_USE struct errands *errands_new(void);

/* Accepts NULL. */
void errands_free(struct errands *errands);

/* Stops those whose client has left or lost its rights, or that are past a limit. Call it often. */
void errands_watch(struct warehouse *warehouse);

struct errand {
    struct call *call;
    int file_fd;         /* the DuckDB file; borrowed, as is the next */
    int wal_fd;          /* or -1 */
    struct id source_id; /* that the caller must go on seeing; may be none */
    struct id database_id;
    struct snapshot snapshot; /* of that database, to read */
    struct id draft_id;       /* or else the draft to write */

    /* Under the errands' lock. */
    int64_t room; /* for the file; 0 for no limit */
    int64_t deadline;
    struct duckling *duckling;
    const char *sqlstate; /* and `reason`: why it was stopped, or NULL */
    const char *reason;
    TAILQ_ENTRY(errand) link;
};

/* Waits for the account's earlier errands. Call errand_end() in any case. */
MUST_USE bool errand_begin(struct errand *errand, struct error *err);

/* Takes `order`, the fields that `verb` needs besides the snapshot. Stops with 53400 once the file
 * outgrows `room`. The duckling has exited on return; if it crashed, that is 57P02. */
MUST_USE bool errand_run(struct errand *errand, const char *verb, json_t *order, int64_t room,
                         struct error *err);

void errand_end(struct errand *errand);

#endif
