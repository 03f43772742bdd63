/* flock/admission.h - who may run a statement now, and with how much memory. This is the policy
 * alone: it has no lock, clock or I/O.
 *
 * A statement runs while its duckling (a member) holds a turn for it. A member may keep a turn for
 * later statements until it is recalled, so a quiet server sends no messages. Members compete as
 * parties: an account's writers are one, and its replicas another.
 *
 *  1. A party that holds no turn gets one at once.
 *  2. Otherwise the parties that are active share `slots` evenly, and the one that holds fewest
 *     goes first. Within a party, asks are served in order.
 *  3. A turn that has lasted a while gives up its slot, so that short statements pass long ones.
 *     A party still holds at most `slots` turns, or four times that while it is alone.
 *  4. A member that holds a turn has a promise of memory. The promises, and what the other members
 *     really use, never add up to more than the machine's. */
#ifndef BROOD_FLOCK_ADMISSION_H
#define BROOD_FLOCK_ADMISSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct admission;
struct buffer;
struct member;

/* What a member must be told. Orders may reach it in any order. */
struct turn_order {
    void *owner;
    int64_t turn;     /* that it is granted, or 0 */
    int64_t memory;   /* its promise, with a turn */
    int64_t recalled; /* it may keep no turn whose number is up to this */
};

MUST_USE struct admission *admission_new(size_t slots, int64_t memory);

/* No member may be left. Accepts NULL. */
void admission_free(struct admission *admission);

/* `memory` is the most that it is ever promised. */
MUST_USE struct member *admission_join(struct admission *admission, const char *party,
                                       int64_t memory, void *owner);

/* Takes back its turns, and frees it. */
void admission_leave(struct admission *admission, struct member *member);

/* Asks for one more turn, unless the member is asking already. */
void admission_ask(struct admission *admission, struct member *member, int64_t now);

/* Ignores a turn that is not the member's. */
void admission_return(struct admission *admission, struct member *member, int64_t turn);

/* Says how much memory the member really uses. */
void admission_weigh(struct admission *admission, struct member *member, int64_t resident);

/* Grants and recalls what is due, and appends a `struct turn_order` for each. Call it after any
 * change, and a few times a second. */
void admission_decide(struct admission *admission, int64_t now, struct buffer *orders);

/* Memory that is neither promised nor used. */
int64_t admission_spare_memory(const struct admission *admission);

/* How much more must be spare for a member that waits for nothing but memory. 0 if none does. */
int64_t admission_shortfall(const struct admission *admission);

bool member_is_working(const struct member *member);

/* How many turns its party holds, or 0 if no other party is active. */
size_t admission_crowding(const struct admission *admission, const struct member *member);

#endif
