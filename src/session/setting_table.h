/* session/setting_table.h - every setting that a session has: PostgreSQL's, Brood's, and those of
 * DuckDB's that affect no other session. */
#ifndef BROOD_SESSION_SETTING_TABLE_H
#define BROOD_SESSION_SETTING_TABLE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct error;

enum setting_type {
    SETTING_TEXT,
    SETTING_BOOL,
    SETTING_INTEGER,
    SETTING_DURATION, /* a bare number counts milliseconds */
    SETTING_CHOICE,
};

enum {
    SETTING_REPORTED = 1,     /* in ParameterStatus */
    SETTING_FIXED = 2,        /* can be set only to the value that it has */
    SETTING_AT_START = 4,     /* the same, once the session has started */
    SETTING_ENGINE = 8,       /* DuckDB's option of that name follows it */
    SETTING_TRANSACTION = 16, /* lasts one transaction, and starts as default_<name> */
};

struct setting {
    const char *name;
    const char *boot; /* NULL: DuckDB's default */
    enum setting_type type;
    unsigned flags;
    const char *category;
    const char *description;
    const char *choices; /* with a comma after each */

    /* Optional: returns the value as it is kept, or NULL if it is not supported. */
    const char *(*spell)(const char *value);
};

extern const struct setting setting_table[];
extern const size_t setting_table_size;

/* In any letter case. NULL if there is none. */
const struct setting *setting_find(const char *name);

/* Checks a value and returns it as SHOW prints it. The caller frees it. */
MUST_USE char *setting_spell(const struct setting *setting, const char *value, struct error *err);

#endif
