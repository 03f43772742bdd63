/* compat/macros.h - the macros that the files in sql/ define. Their names are read from those
 * files, so a relation or function is added by writing its SQL and nothing else. */
#ifndef BROOD_COMPAT_MACROS_H
#define BROOD_COMPAT_MACROS_H

#include <stddef.h>

#include "compat/compat.h"

/* What qualifies a macro's name. */
#define MACRO_SCHEMA COMPAT_DATABASE "." COMPAT_SCHEMA "."

enum macro_kind {
    MACRO_HELPER,           /* for the other macros and the rewriter alone */
    MACRO_RELATION,         /* a table or view of the catalog */
    MACRO_CATALOG_FUNCTION, /* takes objects by their OIDs */
    MACRO_FUNCTION,         /* any other function that DuckDB lacks */
    MACRO_OVERRIDE,         /* means something else in DuckDB, so is for catalog queries alone */
};

enum {
    MACRO_NAME_SIZE = 64,
    MACROS_MAX = 512
};

struct macro {
    char name[MACRO_NAME_SIZE];
    enum macro_kind kind;
    size_t number; /* below MACROS_MAX */
    struct lexer body;
    bool is_listing;
    listing_set listings; /* that a call of it reads */
};

/* The macro called `prefix` + `name`, in any letter case, or NULL. */
const struct macro *macro_find(const char *prefix, struct token name);

#endif
