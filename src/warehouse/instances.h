/* warehouse/instances.h - an account's ducklings, as its users and admins control them. */
#ifndef BROOD_WAREHOUSE_INSTANCES_H
#define BROOD_WAREHOUSE_INSTANCES_H

#include "warehouse/call.h"

/* A flock_planner. Fails with 53400 if the account is to have no replica. */
MUST_USE bool instances_plan(void *warehouse, const struct scope *scope, struct flock_plan *plan,
                             struct error *err);

bool instances_get(struct call *call, struct error *err);
bool instances_set(struct call *call, struct error *err);
bool instances_list_active(struct call *call, struct error *err);
bool instances_shut_down(struct call *call, struct error *err);

#endif
