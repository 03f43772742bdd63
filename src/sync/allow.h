/* sync/allow.h - where the operator lets connections go.
 *
 * A list has commas between its entries, and each may end in ":PORT":
 *
 *     10.1.2.3, 10.0.0.0/8, [fd00::/8]    these addresses, by whatever name
 *     db.example.com                      whatever this name resolves to
 *     pg.*.example.com                    the public addresses of such names; * is within a label
 */
#ifndef BROOD_SYNC_ALLOW_H
#define BROOD_SYNC_ALLOW_H

#include <netinet/in.h>

#include "base/error.h"

#define ALLOW_MOST_ADDRESSES 8

struct addresses {
    char numeric[ALLOW_MOST_ADDRESSES][INET6_ADDRSTRLEN];
    size_t count;
    bool are_loopback; /* all of them */
};

MUST_USE bool allow_check_list(const char *list, struct error *err);

/* Whether `host` may be dialled at the numeric `address`. With NULL for that: whether it may be at
 * some address. Fails with 42501. Neither resolves nor connects. */
MUST_USE bool allow_check(const char *list, const char *host, int port, const char *address,
                          struct error *err);

bool allow_is_loopback(const char *address);

/* Finds the addresses of `host` that the list permits. Dial these, and never resolve it again. */
MUST_USE bool allow_resolve(const char *list, const char *host, int port, struct addresses *found,
                            struct error *err);

#endif
