/* net/loop.h - the event loop, and the way to get blocking work done away from it. */
#ifndef BROOD_NET_LOOP_H
#define BROOD_NET_LOOP_H

#include <event2/event.h>

#include "base/macros.h"

struct loop;

/* With at most `workers` threads for loop_offload(). */
MUST_USE struct loop *loop_new(size_t workers);

/* Waits for the work that is under way, but runs no more `done`. Accepts NULL. */
void loop_free(struct loop *loop);

struct event_base *loop_base(const struct loop *loop);

/* Runs `work` on another thread and then `done`, unless that is NULL, on the loop. */
void loop_offload(struct loop *loop, void (*work)(void *), void (*done)(void *), void *argument);

/* From any thread: runs `function` on the loop. */
void loop_post(struct loop *loop, void (*function)(void *), void *argument);

#endif
