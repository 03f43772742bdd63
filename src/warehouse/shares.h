/* warehouse/shares.h - shares, as their owners manage them. A share is a reference to a database's
 * head or to one of its snapshots, so it copies nothing. */
#ifndef BROOD_WAREHOUSE_SHARES_H
#define BROOD_WAREHOUSE_SHARES_H

#include "warehouse/call.h"

#define SHARE_URL_PREFIX "md:_share/"

/* The share at that URL, with its database's name as `database_name`. One that the caller may not
 * read is reported exactly as one that does not exist. */
MUST_USE json_t *shares_find_url(struct call *call, const char *url, struct error *err);

bool shares_create(struct call *call, struct error *err);
bool shares_update(struct call *call, struct error *err);
bool shares_drop(struct call *call, struct error *err);

#endif
