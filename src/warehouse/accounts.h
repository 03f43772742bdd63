/* warehouse/accounts.h - organizations and their accounts. */
#ifndef BROOD_WAREHOUSE_ACCOUNTS_H
#define BROOD_WAREHOUSE_ACCOUNTS_H

#include "warehouse/call.h"

/* On a first start, makes the organization `default`, its admin and the admin's token file. */
MUST_USE bool accounts_found_server(struct warehouse *warehouse, bool *founded, struct error *err);

/* The account of that name in the caller's organization, or NULL with 42704. */
MUST_USE json_t *accounts_find(struct call *call, const char *name, struct error *err);

bool accounts_create(struct call *call, struct error *err);

#endif
