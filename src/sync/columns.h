/* sync/columns.h - the columns of a table or query, in types that both sides have. A type is
 * always spelled by us: nothing that a remote server says about one reaches SQL. */
#ifndef BROOD_SYNC_COLUMNS_H
#define BROOD_SYNC_COLUMNS_H

#include "sync/side.h"

enum family {
    FAMILY_OTHER,
    FAMILY_INTEGER,
    FAMILY_DECIMAL,
    FAMILY_FLOAT,
    FAMILY_TIME, /* dates and timestamps */
};

struct column {
    char *name;
    char type[32];          /* DuckDB's */
    char postgres_type[32]; /* the nearest that holds every value */
    const char *reading;    /* a format for sql_write(), which turns the name into that type */
    enum family family;
    int digits; /* the most before the point, of a number */
    int scale;  /* after it */
};

/* Starts out zeroed. */
struct columns {
    struct column *each;
    size_t count;
};

/* `from` is SQL: a table's name, or a query in parentheses. Reads no rows. */
MUST_USE bool columns_describe(struct columns *columns, struct side *side, const char *from,
                               struct error *err);
void columns_free(struct columns *columns);

/* Without regard to letter case, as DuckDB does, unless one matches exactly. NULL if missing. */
const struct column *columns_find(const struct columns *columns, const char *name);

/* The caller frees these: a SELECT of all of them, and the list for a CREATE TABLE. */
MUST_USE char *columns_select(const struct columns *columns, const char *from);
MUST_USE char *columns_define(const struct columns *columns, enum dialect dialect);

/* Alters the local `table` so that it holds `incoming` rows exactly: adds columns and widens
 * types. Where that would lose something it fails with 42804. If `rows` names them, their types are
 * only guesses, so the values decide. */
MUST_USE bool columns_adapt(struct job *job, struct side *local, const char *table,
                            const struct columns *incoming, const char *rows, struct error *err);

#endif
