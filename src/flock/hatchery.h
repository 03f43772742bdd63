/* flock/hatchery.h - the source of new duckling processes: the zygote, and a few spare children
 * forked ahead. Safe from any thread; blocks. */
#ifndef BROOD_FLOCK_HATCHERY_H
#define BROOD_FLOCK_HATCHERY_H

#include <stdbool.h>

#include "base/macros.h"
#include "flock/process.h"

struct error;
struct hatchery;

/* A sandboxed process that has not been told whom it serves. */
struct egg {
    struct process process;
    int control_fd;
};

/* Returns once the zygote is ready. One that dies later is started again. */
MUST_USE struct hatchery *hatchery_open(bool sandboxed, struct error *err);

/* Ends the zygote, and with it every duckling. Accepts NULL. */
void hatchery_close(struct hatchery *hatchery);

/* The caller owns the egg's descriptors. */
MUST_USE bool hatchery_take(struct hatchery *hatchery, struct egg *egg, struct error *err);

#endif
