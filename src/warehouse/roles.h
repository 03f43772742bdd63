/* warehouse/roles.h - the three preset roles, which say what an account may do, and custom ones,
 * which only gather accounts for grants. The catalog's view `account_roles` lists both. */
#ifndef BROOD_WAREHOUSE_ROLES_H
#define BROOD_WAREHOUSE_ROLES_H

#include "warehouse/call.h"

/* Inside the transaction that makes the organization. */
void roles_insert_presets(struct catalog *catalog, const struct id *organization_id);

/* The role of that name in the caller's organization, or NULL with 42704. */
MUST_USE json_t *roles_find(struct call *call, const char *name, struct error *err);

#endif
