/* warehouse/chores.h - work that a server does by itself, each chore on a thread of its own. */
#ifndef BROOD_WAREHOUSE_CHORES_H
#define BROOD_WAREHOUSE_CHORES_H

#include "warehouse/internal.h"

MUST_USE struct chores *chores_start(struct warehouse *warehouse);

/* Waits for those that are running. Accepts NULL. */
void chores_stop(struct chores *chores);

#endif
