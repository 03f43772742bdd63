/* collector/thinning.h - which of a database's past states to keep. No I/O.
 *
 * A state is kept if it was the head at a tick of a clock. The longer ago a state ended, the slower
 * is the clock that it is held against: its period is that age, rounded down to a power of two,
 * times two to the power of `coarseness`. Each tick of a slow clock is also one of every faster
 * clock, so thinning again later, or more coarsely, never wants a state that has gone. */
#ifndef BROOD_COLLECTOR_THINNING_H
#define BROOD_COLLECTOR_THINNING_H

#include "heads/head.h"

#define FINEST_COARSENESS (-62) /* keeps every state */
#define MOST_COARSENESS   62    /* keeps the newest alone */

/* `moments` are in order of time, which is after 1970. The last is always kept. */
bool thinning_keeps(const struct moment *moments, size_t count, size_t index, int64_t now,
                    int coarseness);

size_t thinning_count(const struct moment *moments, size_t count, int64_t now, int coarseness);

/* The least coarseness that keeps no more than `most` states, which is at least 1. */
int thinning_fit(const struct moment *moments, size_t count, int64_t now, size_t most);

#endif
