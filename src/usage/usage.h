/* usage/usage.h - the record of what accounts use: statements, CPU time and stored bytes. It
 * gathers in memory and is saved in tables of its own (usage_1.sql), so that it never holds up
 * a write to the catalog. They are in a file, or in a cluster beside the catalog. Safe from any
 * thread. */
#ifndef BROOD_USAGE_USAGE_H
#define BROOD_USAGE_USAGE_H

#include "catalog/catalog.h"
#include "flock/flock.h"

struct usage;

extern const struct catalog_schema usage_schema;

/* Both are borrowed. */
MUST_USE struct usage *usage_open(const struct config *config, struct catalog_pool *catalogs,
                                  struct error *err);

/* Saves what is left. Accepts NULL. */
void usage_close(struct usage *usage);

/* Takes in a duckling's report, which may be hostile. The reply names the tokens in it that have
 * used up their CPU time. Does not block. */
MUST_USE bool usage_take_report(struct usage *usage, struct duckling *duckling,
                                const struct message *report, struct message *reply,
                                struct error *err);

/* After the duckling's last report. */
void usage_note_death(struct usage *usage, struct duckling *duckling);

/* Fails with 53400 if the token has used `limit` of CPU time in the last hour. */
MUST_USE bool usage_check_token(struct usage *usage, const struct id *account_id,
                                const struct id *token_id, int64_t limit, struct error *err);

/* A key has `burst` attempts at once, and regains one every `pause`. */
struct ration {
    int64_t burst;
    int64_t pause;
};

/* Fails with 53401 if the key has none left, on whichever nodes it spent them. */
MUST_USE bool usage_take_attempt(struct usage *usage, const struct ration *ration, const char *key,
                                 struct error *err);
void usage_return_attempt(struct usage *usage, const struct ration *ration, const char *key);

/* Saves what has gathered. Unless `exact`, the uptime of idle ducklings may wait. */
void usage_save(struct usage *usage, struct flocks *flocks, bool exact);

/* Cuts the history of each account that has run statements here down to its number of rows. */
void usage_trim(struct usage *usage);

/* Deletes what is past its retention, whichever node saved it. For one thread. */
void usage_expire(struct usage *usage);

/* Measures what each account stores now, in that organization or with NULL in all. */
void usage_measure_storage(struct usage *usage, const char *organization_id);

/* A connection to what has been saved. Return it with catalog_return(). */
MUST_USE struct catalog *usage_borrow(struct usage *usage);

/* The statements that ran at their ducklings' last reports, as rows of `queries` without an
 * organization. The caller owns the array. */
MUST_USE json_t *usage_running(struct usage *usage);

/* Cancels the statement that such a row stands for, if it is still running. */
void usage_cancel(struct usage *usage, const json_t *row);

#endif
