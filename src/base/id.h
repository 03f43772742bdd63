/* base/id.h - random names. An id is a version 4 UUID (122 random bits), unique across servers. */
#ifndef BROOD_BASE_ID_H
#define BROOD_BASE_ID_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

#define ID_LENGTH 36

/* A zeroed id is "none". Ids have no padding, so they can be hash keys. */
struct id {
    char text[ID_LENGTH + 1];
};

struct id id_new(void);

/* Accepts only the lowercase form that id_new() writes, so an id is safe as a file name.
 * Otherwise, and for NULL, the result is none. */
struct id id_parse(const char *text);

bool id_is_set(const struct id *id);
bool id_equal(const struct id *left, const struct id *right);

/* From the kernel's generator; at most 256 bytes. */
void random_bytes(void *out, size_t length);

#endif
