/* Picks the DuckDB type of a parameter. The statement's wish is followed where that loses nothing,
 * since any other type makes DuckDB plan the statement again. */
#include "engine/decoder.h"

#include "base/error.h"
#include "engine/builder.h"
#include "pg/array.h"
#include "pg/literal.h"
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
    bool any_finite;
    bool any_other; /* NaN, an infinity or no number at all */
};

static void extend(struct extent *extent, struct reader text)
{
    struct pg_numeric number;
    if (!pg_numeric_parse(scan_trim(text), &number)) {
        extent->any_other = true;
        return;
    }
    extent->any_finite = true;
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

/* These return the name of a type, or NULL for the wanted one. */

static const char *numeric_type(const struct column *wanted, const struct extent *extent,
                                struct buffer *name)
{
    if (extent->any_other)
        return "DOUBLE";
    if (wanted && holds(wanted, extent))
        return NULL;
    if (extent->integer_digits > MAX_PRECISION && extent->needed_scale == 0)
        return "BIGNUM";
    if (extent->integer_digits + extent->needed_scale > MAX_PRECISION)
        return wanted && wanted->kind >= KIND_FLOAT && wanted->kind <= KIND_DOUBLE
                   ? NULL
                   : "DECIMAL(38,0)"; /* which refuses it */
    int64_t scale = MIN(extent->written_scale, MAX_PRECISION - extent->integer_digits);
    buffer_printf(name, "DECIMAL(%d,%d)", (int)MAX(1, extent->integer_digits + scale), (int)scale);
    return buffer_text(name);
}

static const char *declared_type(const struct pg_type_info *declared, const struct column *wanted)
{
    uint32_t oid = declared->oid == OID_JSONB ? OID_JSON : declared->oid;
    bool is_integer = oid == OID_INT2 || oid == OID_INT4 || oid == OID_INT8;
    if (wanted && (is_integer ? wanted->kind == KIND_SIGNED && wanted->size >= declared->size
                              : wanted->pg.oid == oid))
        return NULL;
    switch (oid) {
    case OID_OID:
        return "BIGINT";
    case OID_JSON:
        return "JSON";
    case OID_VARBIT:
        return "BIT";
    default:
        return pg_type_is_string(oid) ? "VARCHAR" : declared->name;
    }
}

static const char *element_type(const struct pg_type_info *declared, const struct column *wanted,
                                const struct reader *text, bool is_array, struct buffer *name)
{
    if (declared ? declared->oid == OID_NUMERIC : wanted->kind == KIND_DECIMAL) {
        struct extent extent = extent_of(text, is_array);
        return numeric_type(wanted, &extent, name);
    }
    const char *type = declared ? declared_type(declared, wanted) : NULL;
    bool is_coarse = !type && wanted->kind == KIND_TIMESTAMP && wanted->per_second <= 1000;
    return is_coarse ? "TIMESTAMP" : type;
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

/* The name of the type to build, or NULL for the wanted one. A string type says no more than an
 * open one: drivers send anything as varchar, and DuckDB treats it as a literal too. */
static const char *choose_type(uint32_t oid, const struct reader *text, const struct column *wanted,
                               struct buffer *name)
{
    const struct pg_type_info *declared = pg_type_find(oid);
    bool is_array = declared && declared->oid != oid;
    bool wants_array = wanted && wanted->dimensions;
    if (declared && pg_type_is_string(declared->oid) && (!is_array || wants_array))
        declared = NULL;
    if (!declared && !wanted)
        return "VARCHAR";
    if (wanted && wanted->kind >= KIND_LIST &&
        (oid == OID_JSON || oid == OID_JSONB || (!declared && !wants_array)))
        return NULL;
    is_array = declared ? is_array : wants_array;

    const struct column *element = is_array == wants_array ? wanted : NULL;
    const char *type =
        element_type(declared, element ? column_element(element) : NULL, text, is_array, name);
    if (!type || !is_array)
        return type;
    if (name->length == 0)
        buffer_add_text(name, type);
    for (unsigned i = dimensions_of(text, wanted); i > 0; i--)
        buffer_add_text(name, "[]");
    return buffer_text(name);
}

static bool retype(struct column *column, duckdb_v2_factory_handle factory, const char *name,
                   struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_logical_type_handle type = NULL;
    if (duckdb_v2_factory_create_type_from_text(factory, ENGINE_TEXT(name), &type, &info))
        return engine_fail(&info, err);
    column_clear(column);
    column_init(column, type);
    duckdb_v2_logical_type_destroy(&type);
    return true;
}

bool decoder_read(struct connection *connection, const struct pg_value *value,
                  duckdb_v2_logical_type_handle wanted, duckdb_v2_value_handle *out,
                  struct error *err)
{
    struct builder builder = {.factory = connection_factory(connection)};
    struct column column = {0};
    struct buffer name = {0};
    struct reader bytes = reader_of(value->bytes, value->length);
    const struct reader *text = value->bytes ? &bytes : NULL;
    bool ok = false;

    if (wanted)
        column_init(&column, wanted);
    bool usable = wanted && is_usable(&column);
    struct pg_value typed = *value;
    if (typed.oid == 0)
        typed.oid = wanted ? column.pg.oid : OID_TEXT;

    if (text && typed.binary && typed.oid == OID_BYTEA) {
        duckdb_v2_error_info_handle info = NULL;
        ok = !duckdb_v2_value_create_blob(builder.factory, &(duckdb_v2_str){bytes.next, bytes.left},
                                          out, &info) ||
             engine_fail(&info, err);
    } else if (!text || builder_text(&builder, &typed, &bytes, err)) {
        const char *type = usable ? choose_type(value->oid, text, &column, &name)
                                  : choose_type(typed.oid, text, NULL, &name);
        ok = (!type || retype(&column, builder.factory, type, err)) &&
             builder_build(&builder, &column, text, out, err);
    }
    buffer_free(&name);
    column_clear(&column);
    builder_clear(&builder);
    return ok;
}
