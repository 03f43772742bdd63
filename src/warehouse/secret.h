/* warehouse/secret.h - the random part of a token or an invitation. Only its hash is stored. */
#ifndef BROOD_WAREHOUSE_SECRET_H
#define BROOD_WAREHOUSE_SECRET_H

#include <stdbool.h>

struct secret {
    char text[64];
};

struct secret_hash {
    char text[65];
};

struct secret secret_new(void);
struct secret_hash secret_hash(const char *secret);

/* Whether something shaped like a secret is anywhere in the text. */
bool secret_is_in(const char *text);

#endif
