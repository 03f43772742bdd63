/* The settings as SQL sees them. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "engine/function.h"
#include "session/session.h"
#include "session/setting_table.h"
#include "session/settings.h"
#include "session/shelf.h"

static bool current_setting(void *settings, char *const *arguments, char **result,
                            struct error *err)
{
    bool missing_ok = text_equal(arguments[1], "true");
    *result = settings_get(settings, arguments[0]);
    return *result || missing_ok ||
           error_set(err, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"",
                     arguments[0]);
}

static bool set_config(void *settings, char *const *arguments, char **result, struct error *err)
{
    if (!settings_set(settings, arguments[0], arguments[1], text_equal(arguments[2], "true"), err))
        return false;
    *result = settings_get(settings, arguments[0]);
    return true;
}

static bool pg_backend_pid(void *settings, UNUSED char *const *arguments, char **result,
                           UNUSED struct error *err)
{
    *result = text_format("%" PRId64, settings_process_id(settings));
    return true;
}

/* Takes `value`, which may be NULL. pg_settings has a duration as a number, beside its unit. */
static json_t *cell_of(const struct setting *setting, char *value)
{
    int64_t duration;
    json_t *cell =
        setting->type == SETTING_DURATION && text_to_duration(value, MILLISECOND, &duration)
            ? json_sprintf("%" PRId64, duration / MILLISECOND)
            : json_string(value ? value : "");
    free(value);
    return cell;
}

static const char *const settings_columns[] = {"name",       "setting",   "unit",    "category",
                                               "short_desc", "vartype",   "context", "source",
                                               "boot_val",   "reset_val", NULL};

static json_t *settings_row(struct settings *settings, const struct setting *setting)
{
    static const char *const types[] = {
        [SETTING_TEXT] = "string",      [SETTING_BOOL] = "bool",   [SETTING_INTEGER] = "integer",
        [SETTING_DURATION] = "integer", [SETTING_CHOICE] = "enum",
    };
    const char *context = setting->flags & SETTING_AT_START ? "backend" : "user";
    json_t *value = cell_of(setting, settings_get(settings, setting->name));
    json_t *initial = cell_of(setting, settings_get_initial(settings, setting->name));
    json_t *boot =
        cell_of(setting, setting->boot ? text_copy(setting->boot) : engine_option(setting->name));
    const char *source = json_equal(initial, boot) ? "default" : "client";
    return json_pack("[s o s? s s s s s o o]", setting->name, value,
                     setting->type == SETTING_DURATION ? "ms" : NULL, setting->category,
                     setting->description, types[setting->type],
                     setting->flags & SETTING_FIXED ? "internal" : context,
                     json_equal(value, initial) ? source : "session", boot, initial);
}

static json_t *settings_rows(void *settings)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < setting_table_size; i++)
        json_array_append_new(rows, settings_row(settings, &setting_table[i]));
    return rows;
}

bool session_define_functions(struct error *err)
{
    static const struct scalar_function scalars[] = {
        {"current_setting", {"VARCHAR"}, "VARCHAR", .body = current_setting},
        {"current_setting", {"VARCHAR", "BOOLEAN"}, "VARCHAR", .body = current_setting},
        {"set_config",
         {"VARCHAR", "VARCHAR", "BOOLEAN"},
         "VARCHAR",
         .has_effects = true,
         .body = set_config},
        {"pg_backend_pid", .returns = "INTEGER", .body = pg_backend_pid},
    };
    static const struct table_function table = {"brood_settings", settings_columns, settings_rows};
    for (size_t i = 0; i < COUNT_OF(scalars); i++) {
        if (!function_define_scalar(&scalars[i], err))
            return false;
    }
    return function_define_table(&table, err) && shelf_prepare(err) &&
           engine_configure("TimeZone", setting_find("TimeZone")->boot, err);
}

static struct buffer engine_settings;

static void list_engine_settings(void)
{
    buffer_add_text(&engine_settings, "[" FUNCTION_CALLER_OPTION ", memory_limit");
    for (size_t i = 0; i < setting_table_size; i++) {
        if (setting_table[i].flags & SETTING_ENGINE)
            buffer_printf(&engine_settings, ", %s", setting_table[i].name);
    }
    buffer_add_cstring(&engine_settings, "]");
}

const char *session_engine_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_engine_settings);
    return engine_settings.data;
}
