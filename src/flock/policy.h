/* flock/policy.h - which duckling of a flock gets a new user, and on which node it runs. One
 * machine is the case of one node. No I/O. */
#ifndef BROOD_FLOCK_POLICY_H
#define BROOD_FLOCK_POLICY_H

#include <stdbool.h>
#include <stddef.h>

#define FLOCK_MOST_SLOTS 64

struct place {
    bool runs;
    size_t node; /* if it runs */
    size_t seats;
    size_t users; /* hints that are assigned here, and seats without a hint */
};

struct choice_of_place {
    size_t slot;
    size_t node; /* if the duckling runs on another, it has no user and is to move */
};

/* Chooses among `size` places, on `nodes` nodes of which the first wins a tie. Neither is 0. */
struct choice_of_place policy_choose(const struct place *places, size_t size, size_t nodes);

#endif
