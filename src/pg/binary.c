#include "pg/binary.h"

#include "base/error.h"
#include "pg/escape.h"
#include "pg/format.h"
#include "pg/numeric.h"
#include "pg/types.h"

enum {
    JSONB_VERSION = 1,
    MAX_OFFSET = 16 * 3600 - 1
};

/* Twelve bytes of `numeric` can stand for 131072 digits, so an array of them needs a ceiling. */
#define MAX_ARRAY_TEXT (256 * MIB)

void pg_add_bytea(struct buffer *out, const char *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    buffer_add_text(out, "\\x");
    char *at = buffer_reserve(out, 2 * length);
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)bytes[i];
        *at++ = digits[byte >> 4];
        *at++ = digits[byte & 15];
    }
    out->length += 2 * length;
}

static char *format_time(char *at, struct reader *in, bool zoned)
{
    uint64_t micros = reader_u64(in);
    int64_t west = zoned ? (int32_t)reader_u32(in) : 0;
    if (micros > SECONDS_PER_DAY * MICROS_PER_SECOND || west < -MAX_OFFSET || west > MAX_OFFSET)
        return NULL;
    struct pg_clock clock = pg_clock_of((int64_t)micros, MICROS_PER_SECOND);
    clock.zoned = zoned;
    clock.offset = (int32_t)-west;
    return pg_format_time(at, &clock);
}

static char *format_timestamp(char *at, struct reader *in, bool zoned)
{
    int64_t micros = (int64_t)reader_u64(in);
    if (micros == INT64_MIN || micros == INT64_MAX)
        return pg_format_infinity(at, micros < 0);
    struct pg_clock clock = pg_clock_of(micros, MICROS_PER_SECOND);
    clock.seconds += PG_EPOCH_DAYS * SECONDS_PER_DAY;
    clock.zoned = zoned;
    return pg_format_timestamp(at, &clock, false, &(struct pg_date_memo){0});
}

/* For the types of fixed size. Returns NULL for a value that the type cannot have. */
static char *format(char *at, uint32_t oid, struct reader *in)
{
    switch (oid) {
    case OID_BOOL:
        *at = reader_u8(in) ? 't' : 'f';
        return at + 1;
    case OID_INT2:
        return pg_format_integer(at, (int16_t)reader_u16(in));
    case OID_INT4:
        return pg_format_integer(at, (int32_t)reader_u32(in));
    case OID_INT8:
        return pg_format_integer(at, (int64_t)reader_u64(in));
    case OID_OID:
        return pg_format_integer(at, reader_u32(in));
    case OID_FLOAT4:
        return pg_format_float(at, (union {
                                       uint32_t bits;
                                       float value;
                                   }){reader_u32(in)}
                                       .value);
    case OID_FLOAT8:
        return pg_format_double(at, (union {
                                        uint64_t bits;
                                        double value;
                                    }){reader_u64(in)}
                                        .value);
    case OID_UUID: {
        uint64_t high = reader_u64(in);
        return pg_format_uuid(at, high, reader_u64(in));
    }
    case OID_DATE: {
        int64_t days = (int32_t)reader_u32(in);
        return days == INT32_MIN || days == INT32_MAX ? pg_format_infinity(at, days < 0)
                                                      : pg_format_date(at, days + PG_EPOCH_DAYS);
    }
    case OID_TIME:
    case OID_TIMETZ:
        return format_time(at, in, oid == OID_TIMETZ);
    case OID_INTERVAL: {
        int64_t micros = (int64_t)reader_u64(in);
        int32_t days = (int32_t)reader_u32(in);
        return pg_format_interval(at, (int32_t)reader_u32(in), days, micros);
    }
    default:
        return format_timestamp(at, in, oid == OID_TIMESTAMPTZ);
    }
}

static bool add_bits(struct reader *in, struct buffer *out)
{
    size_t count = reader_u32(in);
    const char *bytes = reader_take(in, (count + 7) / 8);
    for (size_t i = 0; bytes && i < count; i++)
        buffer_add_u8(out, '0' + ((uint8_t)bytes[i / 8] >> (7 - i % 8) & 1));
    return reader_done(in);
}

static bool add_scalar(uint32_t oid, struct reader in, struct buffer *out)
{
    if (pg_type_is_string(oid) || oid == OID_JSON || oid == OID_JSONB) {
        if (oid == OID_JSONB && reader_u8(&in) != JSONB_VERSION)
            return false;
        buffer_add(out, in.next, in.left);
        return true;
    }
    if (oid == OID_BYTEA) {
        pg_add_bytea(out, in.next, in.left);
        return true;
    }
    if (oid == OID_BIT || oid == OID_VARBIT)
        return add_bits(&in, out);
    if (oid == OID_NUMERIC)
        return pg_numeric_binary_to_text(&in, out) && reader_done(&in);

    char *at = buffer_reserve(out, PG_FORMAT_SIZE);
    char *end = format(at, oid, &in);
    out->length += end ? (size_t)(end - at) : 0;
    return end && reader_done(&in);
}

static bool add_element(uint32_t oid, struct reader *in, struct buffer *out)
{
    uint32_t length = reader_u32(in);
    if (length == UINT32_MAX) {
        buffer_add_text(out, "NULL");
        return true;
    }
    size_t start = out->length;
    const char *bytes = reader_take(in, length);
    if (!bytes || start > MAX_ARRAY_TEXT || !add_scalar(oid, reader_of(bytes, length), out))
        return false;
    pg_escape_element(out, start);
    return true;
}

static bool add_dimension(uint32_t oid, const uint32_t *lengths, uint32_t dimensions,
                          struct reader *in, struct buffer *out)
{
    buffer_add_u8(out, '{');
    for (uint32_t i = 0; i < *lengths; i++) {
        if (i > 0)
            buffer_add_u8(out, ',');
        if (dimensions > 1 ? !add_dimension(oid, lengths + 1, dimensions - 1, in, out)
                           : !add_element(oid, in, out))
            return false;
    }
    buffer_add_u8(out, '}');
    return true;
}

/* The array names the type of its elements itself. Lower bounds are dropped: lists have none. */
static bool add_array(struct reader in, struct buffer *out)
{
    uint32_t lengths[PG_MAX_DIMENSIONS] = {0};
    uint32_t dimensions = reader_u32(&in);
    reader_u32(&in);
    uint32_t oid = reader_u32(&in);
    const struct pg_type_info *element = pg_type_find(oid);
    if (dimensions > PG_MAX_DIMENSIONS || !element || element->oid != oid)
        return false;
    for (uint32_t i = 0; i < dimensions; i++) {
        lengths[i] = reader_u32(&in);
        reader_u32(&in);
        if (lengths[i] == 0)
            lengths[0] = 0; /* no elements at all, as Postgres has it */
    }
    return add_dimension(oid, lengths, dimensions, &in, out) && reader_done(&in);
}

bool pg_binary_to_text(uint32_t oid, struct reader in, struct buffer *out, struct error *err)
{
    const struct pg_type_info *type = pg_type_find(oid);
    if (!type) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "no binary input function available for type with OID %u", oid);
        return error_hint(err, "Send the value in text format.");
    }
    if (type->oid == oid ? add_scalar(oid, in, out) : add_array(in, out))
        return true;
    return error_set(err, SQLSTATE_INVALID_BINARY, "incorrect binary data format for type %s%s",
                     type->name, type->oid == oid ? "" : "[]");
}
