/* cache/lru.h - bytes by key, within a budget; what was used least recently goes first. Keys are
 * compared whole, so no two are ever confused. The owner does the locking. */
#ifndef BROOD_CACHE_LRU_H
#define BROOD_CACHE_LRU_H

#include <stdbool.h>

#include "base/buffer.h"

struct lru;

MUST_USE struct lru *lru_new(size_t budget);

/* Accepts NULL. */
void lru_free(struct lru *lru);

/* Appends the key's value to `value`. Returns false if there is none. */
MUST_USE bool lru_get(struct lru *lru, const struct buffer *key, struct buffer *value);

/* Copies both, unless the key has a value already. */
void lru_put(struct lru *lru, const struct buffer *key, const char *value, size_t length);

/* The bytes that count against the budget. */
size_t lru_size(const struct lru *lru);

#endif
