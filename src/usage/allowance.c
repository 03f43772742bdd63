#include "usage/allowance.h"

#include "base/clock.h"

#define MOST_USED (INT64_MAX / 2 / ALLOWANCE_MINUTES)

static void move_to(struct allowance *allowance, int64_t now)
{
    int64_t minute = MAX(now / MINUTE, allowance->minute);
    for (int64_t i = 0; i < MIN(minute - allowance->minute, ALLOWANCE_MINUTES); i++)
        allowance->used[(minute - i) % ALLOWANCE_MINUTES] = 0;
    allowance->minute = minute;
}

void allowance_charge(struct allowance *allowance, int64_t cpu_time, int64_t now)
{
    move_to(allowance, now);
    int64_t *used = &allowance->used[allowance->minute % ALLOWANCE_MINUTES];
    *used += MIN(MAX(cpu_time, 0), MOST_USED - *used);
}

void allowance_raise(struct allowance *allowance, int64_t minute, int64_t cpu_time)
{
    move_to(allowance, minute * MINUTE);
    int64_t *used = &allowance->used[minute % ALLOWANCE_MINUTES];
    if (minute > allowance->minute - ALLOWANCE_MINUTES)
        *used = MAX(*used, MIN(cpu_time, MOST_USED));
}

int64_t allowance_wait(struct allowance *allowance, int64_t limit, int64_t now)
{
    move_to(allowance, now);
    int64_t used = 0;
    for (int64_t ago = 0; ago < ALLOWANCE_MINUTES; ago++) {
        int64_t ends = allowance->minute - ago + ALLOWANCE_MINUTES;
        used += allowance->used[ends % ALLOWANCE_MINUTES];
        if (used >= limit)
            return ends * MINUTE - now;
    }
    return 0;
}
