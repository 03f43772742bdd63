/* warehouse/tokens.h - access tokens. A token never yields more than it has: one that is scoped,
 * limited, short-lived or read-scaling mints nothing, and one that expires mints nothing that
 * outlasts it, unless a password stands behind it. */
#ifndef BROOD_WAREHOUSE_TOKENS_H
#define BROOD_WAREHOUSE_TOKENS_H

#include "warehouse/call.h"

struct new_token {
    struct id account_id;
    struct id parent_id; /* of a short-lived token */
    const char *name;
    const char *description;
    bool read_scaling;
    bool is_login;
    json_t *databases;
    json_t *limits;
    int64_t expires_at;
};

/* Returns the token as the API shows it, once, with its secret. The caller owns the result. */
MUST_USE json_t *tokens_insert(struct catalog *catalog, const struct new_token *token);

/* The token as the API lists it. The caller owns the result. */
MUST_USE json_t *tokens_show(const json_t *row);

/* Fails with 28P01 unless both rows exist and may be used now. `token` may be NULL where only the
 * account is known. */
MUST_USE bool tokens_check_standing(const json_t *account, const json_t *token, struct error *err);

/* When a token that may not outlast the caller's must expire; 0 for never. */
int64_t tokens_horizon(const struct call *call);

/* Deletes the token and its short-lived children, and ends their sessions. Outside a transaction.
 */
MUST_USE bool tokens_revoke(struct call *call, const struct id *id, struct error *err);

/* As warehouse_authenticate(), but leaves the audit log to the caller. */
MUST_USE bool tokens_identify(struct warehouse *warehouse, const char *token,
                              const struct peer *peer, struct principal *who, struct error *err);

/* A chore. */
void tokens_expire(struct warehouse *warehouse);

bool tokens_create(struct call *call, struct error *err);
bool tokens_create_short_lived(struct call *call, struct error *err);
bool tokens_list(struct call *call, struct error *err);
bool tokens_delete(struct call *call, struct error *err);

#endif
