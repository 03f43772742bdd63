#include "pg/format.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pg/shortest.h"

#define TEN_TO_THE_19 UINT64_C(10000000000000000000)

static const char digit_pairs[] = "00010203040506070809101112131415161718192021222324"
                                  "25262728293031323334353637383940414243444546474849"
                                  "50515253545556575859606162636465666768697071727374"
                                  "75767778798081828384858687888990919293949596979899";

static inline char *put_text(char *out, const char *text)
{
    return mempcpy(out, text, strlen(text));
}

static inline char *put_pair(char *out, uint32_t value)
{
    return mempcpy(out, &digit_pairs[2 * value], 2);
}

/* Exactly `count` digits, with leading zeros. */
static inline char *put_digits(char *out, uint64_t value, int count)
{
    char *at = out + count;
    for (; at - out >= 2; value /= 100)
        put_pair(at -= 2, value % 100);
    if (at > out)
        *out = (char)('0' + value);
    return out + count;
}

static inline int count_digits(uint64_t value)
{
    int count = 1;
    for (; value >= 10000; value /= 10000)
        count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

static inline char *put_padded(char *out, uint64_t value, int least)
{
    int count = count_digits(value);
    return put_digits(out, value, count > least ? count : least);
}

static inline uint64_t magnitude_of(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

char *pg_format_integer(char *out, int64_t value)
{
    *out = '-';
    return put_padded(out + (value < 0), magnitude_of(value), 1);
}

static char *put_wide(char *out, unsigned __int128 value, int least)
{
    if (value <= UINT64_MAX)
        return put_padded(out, (uint64_t)value, least);
    out = put_wide(out, value / TEN_TO_THE_19, least - 19);
    return put_digits(out, (uint64_t)(value % TEN_TO_THE_19), 19);
}

/* Puts a decimal point before the last `count` digits, if there are any. */
static char *insert_point(char *end, size_t count)
{
    if (count == 0)
        return end;
    char *point = end - count;
    memmove(point + 1, point, count);
    *point = '.';
    return end + 1;
}

char *pg_format_unsigned(char *out, unsigned __int128 value)
{
    return put_wide(out, value, 1);
}

char *pg_format_decimal(char *out, __int128 value, unsigned scale)
{
    unsigned __int128 magnitude = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    *out = '-';
    return insert_point(put_wide(out + (value < 0), magnitude, (int)scale + 1), scale);
}

/* Like %g: with an exponent if that is below -4 or reaches `precision`. */
static char *put_shortest(char *out, struct shortest number, int precision)
{
    int count = count_digits(number.digits);
    int exponent = number.exponent + count - 1;
    if (exponent < -4 || exponent >= precision) {
        out = insert_point(put_digits(out, number.digits, count), (size_t)count - 1);
        out = put_text(out, exponent < 0 ? "e-" : "e+");
        return put_padded(out, (uint64_t)abs(exponent), 2);
    }
    if (number.exponent >= 0)
        return put_digits(put_digits(out, number.digits, count), 0, number.exponent);
    return insert_point(put_padded(out, number.digits, 1 - number.exponent),
                        (size_t)-number.exponent);
}

static char *put_real(char *out, double value, int precision)
{
    if (isnan(value))
        return put_text(out, "NaN");
    if (signbit(value))
        *out++ = '-';
    if (isinf(value))
        return put_text(out, "Infinity");
    if (value == 0)
        return put_text(out, "0");
    return put_shortest(
        out, precision == FLT_DIG ? shortest_of_float((float)value) : shortest_of_double(value),
        precision);
}

char *pg_format_float(char *out, float value)
{
    return put_real(out, value, FLT_DIG);
}

char *pg_format_double(char *out, double value)
{
    return put_real(out, value, DBL_DIG);
}

static char *put_hex(char *out, uint64_t value, int count)
{
    for (int shift = 4 * (count - 1); shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[value >> shift & 15];
    return out;
}

char *pg_format_uuid(char *out, uint64_t high, uint64_t low)
{
    out = put_text(put_hex(out, high >> 32, 8), "-");
    out = put_text(put_hex(out, high >> 16, 4), "-");
    out = put_text(put_hex(out, high, 4), "-");
    out = put_text(put_hex(out, low >> 48, 4), "-");
    return put_hex(out, low, 12);
}

char *pg_format_infinity(char *out, bool negative)
{
    return put_text(out, negative ? "-infinity" : "infinity");
}

/* The proleptic Gregorian date. Years are counted from March, which puts the leap day last, in
 * eras of 400 years. */
static inline char *put_date(char *out, int64_t days, bool *before_christ)
{
    enum {
        DAYS_PER_ERA = 146097,
        DAYS_PER_FOUR_YEARS = 1461,
        DAYS_BEFORE_1970 = 719468
    };
    int64_t era = floor_divide(days + DAYS_BEFORE_1970, DAYS_PER_ERA);
    uint32_t quarter_days = 4 * (uint32_t)(days + DAYS_BEFORE_1970 - era * DAYS_PER_ERA) + 3;
    uint32_t century = quarter_days / DAYS_PER_ERA;
    uint32_t in_century = quarter_days % DAYS_PER_ERA | 3;
    uint32_t day_of_year = in_century % DAYS_PER_FOUR_YEARS / 4;
    uint32_t month = (5 * day_of_year + 2) / 153;
    uint32_t day = day_of_year - (153 * month + 2) / 5 + 1;
    int64_t year = 400 * era + 100 * century + in_century / DAYS_PER_FOUR_YEARS + (month >= 10);

    *before_christ = year <= 0;
    uint32_t shown = (uint32_t)(year <= 0 ? 1 - year : year);
    out = shown < 10000 ? put_pair(put_pair(out, shown / 100), shown % 100)
                        : put_padded(out, shown, 4);
    out = put_pair(put_text(out, "-"), month < 10 ? month + 3 : month - 9);
    return put_pair(put_text(out, "-"), day);
}

char *pg_format_date(char *out, int64_t days)
{
    bool before_christ;
    out = put_date(out, days, &before_christ);
    return before_christ ? put_text(out, " BC") : out;
}

/* What follows the hours. */
static inline char *put_minutes(char *out, uint32_t seconds, uint32_t nanoseconds)
{
    out = put_pair(put_text(out, ":"), seconds / 60);
    out = put_pair(put_text(out, ":"), seconds % 60);
    if (nanoseconds == 0)
        return out;
    out = put_digits(put_text(out, "."), nanoseconds, 9);
    while (out[-1] == '0')
        out--;
    return out;
}

static char *put_offset(char *out, int32_t offset, bool with_minutes)
{
    uint32_t seconds = (uint32_t)abs(offset);
    *out++ = offset < 0 ? '-' : '+';
    out = put_pair(out, seconds / 3600);
    if (with_minutes || seconds % 3600 != 0)
        out = put_pair(put_text(out, ":"), seconds / 60 % 60);
    if (seconds % 60 != 0)
        out = put_pair(put_text(out, ":"), seconds % 60);
    return out;
}

static inline char *put_time(char *out, uint32_t seconds, const struct pg_clock *clock,
                             bool for_json)
{
    out = put_minutes(put_pair(out, seconds / 3600), seconds % 3600, clock->nanoseconds);
    return clock->zoned ? put_offset(out, clock->offset, for_json) : out;
}

char *pg_format_time(char *out, const struct pg_clock *clock)
{
    return put_time(out, (uint32_t)clock->seconds, clock, false);
}

char *pg_format_timestamp(char *out, const struct pg_clock *clock, bool for_json,
                          struct pg_date_memo *memo)
{
    int64_t days = floor_divide(clock->seconds, SECONDS_PER_DAY);
    if (memo->length == 0 || memo->days != days) {
        memo->length = (uint8_t)(put_date(memo->text, days, &memo->before_christ) - memo->text);
        memo->days = days;
    }
    out = (char *)memcpy(out, memo->text, sizeof memo->text) + memo->length;
    *out++ = for_json ? 'T' : ' ';
    out = put_time(out, (uint32_t)(clock->seconds - days * SECONDS_PER_DAY), clock, for_json);
    return memo->before_christ ? put_text(out, " BC") : out;
}

char *pg_format_interval(char *out, int32_t months, int32_t days, int64_t microseconds)
{
    static const char *const units[] = {" year", " mon", " day"};
    const int32_t counts[] = {months / 12, months % 12, days};
    const char *start = out;
    bool after_negative = false;

    for (size_t i = 0; i < 3; i++) {
        if (counts[i] == 0)
            continue;
        if (after_negative && counts[i] > 0)
            *out++ = '+';
        out = put_text(pg_format_integer(out, counts[i]), units[i]);
        out = put_text(out, counts[i] == 1 ? " " : "s ");
        after_negative = counts[i] < 0;
    }
    if (microseconds == 0 && out > start)
        return out - 1;

    uint64_t seconds = magnitude_of(microseconds) / MICROS_PER_SECOND;
    uint32_t fraction = (uint32_t)(magnitude_of(microseconds) % MICROS_PER_SECOND);
    if (microseconds < 0 || after_negative)
        *out++ = microseconds < 0 ? '-' : '+';
    return put_minutes(put_padded(out, seconds / 3600, 2), seconds % 3600, fraction * 1000);
}
