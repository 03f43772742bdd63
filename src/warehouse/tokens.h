/* warehouse/tokens.h - access tokens. Only their hashes are stored. */
#ifndef BROOD_WAREHOUSE_TOKENS_H
#define BROOD_WAREHOUSE_TOKENS_H

#include "warehouse/call.h"

struct new_token {
    struct id account_id;
    const char *name;
    const char *description;
    bool read_scaling;
    json_t *databases;
    json_t *limits;
    int64_t expires_at;
};

/* Returns the token as the API shows it, once, with its secret. The caller owns the result. */
MUST_USE json_t *tokens_insert(struct catalog *catalog, const struct new_token *token);

bool tokens_create(struct call *call, struct error *err);

#endif
