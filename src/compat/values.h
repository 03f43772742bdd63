/* compat/values.h - the rewriter's rules for Postgres types that DuckDB lacks. Each looks at one
 * node, and edits the outline if its construct is there. */
#ifndef BROOD_COMPAT_VALUES_H
#define BROOD_COMPAT_VALUES_H

#include <stdbool.h>

#include "sql/lexer.h"

struct node;

/* regclass, regtype and their like. */
bool values_is_object_type(struct token name);

/* Whether `token`, with `rest` to follow, is a literal in a form of Postgres's own: '{1,2}'::int[],
 * ANY('{1,2}') or '\x00ff'::bytea. `callee` is the token two before it. */
bool values_is_literal(struct token callee, struct token token, struct lexer rest);

/* `end` is where the statement's text ends. */
void values_rewrite_literal(struct node *node, const char *end);

/* x::type and CAST(x AS type), at the :: or the AS. */
void values_rewrite_cast(struct node *node);

/* A call of to_regclass() or its like. */
void values_rewrite_lookup(struct node *name);

/* The catalog's columns of the types regproc, int2vector and oidvector. */
void values_rewrite_column(struct node *node);

#endif
