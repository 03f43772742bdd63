/* pg/interval.h - reads an interval as Postgres does. */
#ifndef BROOD_PG_INTERVAL_H
#define BROOD_PG_INTERVAL_H

#include "base/macros.h"
#include "base/reader.h"

/* Wide enough for any text to add up without overflow. The caller checks the range. */
struct pg_interval {
    __int128 months;
    __int128 days;
    __int128 microseconds;
};

/* Takes "1 year -2 mons +04:05:06.5 ago", "1-2 3 4:05" and "P1Y2M3DT4H". */
MUST_USE bool pg_interval_parse(struct reader text, struct pg_interval *sum);

#endif
