/* warehouse/throttle.h - limits how often something happens for each key, such as a peer, in fixed
 * memory. Keys that collide share an allowance, and nobody can choose which do. Safe from any
 * thread. */
#ifndef BROOD_WAREHOUSE_THROTTLE_H
#define BROOD_WAREHOUSE_THROTTLE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct throttle;

/* Each key may have `burst` turns at once, and regains one every `pause`. */
MUST_USE struct throttle *throttle_new(int burst, int64_t pause);
void throttle_free(struct throttle *throttle);

/* Returns false if the key has no turn left. */
MUST_USE bool throttle_take(struct throttle *throttle, const char *key);

#endif
