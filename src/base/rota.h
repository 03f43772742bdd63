/* base/rota.h - jobs that run again and again, each on a thread of its own. */
#ifndef BROOD_BASE_ROTA_H
#define BROOD_BASE_ROTA_H

#include <stdint.h>

#include "base/macros.h"

struct rota;

MUST_USE struct rota *rota_new(void);

/* The pause comes before each run, also the first. */
void rota_add(struct rota *rota, int64_t pause, void (*job)(void *), void *argument);

/* Starts no further run, and waits for those that have begun. Accepts NULL. */
void rota_free(struct rota *rota);

#endif
