/* pg/format.h - numbers, dates and times, spelled as Postgres spells them with DateStyle ISO and
 * IntervalStyle postgres. Each function writes at most PG_FORMAT_SIZE bytes at `out`, adds no NUL,
 * and returns the end. */
#ifndef BROOD_PG_FORMAT_H
#define BROOD_PG_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#define PG_FORMAT_SIZE 96

#define SECONDS_PER_DAY   INT64_C(86400)
#define MICROS_PER_SECOND INT64_C(1000000)
#define NANOS_PER_SECOND  INT64_C(1000000000)

/* Binary dates count from 2000-01-01; everything here counts from 1970-01-01. */
#define PG_EPOCH_DAYS 10957

char *pg_format_integer(char *out, int64_t value);
char *pg_format_unsigned(char *out, unsigned __int128 value);

/* `value` divided by 10 to the power of `scale`, which is at most 38. */
char *pg_format_decimal(char *out, __int128 value, unsigned scale);
char *pg_format_float(char *out, float value);
char *pg_format_double(char *out, double value);
char *pg_format_uuid(char *out, uint64_t high, uint64_t low);

/* A reading of a clock: a time of day, or a timestamp in local time. */
struct pg_clock {
    int64_t seconds;
    uint32_t nanoseconds;
    bool zoned;
    int32_t offset; /* in seconds east of Greenwich */
};

/* Rounds towards minus infinity. `divisor` is positive. */
static inline int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

/* From a count of units, of which `per_second` make a second. */
static inline struct pg_clock pg_clock_of(int64_t count, int64_t per_second)
{
    int64_t rest = count % per_second;
    rest += rest < 0 ? per_second : 0;
    return (struct pg_clock){.seconds = floor_divide(count, per_second),
                             .nanoseconds = (uint32_t)(rest * (NANOS_PER_SECOND / per_second))};
}

char *pg_format_infinity(char *out, bool negative);
char *pg_format_date(char *out, int64_t days);
char *pg_format_time(char *out, const struct pg_clock *clock);

/* Neighbouring timestamps mostly fall on the same day. A zeroed memo is empty. */
struct pg_date_memo {
    int64_t days;
    char text[16];
    uint8_t length;
    bool before_christ;
};

/* `for_json` picks the spelling of to_json(): a T, and minutes in every offset. */
char *pg_format_timestamp(char *out, const struct pg_clock *clock, bool for_json,
                          struct pg_date_memo *memo);
char *pg_format_interval(char *out, int32_t months, int32_t days, int64_t microseconds);

#endif
