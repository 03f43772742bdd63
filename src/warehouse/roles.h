/* warehouse/roles.h - the three preset roles, which say what an account may do, and custom ones,
 * which only gather accounts for grants. The catalog's view `account_roles` lists both. */
#ifndef BROOD_WAREHOUSE_ROLES_H
#define BROOD_WAREHOUSE_ROLES_H

#include "warehouse/call.h"

/* Inside the transaction that makes the organization. */
void roles_insert_presets(struct catalog *catalog, const struct id *organization_id);

/* The role of that name in the caller's organization, or NULL with 42704. */
MUST_USE json_t *roles_find(struct call *call, const char *name, struct error *err);

/* The account's preset and then its custom roles, as an array that the caller owns. */
MUST_USE json_t *roles_names_of(struct catalog *catalog, const json_t *account);

MUST_USE bool check_preset(const char *name, struct error *err);

/* Inside a transaction, which roles_commit() must end. */
MUST_USE bool roles_set_preset(struct call *call, const json_t *account, const char *preset,
                               struct error *err);

/* Commits a change of the account's roles. What it lost is out of its sessions' reach on return. */
MUST_USE bool roles_commit(struct call *call, const json_t *account, struct error *err);

bool roles_create(struct call *call, struct error *err);
bool roles_drop(struct call *call, struct error *err);
bool roles_grant(struct call *call, struct error *err);
bool roles_revoke(struct call *call, struct error *err);
bool roles_list(struct call *call, struct error *err);
bool roles_list_members(struct call *call, struct error *err);
bool roles_list_of_user(struct call *call, struct error *err);

#endif
