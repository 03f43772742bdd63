/* warehouse/organizations.h - the tenants of a server, which are blind to each other. */
#ifndef BROOD_WAREHOUSE_ORGANIZATIONS_H
#define BROOD_WAREHOUSE_ORGANIZATIONS_H

#include "warehouse/accounts.h"

/* The row of that name, or NULL. */
MUST_USE json_t *organizations_named(struct catalog *catalog, const char *name);

/* Inside a transaction. Returns the row of its first admin, or NULL with 42710 if the name is
 * taken. The admin's organization and role are set here. */
MUST_USE json_t *organizations_insert(struct catalog *catalog, const char *name,
                                      struct new_account admin, struct error *err);

/* Writes the token, as tokens_insert() returned it, to the data folder's file for it. */
MUST_USE bool save_admin_token(int folder_fd, const json_t *minted, struct error *err);

/* On a first start, makes the organization `default`, its admin and the admin's token file. */
MUST_USE bool organizations_found_first(struct warehouse *warehouse, bool *founded,
                                        struct error *err);

bool organizations_create(struct call *call, struct error *err);
bool organizations_list(struct call *call, struct error *err);

#endif
