/* compat/values.h - the rewriter's rules for Postgres types that DuckDB lacks. Each looks at one
 * node, and edits the outline if its construct is there. */
#ifndef BROOD_COMPAT_VALUES_H
#define BROOD_COMPAT_VALUES_H

#include <stdbool.h>

#include "sql/lexer.h"

struct node;

/* regclass, regtype and their like. */
bool values_is_object_type(struct token name);

/* Whether `token`, with `rest` to follow, is an array literal that is cast to an array type or
 * is the argument of ANY or ALL. `callee` is the token two before it. */
bool values_is_array_literal(struct token callee, struct token token, struct lexer rest);

/* '{1,2}'::int[] and = ANY('{1,2}'). `end` is where the statement's text ends. */
void values_rewrite_array_literal(struct node *node, const char *end);

/* x::type and CAST(x AS type), at the :: or the AS. */
void values_rewrite_cast(struct node *node);

/* The catalog's columns of the types regproc, int2vector and oidvector. */
void values_rewrite_column(struct node *node);

#endif
