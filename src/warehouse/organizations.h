/* warehouse/organizations.h - the tenants of a server, which are blind to each other. */
#ifndef BROOD_WAREHOUSE_ORGANIZATIONS_H
#define BROOD_WAREHOUSE_ORGANIZATIONS_H

#include "warehouse/call.h"

/* On a first start, makes the organization `default`, its admin and the admin's token file. */
MUST_USE bool organizations_found_first(struct warehouse *warehouse, bool *founded,
                                        struct error *err);

bool organizations_create(struct call *call, struct error *err);

#endif
