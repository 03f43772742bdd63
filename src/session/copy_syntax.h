/* session/copy_syntax.h - reads COPY ... FROM STDIN and COPY ... TO STDOUT, with their options in
 * parentheses or in the older form without. */
#ifndef BROOD_SESSION_COPY_SYNTAX_H
#define BROOD_SESSION_COPY_SYNTAX_H

#include "engine/load.h"
#include "sql/lexer.h"

struct copy {
    bool inward;
    struct lexer query;    /* between the parentheses, if there is no table */
    struct load_plan plan; /* for either direction */
    json_t *quoted;        /* FORCE_QUOTE */
};

/* Whether the text after COPY names the client. Any other COPY is DuckDB's. */
bool copy_names_client(struct lexer rest);

/* Call copy_clear() also after a failure. */
MUST_USE bool copy_parse(struct lexer rest, struct copy *copy, struct error *err);
void copy_clear(struct copy *copy);

#endif
