/* cache/purity.h - whether a piece of SQL gives the same result every time on the same snapshots.
 *
 * This reads words, not plans, because binding folds away what a plan would have to show, as in
 * `LIMIT second(now())`. It errs one way only: what it does not know is impure. No I/O. */
#ifndef BROOD_CACHE_PURITY_H
#define BROOD_CACHE_PURITY_H

#include "sql/lexer.h"

#define PURITY_NAME_SIZE 256

/* A word, quoted name or string: each of them can name a table. */
struct mention {
    char name[PURITY_NAME_SIZE]; /* in lowercase */
    bool qualifies;              /* a dot follows, so it may be a database */
    bool unknown_call;           /* of anything but a pure built-in function */
};

/* Calls `judge` for each mention. Returns false as soon as that does, or a word is impure. */
bool purity_scan(struct lexer sql, bool (*judge)(void *context, const struct mention *mention),
                 void *context);

/* The query in a CREATE VIEW statement. */
struct lexer purity_view_body(struct lexer definition);

/* Takes the next generated column's expression from a CREATE TABLE statement. */
bool purity_next_generated(struct lexer *definition, struct lexer *expression);

#endif
