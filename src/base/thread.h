/* base/thread.h - running work on other threads. */
#ifndef BROOD_BASE_THREAD_H
#define BROOD_BASE_THREAD_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct error;

/* Runs `function` on a new detached thread. */
MUST_USE bool thread_start(void *(*function)(void *), void *argument, struct error *err);

/* Threads for work that blocks. A job gets a thread at once while fewer than `limit` are busy,
 * and queues otherwise. Idle threads end by themselves. */
struct pool;

MUST_USE struct pool *pool_new(size_t limit);
void pool_run(struct pool *pool, void (*function)(void *), void *argument);

/* Waits for every job, also those that jobs add meanwhile. Accepts NULL. */
void pool_free(struct pool *pool);

#endif
