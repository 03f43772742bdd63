/* usage/redact.h - taking secrets out of what the history keeps. */
#ifndef BROOD_USAGE_REDACT_H
#define BROOD_USAGE_REDACT_H

#include "base/macros.h"

/* The caller frees what these return. */

/* Masks Brood's tokens, and the token in a share's URL. */
MUST_USE char *redact_text(const char *text);

/* The same, and every string that follows a word such as SECRET or PASSWORD. */
MUST_USE char *redact_sql(const char *sql);

#endif
