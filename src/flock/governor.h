/* flock/governor.h - shares the machine among the living ducklings. It carries out admission.h over
 * their control sockets, and has the kernel back that up. Safe from any thread. */
#ifndef BROOD_FLOCK_GOVERNOR_H
#define BROOD_FLOCK_GOVERNOR_H

#include "flock/duckling.h"

struct config;
struct governor;

/* `config` is borrowed. */
MUST_USE struct governor *governor_open(const struct config *config, struct error *err);

/* No duckling may be left. Accepts NULL. */
void governor_close(struct governor *governor);

struct resources governor_resources(const struct governor *governor, const struct size *size);

/* Before the duckling's first request, and after its last. */
void governor_enroll(struct governor *governor, struct duckling *duckling);
void governor_dismiss(struct governor *governor, struct duckling *duckling);

/* Makes room in the duckling's kernel limit for the threads of that many sessions. */
void governor_allow_sessions(struct governor *governor, struct duckling *duckling, size_t count);

/* Serves the request if it is about turns, and returns whether it was. */
bool governor_serve(struct governor *governor, struct duckling *duckling, struct frame *request);

/* Weighs the ducklings and adjusts their priorities. A few times a second, from one thread.
 * Returns how much memory is lacking for a statement that waits, or 0. */
int64_t governor_tick(struct governor *governor);

/* Its memory when it was last weighed. */
int64_t governor_resident(struct governor *governor, const struct duckling *duckling);

/* Every living duckling. */
struct ducklings governor_ducklings(struct governor *governor);

#endif
