/* engine/plain.h - pg/plain.h for SQL, so that checking a file's values costs next to nothing. */
#ifndef BROOD_ENGINE_PLAIN_H
#define BROOD_ENGINE_PLAIN_H

#include <stdbool.h>

#include "base/macros.h"

struct error;

/* Defines brood_as_bigint(text), brood_as_double(text), brood_as_date(text) and
 * brood_as_timestamp(text). They return NULL for any spelling but the usual one. */
MUST_USE bool engine_define_plain_functions(struct error *err);

#endif
