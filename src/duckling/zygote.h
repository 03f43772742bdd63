/* duckling/zygote.h - the process that ducklings are forked from. It has DuckDB open and warm, no
 * thread but its own, and nothing of any account. */
#ifndef BROOD_DUCKLING_ZYGOTE_H
#define BROOD_DUCKLING_ZYGOTE_H

#include <stdbool.h>

/* Speaks the protocol of ipc/zygote.h. Returns an exit status. */
int zygote_run(bool sandboxed);

#endif
