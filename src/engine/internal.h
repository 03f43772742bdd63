/* engine/internal.h - what the files of this folder share. Only they may include it. */
#ifndef BROOD_ENGINE_INTERNAL_H
#define BROOD_ENGINE_INTERNAL_H

#include <duckdb_v2.h>
#include <string.h>

#include "base/buffer.h"
#include "engine/plan.h"

struct connection {
    duckdb_v2_connection_handle handle;
    duckdb_v2_factory_handle factory;
    duckdb_v2_config_handle config;
    struct caller *caller;  /* see function.h */
    struct result *running; /* the one whose query has not ended */
    uint64_t epoch;         /* rises when names or options may have changed under a kept plan */
    char *search_path;      /* as read in this epoch, or NULL */
    connection_guard *guard;
    void *guard_context;
};

/* Call it before anything that may change names or options. */
void connection_begin_epoch(struct connection *connection);

/* Makes way for another statement: sets aside the rows of the one that is running. */
MUST_USE bool connection_make_way(struct connection *connection, struct error *err);

MUST_USE bool function_define_caller_option(struct connection *connection, struct error *err);

duckdb_v2_instance_handle engine_instance(void);
duckdb_v2_factory_handle connection_factory(struct connection *connection);

/* Turns the error of a failed DuckDB call into `err`, destroys it, and returns false. A position
 * counts bytes of the text that DuckDB was given. */
bool engine_fail(duckdb_v2_error_info_handle *info, struct error *err);

/* The reverse, for a callback: engine_fail() later finds the same SQLSTATE and message. */
void engine_raise(duckdb_v2_error_info_handle *info, const struct error *err);

/* Defines a function of `arguments` (0 or 1) VARCHARs. It takes over `data`, from malloc(). */
MUST_USE bool engine_register_function(const char *name, int arguments, const char *returns,
                                       duckdb_v2_scalar_function_exec_callback_fn callback,
                                       void *data, struct error *err);

/* Text for the length of the enclosing block, as DuckDB's calls take it. */
#define ENGINE_TEXT(text) (&(duckdb_v2_str){(text), strlen(text)})

/* The value of a DuckDB option as text, which the caller frees. NULL if it has none. */
MUST_USE char *engine_option_text(duckdb_v2_config_handle config, const char *name);

/* Append the type as SQL writes it. */
void engine_add_type(struct buffer *out, duckdb_v2_logical_type_handle type);
void engine_add_type_of(struct buffer *out, duckdb_v2_value_handle value);

/* The value cast to VARCHAR, which the caller frees. NULL for SQL's NULL. */
MUST_USE char *engine_value_text(duckdb_v2_value_handle value);
MUST_USE char *engine_vector_text(duckdb_v2_vector_handle vector, size_t row);

#endif
