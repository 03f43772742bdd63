#include "engine/types.h"

#include "engine/column.h"
#include "engine/encoder.h"
#include "pg/types.h"

/* Parsing a type is slow, and a catalog repeats a few of them very often. */
struct memo {
    struct {
        duckdb_v2_str name;
        struct pg_type type;
    } entries[64];
    size_t count;
};

static struct pg_type resolve(struct memo *memo, duckdb_v2_factory_handle factory,
                              duckdb_v2_str name)
{
    for (size_t i = 0; i < MIN(memo->count, COUNT_OF(memo->entries)); i++) {
        duckdb_v2_str known = memo->entries[i].name;
        if (known.len == name.len && memcmp(known.ptr, name.ptr, name.len) == 0)
            return memo->entries[i].type;
    }
    struct pg_type found = {OID_TEXT, -1, -1};
    duckdb_v2_logical_type_handle type = NULL;
    if (!duckdb_v2_factory_create_type_from_text(factory, &name, &type, NULL))
        found = encoder_type_of(type, false);
    duckdb_v2_logical_type_destroy(&type);

    size_t at = memo->count++ % COUNT_OF(memo->entries);
    memo->entries[at].name = name;
    return memo->entries[at].type = found;
}

static void describe_types(duckdb_v2_scalar_function_exec_info_handle call,
                           duckdb_v2_context_handle context, bool modifiers,
                           duckdb_v2_error_info_handle *info)
{
    duckdb_v2_factory_handle factory;
    duckdb_v2_vector_handle argument, result;
    struct column names = {0};
    struct memo memo = {0};
    int64_t *numbers;
    idx_t rows;
    if (duckdb_v2_context_get_factory(context, &factory, info) ||
        duckdb_v2_scalar_function_exec_get_row_count(call, &rows, info) ||
        duckdb_v2_scalar_function_exec_get_arg(call, 0, &argument, info) ||
        duckdb_v2_vector_flatten(argument, info) ||
        duckdb_v2_vector_get_view(argument, &names.view, info) ||
        duckdb_v2_scalar_function_exec_get_result(call, &result, info) ||
        duckdb_v2_vector_set_size(result, rows, info) ||
        duckdb_v2_vector_get_data_mutable(result, (void **)&numbers, info))
        return;

    for (size_t row = 0; row < rows; row++) {
        if (column_is_null(&names, row)) {
            duckdb_v2_vector_set_null(result, row, NULL);
            continue;
        }
        struct pg_type type = resolve(&memo, factory, column_bytes(&names, row));
        numbers[row] = modifiers ? type.modifier : (int64_t)type.oid;
    }
}

static void call_oid(duckdb_v2_scalar_function_exec_info_handle call,
                     duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    describe_types(call, context, false, info);
}

static void call_modifier(duckdb_v2_scalar_function_exec_info_handle call,
                          duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    describe_types(call, context, true, info);
}

bool engine_define_type_functions(struct error *err)
{
    return engine_register_function("brood_type_oid", 1, "BIGINT", call_oid, NULL, err) &&
           engine_register_function("brood_type_modifier", 1, "BIGINT", call_modifier, NULL, err);
}
