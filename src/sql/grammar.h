/* sql/grammar.h - matches a statement against a line of grammar, collecting JSON arguments.
 *
 * A grammar is written as a manual would show it, with spaces between its parts:
 *
 *     WORD or (       that keyword or symbol
 *     <key>           a name, kept under `key`
 *     '<key>'         a string
 *     #<key>          a whole number
 *     =<key>          nothing: keeps the keyword before it, in capitals
 *     +<key>          nothing: keeps true
 *     [ a | b ]       one of these, or nothing
 *     { a | b }       one of these
 *     { a | b }...    one or more of these, with commas between them
 *     { a }...<key>   the same, keeping an array with an object for each
 *     !               the statement is certainly this one, so a mismatch later is an error
 *
 * The first alternative that matches is taken. A key may be kept only once. */
#ifndef BROOD_SQL_GRAMMAR_H
#define BROOD_SQL_GRAMMAR_H

#include <jansson.h>

#include "sql/lexer.h"

struct grammar_miss {
    bool certain;      /* the match got past "!" */
    struct token near; /* the furthest token that did not fit */
};

/* Returns an object that the caller owns, or NULL unless the whole statement matches. */
MUST_USE json_t *grammar_match(const char *grammar, struct lexer statement,
                               struct grammar_miss *miss);

#endif
