/* flock/sizes.h - what the machine has for ducklings, and what each instance size gets of it. */
#ifndef BROOD_FLOCK_SIZES_H
#define BROOD_FLOCK_SIZES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct config;
struct error;

struct resources {
    int64_t threads;
    int64_t memory;
    int64_t spill;
};

struct size {
    const char *name;  /* as the REST API spells it */
    int64_t cooldowns; /* how many times the operator's cooldown it idles by default */
    unsigned share_offset;
};

#define SIZE_DEFAULT "standard"

/* The result lasts for ever. NULL with 22023 for an unknown name. */
MUST_USE const struct size *size_find(const char *name, struct error *err);

double size_share(const struct size *size, const struct config *config);
int64_t size_cooldown(const struct size *size, const struct config *config);

/* The operator's figures or, for those left at 0, the machine's. */
MUST_USE bool resources_of_machine(const struct config *config, struct resources *machine,
                                   struct error *err);

struct resources resources_share(const struct resources *machine, double share);

#endif
