/* backup/survey.h - reading and verifying all that a catalog's snapshots name: each map, WAL frame
 * and block once, however many snapshots share it. A check is a survey, and so is the reading half
 * of a backup. The collector must be held off meanwhile. */
#ifndef BROOD_BACKUP_SURVEY_H
#define BROOD_BACKUP_SURVEY_H

#include "catalog/catalog.h"
#include "store/objects.h"

struct footprint;

/* In bytes. */
typedef void survey_progress(uint64_t done, uint64_t total);

struct survey_plan {
    struct catalog_pool *catalogs;
    struct objects *objects;
    const struct footprint *skipped; /* blocks and WAL bytes not to read; may be NULL */
    struct objects *target;          /* gets a durable copy of what is read; may be NULL */
    survey_progress *progress;       /* may be NULL */
};

/* Returns {databases, snapshots, bytes, read_bytes, damage}, which the caller owns. Damage is no
 * failure. It is an array of {organization, owner, database, problem, snapshots}, the last being
 * an array of phrases that name the snapshots which have the problem. */
MUST_USE json_t *survey(const struct survey_plan *plan, struct error *err);

/* What the catalog's snapshots need, as far as their maps can be read. `bytes` may be NULL. */
MUST_USE struct footprint *survey_footprint(struct catalog_pool *catalogs, uint64_t *bytes,
                                            struct error *err);

#endif
