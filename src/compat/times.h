/* compat/times.h - to_char(), to_date() and to_timestamp() with a template, which BI tools write
 * into their time filters. They become DuckDB's own functions, so such queries fold and cache. */
#ifndef BROOD_COMPAT_TIMES_H
#define BROOD_COMPAT_TIMES_H

#include <stdbool.h>

#include "sql/lexer.h"

struct node;

bool times_is_function(struct token name);

/* Leaves the call at `name` alone unless its template is a literal that can be translated. */
void times_rewrite_call(struct node *name);

#endif
