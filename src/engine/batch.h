/* engine/batch.h - the arguments of many runs of one INSERT, gathered to be stored by one run. */
#ifndef BROOD_ENGINE_BATCH_H
#define BROOD_ENGINE_BATCH_H

#include "engine/statement.h"

struct batch;

/* Once, when the engine opens. */
MUST_USE bool batch_define_function(struct connection *connection, struct error *err);

/* `insert` ends in VALUES ($1, $2, ...). */
MUST_USE struct batch *batch_new(struct statement *insert, struct error *err);

/* Whether it can take that statement's rows too, in the transaction that it was last stored in. */
bool batch_suits(const struct batch *batch, const struct statement *insert);

/* Accepts NULL. */
void batch_free(struct batch *batch);

/* Returns false, and adds nothing, if a value does not convert to its column's type. */
MUST_USE bool batch_add(struct batch *batch, const struct arguments *row);

/* Inserts the rows, in order, and leaves room for the next. It may be tried again after a failure.
 */
MUST_USE bool batch_store(struct batch *batch, struct error *err);

#endif
