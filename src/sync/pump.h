/* sync/pump.h - moves the rows of a query into a table of the other side, in flat memory. */
#ifndef BROOD_SYNC_PUMP_H
#define BROOD_SYNC_PUMP_H

#include "sync/columns.h"

/* `query` and `table` are SQL, and both have the `columns`. The table must have been created in
 * the open transaction. After a failure both sides can only be closed. */
MUST_USE bool pump(struct job *job, struct side *from, const char *query, struct side *to,
                   const char *table, const struct columns *columns, struct error *err);

#endif
