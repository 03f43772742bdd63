/* warehouse/sources.h - what a scope can see: its account's databases and attached shares. Every
 * decision on who may read or write data comes from here.
 *
 * A source is a row of the catalog's view `workspaces`. */
#ifndef BROOD_WAREHOUSE_SOURCES_H
#define BROOD_WAREHOUSE_SOURCES_H

#include "heads/hold.h"
#include "warehouse/call.h"

/* Whether the scope's token may see a database of that name, if the account has one. */
bool sources_in_scope(const struct scope *scope, const char *alias);

/* In order of alias. The caller owns the array. */
MUST_USE json_t *sources_list(struct catalog *catalog, const struct scope *scope);

/* These return NULL, with 3D000, for one that the scope cannot see. */
MUST_USE json_t *sources_find(struct catalog *catalog, const struct scope *scope, const char *alias,
                              struct error *err);
MUST_USE json_t *sources_find_id(struct catalog *catalog, const struct scope *scope,
                                 const struct id *source_id, struct error *err);

/* As sources_find(), but fails with 42501 for an attached share. */
MUST_USE json_t *sources_find_own(struct call *call, const char *alias, struct error *err);

enum rights source_rights(const json_t *source, const struct scope *scope);

/* What the duckling may do with that source now. Nothing, if the catalog fails. */
enum rights sources_rights_of(struct catalog *catalog, const struct duckling *duckling,
                              const struct id *source_id);

/* The names of the schemas that RIGHTS_WRITE_SCHEMAS covers. The caller owns the array. */
MUST_USE json_t *source_schemas(struct catalog *catalog, const json_t *source);

/* What the source, or a row of `share_details`, shows, as head_read() reads a head. For one that
 * `is_derived`, this may wait for a duckling. */
MUST_USE bool source_read(struct warehouse *warehouse, struct catalog *catalog,
                          const json_t *source, int64_t max_staleness, struct snapshot *snapshot,
                          int64_t *age, struct error *err);

/* Checks, inside a transaction, that the caller may give a new database or attachment this name.
 * If it is taken, that is 42P04. */
MUST_USE bool sources_check_new_alias(struct call *call, const char *alias, struct error *err);

/* After a commit that gave the account a source: its ducklings see it at their next statement. */
void sources_announce(struct call *call, const struct id *account_id);

/* The same for rows that have an `account_id`. */
void sources_announce_all(struct call *call, const json_t *accounts);

/* After a commit that may have taken rights on a database from anyone: see holds_revoke(). */
void sources_revoke(struct call *call, const struct id *database_id);

/* Lets other nodes do that here. */
void sources_serve(struct warehouse *warehouse);

#endif
