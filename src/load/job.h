/* load/job.h - one load in progress. Only for this folder. */
#ifndef BROOD_LOAD_JOB_H
#define BROOD_LOAD_JOB_H

#include "load/layout.h"
#include "load/load.h"
#include "load/plan.h"
#include "load/source.h"

struct job {
    const struct load_session *session;
    const struct load_options *options;
    struct source source;
    struct layout layout; /* of a CSV file */
    struct plan plan;
    json_t *notes;

    /* Whether strings of JSON may be taken for dates or UUIDs by the first of them, and whether any
     * have been. Reading the file then fails if a later one is something else. */
    bool may_guess;
    bool has_guessed;
};

/* Runs `sql`, and frees it. The caller owns the result. */
MUST_USE json_t *job_query(const struct job *job, struct buffer *sql, struct error *err);

/* The [{name, type}] of a table or a query, given as SQL. The caller owns them. */
MUST_USE json_t *job_describe(const struct job *job, const char *subject, struct error *err);

/* Tells the file's format by its bytes, and starts the plan. */
MUST_USE bool job_open(struct job *job, struct error *err);

/* Goes on with a copy of the CSV file that has tidy lines. */
MUST_USE bool job_tidy(struct job *job, struct error *err);

/* Rewords a complaint of DuckDB's readers, whose advice is about options that ours replace. */
void job_explain(const struct job *job, struct error *err);

#endif
