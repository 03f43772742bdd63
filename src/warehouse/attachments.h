/* warehouse/attachments.h - the shares that an account has attached. They belong to the account,
 * so all its sessions and replicas have them. With `username`, an admin acts for another account.
 */
#ifndef BROOD_WAREHOUSE_ATTACHMENTS_H
#define BROOD_WAREHOUSE_ATTACHMENTS_H

#include "warehouse/call.h"

bool attachments_attach(struct call *call, struct error *err);
bool attachments_detach(struct call *call, struct error *err);
bool attachments_list(struct call *call, struct error *err);

/* The caller's own databases too, as SHOW ALL DATABASES has them. */
bool attachments_list_all(struct call *call, struct error *err);

#endif
