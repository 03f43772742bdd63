/* warehouse/review.h - finishing revocations that were cut short.
 *
 * A revocation is a commit and then a call to every node. If its node goes between the two, or
 * never learns that it has committed, nobody is called; and a second attempt finds nothing left to
 * revoke. So after either, every node checks all its sessions and holds against the catalog. */
#ifndef BROOD_WAREHOUSE_REVIEW_H
#define BROOD_WAREHOUSE_REVIEW_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct error;
struct warehouse;

struct review {
    atomic_bool is_in_doubt; /* about a change of this node's, and the others are yet to be told */
    atomic_bool is_due;
    uint64_t departures; /* that review_if_due() has seen */
};

void review_serve(struct warehouse *warehouse);

/* Takes note of how an operation that may have revoked something ended. Returns whether its caller
 * may be told that it succeeded. */
MUST_USE bool review_outcome(struct warehouse *warehouse, bool ok, struct error *err);

/* A chore of every node. It does nothing on one machine. */
void review_if_due(struct warehouse *warehouse);

#endif
