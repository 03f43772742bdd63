/* session/time_zone.h - the values of TimeZone that are offsets.
 *
 * PostgreSQL reads GMT+2 as POSIX does, two hours west of Greenwich, and pgjdbc relies on that.
 * DuckDB reads it as two hours east. A bare number or an interval counts east in both. */
#ifndef BROOD_SESSION_TIME_ZONE_H
#define BROOD_SESSION_TIME_ZONE_H

#include "base/macros.h"

/* As SHOW prints it; NULL if it is not an offset. The caller frees it. */
MUST_USE char *time_zone_spell_offset(const char *value);

/* DuckDB's name for a spelled offset; NULL for any other text. The caller frees it. */
MUST_USE char *time_zone_for_engine(const char *spelled);

#endif
