#include "engine/plain.h"

#include "base/memory.h"
#include "engine/column.h"
#include "pg/plain.h"

static const struct function {
    const char *name;
    const char *type;
    enum column_kind kind;
} functions[] = {
    {"brood_as_bigint", "BIGINT", KIND_SIGNED},
    {"brood_as_double", "DOUBLE", KIND_DOUBLE},
    {"brood_as_date", "DATE", KIND_DATE},
    {"brood_as_timestamp", "TIMESTAMP", KIND_TIMESTAMP},
};

static bool convert(enum column_kind kind, duckdb_v2_str bytes, void *values, size_t row)
{
    struct reader text = reader_of(bytes.ptr, bytes.len);
    switch (kind) {
    case KIND_SIGNED:
        return pg_plain_integer(text, (int64_t *)values + row);
    case KIND_DOUBLE:
        return pg_plain_double(text, (double *)values + row);
    case KIND_DATE:
        return pg_plain_date(text, (int32_t *)values + row);
    default:
        return pg_plain_timestamp(text, (int64_t *)values + row);
    }
}

static void call_plain(duckdb_v2_scalar_function_exec_info_handle call,
                       duckdb_v2_context_handle context UNUSED, duckdb_v2_error_info_handle *info)
{
    void *data = NULL;
    void *values = NULL;
    duckdb_v2_vector_handle input = NULL;
    duckdb_v2_vector_handle output = NULL;
    struct column texts = {0};
    idx_t rows = 0;
    if (duckdb_v2_scalar_function_exec_get_user_data(call, &data, info) ||
        duckdb_v2_scalar_function_exec_get_row_count(call, &rows, info) ||
        duckdb_v2_scalar_function_exec_get_arg(call, 0, &input, info) ||
        duckdb_v2_scalar_function_exec_get_result(call, &output, info) ||
        duckdb_v2_vector_get_view(input, &texts.view, info) ||
        duckdb_v2_vector_set_size(output, rows, info) ||
        duckdb_v2_vector_get_data_mutable(output, &values, info))
        return;

    const struct function *function = data;
    for (size_t row = 0; row < rows; row++) {
        size_t slot = column_slot(&texts, row);
        if (column_is_null(&texts, slot) ||
            !convert(function->kind, column_bytes(&texts, slot), values, row))
            duckdb_v2_vector_set_null(output, row, NULL);
    }
}

bool engine_define_plain_functions(struct error *err)
{
    for (const struct function *each = functions; each < functions + COUNT_OF(functions); each++) {
        if (!engine_register_function(each->name, 1, each->type, call_plain,
                                      memory_copy(each, sizeof *each), err))
            return false;
    }
    return true;
}
