/* warehouse/storage.h - how much disk space databases take, the quota on it, and giving it back. */
#ifndef BROOD_WAREHOUSE_STORAGE_H
#define BROOD_WAREHOUSE_STORAGE_H

#include "warehouse/call.h"

/* The caller's databases, dropped ones too, or for an admin the organization's. What several of
 * them have in common counts for the oldest. */
bool storage_list(struct call *call, struct error *err);

bool storage_collect(struct call *call, struct error *err);

#endif
