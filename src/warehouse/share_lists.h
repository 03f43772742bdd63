/* warehouse/share_lists.h - shares as their owners, their readers and admins see them listed. */
#ifndef BROOD_WAREHOUSE_SHARE_LISTS_H
#define BROOD_WAREHOUSE_SHARE_LISTS_H

#include "warehouse/call.h"

/* A row of `share_details` as its owner sees it, which the caller owns. */
MUST_USE json_t *share_describe(struct catalog *catalog, const json_t *share);

/* By name, for its owner or an admin; or by URL, for anyone who may read it. */
bool share_lists_describe(struct call *call, struct error *err);

bool share_lists_owned(struct call *call, struct error *err);
bool share_lists_offered(struct call *call, struct error *err);
bool share_lists_organization(struct call *call, struct error *err);

#endif
