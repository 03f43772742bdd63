/* session/reach.h - all that a query can read, found by following its words through views, macros
 * and generated columns. A name is followed into every schema of every database in reach, so this
 * finds at least what DuckDB would bind. */
#ifndef BROOD_SESSION_REACH_H
#define BROOD_SESSION_REACH_H

#include "workspace/edition.h"

#define REACH_MOST_DATABASES 8

struct reach {
    struct edition editions[REACH_MOST_DATABASES];
    size_t count;
    bool has_writable; /* whose definitions matter, though none of its tables is read */
    bool has_elders;
};

/* Whether the query is pure, and reads tables of snapshots and nothing else. Inside a visit. */
MUST_USE bool reach_find(struct guest *guest, struct lexer sql, const char *search_path,
                         struct reach *reach);

#endif
