/* warehouse/storage.h - how much disk space databases take, the quota on it, and giving it back. */
#ifndef BROOD_WAREHOUSE_STORAGE_H
#define BROOD_WAREHOUSE_STORAGE_H

#include "warehouse/call.h"

/* The caller's databases, dropped ones too, or for an admin the organization's. What several of
 * them have in common counts for the oldest. */
bool storage_list(struct call *call, struct error *err);

bool storage_collect(struct call *call, struct error *err);

/* Fails with 53100 if the account, with `pending` bytes more, is over the quota. */
MUST_USE bool storage_check_owner(struct warehouse *warehouse, struct catalog *catalog,
                                  const struct id *owner_id, uint64_t pending, struct error *err);

/* The same for the database's owner. */
MUST_USE bool storage_check_quota(struct warehouse *warehouse, struct catalog *catalog,
                                  const struct id *database_id, uint64_t pending,
                                  struct error *err);

#endif
