/* warehouse/health.h - operations for monitoring. */
#ifndef BROOD_WAREHOUSE_HEALTH_H
#define BROOD_WAREHOUSE_HEALTH_H

#include "warehouse/call.h"

/* Fails unless the catalog answers. */
bool health_check(struct call *call, struct error *err);

/* Sets the metrics that are measured when asked for, rather than counted. */
bool health_sample(struct call *call, struct error *err);

#endif
