#include "pg/plain.h"

#include "pg/format.h"
#include "pg/scan.h"

#define DATE_LENGTH      (sizeof "2026-03-01" - 1)
#define DAYS_BEFORE_1970 719162 /* from the year 1 on */

static const int64_t powers_of_ten[] = {
    1,           10,           100,           1000,           10000,
    100000,      1000000,      10000000,      100000000,      1000000000,
    10000000000, 100000000000, 1000000000000, 10000000000000, 100000000000000,
};

/* Appends the digits that come next to `*value`, up to `most` of them. Returns how many. */
static size_t take_digits(struct reader *text, size_t most, int64_t *value)
{
    size_t count = 0;
    for (most = MIN(most, text->left); count < most && is_digit(text->next[count]); count++)
        *value = *value * 10 + (text->next[count] - '0');
    reader_take(text, count);
    return count;
}

/* Returns 0 if there is none. */
static size_t take_whole(struct reader *text, size_t most, int64_t *value)
{
    *value = 0;
    return take_digits(text, scan_peek(text) == '0' ? 1 : most, value);
}

bool pg_plain_integer(struct reader text, int64_t *value)
{
    bool is_negative = scan_accept(&text, '-');
    bool ok = take_whole(&text, 18, value) && !text.left;
    *value = is_negative ? -*value : *value;
    return ok;
}

/* Both the digits and the power of ten are exact as doubles, so the division rounds correctly. */
bool pg_plain_double(struct reader text, double *value)
{
    int64_t digits;
    size_t scale = 0;
    bool is_negative = scan_accept(&text, '-');
    size_t whole = take_whole(&text, 15, &digits);
    if (!whole || (scan_accept(&text, '.') && !(scale = take_digits(&text, 15 - whole, &digits))))
        return false;
    *value = (double)digits / (double)powers_of_ten[scale] * (is_negative ? -1 : 1);
    return !text.left;
}

/* The two digits at `at`, or a number that is too large for any field. */
static int two_digits(const char *at)
{
    return is_digit(at[0]) && is_digit(at[1]) ? (at[0] - '0') * 10 + (at[1] - '0') : 10000;
}

bool pg_plain_date(struct reader text, int32_t *days)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const char *at = text.next;
    if (text.left != DATE_LENGTH || at[4] != '-' || at[7] != '-')
        return false;
    int year = two_digits(at) * 100 + two_digits(at + 2);
    int month = two_digits(at + 5);
    int day = two_digits(at + 8);
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1)
        return false;

    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    int day_of_year = days_before[month - 1] + (is_leap && month > 2) + day;
    int past = year - 1;
    *days = past * 365 + past / 4 - past / 100 + past / 400 + day_of_year - DAYS_BEFORE_1970 - 1;
    return day_of_year <= days_before[month] + (is_leap && month > 1);
}

bool pg_plain_timestamp(struct reader text, int64_t *micros)
{
    int32_t days;
    const char *date = reader_take(&text, DATE_LENGTH);
    const char *at = reader_take(&text, strlen(" 12:00:00"));
    if (!at || !pg_plain_date(reader_of(date, DATE_LENGTH), &days) ||
        (at[0] != ' ' && at[0] != 'T') || at[3] != ':' || at[6] != ':')
        return false;
    int64_t hour = two_digits(at + 1);
    int64_t minute = two_digits(at + 4);
    int64_t second = two_digits(at + 7);
    int64_t fraction = 0;
    size_t scale = 0;
    if (scan_accept(&text, '.') && !(scale = take_digits(&text, 6, &fraction)))
        return false;
    *micros = (days * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND +
              fraction * powers_of_ten[6 - scale];
    return hour < 24 && minute < 60 && second < 60 && !text.left;
}
