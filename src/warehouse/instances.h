/* warehouse/instances.h - an account's ducklings, as its users control them. */
#ifndef BROOD_WAREHOUSE_INSTANCES_H
#define BROOD_WAREHOUSE_INSTANCES_H

#include "warehouse/call.h"

bool instances_shut_down(struct call *call, struct error *err);

#endif
