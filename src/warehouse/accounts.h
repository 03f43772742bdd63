/* warehouse/accounts.h - people, who may have a password, and service accounts, which have only
 * tokens. A deleted account keeps its row, so find accounts by name only through here. */
#ifndef BROOD_WAREHOUSE_ACCOUNTS_H
#define BROOD_WAREHOUSE_ACCOUNTS_H

#include "warehouse/call.h"

struct profile {
    const char *email;
    const char *first_name;
    const char *last_name;
};

struct new_account {
    struct id organization_id;
    const char *name;
    const char *description;
    const char *role;
    bool is_operator;
    bool is_service_account;
    const char *password_hash;
    struct profile profile;
};

MUST_USE bool check_username(const char *name, struct error *err);
MUST_USE bool check_profile(const struct profile *profile, struct error *err);

/* Inside a transaction. Also makes the account's first database. Returns its row, or NULL with
 * 42710 if the name is taken. */
MUST_USE json_t *accounts_insert(struct catalog *catalog, const struct new_account *account,
                                 struct error *err);

/* NULL if there is none. */
MUST_USE json_t *accounts_named(struct catalog *catalog, const char *organization_id,
                                const char *name);

/* The account of that name in the caller's organization, or NULL with 42704. */
MUST_USE json_t *accounts_find(struct call *call, const char *name, struct error *err);

/* The same, but only the caller's own account or, for an admin, any but the operator's: 42501. */
MUST_USE json_t *accounts_find_managed(struct call *call, const char *name, struct error *err);

/* Inside the transaction that demotes, suspends or deletes the account. Fails with 55000 if it is
 * the operator or the organization's last admin. */
MUST_USE bool accounts_check_dispensable(struct call *call, const json_t *account,
                                         struct error *err);

bool accounts_create(struct call *call, struct error *err);
bool accounts_list(struct call *call, struct error *err);
bool accounts_get(struct call *call, struct error *err);
bool accounts_get_own(struct call *call, struct error *err);
bool accounts_update(struct call *call, struct error *err);

#endif
