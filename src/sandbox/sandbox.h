/* sandbox/sandbox.h - the kernel's walls around a process that parses what strangers send. Inside
 * them it can compute, and use the descriptors that it is handed. It cannot open a file, make a
 * socket, run a program or reach another process. */
#ifndef BROOD_SANDBOX_SANDBOX_H
#define BROOD_SANDBOX_SANDBOX_H

#include <stdbool.h>

#include "base/macros.h"

struct error;

/* Fails if this kernel has no Landlock. */
MUST_USE bool sandbox_check(struct error *err);

/* These are for good. The process must have only one thread. */
MUST_USE bool sandbox_enter(struct error *err);

/* The same walls, with the gaps that a TLS client needs: it can connect over IP, and read the
 * system's libraries, the settings of its resolver, and the file `authorities`. */
MUST_USE bool sandbox_enter_as_client(const char *authorities, struct error *err);

#endif
