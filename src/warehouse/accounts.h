/* warehouse/accounts.h - organizations and their accounts. */
#ifndef BROOD_WAREHOUSE_ACCOUNTS_H
#define BROOD_WAREHOUSE_ACCOUNTS_H

#include "warehouse/call.h"

struct new_account {
    struct id organization_id;
    const char *name;
    const char *description;
    const char *role;
    bool is_operator;
};

MUST_USE bool check_username(const char *name, struct error *err);

/* Inside a transaction. Also makes the account's first database. */
struct id accounts_insert(struct catalog *catalog, const struct new_account *account);

/* The account of that name in the caller's organization, or NULL with 42704. */
MUST_USE json_t *accounts_find(struct call *call, const char *name, struct error *err);

bool accounts_create(struct call *call, struct error *err);

#endif
