/* engine/listing.h - the rows of a table macro, kept so that later queries on any connection need
 * neither plan nor run it. A listing never changes, and is safe from any thread. */
#ifndef BROOD_ENGINE_LISTING_H
#define BROOD_ENGINE_LISTING_H

#include "engine/engine.h"

struct listing;

/* Returns the listing that stands for the macro in the statement which this thread is binding, or
 * NULL. The plan takes a reference of its own. */
typedef struct listing *listing_finder(const char *macro);

/* From now on a missing table in `schema` of `database` stands for the table macro of that name and
 * schema, or for its listing if `find` has one. All three are borrowed for good. */
MUST_USE bool listing_define_tables(const char *database, const char *schema, listing_finder *find,
                                    struct error *err);

MUST_USE struct listing *listing_make(struct connection *connection, const char *macro,
                                      struct error *err);

/* Both accept NULL. */
struct listing *listing_retain(struct listing *listing);
void listing_release(struct listing *listing);

#endif
