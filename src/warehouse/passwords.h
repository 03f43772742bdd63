/* warehouse/passwords.h - Argon2id hashes of people's passwords. A hash takes 64 MiB and a tenth
 * of a second, so only a few run at once, guesses are throttled, and none may run inside a
 * transaction of the catalog. */
#ifndef BROOD_WAREHOUSE_PASSWORDS_H
#define BROOD_WAREHOUSE_PASSWORDS_H

#include "warehouse/call.h"

struct password_hash {
    char text[128];
};

MUST_USE struct passwords *passwords_new(void);

/* Accepts NULL. */
void passwords_free(struct passwords *passwords);

/* Spends one of the peer's attempts. Fails with 53401 if it has none left. */
MUST_USE bool passwords_count_attempt(struct call *call, struct error *err);

/* Refuses a password that is too short or too long. */
MUST_USE bool passwords_hash(struct call *call, const char *password, struct password_hash *hash,
                             struct error *err);

/* Fails with 28P01 for a wrong password, and with 53401 once the peer or the `target` has had too
 * many. `hash` is NULL for an account that has none or does not exist, which takes as long. */
MUST_USE bool passwords_verify(struct call *call, const char *target, const char *hash,
                               const char *password, struct error *err);

#endif
