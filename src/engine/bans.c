/* The functions for external resources ignore the lock on DuckDB's configuration. They keep state
 * that every session sees, and run queries on connections that nobody can cancel.
 *
 * Looking for their names is not enough, since query() takes computed text, and DuckDB cannot drop
 * or replace a table function. So each gets a twin that takes the same arguments and any more.
 * The twin fits every call exactly as well as the original, and DuckDB refuses to choose. */
#include "engine/bans.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/internal.h"

#define POSITIONAL DUCKDB_V2_FUNCTION_PARAMETER_KIND_POSITIONAL_ONLY
#define NAMED      DUCKDB_V2_FUNCTION_PARAMETER_KIND_NAMED_ONLY
#define REST       DUCKDB_V2_FUNCTION_PARAMETER_KIND_POSITIONAL_VARIADIC
#define OPTIONS    DUCKDB_V2_FUNCTION_PARAMETER_KIND_NAMED_VARIADIC

struct parameter {
    const char *name;
    const char *type; /* NULL for any */
    DUCKDB_V2_FUNCTION_PARAMETER_KIND kind;
};

static const struct twin {
    const char *name;
    struct parameter parameters[6]; /* ended by one without a name */
} twins[] = {
    {"register_external_resource_type",
     {{"name", "VARCHAR", POSITIONAL},
      {"rest", NULL, REST},
      {"kind", "VARCHAR", NAMED},
      {"create_function", "VARCHAR", NAMED},
      {"options", NULL, OPTIONS}}},
    {"register_external_resource",
     {{"type", "VARCHAR", POSITIONAL},
      {"name", "VARCHAR", POSITIONAL},
      {"handle", "MAP(VARCHAR, VARCHAR)", POSITIONAL},
      {"rest", NULL, REST},
      {"options", NULL, OPTIONS}}},
    {"deregister_external_resource", {{"name", "VARCHAR", POSITIONAL}, {"rest", NULL, REST}}},
    {"create_external_resource",
     {{"type", "VARCHAR", POSITIONAL}, {"rest", NULL, REST}, {"options", NULL, OPTIONS}}},
    {"destroy_external_resource",
     {{"deleter", "VARCHAR", POSITIONAL}, {"payload", NULL, POSITIONAL}, {"rest", NULL, REST}}},
};

static void refuse(const char *name, struct error *err)
{
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for function %s", name);
    error_hint(err, "A session cannot change the engine for other sessions.");
}

/* Only a call that the original would not take gets this far. */
static void bind_twin(UNUSED duckdb_v2_function_bind_info_handle call,
                      UNUSED duckdb_v2_table_function_bind_info_handle table,
                      UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    struct error err;
    error_set(&err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for external resources");
    engine_raise(info, &err);
}

/* DuckDB asks for one, though no call gets past binding. */
static void scan_twin(UNUSED duckdb_v2_table_function_exec_info_handle call,
                      UNUSED duckdb_v2_context_handle context,
                      UNUSED duckdb_v2_error_info_handle *info)
{
}

static bool add_parameter(duckdb_v2_factory_handle factory,
                          duckdb_v2_function_signature_handle signature,
                          const struct parameter *parameter, duckdb_v2_error_info_handle *info)
{
    duckdb_v2_logical_type_handle type = NULL;
    bool failed =
        (parameter->type
             ? duckdb_v2_factory_create_type_from_text(factory, ENGINE_TEXT(parameter->type), &type,
                                                       info)
             : duckdb_v2_factory_create_type_from_id(factory, DUCKDB_V2_LOGICAL_TYPE_ID_ANY, NULL,
                                                     NULL, 0, &type, info)) ||
        duckdb_v2_function_signature_add_parameter(signature, ENGINE_TEXT(parameter->name), type,
                                                   NULL, parameter->kind, info);
    duckdb_v2_logical_type_destroy(&type);
    return !failed;
}

static bool define(struct connection *connection, const struct twin *twin, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_table_function_handle function = NULL;
    duckdb_v2_function_signature_handle signature = NULL;
    bool failed = duckdb_v2_table_function_create(connection->factory, &function, &info) ||
                  duckdb_v2_table_function_set_name(function, ENGINE_TEXT(twin->name), &info) ||
                  duckdb_v2_table_function_set_bind_callback(function, bind_twin, &info) ||
                  duckdb_v2_table_function_set_exec_callback(function, scan_twin, &info) ||
                  duckdb_v2_table_function_get_signature(function, &signature, &info);
    for (const struct parameter *each = twin->parameters; !failed && each->name; each++)
        failed = !add_parameter(connection->factory, signature, each, &info);
    failed =
        failed || duckdb_v2_connection_register_table_function(connection->handle, function, &info);
    duckdb_v2_table_function_destroy(&function);
    return !failed || engine_fail(&info, err);
}

bool bans_impose(struct connection *connection, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        if (!define(connection, &twins[i], err))
            return false;
    }
    return true;
}

bool bans_explain(const char *message, struct error *err)
{
    const char *call =
        text_after(message, "Could not choose a best candidate function for the function call \"");
    for (size_t i = 0; call && i < COUNT_OF(twins); i++) {
        const char *name = strstr(call, twins[i].name);
        if (name && name + strlen(twins[i].name) == strchr(call, '(')) {
            refuse(twins[i].name, err);
            return true;
        }
    }
    return false;
}
