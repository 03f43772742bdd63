/* warehouse/invites.h - invitations to join an organization. Each works once, until it expires, and
 * only while whoever made it is an admin in good standing. */
#ifndef BROOD_WAREHOUSE_INVITES_H
#define BROOD_WAREHOUSE_INVITES_H

#include "warehouse/call.h"

/* The invitation with that code and its `organization_id`, or NULL with 42501. */
MUST_USE json_t *invites_find(struct catalog *catalog, const char *code, struct error *err);
void invites_spend(struct catalog *catalog, const json_t *invite);

bool invites_create(struct call *call, struct error *err);
bool invites_list(struct call *call, struct error *err);
bool invites_delete(struct call *call, struct error *err);

#endif
