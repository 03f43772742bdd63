/* sync/job.h - one run, as its worker process sees it.
 *
 * The worker reads one JSON object from its standard input, with the fields of `struct job`,
 * `most_file_bytes` and `no_sandbox`. It then writes an object a line: {rows} while it works, and
 * last either {rows, notes, outcome} or {sqlstate, message}. It is an ordinary client of both
 * servers, and can be killed at any moment: whatever a run writes, it writes in one transaction. */
#ifndef BROOD_SYNC_JOB_H
#define BROOD_SYNC_JOB_H

#include "base/error.h"
#include "base/field.h"

#define SYNC_PROGRAM "libexec/brood/brood-sync"
#define SYNC_SCRATCH 3 /* the descriptor of an empty file, on the data folder's disk */

struct job {
    const char *id;
    const char *kind;         /* connection, dataset or target */
    const json_t *settings;   /* see sync/settings.h */
    const json_t *connection; /* its options, with the credentials */
    const json_t *endpoints;  /* of this server */
    const char *token;        /* for this server, with the creator's rights */
    const char *allow;
    const char *authorities; /* a PEM file */
    bool is_full;            /* what earlier runs have loaded does not count */

    int64_t rows; /* moved so far */
    int64_t reported_at;
    json_t *notes;   /* strings, for the run log */
    json_t *outcome; /* fields that the API shows with the settings */
};

/* Counts rows as moved, and tells the server from time to time. */
void job_advance(struct job *job, int64_t rows);

PRINTF_LIKE(2, 3) void job_note(struct job *job, const char *format, ...);

/* Takes `message`. */
void job_report(json_t *message);

MUST_USE bool connection_check(struct job *job, struct error *err);
MUST_USE bool dataset_pull(struct job *job, struct error *err);
MUST_USE bool target_push(struct job *job, struct error *err);

/* A target's query in parentheses. The caller frees it. */
MUST_USE char *target_subquery(const struct job *job);

#endif
