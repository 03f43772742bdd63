#include "pg/interval.h"

#include "pg/format.h"
#include "pg/scan.h"

#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR   (60 * MICROS_PER_MINUTE)
#define MICROS_PER_DAY    (24 * MICROS_PER_HOUR)
#define DAYS_PER_MONTH    30

/* Quantities are fixed-point numbers, in these parts of one. */
#define ONE INT64_C(1000000000000000)

enum {
    YEAR,
    MONTH,
    WEEK,
    DAY,
    HOUR,
    MINUTE,
    SECOND
};

/* Each name may also take a plural s. */
static const struct unit {
    const char *names[4];
    int64_t months;
    int64_t days;
    int64_t microseconds;
} units[] = {
    [YEAR] = {{"year", "yr", "y"}, .months = 12},
    [MONTH] = {{"month", "mon"}, .months = 1},
    [WEEK] = {{"week", "w"}, .days = 7},
    [DAY] = {{"day", "d"}, .days = 1},
    [HOUR] = {{"hour", "hr", "h"}, .microseconds = MICROS_PER_HOUR},
    [MINUTE] = {{"minute", "min", "m"}, .microseconds = MICROS_PER_MINUTE},
    [SECOND] = {{"second", "sec", "s"}, .microseconds = MICROS_PER_SECOND},
    {{"millisecond", "msecond", "msec", "ms"}, .microseconds = 1000},
    {{"microsecond", "usecond", "usec", "us"}, .microseconds = 1},
    {{"quarter"}, .months = 3},
    {{"decade", "dec"}, .months = 120},
    {{"century", "centuries", "cent", "c"}, .months = 1200},
    {{"millennium", "millennia", "mil"}, .months = 12000},
};

static const struct unit *find_unit(struct reader word)
{
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        for (size_t i = 0; i < COUNT_OF(unit->names) && unit->names[i]; i++) {
            if (scan_is(word, unit->names[i]))
                return unit;
        }
    }
    bool plural = word.left > 2 && (word.next[word.left - 1] | 0x20) == 's' &&
                  (word.next[word.left - 2] | 0x20) != 's';
    return plural ? find_unit(reader_of(word.next, word.left - 1)) : NULL;
}

/* Digits with an optional fraction. */
static bool take_quantity(struct reader *text, __int128 *quantity)
{
    struct reader whole = scan_while(text, is_digit);
    struct reader fraction = scan_accept(text, '.') ? scan_while(text, is_digit) : reader_of("", 0);
    bool found = whole.left + fraction.left > 0;
    *quantity = (__int128)scan_value(whole, UINT64_MAX) * ONE;
    for (int64_t place = ONE / 10; place > 0 && fraction.left; place /= 10)
        *quantity += (reader_u8(&fraction) - '0') * place;
    return found;
}

static __int128 round_to_whole(__int128 quantity)
{
    return (quantity + (quantity < 0 ? -ONE : ONE) / 2) / ONE;
}

/* A fraction of years is rounded to months. Any other spills into the smaller fields. */
static void add(struct pg_interval *sum, __int128 quantity, const struct unit *unit)
{
    __int128 whole = quantity / ONE;
    __int128 fraction = quantity % ONE;
    sum->months += whole * unit->months;
    sum->days += whole * unit->days;
    sum->microseconds += whole * unit->microseconds;
    if (unit->months > 1) {
        sum->months += round_to_whole(fraction * unit->months);
        return;
    }
    __int128 days = fraction * (unit->months * DAYS_PER_MONTH + unit->days);
    sum->days += days / ONE;
    sum->microseconds +=
        round_to_whole(days % ONE * MICROS_PER_DAY + fraction * unit->microseconds);
}

/* What follows the first colon of hours:minutes[:seconds] or of minutes:seconds.fraction. */
static bool add_time(struct pg_interval *sum, struct reader *text, int sign, __int128 first)
{
    __int128 second, third = 0;
    if (first % ONE || !take_quantity(text, &second) || second >= 60 * ONE)
        return false;
    int unit = second % ONE ? MINUTE : HOUR;
    if (unit == HOUR && scan_accept(text, ':') &&
        (!take_quantity(text, &third) || third >= 61 * ONE))
        return false;
    add(sum, sign * first, &units[unit]);
    add(sum, sign * second, &units[unit + 1]);
    add(sum, sign * third, &units[SECOND]);
    return true;
}

static bool starts_with_time(struct reader text)
{
    scan_minus(&text);
    scan_while(&text, is_digit);
    return scan_accept(&text, ':');
}

static bool add_part(struct pg_interval *sum, struct reader *text)
{
    __int128 quantity, months;
    int sign = scan_minus(text) ? -1 : 1;
    scan_while(text, is_space);
    if (!take_quantity(text, &quantity))
        return false;
    if (scan_accept(text, ':'))
        return add_time(sum, text, sign, quantity);
    if (scan_accept(text, '-')) {
        if (!take_quantity(text, &months) || months >= 12 * ONE || quantity % ONE || months % ONE)
            return false;
        add(sum, sign * (12 * quantity + months), &units[MONTH]);
        return true;
    }

    scan_while(text, is_space);
    const struct unit *unit = !text->left               ? &units[SECOND]
                              : starts_with_time(*text) ? &units[DAY]
                                                        : find_unit(scan_while(text, is_letter));
    if (unit)
        add(sum, sign * quantity, unit);
    return unit;
}

/* What follows the P. */
static bool parse_iso(struct reader text, struct pg_interval *sum)
{
    bool in_time = false;
    do {
        in_time |= scan_accept(&text, 'T');
        __int128 quantity;
        int sign = scan_minus(&text) ? -1 : 1;
        if (!take_quantity(&text, &quantity))
            return false;
        const char *letters = in_time ? "HMS" : "YMWD";
        const char *letter = memchr(letters, reader_u8(&text), strlen(letters));
        if (!letter)
            return false;
        add(sum, sign * quantity, &units[(in_time ? HOUR : YEAR) + (letter - letters)]);
    } while (text.left);
    return true;
}

bool pg_interval_parse(struct reader text, struct pg_interval *sum)
{
    *sum = (struct pg_interval){0};
    if (text.left > 1024) /* which bounds the sums */
        return false;
    if (scan_accept(&text, 'P'))
        return parse_iso(text, sum);

    scan_accept(&text, '@');
    scan_while(&text, is_space);
    do {
        if (!add_part(sum, &text))
            return false;
        scan_accept(&text, ',');
        scan_while(&text, is_space);
    } while (text.left && !scan_is(text, "ago"));
    if (text.left)
        *sum = (struct pg_interval){-sum->months, -sum->days, -sum->microseconds};
    return true;
}
