#include "engine/function.h"

#include <inttypes.h>
#include <pthread.h>
#include <uthash.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/internal.h"

struct caller {
    uint64_t number; /* the value of FUNCTION_CALLER_OPTION */
    void *owner;
    UT_hash_handle hh;
};

/* One of the two kinds of body is set. */
struct definition {
    struct scalar_function function;
    char *(*plain_body)(const char *argument, struct error *err);
};

struct scan {
    json_t *rows;
    size_t next;
};

static pthread_mutex_t callers_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct caller *callers;
static uint64_t last_number;

static DUCKDB_V2_ERROR make_type(duckdb_v2_factory_handle factory, const char *name,
                                 duckdb_v2_logical_type_handle *type,
                                 duckdb_v2_error_info_handle *info)
{
    duckdb_v2_logical_type_destroy(type);
    return duckdb_v2_factory_create_type_from_text(factory, ENGINE_TEXT(name), type, info);
}

bool function_define_caller_option(struct connection *connection, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_custom_option_handle option = NULL;
    duckdb_v2_logical_type_handle type = NULL;
    bool failed =
        make_type(connection->factory, "UBIGINT", &type, &info) ||
        duckdb_v2_custom_option_create(connection->factory, &option, &info) ||
        duckdb_v2_custom_option_set_name(option, ENGINE_TEXT(FUNCTION_CALLER_OPTION), &info) ||
        duckdb_v2_custom_option_set_type(option, type, &info) ||
        duckdb_v2_connection_register_custom_option(connection->handle, option, &info);
    duckdb_v2_custom_option_destroy(&option);
    duckdb_v2_logical_type_destroy(&type);
    return failed ? engine_fail(&info, err) : true;
}

bool connection_own(struct connection *connection, void *owner, struct error *err)
{
    struct caller *caller = memory_new(1, sizeof *caller);
    caller->owner = owner;
    connection->caller = caller;
    pthread_mutex_lock(&callers_mutex);
    caller->number = ++last_number;
    HASH_ADD(hh, callers, number, sizeof caller->number, caller);
    pthread_mutex_unlock(&callers_mutex);

    char number[24];
    text_write(number, sizeof number, "%" PRIu64, caller->number);
    return connection_configure(connection, FUNCTION_CALLER_OPTION, number, err);
}

void connection_disown(struct connection *connection)
{
    if (!connection->caller)
        return;
    pthread_mutex_lock(&callers_mutex);
    HASH_DEL(callers, connection->caller);
    pthread_mutex_unlock(&callers_mutex);
    free(connection->caller);
    connection->caller = NULL;
}

/* Raises an error and returns NULL if there is none. */
static void *owner_of(duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    duckdb_v2_config_handle config = NULL;
    duckdb_v2_context_get_config(context, &config, NULL);
    char *text = engine_option_text(config, FUNCTION_CALLER_OPTION);
    uint64_t number = text ? strtoull(text, NULL, 10) : 0;
    free(text);

    struct caller *caller;
    pthread_mutex_lock(&callers_mutex);
    HASH_FIND(hh, callers, &number, sizeof number, caller);
    void *owner = caller ? caller->owner : NULL;
    pthread_mutex_unlock(&callers_mutex);
    if (!owner) {
        struct error err;
        error_set(&err, SQLSTATE_WRONG_STATE, "this function can be called only in a session");
        engine_raise(info, &err);
    }
    return owner;
}

static DUCKDB_V2_ERROR put_text(duckdb_v2_context_handle context, duckdb_v2_vector_handle vector,
                                idx_t row, const char *text, duckdb_v2_error_info_handle *info)
{
    if (!text)
        return duckdb_v2_vector_set_null(vector, row, info);
    duckdb_v2_factory_handle factory = NULL;
    duckdb_v2_value_handle value = NULL;
    duckdb_v2_context_get_factory(context, &factory, NULL);
    DUCKDB_V2_ERROR code = duckdb_v2_value_create_varchar(factory, ENGINE_TEXT(text), &value, info);
    if (!code)
        code = duckdb_v2_vector_set_value(vector, row, value, info);
    duckdb_v2_value_destroy(&value);
    return code;
}

static bool call_row(const struct definition *definition, void *owner,
                     duckdb_v2_scalar_function_exec_info_handle call, idx_t row, char **result,
                     struct error *err)
{
    char *arguments[FUNCTION_MAX_ARGUMENTS] = {0};
    bool any_null = false;
    for (size_t i = 0; i < COUNT_OF(arguments) && definition->function.arguments[i]; i++) {
        duckdb_v2_vector_handle vector = NULL;
        duckdb_v2_scalar_function_exec_get_arg(call, i, &vector, NULL);
        arguments[i] = engine_vector_text(vector, row);
        any_null |= !arguments[i];
    }

    bool ok = true;
    if (!any_null && definition->plain_body)
        ok = (*result = definition->plain_body(arguments[0], err)) != NULL;
    else if (!any_null)
        ok = definition->function.body(owner, arguments, result, err);
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        free(arguments[i]);
    return ok;
}

static void call_scalar(duckdb_v2_scalar_function_exec_info_handle call,
                        duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *data = NULL;
    duckdb_v2_vector_handle results = NULL;
    idx_t rows = 0;
    if (duckdb_v2_scalar_function_exec_get_user_data(call, &data, info) ||
        duckdb_v2_scalar_function_exec_get_row_count(call, &rows, info) ||
        duckdb_v2_scalar_function_exec_get_result(call, &results, info) ||
        duckdb_v2_vector_set_size(results, rows, info))
        return;
    const struct definition *definition = data;
    void *owner = NULL;
    if (!definition->plain_body && !(owner = owner_of(context, info)))
        return;

    bool ok = true;
    for (idx_t row = 0; ok && row < rows; row++) {
        struct error err;
        char *result = NULL;
        ok = call_row(definition, owner, call, row, &result, &err);
        if (ok)
            ok = !put_text(context, results, row, result, info);
        else
            engine_raise(info, &err);
        free(result);
    }
}

static bool add_signature(duckdb_v2_factory_handle factory, duckdb_v2_scalar_function_handle handle,
                          const struct scalar_function *function, duckdb_v2_error_info_handle *info)
{
    static const char *const names[FUNCTION_MAX_ARGUMENTS] = {"first", "second", "third"};
    duckdb_v2_function_signature_handle signature = NULL;
    duckdb_v2_logical_type_handle type = NULL;
    bool failed = duckdb_v2_scalar_function_get_signature(handle, &signature, info) ||
                  make_type(factory, function->returns, &type, info) ||
                  duckdb_v2_function_signature_set_return_type(signature, type, info);
    for (size_t i = 0; !failed && i < COUNT_OF(names) && function->arguments[i]; i++)
        failed = make_type(factory, function->arguments[i], &type, info) ||
                 duckdb_v2_function_signature_add_parameter(
                     signature, ENGINE_TEXT(names[i]), type, NULL,
                     DUCKDB_V2_FUNCTION_PARAMETER_KIND_POSITIONAL_ONLY, info);
    duckdb_v2_logical_type_destroy(&type);
    return !failed;
}

static bool register_scalar(const struct scalar_function *function,
                            duckdb_v2_scalar_function_exec_callback_fn callback, void *user_data,
                            struct error *err)
{
    struct connection *connection = connection_open(err);
    if (!connection) {
        free(user_data);
        return false;
    }
    duckdb_v2_opaque data = {.ptr = user_data, .destroy = free};
    DUCKDB_V2_FUNCTION_PROPERTY_VALUE stability =
        function->has_effects ? DUCKDB_V2_FUNCTION_PROPERTY_STABILITY_VOLATILE
                              : DUCKDB_V2_FUNCTION_PROPERTY_STABILITY_CONSISTENT_WITHIN_QUERY;

    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_scalar_function_handle handle = NULL;
    bool failed = duckdb_v2_scalar_function_create(connection->factory, &handle, &info) ||
                  duckdb_v2_scalar_function_set_user_data(handle, &data, &info) ||
                  duckdb_v2_scalar_function_set_name(handle, ENGINE_TEXT(function->name), &info) ||
                  duckdb_v2_scalar_function_set_exec_callback(handle, callback, &info) ||
                  duckdb_v2_scalar_function_set_property(
                      handle, DUCKDB_V2_FUNCTION_PROPERTY_STABILITY, stability, &info) ||
                  !add_signature(connection->factory, handle, function, &info) ||
                  duckdb_v2_connection_register_scalar_function(connection->handle, handle, &info);
    duckdb_v2_scalar_function_destroy(&handle);
    connection_close(connection);
    return failed ? engine_fail(&info, err) : true;
}

bool engine_register_function(const char *name, int arguments, const char *returns,
                              duckdb_v2_scalar_function_exec_callback_fn callback, void *data,
                              struct error *err)
{
    struct scalar_function function = {
        .name = name,
        .arguments = {arguments > 0 ? "VARCHAR" : NULL},
        .returns = returns,
    };
    return register_scalar(&function, callback, data, err);
}

static bool define_scalar(struct definition definition, struct error *err)
{
    return register_scalar(&definition.function, call_scalar,
                           memory_copy(&definition, sizeof definition), err);
}

bool function_define_scalar(const struct scalar_function *function, struct error *err)
{
    return define_scalar((struct definition){.function = *function}, err);
}

bool engine_define_function(const char *name, int arguments,
                            char *(*body)(const char *argument, struct error *err),
                            struct error *err)
{
    struct scalar_function function = {
        .name = name,
        .arguments = {arguments > 0 ? "VARCHAR" : NULL},
        .returns = "VARCHAR",
    };
    return define_scalar((struct definition){function, body}, err);
}

static void bind_table(duckdb_v2_function_bind_info_handle call,
                       duckdb_v2_table_function_bind_info_handle table,
                       duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *data = NULL;
    duckdb_v2_factory_handle factory = NULL;
    duckdb_v2_logical_type_handle text = NULL;
    bool failed = duckdb_v2_function_bind_get_user_data(call, &data, info) ||
                  duckdb_v2_context_get_factory(context, &factory, info) ||
                  make_type(factory, "VARCHAR", &text, info);
    const struct table_function *function = data;
    for (size_t i = 0; !failed && function->columns[i]; i++)
        failed = duckdb_v2_table_function_bind_add_result_column(
            table, ENGINE_TEXT(function->columns[i]), text, info);
    duckdb_v2_logical_type_destroy(&text);
}

static void scan_free(void *data)
{
    struct scan *scan = data;
    json_decref(scan->rows);
    free(scan);
}

static void start_scan(duckdb_v2_table_function_init_global_info_handle call,
                       duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *data = NULL;
    void *owner = owner_of(context, info);
    if (!owner || duckdb_v2_table_function_init_global_get_user_data(call, &data, info))
        return;
    const struct table_function *function = data;
    struct scan *scan = memory_new(1, sizeof *scan);
    scan->rows = function->rows(owner);
    duckdb_v2_table_function_init_global_set_global_state(
        call, &(duckdb_v2_opaque){.ptr = scan, .destroy = scan_free}, info);
}

static void continue_scan(duckdb_v2_table_function_exec_info_handle call,
                          duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    void *data = NULL;
    duckdb_v2_data_chunk_handle chunk = NULL;
    idx_t capacity = 0;
    idx_t columns = 0;
    if (duckdb_v2_table_function_exec_get_global_state(call, &data, info) ||
        duckdb_v2_table_function_exec_get_output_chunk(call, &chunk, info) ||
        duckdb_v2_data_chunk_get_capacity(chunk, &capacity, info) ||
        duckdb_v2_data_chunk_get_vector_count(chunk, &columns, info))
        return;

    struct scan *scan = data;
    size_t count = MIN(capacity, json_array_size(scan->rows) - scan->next);
    for (idx_t column = 0; column < columns; column++) {
        duckdb_v2_vector_handle vector = NULL;
        if (duckdb_v2_data_chunk_get_vector(chunk, column, &vector, info) ||
            duckdb_v2_vector_set_size(vector, count, info))
            return;
        for (size_t row = 0; row < count; row++) {
            json_t *cell = json_array_get(json_array_get(scan->rows, scan->next + row), column);
            if (put_text(context, vector, row, json_string_value(cell), info))
                return;
        }
    }
    scan->next += count;
}

bool function_define_table(const struct table_function *function, struct error *err)
{
    struct connection *connection = connection_open(err);
    if (!connection)
        return false;
    duckdb_v2_opaque data = {.ptr = (void *)function};
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_table_function_handle handle = NULL;
    bool failed = duckdb_v2_table_function_create(connection->factory, &handle, &info) ||
                  duckdb_v2_table_function_set_name(handle, ENGINE_TEXT(function->name), &info) ||
                  duckdb_v2_table_function_set_user_data(handle, &data, &info) ||
                  duckdb_v2_table_function_set_bind_callback(handle, bind_table, &info) ||
                  duckdb_v2_table_function_set_init_global_callback(handle, start_scan, &info) ||
                  duckdb_v2_table_function_set_exec_callback(handle, continue_scan, &info) ||
                  duckdb_v2_connection_register_table_function(connection->handle, handle, &info);
    duckdb_v2_table_function_destroy(&handle);
    connection_close(connection);
    return failed ? engine_fail(&info, err) : true;
}
