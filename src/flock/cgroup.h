/* flock/cgroup.h - ducklings in a cgroup v2 that the operator has delegated:
 *
 *     DIR/ducklings             memory.max bounds them all, and leaves the gateway out
 *     DIR/ducklings/<party>     each has the same CPU weight, however many threads it runs */
#ifndef BROOD_FLOCK_CGROUP_H
#define BROOD_FLOCK_CGROUP_H

#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

struct error;

/* Returns a descriptor of DIR/ducklings, or -1. */
MUST_USE int cgroup_open(const char *path, int64_t memory, struct error *err);

/* Takes milliseconds. A failure is logged. */
void cgroup_enter(int ducklings, const char *party, pid_t pid);

/* Removes the party's group, unless a process is still in it. */
void cgroup_leave(int ducklings, const char *party);

#endif
