/* warehouse/billing.h - CPU time and stored bytes over time. An account sees its own, and an admin
 * the organization's. */
#ifndef BROOD_WAREHOUSE_BILLING_H
#define BROOD_WAREHOUSE_BILLING_H

#include "warehouse/call.h"

/* By duckling and hour, for the view. */
bool billing_list_compute(struct call *call, struct error *err);

/* By account and day, priced. */
bool billing_get_usage(struct call *call, struct error *err);

#endif
