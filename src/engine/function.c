/* SQL functions whose bodies are C functions of text. */
#include "base/error.h"
#include "base/memory.h"
#include "engine/internal.h"

struct definition {
    int arguments;
    char *(*body)(const char *argument, struct error *err);
};

static bool call_row(const struct definition *definition,
                     duckdb_v2_scalar_function_exec_info_handle call,
                     duckdb_v2_factory_handle factory, idx_t row, struct error *err)
{
    duckdb_v2_vector_handle vector = NULL;
    char *argument = NULL;
    if (definition->arguments > 0) {
        duckdb_v2_scalar_function_exec_get_arg(call, 0, &vector, NULL);
        argument = engine_vector_text(vector, row);
    }
    duckdb_v2_scalar_function_exec_get_result(call, &vector, NULL);
    if (definition->arguments > 0 && !argument) {
        duckdb_v2_vector_set_null(vector, row, NULL);
        return true;
    }

    char *text = definition->body(argument, err);
    free(argument);
    if (!text)
        return false;

    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_value_handle value = NULL;
    bool failed = duckdb_v2_value_create_varchar(factory, ENGINE_TEXT(text), &value, &info) ||
                  duckdb_v2_vector_set_value(vector, row, value, &info);
    duckdb_v2_value_destroy(&value);
    free(text);
    return failed ? engine_fail(&info, err) : true;
}

static void call_function(duckdb_v2_scalar_function_exec_info_handle call,
                          duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *definition = NULL;
    duckdb_v2_factory_handle factory = NULL;
    duckdb_v2_vector_handle result = NULL;
    idx_t rows = 0;
    if (duckdb_v2_scalar_function_exec_get_user_data(call, &definition, info) ||
        duckdb_v2_scalar_function_exec_get_row_count(call, &rows, info) ||
        duckdb_v2_scalar_function_exec_get_result(call, &result, info) ||
        duckdb_v2_vector_set_size(result, rows, info) ||
        duckdb_v2_context_get_factory(context, &factory, info))
        return;

    struct error err;
    for (idx_t row = 0; row < rows; row++) {
        if (!call_row(definition, call, factory, row, &err)) {
            engine_raise(info, &err);
            return;
        }
    }
}

bool engine_register_function(const char *name, int arguments, DUCKDB_V2_LOGICAL_TYPE_ID returns,
                              duckdb_v2_scalar_function_exec_callback_fn callback, void *data,
                              struct error *err)
{
    struct connection *connection = connection_open(err);
    if (!connection) {
        free(data);
        return false;
    }

    duckdb_v2_factory_handle factory = connection_factory(connection);
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_logical_type_handle text = NULL;
    duckdb_v2_logical_type_handle result = NULL;
    duckdb_v2_scalar_function_handle function = NULL;
    duckdb_v2_function_signature_handle signature = NULL;
    bool failed =
        duckdb_v2_scalar_function_create(factory, &function, &info) ||
        duckdb_v2_scalar_function_set_user_data(function, &(duckdb_v2_opaque){data, free, NULL},
                                                &info) ||
        duckdb_v2_scalar_function_set_name(function, ENGINE_TEXT(name), &info) ||
        duckdb_v2_scalar_function_set_exec_callback(function, callback, &info) ||
        duckdb_v2_scalar_function_set_property(
            function, DUCKDB_V2_FUNCTION_PROPERTY_STABILITY,
            DUCKDB_V2_FUNCTION_PROPERTY_STABILITY_CONSISTENT_WITHIN_QUERY, &info) ||
        duckdb_v2_scalar_function_get_signature(function, &signature, &info) ||
        duckdb_v2_factory_create_type_from_id(factory, DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR, NULL,
                                              NULL, 0, &text, &info) ||
        duckdb_v2_factory_create_type_from_id(factory, returns, NULL, NULL, 0, &result, &info) ||
        duckdb_v2_function_signature_set_return_type(signature, result, &info) ||
        (arguments > 0 && duckdb_v2_function_signature_add_parameter(
                              signature, ENGINE_TEXT("argument"), text, NULL,
                              DUCKDB_V2_FUNCTION_PARAMETER_KIND_POSITIONAL_ONLY, &info)) ||
        duckdb_v2_connection_register_scalar_function(connection_handle(connection), function,
                                                      &info);
    duckdb_v2_logical_type_destroy(&text);
    duckdb_v2_logical_type_destroy(&result);
    duckdb_v2_scalar_function_destroy(&function);
    connection_close(connection);
    return failed ? engine_fail(&info, err) : true;
}

bool engine_define_function(const char *name, int arguments,
                            char *(*body)(const char *argument, struct error *err),
                            struct error *err)
{
    struct definition *definition = memory_new(1, sizeof *definition);
    *definition = (struct definition){arguments, body};
    return engine_register_function(name, arguments, DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR,
                                    call_function, definition, err);
}
