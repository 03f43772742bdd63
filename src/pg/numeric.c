#include "pg/numeric.h"

#include "pg/format.h"
#include "pg/scan.h"

/* The binary form is a list of groups of four digits, aligned at the point. */
enum {
    GROUP_DIGITS = 4,
    GROUP_BASE = 10000,
    MAX_INTEGER_DIGITS = 131072,
    MAX_SCALE = 16383,

    SIGN_PLUS = 0x0000,
    SIGN_MINUS = 0x4000,
    SIGN_NAN = 0xC000,
    SIGN_INFINITY = 0xD000,
    SIGN_MINUS_INFINITY = 0xF000,
};

/* The digit that counts 10 to the power of `power`. */
static unsigned digit_at(const struct pg_numeric *number, int64_t power)
{
    int64_t place = power - number->exponent;
    if (place >= number->whole_count || place < -number->fraction_count)
        return 0;
    return (unsigned)(place >= 0 ? number->whole[number->whole_count - 1 - place]
                                 : number->fraction[-1 - place]) -
           '0';
}

static void measure(struct pg_numeric *number)
{
    int64_t high = number->whole_count + number->exponent;
    int64_t low = number->exponent - number->fraction_count;
    number->written_scale = MAX(0, -low);
    while (high > low && digit_at(number, high - 1) == 0)
        high--;
    if (high == low) {
        number->negative = false;
        return;
    }
    while (digit_at(number, low) == 0)
        low++;
    number->integer_digits = MAX(0, high);
    number->needed_scale = MAX(0, -low);
}

bool pg_numeric_parse(struct reader text, struct pg_numeric *number)
{
    bool negative = scan_minus(&text);
    struct reader whole = scan_while(&text, is_digit);
    struct reader fraction =
        scan_accept(&text, '.') ? scan_while(&text, is_digit) : (struct reader){0};
    *number = (struct pg_numeric){.negative = negative,
                                  .whole = whole.next,
                                  .whole_count = (int64_t)whole.left,
                                  .fraction = fraction.next,
                                  .fraction_count = (int64_t)fraction.left};
    if (scan_accept(&text, 'e') || scan_accept(&text, 'E')) {
        int sign = scan_minus(&text) ? -1 : 1;
        if (!is_digit(scan_peek(&text)))
            return false;
        number->exponent = sign * (int64_t)scan_value(scan_while(&text, is_digit), INT32_MAX);
    }
    if (text.left || whole.left + fraction.left == 0)
        return false;
    measure(number);
    return number->integer_digits <= MAX_INTEGER_DIGITS && number->written_scale <= MAX_SCALE;
}

void pg_numeric_add_text(struct buffer *out, const struct pg_numeric *number)
{
    if (number->negative)
        buffer_add_u8(out, '-');
    for (int64_t power = MAX(0, number->integer_digits - 1); power >= -number->written_scale;
         power--) {
        if (power == -1)
            buffer_add_u8(out, '.');
        buffer_add_u8(out, (uint8_t)('0' + digit_at(number, power)));
    }
}

static uint16_t group_at(const struct pg_numeric *number, int64_t weight)
{
    unsigned group = 0;
    for (int place = GROUP_DIGITS - 1; place >= 0; place--)
        group = group * 10 + digit_at(number, weight * GROUP_DIGITS + place);
    return (uint16_t)group;
}

static void add_header(struct buffer *out, int64_t groups, int64_t weight, bool negative,
                       int64_t scale)
{
    buffer_add_u16(out, (uint16_t)groups);
    buffer_add_u16(out, (uint16_t)(groups > 0 ? weight : 0));
    buffer_add_u16(out, negative ? SIGN_MINUS : SIGN_PLUS);
    buffer_add_u16(out, (uint16_t)scale);
}

void pg_numeric_add_binary(struct buffer *out, const struct pg_numeric *number)
{
    int64_t first = floor_divide(number->integer_digits - 1, GROUP_DIGITS);
    int64_t last = floor_divide(-number->needed_scale, GROUP_DIGITS);
    while (first >= last && group_at(number, first) == 0)
        first--;
    while (first >= last && group_at(number, last) == 0)
        last++;

    add_header(out, first - last + 1, first, number->negative, number->written_scale);
    for (int64_t weight = first; weight >= last; weight--)
        buffer_add_u16(out, group_at(number, weight));
}

/* Removes the last digits and returns them. Dividing 128 bits takes many times as long. */
static inline uint16_t take_digits(unsigned __int128 *value, unsigned power_of_ten)
{
    unsigned __int128 whole = *value;
    *value = whole > UINT64_MAX ? whole / power_of_ten : (uint64_t)whole / power_of_ten;
    return (uint16_t)(whole - *value * power_of_ten);
}

void pg_numeric_add_scaled(struct buffer *out, bool negative, unsigned __int128 magnitude,
                           unsigned scale)
{
    static const unsigned powers[] = {1, 10, 100, 1000, GROUP_BASE};
    uint16_t groups[11]; /* from the last: 39 digits, wherever the point is */
    int64_t count = 0, skipped = 0;
    unsigned spare = scale % GROUP_DIGITS;
    if (spare)
        groups[count++] = take_digits(&magnitude, powers[spare]) * powers[GROUP_DIGITS - spare];
    int64_t after_point = count + scale / GROUP_DIGITS;
    while (magnitude > 0)
        groups[count++] = take_digits(&magnitude, GROUP_BASE);
    while (skipped < count && groups[skipped] == 0)
        skipped++;

    add_header(out, count - skipped, count - 1 - after_point, negative, scale);
    while (count > skipped)
        buffer_add_u16(out, groups[--count]);
}

static bool add_special(struct buffer *out, uint16_t sign)
{
    if (sign != SIGN_NAN && sign != SIGN_INFINITY && sign != SIGN_MINUS_INFINITY)
        return false;
    buffer_add_text(out, sign == SIGN_NAN        ? "NaN"
                         : sign == SIGN_INFINITY ? "Infinity"
                                                 : "-Infinity");
    return true;
}

bool pg_numeric_binary_to_text(struct reader *in, struct buffer *out)
{
    uint16_t count = reader_u16(in);
    int16_t weight = (int16_t)reader_u16(in);
    uint16_t sign = reader_u16(in);
    uint16_t scale = reader_u16(in);
    if (sign != SIGN_PLUS && sign != SIGN_MINUS)
        return add_special(out, sign);

    struct buffer digits = {0};
    bool ok = scale <= MAX_SCALE && in->left == 2 * (size_t)count;
    for (uint16_t i = 0; ok && i < count; i++) {
        uint16_t group = reader_u16(in);
        ok = group < GROUP_BASE;
        for (unsigned unit = 1000; unit > 0; unit /= 10)
            buffer_add_u8(&digits, (uint8_t)('0' + group / unit % 10));
    }
    if (ok) {
        struct pg_numeric number = {.negative = sign == SIGN_MINUS,
                                    .whole = digits.data,
                                    .whole_count = (int64_t)digits.length,
                                    .exponent = GROUP_DIGITS * (weight + 1 - count)};
        measure(&number);
        number.written_scale = MAX(scale, number.needed_scale);
        pg_numeric_add_text(out, &number);
    }
    buffer_free(&digits);
    return ok;
}
