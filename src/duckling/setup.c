#include "duckling/setup.h"

#include <inttypes.h>

#include "base/field.h"
#include "base/text.h"
#include "compat/compat.h"
#include "engine/engine.h"
#include "engine/plain.h"
#include "engine/types.h"
#include "session/session.h"
#include "shim/shim.h"
#include "workspace/workspace.h"

/* What DuckDB sets up on first use is done once in the zygote, and shared by every child. */
static const char warm_up_sql[] =
    "SELECT 1;"
    "SELECT i % 3 AS k, count(*), sum(i), avg(i), min(i::VARCHAR), max(now()::DATE + i::INT) "
    "FROM range(10) t(i) JOIN (VALUES (1)) v(j) ON i > j WHERE i < 9 GROUP BY k ORDER BY k LIMIT 2;"
    "SELECT '{}'::JSON, current_database(), date_trunc('day', now())";

static bool configure(const char *const (*options)[2], size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!engine_configure(options[i][0], options[i][1], err))
            return false;
    }
    return true;
}

bool setup_warm_up(struct error *err)
{
    struct connection *connection = connection_open(err);
    bool ok = connection && connection_use(connection, "md_information_schema", err) &&
              connection_run(connection, warm_up_sql, NULL, err);
    connection_close(connection);
    return ok;
}

bool setup_zygote(struct error *err)
{
    const char *const options[][2] = {
        /* Every attach replays the WAL, so it is kept short in commits and in bytes. */
        {"wal_autocheckpoint_entries", "400"},
        {"checkpoint_threshold", "8MiB"},
        {"temp_directory", SHIM_SPILL},
        {"allowed_configs", session_engine_settings()},
    };
    json_object_seed(0);
    return engine_open(err) && configure(options, COUNT_OF(options), err) &&
           engine_define_type_functions(err) && engine_define_plain_functions(err) &&
           session_define_functions(err) && workspace_prepare(compat_sql(), err) &&
           setup_warm_up(err);
}

bool setup_duckling(const json_t *hatch, struct error *err)
{
    char threads[24];
    char memory[24];
    char spill[24];
    text_write(threads, sizeof threads, "%" PRId64, field_integer(hatch, "threads"));
    text_write(memory, sizeof memory, "%" PRId64 "B", field_integer(hatch, "memory"));
    text_write(spill, sizeof spill, "%" PRId64 "B", field_integer(hatch, "spill"));
    const char *const options[][2] = {
        {"threads", threads},
        {"memory_limit", memory},
        {"max_temp_directory_size", spill},
        {"allowed_directories", field_flag(hatch, "saas_mode") ? "['" SHIM_VOLUMES "']"
                                                               : "['" SHIM_VOLUMES
                                                                 "', '" SHIM_UPLOADS "']"},
        {"enable_external_access", "false"},
        {"lock_configuration", "true"},
    };
    return configure(options, COUNT_OF(options), err);
}
