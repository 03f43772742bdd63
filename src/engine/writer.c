#include "engine/writer.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "engine/zone.h"
#include "pg/binary.h"
#include "pg/escape.h"
#include "pg/format.h"
#include "pg/numeric.h"
#include "pg/types.h"

/* A TIMETZ holds microseconds above 24 bits that count down from the largest offset. */
enum {
    TIME_TZ_OFFSET_BITS = 24,
    TIME_TZ_MAX_OFFSET = 16 * 3600 - 1
};

void writer_clear(struct writer *writer)
{
    zone_free(writer->zone);
    writer->zone = NULL;
}

/* Reading values */

static inline struct pg_clock clock_at(const struct column *column, size_t slot, bool nanoseconds)
{
    int64_t count = COLUMN_VALUE(column, int64_t, slot);
    if (column->per_second == MICROS_PER_SECOND) /* a constant divisor is several times faster */
        return pg_clock_of(count, MICROS_PER_SECOND);

    if (column->kind == KIND_TIME_TZ) {
        struct pg_clock clock = pg_clock_of(count >> TIME_TZ_OFFSET_BITS, MICROS_PER_SECOND);
        clock.zoned = true;
        clock.offset = TIME_TZ_MAX_OFFSET - (int32_t)(count & ((1 << TIME_TZ_OFFSET_BITS) - 1));
        return clock;
    }
    struct pg_clock clock = pg_clock_of(count, column->per_second);
    if (!nanoseconds)
        clock.nanoseconds -= clock.nanoseconds % 1000;
    return clock;
}

/* Text */

static inline char *format_timestamp(char *at, struct writer *writer, const struct column *column,
                                     size_t slot, bool for_json)
{
    int64_t count = COLUMN_VALUE(column, int64_t, slot);
    if (count == INT64_MAX || count == -INT64_MAX)
        return pg_format_infinity(at, count < 0);

    struct pg_clock clock = clock_at(column, slot, writer->nanoseconds || for_json);
    if (column->kind == KIND_TIMESTAMP_TZ) {
        if (!writer->zone)
            writer->zone = zone_new(writer->connection);
        clock.zoned = true;
        clock.offset = zone_offset(writer->zone, clock.seconds);
        clock.seconds += clock.offset;
    }
    return pg_format_timestamp(at, &clock, for_json, &writer->date);
}

/* For the kinds whose text has a bounded length. */
static inline char *format(char *at, struct writer *writer, const struct column *column,
                           size_t slot, bool for_json)
{
    switch (column->kind) {
    case KIND_BOOLEAN:
        *at = COLUMN_VALUE(column, uint8_t, slot) ? 't' : 'f';
        return at + 1;
    case KIND_SIGNED:
        if (column->size <= 8)
            return pg_format_integer(at, (int64_t)column_integer(column, slot));
        /* fall through */
    case KIND_DECIMAL:
        return pg_format_decimal(at, column_integer(column, slot), column->scale);
    case KIND_UNSIGNED:
        return pg_format_unsigned(at, (unsigned __int128)column_integer(column, slot));
    case KIND_FLOAT:
        return pg_format_float(at, COLUMN_VALUE(column, float, slot));
    case KIND_DOUBLE:
        return pg_format_double(at, COLUMN_VALUE(column, double, slot));
    case KIND_UUID: {
        duckdb_v2_uhugeint_t uuid = COLUMN_VALUE(column, duckdb_v2_uhugeint_t, slot);
        return pg_format_uuid(at, uuid.upper ^ UUID_FLIP, uuid.lower);
    }
    case KIND_DATE: {
        int32_t days = COLUMN_VALUE(column, int32_t, slot);
        return days == INT32_MAX || days == -INT32_MAX ? pg_format_infinity(at, days < 0)
                                                       : pg_format_date(at, days);
    }
    case KIND_TIME:
    case KIND_TIME_TZ: {
        struct pg_clock clock = clock_at(column, slot, writer->nanoseconds || for_json);
        return pg_format_time(at, &clock);
    }
    case KIND_INTERVAL: {
        duckdb_v2_interval_t interval = COLUMN_VALUE(column, duckdb_v2_interval_t, slot);
        return pg_format_interval(at, interval.months, interval.days, interval.micros);
    }
    default:
        return format_timestamp(at, writer, column, slot, for_json);
    }
}

/* Lists of unequal length are written as they are, although Postgres has no such arrays. */
static void add_array_text(struct writer *writer, const struct column *column, size_t slot)
{
    struct buffer *out = writer->out;
    const struct column *child = column->children;
    duckdb_v2_list_entry entries = column_entries(column, slot);
    buffer_add_u8(out, '{');
    for (size_t i = 0; i < entries.length; i++) {
        if (i > 0)
            buffer_add_u8(out, ',');
        if (column_is_null(child, entries.offset + i)) {
            buffer_add_text(out, "NULL");
            continue;
        }
        size_t start = out->length;
        writer_add_text(writer, child, entries.offset + i);
        if (!child->dimensions)
            pg_escape_element(out, start);
    }
    buffer_add_u8(out, '}');
}

static inline void add_plain(struct writer *writer, const struct column *column, size_t slot,
                             bool for_json)
{
    struct buffer *out = writer->out;
    switch (column->kind) {
    case KIND_TEXT:
    case KIND_JSON:
    case KIND_BIT:
    case KIND_BIGNUM:
        writer_add_bytes(out, column, slot);
        break;
    case KIND_BLOB: {
        duckdb_v2_str bytes = column_bytes(column, slot);
        pg_add_bytea(out, bytes.ptr, bytes.len);
        break;
    }
    default: {
        char *at = buffer_reserve(out, PG_FORMAT_SIZE);
        out->length += (size_t)(format(at, writer, column, slot, for_json) - at);
    }
    }
}

void writer_add_any_text(struct writer *writer, const struct column *column, size_t slot)
{
    if (column->kind < KIND_LIST)
        add_plain(writer, column, slot, false);
    else if (column->dimensions)
        add_array_text(writer, column, slot);
    else
        writer_add_json(writer, column, slot);
}

/* JSON */

static bool is_json_token(const struct column *column, size_t slot)
{
    switch (column->kind) {
    case KIND_JSON:
    case KIND_SIGNED:
    case KIND_UNSIGNED:
    case KIND_BIGNUM:
    case KIND_DECIMAL:
        return true;
    case KIND_FLOAT:
        return isfinite(COLUMN_VALUE(column, float, slot));
    case KIND_DOUBLE:
        return isfinite(COLUMN_VALUE(column, double, slot));
    default:
        return false;
    }
}

/* Whether the double nearest to a decimal number is written with the same digits. */
static bool survives_double(const char *text, size_t length)
{
    static const char last_integer[] = "9007199254740992";
    const char *end = text + length;
    if (length <= DBL_DIG)
        return true;
    while (text < end && (*text == '-' || *text == '0'))
        text++;
    const char *point = memchr(text, '.', (size_t)(end - text));
    while (point && end > point && (end[-1] == '0' || end[-1] == '.'))
        end--;
    if (point && end > point)
        return end - text - 1 <= DBL_DIG;
    size_t digits = (size_t)(end - text);
    return digits <= DBL_DIG ||
           (digits == strlen(last_integer) && memcmp(text, last_integer, digits) <= 0);
}

/* DuckDB's JSON type also takes NaN, Infinity and trailing commas. Line breaks become spaces. */
static bool tidy_json(char *text, size_t length)
{
    char last = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"') {
            while (++i < length && text[i] != '"')
                i += text[i] == '\\';
            last = '"';
        } else if ((uint8_t)text[i] <= ' ') {
            text[i] = ' ';
        } else if ((text[i] | ' ') == 'i' || text[i] == 'N' || (last == 'n' && text[i] != 'u') ||
                   (last == ',' && (text[i] == ']' || text[i] == '}'))) {
            return false;
        } else {
            last = text[i];
        }
    }
    return true;
}

static bool suits_javascript(const struct column *column, char *text, size_t length)
{
    if (column->kind == KIND_JSON)
        return tidy_json(text, length);
    return column->kind >= KIND_FLOAT || survives_double(text, length);
}

static void add_json_field(struct writer *writer, const struct column *field, size_t slot)
{
    size_t start = writer->out->length;
    buffer_add_text(writer->out, field->name);
    pg_escape_json(writer->out, start);
    buffer_add_u8(writer->out, ':');
    writer_add_json(writer, field, slot);
}

static void add_json_entry(struct writer *writer, const struct column *entry, size_t slot)
{
    size_t start = writer->out->length;
    writer_add_text(writer, &entry->children[0], slot);
    pg_escape_json(writer->out, start);
    buffer_add_u8(writer->out, ':');
    writer_add_json(writer, &entry->children[1], slot);
}

static void add_json_members(struct writer *writer, const struct column *column, size_t slot)
{
    const struct column *children = column->children;
    if (column->kind == KIND_UNION) {
        add_json_field(writer, &children[1 + COLUMN_VALUE(children, uint8_t, slot)], slot);
        return;
    }
    bool repeats = column->kind == KIND_LIST || column->kind == KIND_MAP;
    duckdb_v2_list_entry members =
        repeats ? column_entries(column, slot) : (duckdb_v2_list_entry){0, column->child_count};
    for (size_t i = members.offset; i < members.offset + members.length; i++) {
        if (i > members.offset)
            buffer_add_u8(writer->out, ',');
        if (column->kind == KIND_LIST)
            writer_add_json(writer, children, i);
        else if (column->kind == KIND_MAP)
            add_json_entry(writer, children, i);
        else if (column->kind == KIND_TUPLE)
            writer_add_json(writer, &children[i], slot);
        else
            add_json_field(writer, &children[i], slot);
    }
}

void writer_add_json(struct writer *writer, const struct column *column, size_t slot)
{
    struct buffer *out = writer->out;
    size_t start = out->length;
    if (column_is_null(column, slot)) {
        buffer_add_text(out, "null");
    } else if (column->kind == KIND_BOOLEAN) {
        buffer_add_text(out, COLUMN_VALUE(column, uint8_t, slot) ? "true" : "false");
    } else if (column->kind < KIND_LIST) {
        add_plain(writer, column, slot, true);
        if (!is_json_token(column, slot) ||
            (writer->for_javascript &&
             !suits_javascript(column, out->data + start, out->length - start)))
            pg_escape_json(out, start);
    } else {
        bool is_array = column->kind == KIND_LIST || column->kind == KIND_TUPLE;
        buffer_add_u8(out, is_array ? '[' : '{');
        add_json_members(writer, column, slot);
        buffer_add_u8(out, is_array ? ']' : '}');
    }
}

/* Binary */

static bool fail_range(const struct column *column, const char *sqlstate, struct error *err)
{
    error_set(err, sqlstate, "%s out of range", pg_type_find(column->pg.oid)->name);
    return error_hint(err, "Ask for the value in text format, or cast it to VARCHAR.");
}

static bool add_numeric(struct writer *writer, const struct column *column, size_t slot,
                        struct error *err)
{
    if (column->kind != KIND_BIGNUM) {
        unsigned __int128 bits = (unsigned __int128)column_integer(column, slot);
        bool negative = column->kind != KIND_UNSIGNED && (__int128)bits < 0;
        pg_numeric_add_scaled(writer->out, negative, negative ? -bits : bits, column->scale);
        return true;
    }
    struct pg_numeric number;
    duckdb_v2_str text = column_bytes(column, slot);
    if (!pg_numeric_parse(reader_of(text.ptr, text.len), &number))
        return fail_range(column, SQLSTATE_NUMERIC_OUT_OF_RANGE, err);
    pg_numeric_add_binary(writer->out, &number);
    return true;
}

static void add_bits(struct buffer *out, duckdb_v2_str digits)
{
    buffer_add_u32(out, (uint32_t)digits.len);
    for (size_t first = 0; first < digits.len; first += 8) {
        unsigned byte = 0;
        for (size_t i = first; i < first + 8; i++)
            byte = byte << 1 | (i < digits.len && digits.ptr[i] == '1');
        buffer_add_u8(out, (uint8_t)byte);
    }
}

static bool add_date(struct buffer *out, const struct column *column, size_t slot,
                     struct error *err)
{
    int32_t days = COLUMN_VALUE(column, int32_t, slot);
    if (days == INT32_MAX || days == -INT32_MAX)
        days = days < 0 ? INT32_MIN : INT32_MAX;
    else if (days > INT32_MIN + PG_EPOCH_DAYS)
        days -= PG_EPOCH_DAYS;
    else
        return fail_range(column, SQLSTATE_DATETIME_OVERFLOW, err);
    buffer_add_u32(out, (uint32_t)days);
    return true;
}

static inline bool add_clock(struct buffer *out, const struct column *column, size_t slot,
                             struct error *err)
{
    int64_t count = COLUMN_VALUE(column, int64_t, slot);
    struct pg_clock clock = clock_at(column, slot, false);
    int64_t epoch = column->kind >= KIND_TIMESTAMP ? PG_EPOCH_DAYS * SECONDS_PER_DAY : 0;
    __int128 micros =
        ((__int128)clock.seconds - epoch) * MICROS_PER_SECOND + clock.nanoseconds / 1000;
    if (count == INT64_MAX || count == -INT64_MAX)
        micros = count < 0 ? INT64_MIN : INT64_MAX;
    else if (micros <= INT64_MIN || micros >= INT64_MAX)
        return fail_range(column, SQLSTATE_DATETIME_OVERFLOW, err);
    buffer_add_u64(out, (uint64_t)micros);
    if (clock.zoned)
        buffer_add_u32(out, (uint32_t)-clock.offset);
    return true;
}

static bool add_elements(struct writer *writer, const struct column *column, size_t slot,
                         const size_t *lengths, bool *has_null, struct error *err)
{
    if (!column->dimensions) {
        *has_null |= column_is_null(column, slot);
        return writer_add_binary(writer, column, slot, err);
    }
    duckdb_v2_list_entry entries = column_entries(column, slot);
    if (column_is_null(column, slot) || entries.length != *lengths) {
        error_set(err, SQLSTATE_ARRAY_SUBSCRIPT,
                  "cannot send a list of unequal, empty or null lists as a binary array");
        return error_hint(err, "Ask for the value in text format, or cast it to JSON.");
    }
    for (size_t i = 0; i < entries.length; i++) {
        if (!add_elements(writer, column->children, entries.offset + i, lengths + 1, has_null, err))
            return false;
    }
    return true;
}

static bool add_array(struct writer *writer, const struct column *column, size_t slot,
                      struct error *err)
{
    struct buffer *out = writer->out;
    size_t lengths[PG_MAX_DIMENSIONS] = {0};
    uint32_t dimensions = 0;
    size_t first = slot;
    for (const struct column *list = column; list->dimensions && !column_is_null(list, first);
         list = list->children) {
        duckdb_v2_list_entry entries = column_entries(list, first);
        /* Only the outermost list may be empty: Postgres reads {{},{}} as {}. */
        lengths[dimensions++] = list == column ? entries.length : MAX(entries.length, 1);
        first = entries.offset;
        if (entries.length == 0)
            break;
    }
    dimensions = lengths[0] ? dimensions : 0;

    buffer_add_u32(out, dimensions);
    size_t flags = out->length;
    buffer_add_u32(out, 0);
    buffer_add_u32(out, column_element(column)->pg.oid);
    for (uint32_t i = 0; i < dimensions; i++) {
        buffer_add_u32(out, (uint32_t)lengths[i]);
        buffer_add_u32(out, 1);
    }
    bool has_null = false;
    if (!add_elements(writer, column, slot, lengths, &has_null, err))
        return false;
    buffer_patch_u32(out, flags, has_null);
    return true;
}

static inline bool add_binary(struct writer *writer, const struct column *column, size_t slot,
                              struct error *err)
{
    struct buffer *out = writer->out;
    switch (column->pg.oid) {
    case OID_TEXT:
    case OID_BYTEA:
        writer_add_bytes(out, column, slot);
        return true;
    case OID_JSON:
        writer_add_json(writer, column, slot);
        return true;
    case OID_VARBIT:
        add_bits(out, column_bytes(column, slot));
        return true;
    case OID_BOOL:
        buffer_add_u8(out, COLUMN_VALUE(column, uint8_t, slot) != 0);
        return true;
    case OID_INT2:
        buffer_add_u16(out, (uint16_t)column_integer(column, slot));
        return true;
    case OID_INT4:
    case OID_OID:
        buffer_add_u32(out, (uint32_t)column_integer(column, slot));
        return true;
    case OID_INT8:
        buffer_add_u64(out, (uint64_t)column_integer(column, slot));
        return true;
    case OID_FLOAT4:
        buffer_add_u32(out, COLUMN_VALUE(column, uint32_t, slot));
        return true;
    case OID_FLOAT8:
        buffer_add_u64(out, COLUMN_VALUE(column, uint64_t, slot));
        return true;
    case OID_UUID:
        buffer_add_u64(out, COLUMN_VALUE(column, duckdb_v2_uhugeint_t, slot).upper ^ UUID_FLIP);
        buffer_add_u64(out, COLUMN_VALUE(column, duckdb_v2_uhugeint_t, slot).lower);
        return true;
    case OID_INTERVAL:
        buffer_add_u64(out, (uint64_t)COLUMN_VALUE(column, duckdb_v2_interval_t, slot).micros);
        buffer_add_u32(out, (uint32_t)COLUMN_VALUE(column, duckdb_v2_interval_t, slot).days);
        buffer_add_u32(out, (uint32_t)COLUMN_VALUE(column, duckdb_v2_interval_t, slot).months);
        return true;
    case OID_NUMERIC:
        return add_numeric(writer, column, slot, err);
    case OID_DATE:
        return add_date(out, column, slot, err);
    default:
        return column->dimensions ? add_array(writer, column, slot, err)
                                  : add_clock(out, column, slot, err);
    }
}

bool writer_add_binary(struct writer *writer, const struct column *column, size_t slot,
                       struct error *err)
{
    struct buffer *out = writer->out;
    buffer_add_u32(out, UINT32_MAX);
    if (column_is_null(column, slot))
        return true;
    size_t start = out->length;
    if (!add_binary(writer, column, slot, err))
        return false;
    buffer_patch_u32(out, start - 4, (uint32_t)(out->length - start));
    return true;
}
