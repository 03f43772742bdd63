#include "engine/column.h"

#include <strings.h>

#include "base/memory.h"
#include "pg/format.h"
#include "pg/types.h"

/* A type that is not listed is cast to VARCHAR and sent as text. */
static const struct mapping {
    enum column_kind kind;
    uint32_t oid;
    uint8_t size;
    int64_t per_second;
    bool needs_cast;
} mappings[] = {
    [TYPE_ID(VARCHAR)] = {KIND_TEXT, .oid = OID_TEXT},
    [TYPE_ID(BLOB)] = {KIND_BLOB, .oid = OID_BYTEA},
    [TYPE_ID(BIT)] = {KIND_BIT, .oid = OID_VARBIT, .needs_cast = true},
    [TYPE_ID(BOOLEAN)] = {KIND_BOOLEAN, .oid = OID_BOOL},
    [TYPE_ID(TINYINT)] = {KIND_SIGNED, .oid = OID_INT2, .size = 1},
    [TYPE_ID(SMALLINT)] = {KIND_SIGNED, .oid = OID_INT2, .size = 2},
    [TYPE_ID(INTEGER)] = {KIND_SIGNED, .oid = OID_INT4, .size = 4},
    [TYPE_ID(BIGINT)] = {KIND_SIGNED, .oid = OID_INT8, .size = 8},
    [TYPE_ID(HUGEINT)] = {KIND_SIGNED, .oid = OID_NUMERIC, .size = 16},
    [TYPE_ID(UTINYINT)] = {KIND_UNSIGNED, .oid = OID_INT2, .size = 1},
    [TYPE_ID(USMALLINT)] = {KIND_UNSIGNED, .oid = OID_INT4, .size = 2},
    [TYPE_ID(UINTEGER)] = {KIND_UNSIGNED, .oid = OID_INT8, .size = 4},
    [TYPE_ID(UBIGINT)] = {KIND_UNSIGNED, .oid = OID_NUMERIC, .size = 8},
    [TYPE_ID(UHUGEINT)] = {KIND_UNSIGNED, .oid = OID_NUMERIC, .size = 16},
    [TYPE_ID(BIGNUM)] = {KIND_BIGNUM, .oid = OID_NUMERIC, .needs_cast = true},
    [TYPE_ID(DECIMAL)] = {KIND_DECIMAL, .oid = OID_NUMERIC},
    [TYPE_ID(FLOAT)] = {KIND_FLOAT, .oid = OID_FLOAT4},
    [TYPE_ID(DOUBLE)] = {KIND_DOUBLE, .oid = OID_FLOAT8},
    [TYPE_ID(UUID)] = {KIND_UUID, .oid = OID_UUID},
    [TYPE_ID(DATE)] = {KIND_DATE, .oid = OID_DATE},
    [TYPE_ID(TIME)] = {KIND_TIME, .oid = OID_TIME, .per_second = MICROS_PER_SECOND},
    [TYPE_ID(TIME_NS)] = {KIND_TIME, .oid = OID_TIME, .per_second = NANOS_PER_SECOND},
    [TYPE_ID(TIME_TZ)] = {KIND_TIME_TZ, .oid = OID_TIMETZ},
    [TYPE_ID(TIMESTAMP_SEC)] = {KIND_TIMESTAMP, .oid = OID_TIMESTAMP, .per_second = 1},
    [TYPE_ID(TIMESTAMP_MS)] = {KIND_TIMESTAMP, .oid = OID_TIMESTAMP, .per_second = 1000},
    [TYPE_ID(TIMESTAMP)] = {KIND_TIMESTAMP, .oid = OID_TIMESTAMP, .per_second = MICROS_PER_SECOND},
    [TYPE_ID(TIMESTAMP_NS)] = {KIND_TIMESTAMP, .oid = OID_TIMESTAMP,
                               .per_second = NANOS_PER_SECOND},
    [TYPE_ID(TIMESTAMP_TZ)] = {KIND_TIMESTAMP_TZ, .oid = OID_TIMESTAMPTZ,
                               .per_second = MICROS_PER_SECOND},
    [TYPE_ID(TIMESTAMP_TZ_NS)] = {KIND_TIMESTAMP_TZ, .oid = OID_TIMESTAMPTZ,
                                  .per_second = NANOS_PER_SECOND},
    [TYPE_ID(INTERVAL)] = {KIND_INTERVAL, .oid = OID_INTERVAL},
    [TYPE_ID(LIST)] = {KIND_LIST, .oid = OID_JSON},
    [TYPE_ID(ARRAY)] = {KIND_LIST, .oid = OID_JSON},
    [TYPE_ID(MAP)] = {KIND_MAP, .oid = OID_JSON},
    [TYPE_ID(STRUCT)] = {KIND_STRUCT, .oid = OID_JSON},
    [TYPE_ID(TUPLE)] = {KIND_TUPLE, .oid = OID_JSON},
    [TYPE_ID(UNION)] = {KIND_UNION, .oid = OID_JSON},
    [TYPE_ID(VARIANT)] = {KIND_JSON, .oid = OID_JSON, .needs_cast = true},
};

static struct mapping mapping_of(duckdb_v2_logical_type_handle type, DUCKDB_V2_LOGICAL_TYPE_ID id)
{
    duckdb_v2_identifier_t name = {0};
    duckdb_v2_logical_type_get_name(type, &name, NULL);
    if (id == TYPE_ID(VARCHAR) && name.len == 4 && strncasecmp(name.ptr, "json", 4) == 0)
        return (struct mapping){.kind = KIND_JSON, .oid = OID_JSON};
    if ((size_t)id < COUNT_OF(mappings) && mappings[id].oid)
        return mappings[id];
    return (struct mapping){.kind = KIND_TEXT, .oid = OID_TEXT, .needs_cast = true};
}

static int64_t number_parameter(duckdb_v2_logical_type_handle type, size_t index)
{
    duckdb_v2_identifier_t name;
    duckdb_v2_value_handle value = NULL;
    int64_t number = 0;
    duckdb_v2_logical_type_get_param(type, index, &name, &value, NULL);
    duckdb_v2_value_get_bigint(value, &number, NULL);
    duckdb_v2_value_destroy(&value);
    return number;
}

static void init_child(struct column *child, duckdb_v2_logical_type_handle parent, size_t index)
{
    duckdb_v2_identifier_t name = {0};
    duckdb_v2_value_handle value = NULL;
    duckdb_v2_logical_type_handle type = NULL;
    duckdb_v2_logical_type_get_param(parent, index, &name, &value, NULL);
    duckdb_v2_value_get_type(value, &type, NULL);
    column_init(child, type);
    child->name = memory_copy(name.len ? name.ptr : "", name.len);
    duckdb_v2_logical_type_destroy(&type);
    duckdb_v2_value_destroy(&value);
}

static struct column *add_children(struct column *column, size_t count)
{
    column->child_count = count;
    return column->children = memory_new(MAX(count, 1), sizeof *column->children);
}

/* One child for each parameter of `type`, after `skipped` that the caller fills in. */
static void init_fields(struct column *column, duckdb_v2_logical_type_handle type, size_t skipped)
{
    idx_t count = 0;
    duckdb_v2_logical_type_get_param_count(type, &count, NULL);
    add_children(column, skipped + count);
    for (size_t i = 0; i < count; i++)
        init_child(&column->children[skipped + i], type, i);
}

/* A list nested more deeply than an array can be stays JSON. */
static void init_list(struct column *column)
{
    struct column *child = add_children(column, 1);
    init_child(child, column->type, 0);
    if (column->id == TYPE_ID(ARRAY))
        column->array_length = (size_t)number_parameter(column->type, 1);
    if (child->kind == KIND_LIST && (!child->dimensions || child->dimensions == PG_MAX_DIMENSIONS))
        return;
    column->dimensions = child->dimensions + 1;
    column->pg.oid = pg_type_find(child->pg.oid)->array_oid;
    column->pg.modifier = child->pg.modifier;
}

static void init_decimal(struct column *column)
{
    uint8_t precision = column->precision = (uint8_t)number_parameter(column->type, 0);
    column->scale = (uint8_t)number_parameter(column->type, 1);
    column->size = precision <= 4 ? 2 : precision <= 9 ? 4 : precision <= 18 ? 8 : 16;
    column->pg.modifier = (precision << 16 | column->scale) + 4;
}

void column_init(struct column *column, duckdb_v2_logical_type_handle type)
{
    DUCKDB_V2_LOGICAL_TYPE_ID id = TYPE_ID(INVALID);
    duckdb_v2_logical_type_get_id(type, &id, NULL);
    struct mapping mapping = mapping_of(type, id);
    *column = (struct column){.id = id,
                              .kind = mapping.kind,
                              .pg = {mapping.oid, pg_type_find(mapping.oid)->size, -1},
                              .size = mapping.size,
                              .per_second = mapping.per_second,
                              .needs_cast = mapping.needs_cast};
    duckdb_v2_logical_type_copy(type, &column->type, NULL);

    if (id == TYPE_ID(TIMESTAMP_SEC) || id == TYPE_ID(TIMESTAMP_MS)) {
        column->pg.modifier = id == TYPE_ID(TIMESTAMP_MS) ? 3 : 0;
    } else if (column->kind == KIND_DECIMAL) {
        init_decimal(column);
    } else if (column->kind == KIND_LIST) {
        init_list(column);
    } else if (column->kind == KIND_MAP) {
        add_children(column, 1)->kind = KIND_STRUCT;
        init_fields(column->children, type, 0);
    } else if (column->kind > KIND_MAP) {
        init_fields(column, type, column->kind == KIND_UNION);
    }
}

void column_init_id(struct column *column, duckdb_v2_factory_handle factory,
                    DUCKDB_V2_LOGICAL_TYPE_ID id)
{
    duckdb_v2_logical_type_handle type = NULL;
    duckdb_v2_factory_create_type_from_id(factory, id, NULL, NULL, 0, &type, NULL);
    column_init(column, type);
    duckdb_v2_logical_type_destroy(&type);
}

void column_use_oids(struct column *column)
{
    if (column_element(column)->id != TYPE_ID(UINTEGER))
        return;
    for (; column->dimensions; column = column->children)
        column->pg.oid = pg_type_find(OID_OID)->array_oid;
    column->pg = (struct pg_type){OID_OID, 4, -1};
}

void column_clear(struct column *column)
{
    for (size_t i = 0; i < column->child_count; i++)
        column_clear(&column->children[i]);
    free(column->children);
    free(column->name);
    duckdb_v2_data_chunk_destroy(&column->cast);
    duckdb_v2_logical_type_destroy(&column->type);
    *column = (struct column){0};
}

const struct column *column_element(const struct column *column)
{
    while (column->kind == KIND_LIST)
        column = column->children;
    return column;
}

static bool cast_to_text(struct column *column, duckdb_v2_factory_handle factory,
                         duckdb_v2_vector_handle *vector, duckdb_v2_error_info_handle *info)
{
    duckdb_v2_vector_handle source = *vector;
    if (!column->cast) {
        duckdb_v2_logical_type_handle type = column_text_type(factory, column->kind == KIND_JSON);
        bool failed = duckdb_v2_data_chunk_create(factory, &type, 1, &column->cast, info);
        duckdb_v2_logical_type_destroy(&type);
        if (failed)
            return false;
    }
    return !duckdb_v2_data_chunk_get_vector(column->cast, 0, vector, info) &&
           !duckdb_v2_vector_cast(factory, source, *vector, DUCKDB_V2_CAST_MODE_NORMAL, NULL, NULL,
                                  info);
}

/* A plain column is read through its selection vector. Nested ones are flattened throughout. */
static bool load(struct column *column, duckdb_v2_factory_handle factory,
                 duckdb_v2_vector_handle vector, bool is_child, duckdb_v2_error_info_handle *info)
{
    DUCKDB_V2_VECTOR_TYPE form;
    if (column->needs_cast && !cast_to_text(column, factory, &vector, info))
        return false;
    if (duckdb_v2_vector_get_vector_type(vector, &form, info))
        return false;
    bool flatten = is_child || column->kind >= KIND_LIST ? form != DUCKDB_V2_VECTOR_TYPE_FLAT
                                                         : form == DUCKDB_V2_VECTOR_TYPE_OTHER;
    if ((flatten && duckdb_v2_vector_flatten(vector, info)) ||
        duckdb_v2_vector_get_view(vector, &column->view, info))
        return false;

    for (size_t i = 0; i < column->child_count; i++) {
        duckdb_v2_vector_handle child;
        if (duckdb_v2_vector_get_child(vector, i, &child, info) ||
            !load(&column->children[i], factory, child, true, info))
            return false;
    }
    return true;
}

duckdb_v2_logical_type_handle column_text_type(duckdb_v2_factory_handle factory, bool json)
{
    duckdb_v2_logical_type_handle text = NULL;
    duckdb_v2_logical_type_handle alias = NULL;
    duckdb_v2_factory_create_type_from_id(factory, TYPE_ID(VARCHAR), NULL, NULL, 0, &text, NULL);
    if (!json)
        return text;
    duckdb_v2_factory_create_type_with_alias(factory, text, ENGINE_TEXT("JSON"), &alias, NULL);
    duckdb_v2_logical_type_destroy(&text);
    return alias;
}

bool column_load_from(struct column *column, duckdb_v2_factory_handle factory,
                      duckdb_v2_data_chunk_handle chunk, size_t index, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_vector_handle vector;
    return (!duckdb_v2_data_chunk_get_vector(chunk, index, &vector, &info) &&
            load(column, factory, vector, false, &info)) ||
           engine_fail(&info, err);
}
