/* engine/plan.h - what a statement would do, as DuckDB has bound it, and a hook for judging that.
 */
#ifndef BROOD_ENGINE_PLAN_H
#define BROOD_ENGINE_PLAN_H

#include "engine/statement.h"

/* From now on `guard` is asked before each run of one of the connection's statements. */
typedef bool connection_guard(void *context, struct statement *statement,
                              const struct arguments *arguments, struct error *err);
void connection_set_guard(struct connection *connection, connection_guard *guard, void *context);

const char *statement_sql(const struct statement *statement);

/* Binds the statement without running it. `arguments` may be NULL. The caller owns `*plan`, which
 * is as json_serialize_plan() writes it, or NULL for a sound statement that DuckDB cannot show. */
MUST_USE bool statement_plan(struct statement *statement, const struct arguments *arguments,
                             json_t **plan, struct error *err);

/* Calls `visit` for every object in the plan, until it returns false. */
bool plan_walk(const json_t *plan, bool (*visit)(void *context, const json_t *node), void *context);

/* The parts of the name that `node` has under `key`: a database, schemas, and the name proper. */
const json_t *plan_path(const json_t *node, const char *key);

#endif
