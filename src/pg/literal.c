#include "pg/literal.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "pg/interval.h"
#include "pg/numeric.h"
#include "pg/scan.h"
#include "pg/types.h"

enum verdict {
    KEPT,
    REWRITTEN,
    BAD_SYNTAX,
    OUT_OF_RANGE,
};

static bool is_temporal(uint32_t oid)
{
    return oid >= OID_DATE && oid <= OID_TIMETZ;
}

/* How much of a value a message shows. It ends between UTF-8 characters. */
static int shown_length(struct reader text)
{
    size_t length = MIN(text.left, 200);
    while (length > 0 && length < text.left && (text.next[length] & 0xC0) == 0x80)
        length--;
    return (int)length;
}

bool pg_literal_fail_syntax(uint32_t oid, struct reader text, struct error *err)
{
    const struct pg_type_info *type = pg_type_find(oid);
    if (type->oid != oid)
        return error_set(err, SQLSTATE_INVALID_TEXT, "malformed array literal: \"%.*s\"",
                         shown_length(text), text.next);
    return error_set(
        err, is_temporal(oid) ? SQLSTATE_INVALID_DATETIME_FORMAT : SQLSTATE_INVALID_TEXT,
        "invalid input syntax for type %s: \"%.*s\"", type->name, shown_length(text), text.next);
}

bool pg_literal_fail_range(uint32_t oid, struct reader text, struct error *err)
{
    return error_set(err,
                     is_temporal(oid) ? SQLSTATE_DATETIME_OVERFLOW : SQLSTATE_NUMERIC_OUT_OF_RANGE,
                     "value \"%.*s\" is out of range for type %s", shown_length(text), text.next,
                     pg_type_find(oid)->name);
}

static enum verdict adapt_bool(struct reader text, struct buffer *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; text.left && !scan_is(text, "o") && i < COUNT_OF(words); i++) {
        if (text.left <= strlen(words[i]) && strncasecmp(text.next, words[i], text.left) == 0) {
            buffer_add_u8(out, i % 2 ? 't' : 'f');
            return REWRITTEN;
        }
    }
    return BAD_SYNTAX;
}

static enum verdict adapt_integer(struct reader text)
{
    scan_minus(&text);
    return scan_while(&text, is_digit).left && !text.left ? KEPT : BAD_SYNTAX;
}

static enum verdict adapt_numeric(struct reader text, struct buffer *out)
{
    struct pg_numeric number;
    if (!pg_numeric_parse(text, &number))
        return BAD_SYNTAX;
    if (number.exponent == 0)
        return KEPT;
    pg_numeric_add_text(out, &number);
    return REWRITTEN;
}

/* DuckDB would turn what is too large into infinity, and what is too small into zero. */
static enum verdict adapt_float(struct reader text, bool single, struct buffer *scratch)
{
    if (text.left < FLT_MAX_10_EXP && !memchr(text.next, 'e', text.left) &&
        !memchr(text.next, 'E', text.left))
        return KEPT;
    buffer_add(scratch, text.next, text.left);
    const char *digits = buffer_text(scratch);
    errno = 0;
    double value = single ? strtof(digits, NULL) : strtod(digits, NULL);
    return errno == ERANGE && (value == 0 || isinf(value)) ? OUT_OF_RANGE : KEPT;
}

static enum verdict adapt_hex(struct reader text, struct buffer *out)
{
    while (scan_while(&text, is_space), text.left) {
        int high = hex_value((char)reader_u8(&text));
        int low = hex_value((char)reader_u8(&text));
        if (high < 0 || low < 0)
            return BAD_SYNTAX;
        buffer_add_u8(out, (uint8_t)(high << 4 | low));
    }
    return REWRITTEN;
}

static enum verdict adapt_bytea(struct reader text, struct buffer *out)
{
    struct reader hex = text;
    if (scan_accept(&hex, '\\') && scan_accept(&hex, 'x'))
        return adapt_hex(hex, out);

    while (text.left) {
        unsigned byte = reader_u8(&text);
        if (byte == '\\' && !scan_accept(&text, '\\')) {
            byte = 0;
            for (int i = 0; i < 3; i++) {
                unsigned digit = reader_u8(&text) - (unsigned)'0';
                if (digit > (i == 0 ? 3 : 7))
                    return BAD_SYNTAX;
                byte = byte * 8 + digit;
            }
        }
        buffer_add_u8(out, (uint8_t)byte);
    }
    return REWRITTEN;
}

static bool is_in_date(char byte)
{
    return is_digit(byte) || byte == '-' || byte == '/';
}

static bool is_in_time(char byte)
{
    return is_digit(byte) || byte == ':' || byte == '.';
}

static bool is_in_offset(char byte)
{
    return is_in_time(byte) || byte == '+' || byte == '-';
}

static bool is_in_word(char byte)
{
    return !is_space(byte);
}

struct datetime {
    struct reader date, time, zone;
    bool before_christ;
};

/* A date, a time, a zone and an era, each of them optional. */
static bool split_datetime(struct reader text, struct datetime *parts)
{
    *parts = (struct datetime){0};
    struct reader ahead = text;
    size_t first_digits = scan_while(&ahead, is_digit).left;
    if (scan_peek(&ahead) != ':') {
        if (first_digits < 3) /* the order of 01-02-03 is anyone's guess */
            return false;
        parts->date = scan_while(&text, is_in_date);
        if (!scan_accept(&text, 'T'))
            scan_while(&text, is_space);
    }
    while (text.left) {
        bool is_time = !parts->time.left && is_digit(scan_peek(&text));
        struct reader word = scan_while(&text, is_time ? is_in_time : is_in_word);
        if (is_time)
            parts->time = word;
        else if (scan_is(word, "BC") || scan_is(word, "(BC)") || scan_is(word, "AD"))
            parts->before_christ = !scan_is(word, "AD");
        else if (!parts->zone.left)
            parts->zone = word;
        else
            return false;
        scan_while(&text, is_space);
    }
    return true;
}

/* The usual spelling, which DuckDB reads as it is: 2026-03-01 12:00:00.25+02 or a start of it. */
static bool is_plain_datetime(struct reader text)
{
    if (text.left < 10 || text.next[4] != '-' || text.next[7] != '-')
        return false;
    reader_take(&text, 10);
    if ((scan_accept(&text, ' ') || scan_accept(&text, 'T')) && is_digit(scan_peek(&text)))
        scan_while(&text, is_in_offset);
    return text.left == 0;
}

/* Each is one offset, as in PostgreSQL. To DuckDB, PST has summer time and BST is Dhaka's. */
static struct reader resolve_abbreviation(struct reader zone)
{
    static const char *const offsets[][2] = {
        {"Z", "+00"},    {"UTC", "+00"}, {"GMT", "+00"},  {"BST", "+01"}, {"CET", "+01"},
        {"CEST", "+02"}, {"EET", "+02"}, {"EEST", "+03"}, {"JST", "+09"}, {"EST", "-05"},
        {"EDT", "-04"},  {"CST", "-06"}, {"CDT", "-05"},  {"MST", "-07"}, {"MDT", "-06"},
        {"PST", "-08"},  {"PDT", "-07"}, {"HST", "-10"},
    };
    for (size_t i = 0; zone.left && i < COUNT_OF(offsets); i++) {
        if (scan_is(zone, offsets[i][0]))
            return reader_of(offsets[i][1], strlen(offsets[i][1]));
    }
    return zone;
}

static enum verdict adapt_datetime(uint32_t oid, struct reader text, struct buffer *out)
{
    struct datetime parts;
    if (is_plain_datetime(text) || is_letter(scan_peek(&text)) || scan_is(text, "-infinity"))
        return KEPT;
    if (scan_is(text, "+infinity")) {
        buffer_add_text(out, "infinity");
        return REWRITTEN;
    }
    if (!split_datetime(text, &parts))
        return BAD_SYNTAX;

    /* DuckDB ignores or misreads any other word after the time, such as PM, IST or GMT+2. */
    struct reader zone = resolve_abbreviation(parts.zone);
    bool is_named = zone.left && !is_in_offset(*zone.next);
    if (is_named && (oid == OID_TIMETZ || !memchr(zone.next, '/', zone.left)))
        return BAD_SYNTAX;

    if (parts.date.left) {
        buffer_add(out, parts.date.next, parts.date.left);
        buffer_add_text(out, parts.before_christ ? " (BC)" : "");
        if (oid == OID_DATE)
            return REWRITTEN;
        buffer_add_text(out, parts.time.left ? " " : " 00:00");
    }
    buffer_add(out, parts.time.next, parts.time.left);
    if (parts.time.left <= strlen("00:00"))
        buffer_add_text(out, ":00");
    if (oid == OID_TIMESTAMPTZ || oid == OID_TIMETZ) {
        buffer_add_text(out, is_named ? " " : "");
        buffer_add(out, zone.next, zone.left);
    }
    return REWRITTEN;
}

static enum verdict adapt_interval(struct reader text, struct buffer *out)
{
    struct pg_interval sum;
    if (!pg_interval_parse(text, &sum))
        return BAD_SYNTAX;
    if (sum.months != (int32_t)sum.months || sum.days != (int32_t)sum.days ||
        sum.microseconds != (int64_t)sum.microseconds)
        return OUT_OF_RANGE;
    buffer_printf(out, "%d months %d days %" PRId64 " microseconds", (int)sum.months, (int)sum.days,
                  (int64_t)sum.microseconds);
    return REWRITTEN;
}

static enum verdict adapt(uint32_t oid, struct reader *text, struct buffer *out)
{
    if (oid == OID_BYTEA)
        return adapt_bytea(*text, out);
    if (oid == OID_TEXT || oid == OID_JSON)
        return KEPT;

    *text = scan_trim(*text);
    switch (oid) {
    case OID_BOOL:
        return adapt_bool(*text, out);
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
        return adapt_integer(*text);
    case OID_NUMERIC:
        return adapt_numeric(*text, out);
    case OID_FLOAT4:
    case OID_FLOAT8:
        return adapt_float(*text, oid == OID_FLOAT4, out);
    case OID_INTERVAL:
        return adapt_interval(*text, out);
    default:
        if (is_temporal(oid))
            return adapt_datetime(oid, *text, out);
        return text->left ? KEPT : BAD_SYNTAX; /* DuckDB would make a bit out of nothing */
    }
}

bool pg_literal_adapt(uint32_t oid, struct reader *text, struct buffer *scratch, struct error *err)
{
    scratch->length = 0;
    switch (adapt(oid, text, scratch)) {
    case BAD_SYNTAX:
        return pg_literal_fail_syntax(oid, *text, err);
    case OUT_OF_RANGE:
        return pg_literal_fail_range(oid, *text, err);
    case REWRITTEN:
        *text = reader_of(scratch->data, scratch->length);
        return true;
    default:
        return true;
    }
}
