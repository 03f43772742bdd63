/* warehouse/attachments.h - shares, as their readers attach them. An attachment belongs to the
 * account, so its later sessions and its replicas have it too. */
#ifndef BROOD_WAREHOUSE_ATTACHMENTS_H
#define BROOD_WAREHOUSE_ATTACHMENTS_H

#include "warehouse/call.h"

bool attachments_attach(struct call *call, struct error *err);
bool attachments_detach(struct call *call, struct error *err);

/* The rows of SHOW ALL DATABASES. */
bool attachments_list(struct call *call, struct error *err);

#endif
