/* duckling/sandbox.h - the kernel's walls around a duckling. Inside them a process can compute, and
 * use the descriptors that it is handed. It cannot open a file, make a socket, run a program or
 * reach another process. */
#ifndef BROOD_DUCKLING_SANDBOX_H
#define BROOD_DUCKLING_SANDBOX_H

#include <stdbool.h>

#include "base/macros.h"

struct error;

/* Fails if this kernel has no Landlock. */
MUST_USE bool sandbox_check(struct error *err);

/* For good. The process must have only one thread. */
MUST_USE bool sandbox_enter(struct error *err);

#endif
