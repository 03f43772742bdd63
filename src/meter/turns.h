/* meter/turns.h - this duckling's turns to run statements, which the gateway grants (see
 * flock/admission.h). A turn is kept for a moment after its statement, so that the next one need
 * not ask. Safe from any thread. */
#ifndef BROOD_METER_TURNS_H
#define BROOD_METER_TURNS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct channel;
struct error;
struct guest;

struct turn {
    int64_t number; /* 0 for none */
    int64_t granted_at;
};

/* `hatch` holds `memory`, the engine's limit now, and `queue_timeout`. */
void turns_start(struct channel *gateway, const json_t *hatch);

/* Waits in line, inside the guest's visit. Fails with 53000 after the queue's timeout, or as
 * guest_check() does. */
MUST_USE bool turns_take(struct guest *guest, struct turn *turn, struct error *err);

/* Leaves `*turn` as none. */
void turns_give_back(struct turn *turn);

/* Returns to the gateway those that have been kept long enough. False if none is left. */
bool turns_expire(void);

/* The gateway's grant or recall. Does not block. */
void turns_obey(const json_t *order);

/* Drops the engine's caches, unless a statement is running. */
void turns_shrink(void);

/* Gives free memory and a small cache back to the system, unless a statement is running. */
void turns_trim(void);

#endif
