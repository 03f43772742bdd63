/* client/target.h - which server a command speaks to, and as whom. */
#ifndef BROOD_CLIENT_TARGET_H
#define BROOD_CLIENT_TARGET_H

#include <stdbool.h>

#include "base/macros.h"

struct error;

/* What the user's flags said. Each may be NULL, and wins over its BROOD_* variable. */
struct target_flags {
    const char *url;
    const char *token;
    const char *data;
    const char *ca_cert;
    bool is_own; /* the URL is where the caller's own server listens, so TLS is not verified */
};

struct target {
    char *url; /* without a slash at the end */
    char *token;
    char *ca_cert; /* a PEM file to trust, or NULL */
    char *address; /* the IP address to connect to in place of the URL's host, or NULL */
    bool is_own;
};

/* Call target_free() even after a failure. */
MUST_USE bool target_find(struct target *target, const struct target_flags *flags,
                          struct error *err);
void target_free(struct target *target);

#endif
