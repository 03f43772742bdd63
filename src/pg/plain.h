/* pg/plain.h - the usual spellings of numbers and dates, read many times quicker than a cast can.
 *
 * Each function takes only a whole text that PostgreSQL and DuckDB both read as that very value.
 * When one returns false the text may still be valid, and is left to the general way. */
#ifndef BROOD_PG_PLAIN_H
#define BROOD_PG_PLAIN_H

#include "base/macros.h"
#include "base/reader.h"

/* -12: up to 18 digits, without a leading zero. */
MUST_USE bool pg_plain_integer(struct reader text, int64_t *value);

/* -12.5 or -12: up to 15 digits in all. */
MUST_USE bool pg_plain_double(struct reader text, double *value);

/* 2026-03-01, as days since 1970. */
MUST_USE bool pg_plain_date(struct reader text, int32_t *days);

/* 2026-03-01 12:00:00.25, perhaps with a T or no fraction, as microseconds since 1970. */
MUST_USE bool pg_plain_timestamp(struct reader text, int64_t *micros);

#endif
