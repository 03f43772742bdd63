/* usage/allowance.h - the CPU time that a token has used in the last hour, by the minute. A zeroed
 * one has used none. No lock or clock. */
#ifndef BROOD_USAGE_ALLOWANCE_H
#define BROOD_USAGE_ALLOWANCE_H

#include <stdint.h>

#define ALLOWANCE_MINUTES 61 /* the present one is not whole */

struct allowance {
    int64_t minute;
    int64_t used[ALLOWANCE_MINUTES];
};

void allowance_charge(struct allowance *allowance, int64_t cpu_time, int64_t now);

/* Takes `cpu_time` as what was used in that minute, unless more is known. */
void allowance_raise(struct allowance *allowance, int64_t minute, int64_t cpu_time);

/* How long it will be until less than `limit` has been used; 0 if that is so now. */
int64_t allowance_wait(struct allowance *allowance, int64_t limit, int64_t now);

#endif
