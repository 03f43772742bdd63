/* warehouse/queries.h - the statements that have run or are running. An account sees its own, and
 * an admin the organization's. */
#ifndef BROOD_WAREHOUSE_QUERIES_H
#define BROOD_WAREHOUSE_QUERIES_H

#include "warehouse/call.h"

/* Lets other nodes list, cancel and have saved what runs here. */
void queries_serve(struct warehouse *warehouse);

/* Has every node do usage_save(). */
MUST_USE bool queries_catch_up(struct warehouse *warehouse, bool exact, struct error *err);

/* The newest, for the view; and all of them, a page at a time. */
bool queries_list(struct call *call, struct error *err);
bool queries_page(struct call *call, struct error *err);

bool queries_list_running(struct call *call, struct error *err);

/* By a query's id, and by the process id of its session. */
bool queries_cancel(struct call *call, struct error *err);
bool queries_cancel_backend(struct call *call, struct error *err);

#endif
