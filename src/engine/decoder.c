/* Picks the DuckDB type of a parameter. The statement's wish is followed where that loses nothing,
 * since any other type makes DuckDB plan the statement again. */
#include "engine/decoder.h"

#include "base/error.h"
#include "engine/builder.h"
#include "pg/array.h"
#include "pg/numeric.h"
#include "pg/scan.h"
#include "pg/types.h"

enum {
    MAX_PRECISION = 38
};

/* What the numbers of a value, or of all its elements, need to be held exactly. */
struct extent {
    int64_t integer_digits;
    int64_t needed_scale;
    int64_t written_scale;
    bool any_other; /* NaN, an infinity or no number at all */
};

static void extend(struct extent *extent, struct reader text)
{
    struct pg_numeric number;
    if (!pg_numeric_parse(scan_trim(text), &number)) {
        extent->any_other = true;
        return;
    }
    extent->integer_digits = MAX(extent->integer_digits, number.integer_digits);
    extent->needed_scale = MAX(extent->needed_scale, number.needed_scale);
    extent->written_scale = MAX(extent->written_scale, number.written_scale);
}

static struct extent extent_of(const struct reader *text, bool is_array)
{
    struct extent extent = {0};
    if (text && !is_array)
        extend(&extent, *text);
    if (!text || !is_array)
        return extent;

    struct pg_array array = {.text = *text};
    for (enum pg_array_step step; (step = pg_array_next(&array)) < ARRAY_END;) {
        if (step == ARRAY_ELEMENT)
            extend(&extent, reader_of(array.element.data, array.element.length));
    }
    buffer_free(&array.element);
    return extent;
}

static bool holds(const struct column *wanted, const struct extent *extent)
{
    if (wanted->kind == KIND_DECIMAL)
        return extent->needed_scale <= wanted->scale &&
               extent->integer_digits <= wanted->precision - wanted->scale;
    /* Only these hold integers that are too long for a DECIMAL. */
    return (wanted->size == 16 || wanted->kind == KIND_BIGNUM) && extent->needed_scale == 0 &&
           extent->integer_digits > MAX_PRECISION;
}

/* A type to build. Zeroed, it stands for the wanted one. */
struct choice {
    DUCKDB_V2_LOGICAL_TYPE_ID id;
    bool is_json;
    uint8_t precision;
    uint8_t scale;
    unsigned dimensions;
};

#define WANTED       ((struct choice){0})
#define CHOICE(name) ((struct choice){.id = TYPE_ID(name)})

static struct choice choose_numeric(const struct column *wanted, const struct extent *extent)
{
    if (extent->any_other)
        return CHOICE(DOUBLE);
    if (wanted && holds(wanted, extent))
        return WANTED;
    if (extent->integer_digits > MAX_PRECISION && extent->needed_scale == 0)
        return CHOICE(BIGNUM);
    bool fits = extent->integer_digits + extent->needed_scale <= MAX_PRECISION;
    if (!fits && wanted && (wanted->kind == KIND_FLOAT || wanted->kind == KIND_DOUBLE))
        return WANTED;

    /* What does not fit even so is refused when it is built. */
    int64_t whole = MIN(extent->integer_digits, MAX_PRECISION);
    int64_t scale = MIN(extent->written_scale, MAX_PRECISION - whole);
    return (struct choice){.id = TYPE_ID(DECIMAL),
                           .precision = (uint8_t)MAX(1, whole + scale),
                           .scale = (uint8_t)scale};
}

static struct choice choose_declared(const struct pg_type_info *declared,
                                     const struct column *wanted)
{
    static const struct {
        uint32_t oid;
        DUCKDB_V2_LOGICAL_TYPE_ID id;
    } counterparts[] = {
        {OID_INT2, TYPE_ID(SMALLINT)},       {OID_INT4, TYPE_ID(INTEGER)},
        {OID_INT8, TYPE_ID(BIGINT)},         {OID_OID, TYPE_ID(BIGINT)},
        {OID_BOOL, TYPE_ID(BOOLEAN)},        {OID_BYTEA, TYPE_ID(BLOB)},
        {OID_FLOAT4, TYPE_ID(FLOAT)},        {OID_FLOAT8, TYPE_ID(DOUBLE)},
        {OID_UUID, TYPE_ID(UUID)},           {OID_BIT, TYPE_ID(BIT)},
        {OID_VARBIT, TYPE_ID(BIT)},          {OID_DATE, TYPE_ID(DATE)},
        {OID_TIME, TYPE_ID(TIME)},           {OID_TIMETZ, TYPE_ID(TIME_TZ)},
        {OID_TIMESTAMP, TYPE_ID(TIMESTAMP)}, {OID_TIMESTAMPTZ, TYPE_ID(TIMESTAMP_TZ)},
        {OID_INTERVAL, TYPE_ID(INTERVAL)},
    };
    uint32_t oid = declared->oid == OID_JSONB ? OID_JSON : declared->oid;
    bool is_integer = oid == OID_INT2 || oid == OID_INT4 || oid == OID_INT8;
    if (wanted && (is_integer ? wanted->kind == KIND_SIGNED && wanted->size >= declared->size
                              : wanted->pg.oid == oid))
        return WANTED;
    for (size_t i = 0; i < COUNT_OF(counterparts); i++) {
        if (counterparts[i].oid == oid)
            return (struct choice){.id = counterparts[i].id};
    }
    return (struct choice){.id = TYPE_ID(VARCHAR), .is_json = oid == OID_JSON};
}

static struct choice choose_element(const struct pg_type_info *declared,
                                    const struct column *wanted, const struct reader *text,
                                    bool is_array)
{
    if (declared ? declared->oid == OID_NUMERIC : wanted->kind == KIND_DECIMAL) {
        struct extent extent = extent_of(text, is_array);
        return choose_numeric(wanted, &extent);
    }
    struct choice choice = declared ? choose_declared(declared, wanted) : WANTED;
    bool is_coarse = !choice.id && wanted->kind == KIND_TIMESTAMP && wanted->per_second <= 1000;
    return is_coarse ? CHOICE(TIMESTAMP) : choice;
}

/* An array's OID does not tell its dimensions; its text does, unless it is empty. */
static unsigned dimensions_of(const struct reader *text, const struct column *wanted)
{
    struct reader rest = text ? *text : reader_of(NULL, 0);
    unsigned count = 0;
    while (scan_while(&rest, is_space), count < PG_MAX_DIMENSIONS && scan_accept(&rest, '{'))
        count++;
    return MAX(MAX(count, 1), wanted ? wanted->dimensions : 0);
}

static bool is_usable(const struct column *wanted)
{
    for (size_t i = 0; i < wanted->child_count; i++) {
        if (wanted->children[i].type && !is_usable(&wanted->children[i]))
            return false;
    }
    return wanted->id >= TYPE_ID(BOOLEAN);
}

/* A string type says no more than an open one: drivers send anything as varchar, and DuckDB treats
 * it as a literal too. */
static struct choice choose(uint32_t oid, const struct reader *text, const struct column *wanted)
{
    const struct pg_type_info *declared = pg_type_find(oid);
    bool is_array = declared && declared->oid != oid;
    bool wants_array = wanted && wanted->dimensions;
    if (declared && pg_type_is_string(declared->oid) && (!is_array || wants_array))
        declared = NULL;
    if (!declared && !wanted)
        return CHOICE(VARCHAR);
    if (wanted && wanted->kind >= KIND_LIST &&
        (oid == OID_JSON || oid == OID_JSONB || (!declared && !wants_array)))
        return WANTED;

    is_array = declared ? is_array : wants_array;
    const struct column *element =
        wanted && is_array == wants_array ? column_element(wanted) : NULL;
    struct choice choice = choose_element(declared, element, text, is_array);
    choice.dimensions = is_array ? dimensions_of(text, wanted) : 0;
    return choice;
}

/* From its parts: to have DuckDB parse a name would cost more than all the rest. */
static duckdb_v2_logical_type_handle make_type(duckdb_v2_factory_handle factory,
                                               struct choice choice)
{
    duckdb_v2_logical_type_handle type = NULL;
    duckdb_v2_value_handle parameters[2] = {0};
    size_t count = 0;
    if (choice.dimensions > 0) {
        choice.dimensions--;
        duckdb_v2_logical_type_handle child = make_type(factory, choice);
        duckdb_v2_value_create_type(factory, child, &parameters[count++], NULL);
        duckdb_v2_logical_type_destroy(&child);
        choice.id = TYPE_ID(LIST);
    } else if (choice.is_json) {
        return column_text_type(factory, true);
    } else if (choice.id == TYPE_ID(DECIMAL)) {
        duckdb_v2_value_create_utinyint(factory, choice.precision, &parameters[count++], NULL);
        duckdb_v2_value_create_utinyint(factory, choice.scale, &parameters[count++], NULL);
    }
    duckdb_v2_factory_create_type_from_id(factory, choice.id, NULL, parameters, count, &type, NULL);
    while (count > 0)
        duckdb_v2_value_destroy(&parameters[--count]);
    return type;
}

static void init_chosen(struct column *column, duckdb_v2_factory_handle factory,
                        struct choice choice)
{
    duckdb_v2_logical_type_handle type = make_type(factory, choice);
    column_init(column, type);
    duckdb_v2_logical_type_destroy(&type);
}

bool decoder_read(struct connection *connection, const struct pg_value *value,
                  const struct column *wanted, duckdb_v2_value_handle *out, struct error *err)
{
    struct builder builder = {.factory = connection_factory(connection)};
    struct column chosen = {0};
    struct reader bytes = reader_of(value->bytes, value->length);
    const struct reader *text = value->bytes ? &bytes : NULL;
    bool ok = false;

    bool usable = wanted->type && is_usable(wanted);
    struct pg_value typed = *value;
    if (typed.oid == 0)
        typed.oid = wanted->type ? wanted->pg.oid : OID_TEXT;

    if (text && typed.binary && typed.oid == OID_BYTEA) {
        duckdb_v2_error_info_handle info = NULL;
        ok = !duckdb_v2_value_create_blob(builder.factory, &(duckdb_v2_str){bytes.next, bytes.left},
                                          out, &info) ||
             engine_fail(&info, err);
    } else if (!text || builder_text(&builder, &typed, &bytes, err)) {
        struct choice choice =
            usable ? choose(value->oid, text, wanted) : choose(typed.oid, text, NULL);
        if (choice.id)
            init_chosen(&chosen, builder.factory, choice);
        ok = builder_build(&builder, choice.id ? &chosen : wanted, text, out, err);
    }
    column_clear(&chosen);
    builder_clear(&builder);
    return ok;
}
