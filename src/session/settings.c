#include "session/settings.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "pg/message.h"
#include "session/search_path.h"
#include "session/setting_table.h"
#include "session/time_zone.h"
#include "workspace/guest.h"

#define MAX_SETTINGS     1000
#define MAX_SETTING_SIZE (64 * KIB)

/* What the client, or DuckDB, has been told. */
struct follower {
    json_t *values;
    json_t *as_of; /* the `current` that they match */
};

/* Each layer is an object of strings by name. A layer that is in use never changes: it is replaced
 * by a copy, so that to remember a state is to keep a reference. */
struct settings {
    json_t *initial;   /* from the start-up packet, over the table's defaults */
    json_t *committed; /* over those, as the last transaction left them */
    json_t *lasting;   /* as this one will, if it commits */
    json_t *current;   /* with its local ones too */
    struct policy policy;
    pthread_mutex_t mutex; /* over `lasting`, `current` and `policy` */

    int64_t process_id;
    int64_t timeout_limit;
    struct follower client;
    struct follower engine;
    char *applied_path; /* NULL: the one that the connection came with */
    bool path_in_doubt;
};

static void assign(json_t **layer, json_t *value)
{
    json_t *old = *layer;
    *layer = json_incref(value);
    json_decref(old);
}

/* NULL if it has its default. */
static const char *override_of(const struct settings *settings, const json_t *layer,
                               const char *name)
{
    return field_text_or(layer, name, field_text(settings->initial, name));
}

/* NULL if it is DuckDB's default. */
static const char *value_of(const struct settings *settings, const json_t *layer,
                            const struct setting *setting)
{
    const char *value = override_of(settings, layer, setting->name);
    if (!value && (setting->flags & SETTING_TRANSACTION)) {
        char name[64] = "default_";
        value = override_of(settings, layer, strncat(name, setting->name, sizeof name / 2));
    }
    return value ? value : setting->boot;
}

static const char *current_value(const struct settings *settings, const char *name)
{
    return value_of(settings, settings->current, setting_find(name));
}

static int64_t current_duration(const struct settings *settings, const char *name)
{
    int64_t duration;
    return text_to_duration(current_value(settings, name), MILLISECOND, &duration) ? duration : 0;
}

static void update_policy(struct settings *settings)
{
    struct policy *policy = &settings->policy;
    const char *isolation = current_value(settings, "transaction_isolation");
    *policy = (struct policy){
        .statement_timeout = current_duration(settings, "statement_timeout"),
        .transaction_idle_timeout =
            current_duration(settings, "idle_in_transaction_session_timeout"),
        .idle_timeout = current_duration(settings, "idle_session_timeout"),
        .max_staleness = current_duration(settings, "max_staleness"),
        .repeats_reads = !text_after(isolation, "read "),
        .read_only = text_equal(current_value(settings, "transaction_read_only"), "on"),
        .caches = text_equal(current_value(settings, "result_cache"), "on"),
        .warns = !text_equal(current_value(settings, "client_min_messages"), "error"),
    };
    text_write(policy->isolation, sizeof policy->isolation, "%s", isolation);
    int64_t limit = settings->timeout_limit;
    if (limit && (!policy->statement_timeout || policy->statement_timeout > limit))
        policy->statement_timeout = limit;
}

/* With the mutex held. */
static void move_to(struct settings *settings, json_t *current, json_t *lasting)
{
    bool changes = current != settings->current;
    assign(&settings->current, current);
    assign(&settings->lasting, lasting);
    if (changes)
        update_policy(settings);
}

/* The caller frees it. */
static char *key_of(const char *name)
{
    const struct setting *setting = setting_find(name);
    return setting ? text_copy(setting->name) : text_lowercase(text_copy(name));
}

static bool refuse_name(const char *name, struct error *err)
{
    char *engine_value = engine_option(name);
    if (engine_value)
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied to set parameter \"%s\"",
                  name);
    else
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"",
                  name);
    free(engine_value);
    return false;
}

/* Sets `*spelled`, which the caller frees, unless `value` is NULL. `fixed` holds the flags of
 * settings that cannot change. */
static bool check(const struct settings *settings, const char *name, const char *value,
                  unsigned fixed, char **spelled, struct error *err)
{
    const struct setting *setting = setting_find(name);
    if (!setting && !strchr(name, '.'))
        return refuse_name(name, err);
    if (strlen(name) + (value ? strlen(value) : 0) > MAX_SETTING_SIZE)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "a setting can hold at most %zu bytes",
                         MAX_SETTING_SIZE);
    if (!setting || !value) {
        *spelled = setting ? NULL : text_copy(value ? value : "");
        return true;
    }
    if (!(*spelled = setting_spell(setting, value, err)))
        return false;
    if (!(setting->flags & fixed) || text_equal(*spelled, value_of(settings, NULL, setting)))
        return true;
    error_set(err, SQLSTATE_FIXED_SETTING, "parameter \"%s\" cannot be changed", setting->name);
    return (setting->flags & SETTING_AT_START) && error_hint(err, "Give it when you connect.");
}

static bool read_initial(struct settings *settings, const struct tenant *tenant, json_t *given,
                         struct error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach (given, name, value) {
        char *spelled = NULL;
        char *key = key_of(name);
        bool ok = check(settings, name, json_string_value(value), SETTING_FIXED, &spelled, err);
        if (ok)
            json_object_set_new(settings->initial, key, json_string(spelled));
        free(key);
        free(spelled);
        if (!ok)
            return false;
    }
    json_object_set_new(settings->initial, "session_authorization", json_string(tenant->account));
    json_object_set_new(settings->initial, "saas_mode",
                        json_string(tenant->saas_mode ? "on" : "off"));
    return true;
}

struct settings *settings_new(const struct tenant *tenant, const json_t *options, struct error *err)
{
    struct settings *settings = memory_new(1, sizeof *settings);
    pthread_mutex_init(&settings->mutex, NULL);
    settings->process_id = field_integer(options, "process_id");
    settings->timeout_limit =
        field_integer(json_object_get(options, "limits"), "statement_timeout_ms") * MILLISECOND;
    settings->initial = json_object();
    settings->committed = json_object();
    settings->client.values = json_object();
    settings->engine.values = json_object();
    if (!read_initial(settings, tenant, json_object_get(options, "settings"), err)) {
        settings_free(settings);
        return NULL;
    }
    move_to(settings, settings->committed, settings->committed);
    return settings;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    json_t *owned[] = {settings->initial,       settings->committed,     settings->lasting,
                       settings->current,       settings->client.values, settings->client.as_of,
                       settings->engine.values, settings->engine.as_of};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        json_decref(owned[i]);
    pthread_mutex_destroy(&settings->mutex);
    free(settings->applied_path);
    free(settings);
}

static json_t *copy_with(json_t *layer, const char *key, const char *value)
{
    json_t *copy = json_copy(layer);
    if (value)
        json_object_set_new(copy, key, json_string(value));
    else
        json_object_del(copy, key);
    return copy;
}

static bool put(struct settings *settings, const char *key, const char *value, bool local,
                struct error *err)
{
    pthread_mutex_lock(&settings->mutex);
    json_t *current = copy_with(settings->current, key, value);
    json_t *lasting =
        local ? json_incref(settings->lasting) : copy_with(settings->lasting, key, value);
    bool fits = json_object_size(current) <= MAX_SETTINGS;
    if (fits)
        move_to(settings, current, lasting);
    pthread_mutex_unlock(&settings->mutex);
    json_decref(current);
    json_decref(lasting);
    return fits || error_set(err, SQLSTATE_PROGRAM_LIMIT, "a session can have at most %d settings",
                             MAX_SETTINGS);
}

bool settings_set(struct settings *settings, const char *name, const char *value, bool local,
                  struct error *err)
{
    const struct setting *setting = setting_find(name);
    char *key = key_of(name);
    char *spelled = NULL;
    bool ok = check(settings, name, value, SETTING_FIXED | SETTING_AT_START, &spelled, err) &&
              put(settings, key, spelled,
                  local || (setting && (setting->flags & SETTING_TRANSACTION)), err);
    free(spelled);
    free(key);
    return ok;
}

void settings_reset_all(struct settings *settings)
{
    json_t *lasting = json_object();
    json_t *current = json_object();
    pthread_mutex_lock(&settings->mutex);
    for (const struct setting *setting = setting_table;
         setting < setting_table + setting_table_size; setting++) {
        if (setting->flags & SETTING_TRANSACTION)
            json_object_set(current, setting->name,
                            json_object_get(settings->current, setting->name));
    }
    move_to(settings, current, lasting);
    pthread_mutex_unlock(&settings->mutex);
    json_decref(current);
    json_decref(lasting);
}

static char *get(const struct settings *settings, const json_t *layer, const char *name)
{
    const struct setting *setting = setting_find(name);
    char *key = key_of(name);
    char *value =
        text_copy(setting ? value_of(settings, layer, setting) : override_of(settings, layer, key));
    free(key);
    return value ? value : engine_option(name);
}

char *settings_get(struct settings *settings, const char *name)
{
    struct settings_mark mark = settings_mark(settings);
    char *value = get(settings, mark.current, name);
    settings_unmark(&mark);
    return value;
}

char *settings_get_initial(struct settings *settings, const char *name)
{
    return get(settings, NULL, name);
}

void settings_add_fingerprint(struct settings *settings, struct buffer *out)
{
    for (const struct setting *setting = setting_table;
         setting < setting_table + setting_table_size; setting++) {
        if (setting->flags & SETTING_ENGINE) {
            const char *value = value_of(settings, settings->current, setting);
            buffer_add_u8(out, value != NULL);
            buffer_add_cstring(out, value ? value : "");
        }
    }
}

struct policy settings_policy(struct settings *settings)
{
    pthread_mutex_lock(&settings->mutex);
    struct policy policy = settings->policy;
    pthread_mutex_unlock(&settings->mutex);
    return policy;
}

int64_t settings_process_id(const struct settings *settings)
{
    return settings->process_id;
}

void settings_commit(struct settings *settings)
{
    pthread_mutex_lock(&settings->mutex);
    assign(&settings->committed, settings->lasting);
    move_to(settings, settings->committed, settings->committed);
    pthread_mutex_unlock(&settings->mutex);
}

void settings_roll_back(struct settings *settings)
{
    settings_restore(settings, &(struct settings_mark){settings->committed, settings->committed});
}

struct settings_mark settings_mark(struct settings *settings)
{
    pthread_mutex_lock(&settings->mutex);
    struct settings_mark mark = {json_incref(settings->current), json_incref(settings->lasting)};
    pthread_mutex_unlock(&settings->mutex);
    return mark;
}

void settings_restore(struct settings *settings, const struct settings_mark *mark)
{
    pthread_mutex_lock(&settings->mutex);
    move_to(settings, mark->current, mark->lasting);
    pthread_mutex_unlock(&settings->mutex);
}

void settings_unmark(struct settings_mark *mark)
{
    json_decref(mark->current);
    json_decref(mark->lasting);
}

/* Whether anything has changed since the follower last caught up, as it must now. */
static bool catch_up(struct settings *settings, struct follower *follower)
{
    pthread_mutex_lock(&settings->mutex);
    bool behind = follower->as_of != settings->current;
    assign(&follower->as_of, settings->current);
    pthread_mutex_unlock(&settings->mutex);
    return behind;
}

/* Records that the follower is told `value`, which may be NULL. Returns whether that is news. */
static bool tell(struct follower *follower, const char *name, const char *value)
{
    if (text_equal(field_text(follower->values, name), value))
        return false;
    json_object_set_new(follower->values, name, value ? json_string(value) : json_null());
    return true;
}

void settings_report(struct settings *settings, struct buffer *out)
{
    struct follower *client = &settings->client;
    if (!catch_up(settings, client))
        return;
    for (const struct setting *setting = setting_table;
         setting < setting_table + setting_table_size; setting++) {
        if (!(setting->flags & SETTING_REPORTED))
            continue;
        const char *value = value_of(settings, client->as_of, setting);
        if (tell(client, setting->name, value)) {
            size_t begun = pg_begin(out, 'S');
            buffer_add_cstring(out, setting->name);
            buffer_add_cstring(out, value);
            pg_end(out, begun);
        }
    }
}

bool settings_apply_options(struct settings *settings, struct connection *connection,
                            struct error *err)
{
    struct follower *engine = &settings->engine;
    if (!catch_up(settings, engine))
        return true;
    for (const struct setting *setting = setting_table;
         setting < setting_table + setting_table_size; setting++) {
        if (!(setting->flags & SETTING_ENGINE) ||
            !tell(engine, setting->name, override_of(settings, engine->as_of, setting->name)))
            continue;
        char *value = get(settings, engine->as_of, setting->name);
        char *zone = text_equal(setting->name, "TimeZone") ? time_zone_for_engine(value) : NULL;
        bool ok = connection_configure(connection, setting->name, zone ? zone : value, err);
        free(zone);
        free(value);
        if (!ok) {
            json_object_set_new(engine->values, setting->name, json_string("unknown"));
            assign(&engine->as_of, NULL);
            return false;
        }
    }
    return true;
}

bool settings_override_engine(struct settings *settings)
{
    const char *name;
    json_t *value;
    json_object_foreach (settings->engine.values, name, value) {
        if (json_is_string(value))
            return true;
    }
    return false;
}

bool settings_suspend_options(struct settings *settings, struct connection *connection,
                              struct error *err)
{
    bool ok = true;
    const char *name;
    json_t *value;
    assign(&settings->engine.as_of, NULL);
    json_object_foreach (settings->engine.values, name, value) {
        if (!ok || !json_is_string(value))
            continue;
        json_string_set(value, "unknown");
        char *usual = engine_option(name);
        ok = connection_configure(connection, name, usual ? usual : "", err);
        free(usual);
    }
    return ok;
}

/* A path with a schema that does not exist is tried again for each statement: it may by then. */
bool settings_apply_path(struct settings *settings, struct connection *connection,
                         struct error *err)
{
    const char *path = override_of(settings, settings->engine.as_of, "search_path");
    bool is_new = !text_equal(path, settings->applied_path);
    if (!is_new && !settings->path_in_doubt)
        return true;
    free(settings->applied_path);
    settings->applied_path = text_copy(path);
    bool complete;
    bool ok = search_path_apply(connection, path ? path : "", is_new, &complete, err);
    settings->path_in_doubt = !ok || !complete;
    return ok;
}

void settings_forget_path(struct settings *settings)
{
    settings->path_in_doubt = true;
}
