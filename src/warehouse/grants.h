/* warehouse/grants.h - who may read a restricted share, and who may write through a share. */
#ifndef BROOD_WAREHOUSE_GRANTS_H
#define BROOD_WAREHOUSE_GRANTS_H

#include "warehouse/call.h"

/* Rows of `grantee_name`, `grantee_type`, `privilege`, `schema_name` and `granted_at`. */
const json_t *grants_of(struct catalog *catalog, const json_t *share);

/* Besides a share, these take a `privilege` (read or write), for write an optional `schema`, and
 * `grantees`: an array of {user} and {role}. Writing implies reading, so revoking read revokes
 * both. */
bool grants_add(struct call *call, struct error *err);
bool grants_remove(struct call *call, struct error *err);

bool grants_show(struct call *call, struct error *err);

#endif
