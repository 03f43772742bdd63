/* compat/templates.h - the Postgres functions that take a template. They become DuckDB's own
 * functions, so a BI tool's time filter folds to a constant. A call is left alone unless its
 * template is a literal that can be translated. */
#ifndef BROOD_COMPAT_TEMPLATES_H
#define BROOD_COMPAT_TEMPLATES_H

#include <stdbool.h>

#include "sql/lexer.h"

struct node;

/* to_char(), to_date() and to_timestamp(). */
bool templates_is_time_function(struct token name);
void templates_rewrite_time(struct node *name);

/* format() with %s, %I and %L. */
void templates_rewrite_format(struct node *name);

#endif
