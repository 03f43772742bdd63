/* compat/outline.h - a statement's tokens with just enough structure to edit them: brackets,
 * operands and clauses. Everything takes linear time, and nothing recurses. */
#ifndef BROOD_COMPAT_OUTLINE_H
#define BROOD_COMPAT_OUTLINE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"
#include "sql/lexer.h"

struct buffer;
struct insertion;

enum clause {
    CLAUSE_OTHER,
    CLAUSE_SELECT,
    CLAUSE_FROM
};

struct node {
    struct token token;
    struct node *parent;  /* the innermost open bracket, or an end node; CASE is a bracket too */
    struct node *partner; /* of a bracket, the other one */
    struct node *operand; /* where the operand that reaches this far starts: `a` in a.b(c)[1]::d */
    enum clause clause;   /* the one that goes on after this token */
    bool starts_table;    /* a table's name could start here */

    struct insertion *before;
    char *instead;
    struct insertion *after;
};

/* How many TOKEN_END nodes lie on each side, so that rules can look around without checking. */
enum {
    OUTLINE_MARGIN = 6
};

struct outline {
    struct node *first;
    struct node *end;
};

/* Fails if a bracket or quote is unmatched. Free the outline either way. */
MUST_USE bool outline_read(struct outline *outline, struct lexer statement);
void outline_free(struct outline *outline);

bool outline_is_edited(const struct outline *outline);

/* Adds the statement with its edits. What lies between tokens is kept. */
void outline_write(const struct outline *outline, struct buffer *out);

/* Whether the node is one of `spellings`, lowercase with single spaces between them, as a keyword
 * or symbol. A word after a dot or AS is no keyword. */
bool node_is(const struct node *node, const char *spellings);

/* The same for a name, bare or quoted. */
bool node_names(const struct node *node, const char *names);

/* Whether it is a name and no keyword that could stand next to an operand. */
bool node_is_identifier(const struct node *node);

static inline bool node_opens(const struct node *node)
{
    return node->partner && node->partner > node;
}

/* The function's name if `bracket` opens a call's arguments, else NULL. */
struct node *node_callee(struct node *bracket);

/* The comma or closing bracket after the argument that starts at `node`. */
struct node *node_after_argument(struct node *node);

/* Whether first..last is all of an item in a select list, leaving aside its alias. */
bool node_is_select_item(const struct node *first, const struct node *last);
bool node_is_alias(const struct node *node);

/* A later wrap goes around an earlier one. */
void node_wrap(struct node *first, struct node *last, const char *before, const char *after);
void node_replace(struct node *first, struct node *last, const char *text);

#endif
