/* compat/compat.h - Postgres's pg_catalog and information_schema, for the current database.
 *
 * DuckDB's own versions mix all attached databases and cannot be replaced, so ours are macros in
 * the system database, and queries that name the catalog are rewritten to call them. README.md
 * says how. All functions are safe from any thread. */
#ifndef BROOD_COMPAT_COMPAT_H
#define BROOD_COMPAT_COMPAT_H

#include <stdbool.h>
#include <stdint.h>

#include "sql/lexer.h"

#define COMPAT_DATABASE "md_information_schema"
#define COMPAT_SCHEMA   "pg"

#define COMPAT_MOST_LISTINGS 32

struct buffer;

typedef uint32_t listing_set; /* a bit for each listing's number */

/* A relation whose rows depend only on the definitions and the search path, so they can be kept. */
struct compat_listing {
    const char *macro;   /* makes the rows. Other macros read them as the table of this name */
    listing_set sources; /* all have lower numbers */
    bool has_counts;     /* of rows or of a sequence, which do change */
};

/* The statements that define the catalog. Run them once, with md_information_schema writable, and
 * after its view all_databases, md_user() and the engine's and session's functions are defined. */
const char *compat_sql(void);

/* If the statement names the catalog, or a Postgres function or literal that DuckDB lacks, adds
 * what DuckDB should run instead to `out` and returns true. Parameters keep their order. Any other
 * statement costs one pass of the lexer and leaves `out` alone. */
bool compat_rewrite(struct lexer statement, struct buffer *out);

/* Whether the statement names the catalog. Once it is rewritten, its UINTEGERs are OIDs. */
bool compat_is_catalog_query(struct lexer statement);

const struct compat_listing *compat_listing(size_t number);

/* The listings that a rewritten statement reads. */
listing_set compat_listings_in(struct lexer rewritten);

#endif
