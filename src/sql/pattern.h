/* sql/pattern.h - a share's INCLUDE_PATTERN, such as `main.orders, sales.*, "a,b".t_*`.
 *
 * The last dot of an entry parts the schema from the name. `*` stands for any text, and letter case
 * is ignored. Between double quotes, no character is special. */
#ifndef BROOD_SQL_PATTERN_H
#define BROOD_SQL_PATTERN_H

#include <jansson.h>
#include <stdbool.h>

#include "base/macros.h"

struct error;

/* Returns the entries that are not blank, as an array that the caller owns. `text` is UTF-8. */
MUST_USE json_t *pattern_split(const char *text, struct error *err);

/* `entry` is from pattern_split(). A nested schema is given as `outer.inner`. */
bool pattern_matches(const char *entry, const char *schema, const char *name);

#endif
