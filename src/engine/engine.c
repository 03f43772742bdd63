#include "engine/engine.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/bans.h"
#include "engine/batch.h"
#include "engine/internal.h"
#include "engine/load.h"
#include "sql/quote.h"

static const char *const fixed_options[][2] = {
    {"threads", "1"},
    {"async_threads", "0"},
    {"autoinstall_known_extensions", "false"},
    {"autoload_known_extensions", "false"},
    {"allow_community_extensions", "false"},
    {"allow_persistent_secrets", "false"},
    /* Its list of files would show one session the uploads that another has read. */
    {"enable_external_file_cache", "false"},
    {"checkpoint_on_detach", "DISABLED"},
    {"errors_as_json", "true"},
    /* A statement that names a database which is not attached yet must be able to try again. */
    {"default_transaction_invalidation_policy", "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE"},
};

static duckdb_v2_environment_handle environment;
static duckdb_v2_instance_handle instance;

duckdb_v2_instance_handle engine_instance(void)
{
    return instance;
}

static bool run_alone(const char *sql, struct error *err)
{
    struct connection *connection = connection_open(err);
    bool ok = connection && connection_run(connection, sql, NULL, err);
    connection_close(connection);
    return ok;
}

bool engine_open(struct error *err)
{
    duckdb_v2_str names[COUNT_OF(fixed_options)];
    duckdb_v2_str values[COUNT_OF(fixed_options)];
    for (size_t i = 0; i < COUNT_OF(fixed_options); i++) {
        names[i] = *ENGINE_TEXT(fixed_options[i][0]);
        values[i] = *ENGINE_TEXT(fixed_options[i][1]);
    }

    duckdb_v2_error_info_handle info = NULL;
    if (duckdb_v2_environment_create(&environment, &info) ||
        duckdb_v2_instance_create_with_options(environment, names, values, COUNT_OF(names),
                                               &instance, &info))
        return engine_fail(&info, err);

    struct connection *connection = connection_open(err);
    bool ok = connection && function_define_caller_option(connection, err) &&
              load_define_function(connection, err) && batch_define_function(connection, err) &&
              bans_impose(connection, err) &&
              connection_run(connection, "PRAGMA disable_checkpoint_on_shutdown", NULL, err);
    connection_close(connection);
    return ok;
}

bool engine_configure(const char *name, const char *value, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_config_handle config;
    if (duckdb_v2_instance_get_config(instance, &config, &info) ||
        duckdb_v2_config_set_option_text(config, ENGINE_TEXT(name), ENGINE_TEXT(value),
                                         DUCKDB_V2_SETTING_SCOPE_GLOBAL, &info))
        return engine_fail(&info, err);
    return true;
}

bool engine_holds_only_cache(int64_t most_bytes)
{
    char *sql = text_format("FROM system.main.duckdb_memory() WHERE memory_usage_bytes > "
                            "CASE tag WHEN 'BASE_TABLE' THEN %" PRId64 " ELSE 0 END",
                            most_bytes);
    struct error err;
    json_auto_t *others = NULL;
    struct connection *connection = connection_open(&err);
    bool ok = connection && connection_run(connection, sql, &others, &err);
    connection_close(connection);
    free(sql);
    return ok && json_array_size(others) == 0;
}

char *engine_option_text(duckdb_v2_config_handle config, const char *name)
{
    duckdb_v2_value_handle value = NULL;
    DUCKDB_V2_SETTING_SCOPE scope;
    duckdb_v2_config_get_option_value(config, ENGINE_TEXT(name), &value, &scope, NULL);
    char *text = engine_value_text(value);
    duckdb_v2_value_destroy(&value);
    return text;
}

char *engine_option(const char *name)
{
    duckdb_v2_config_handle config = NULL;
    duckdb_v2_instance_get_config(instance, &config, NULL);
    return engine_option_text(config, name);
}

char *engine_try_option(const char *name, const char *value, struct error *err)
{
    char *spelled = NULL;
    struct connection *connection = connection_open(err);
    if (connection && connection_configure(connection, name, value, err)) {
        spelled = engine_option_text(connection->config, name);
        if (!spelled)
            spelled = text_copy(value);
    }
    connection_close(connection);
    return spelled;
}

bool engine_attach(const char *name, const char *path, enum attach_mode mode, struct error *err)
{
    static const char *const options[] = {
        [ATTACH_WRITABLE] = "READ_WRITE",
        [ATTACH_READ_ONLY] = "READ_ONLY",
        [ATTACH_MAPPED] = "READ_ONLY, IO_MODE 'mmap'",
    };
    struct buffer sql = {0};
    buffer_add_text(&sql, mode == ATTACH_WRITABLE ? "ATTACH " : "ATTACH OR REPLACE ");
    sql_add_string(&sql, path);
    buffer_add_text(&sql, " AS ");
    sql_add_name(&sql, name);
    buffer_printf(&sql, " (%s)", options[mode]);
    bool ok = run_alone(buffer_text(&sql), err);
    buffer_free(&sql);
    return ok;
}

bool engine_detach(const char *name, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    if (duckdb_v2_instance_detach(instance, ENGINE_TEXT(name), &info))
        return engine_fail(&info, err);
    return true;
}

void engine_add_type(struct buffer *out, duckdb_v2_logical_type_handle type)
{
    idx_t length = 0;
    duckdb_v2_logical_type_to_text(type, NULL, 0, &length, NULL);
    duckdb_v2_logical_type_to_text(type, buffer_reserve(out, length + 1), length + 1, &length,
                                   NULL);
    out->length += length;
}

void engine_add_type_of(struct buffer *out, duckdb_v2_value_handle value)
{
    duckdb_v2_logical_type_handle type = NULL;
    duckdb_v2_value_get_logical_type(value, &type, NULL);
    engine_add_type(out, type);
    duckdb_v2_logical_type_destroy(&type);
}

char *engine_value_text(duckdb_v2_value_handle value)
{
    bool is_null = true;
    idx_t length = 0;
    duckdb_v2_value_is_null(value, &is_null, NULL);
    if (is_null)
        return NULL;
    duckdb_v2_value_to_string(value, NULL, 0, &length, NULL);
    char *text = memory_new(length + 1, 1);
    duckdb_v2_value_to_string(value, text, length + 1, &length, NULL);
    return text;
}

char *engine_vector_text(duckdb_v2_vector_handle vector, size_t row)
{
    duckdb_v2_value_handle value = NULL;
    duckdb_v2_vector_get_value(vector, row, &value, NULL);
    char *text = engine_value_text(value);
    duckdb_v2_value_destroy(&value);
    return text;
}
