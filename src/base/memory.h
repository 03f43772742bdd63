/* base/memory.h - allocation that aborts on failure. Cap a size that a peer chose before it
 * gets here. Everything is released with free(). */
#ifndef BROOD_BASE_MEMORY_H
#define BROOD_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#include "base/macros.h"

/* Zeroed. */
MUST_USE void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));

/* Added elements are not zeroed. */
MUST_USE void *memory_resize(void *memory, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Copies `length` bytes and adds a NUL. */
MUST_USE char *memory_copy(const void *bytes, size_t length) __attribute__((returns_nonnull));

#endif
