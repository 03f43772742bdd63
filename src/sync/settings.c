#include "sync/settings.h"

#include <string.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/text.h"
#include "sql/lexer.h"
#include "sync/allow.h"
#include "sync/bucket.h"

#define MOTHERDUCK_HOST  "pg.us-east-1-aws.motherduck.com"
#define MOST_NAME_BYTES  255
#define MOST_FIELD_BYTES 8192 /* MotherDuck's tokens are long */
#define MOST_SQL_BYTES   MIB
#define MOST_KEY_COLUMNS 32
#define LONGEST_DURATION (3650 * DAY)

#define invalid(err, ...) error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, __VA_ARGS__)

/* An object with the `required` fields and perhaps the `optional` ones: words between spaces. */
struct shape {
    const char *name;
    const char *required;
    const char *optional;
};

static bool is_listed(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

static bool check_text(const char *key, const json_t *value, struct error *err)
{
    size_t most = text_equal(key, "sql")         ? MOST_SQL_BYTES
                  : is_listed("token path", key) ? MOST_FIELD_BYTES
                                                 : MOST_NAME_BYTES;
    size_t length = json_string_length(value);
    return (length > 0 && length <= most && strlen(json_string_value(value)) == length) ||
           invalid(err, "%s must be a string of 1 to %zu bytes", key, most);
}

/* Null is the same as absent. Fields that are not text are left to the caller. */
static bool check_shape(json_t *object, struct shape shape, struct error *err)
{
    static const char not_text[] = "options destination source upsert_columns port lookback";
    if (!json_is_object(object))
        return invalid(err, "%s must be an object", shape.name);
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (object, next, key, value) {
        if (json_is_null(value))
            json_object_del(object, key);
        else if (!is_listed(shape.required, key) && !is_listed(shape.optional, key))
            return invalid(err, "unknown field \"%s\" in %s", key, shape.name);
        else if (!is_listed(not_text, key) && !check_text(key, value, err))
            return false;
    }
    const char *words = shape.required;
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (!json_object_getn(object, words, length))
            return invalid(err, "missing field \"%.*s\" in %s", (int)length, words, shape.name);
    }
    return true;
}

static void set_default(json_t *object, const char *key, json_t *value)
{
    if (field_is_set(object, key))
        json_decref(value);
    else
        json_object_set_new(object, key, value);
}

static bool check_database(const json_t *object, bool is_motherduck, struct error *err)
{
    const char *name = field_text(object, "database");
    return !strchr(name, '?') || !(is_motherduck || text_after(name, "md:")) ||
           invalid(err, "database must be a name, without connection keys");
}

static bool check_server(json_t *options, const char *type, const char *allow, struct error *err)
{
    bool is_brood = text_equal(type, "brood");
    bool is_motherduck = text_equal(type, "motherduck");
    struct shape shape = {"options", "type token database", "host port user sslmode"};
    if (!check_shape(options, shape, err) || !check_database(options, is_motherduck, err))
        return false;
    if (is_motherduck)
        set_default(options, "host", json_string(MOTHERDUCK_HOST));
    const char *host = field_text(options, "host");
    if (!host)
        return (is_brood && !field_is_set(options, "port") && !field_is_set(options, "sslmode")) ||
               invalid(err, "missing field \"host\" in options");

    set_default(options, "port", json_integer(is_brood ? 5433 : 5432));
    int64_t port = field_integer(options, "port");
    if (port < 1 || port > UINT16_MAX)
        return invalid(err, "port must be a number from 1 to %d", UINT16_MAX);
    if (!is_listed("disable prefer require verify-ca verify-full",
                   field_text_or(options, "sslmode", "verify-full")))
        return invalid(err, "sslmode must be disable, prefer, require, verify-ca or verify-full");
    return allow_check(allow, host, (int)port, NULL, err);
}

static bool check_bucket(json_t *options, const char *allow, struct error *err)
{
    struct shape shape = {"options", "type region bucket access_key_id secret_access_key",
                          "endpoint"};
    struct s3_options bucket;
    return check_shape(options, shape, err) && bucket_read_options(options, &bucket, err) &&
           allow_check(allow, bucket.endpoint.host, bucket.endpoint.port, NULL, err);
}

bool settings_check_connection(json_t *settings, const char *allow, struct error *err)
{
    if (!check_shape(settings, (struct shape){"the connection", "name options", ""}, err))
        return false;
    json_t *options = json_object_get(settings, "options");
    const char *type = field_text_or(options, "type", "");
    if (is_listed("motherduck brood postgres", type))
        return check_server(options, type, allow, err);
    if (text_equal(type, "s3"))
        return check_bucket(options, allow, err);
    return invalid(err, "type must be \"motherduck\", \"brood\", \"postgres\" or \"s3\"");
}

static bool check_duration(const json_t *settings, const char *key, int64_t least,
                           struct error *err)
{
    int64_t duration;
    return !field_is_set(settings, key) ||
           (text_to_duration(field_text_or(settings, key, ""), SECOND, &duration) &&
            duration >= least && duration <= LONGEST_DURATION) ||
           invalid(err, "%s must be an interval such as \"15m\", from %ds to ten years", key,
                   (int)(least / SECOND));
}

static bool check_path(json_t *options, const char *optional, struct error *err)
{
    if (!check_shape(options, (struct shape){"options", "path", optional}, err))
        return false;
    const char *path = field_text(options, "path");
    const char *stars = strstr(path, "**");
    if (*path == '/' || strstr(path, "://"))
        return invalid(err, "path must be within the bucket, as in \"orders/*.parquet\"");
    if (stars && ((stars > path && stars[-1] != '/') || (stars[2] && stars[2] != '/') ||
                  strstr(stars + 1, "**")))
        return invalid(err, "path can have \"**\" once, as a whole segment");
    return is_listed("parquet csv json", field_text_or(options, "format", "csv")) ||
           invalid(err, "format must be parquet, csv or json");
}

static bool check_table(json_t *options, const char *type, struct error *err)
{
    if (!check_shape(options, (struct shape){"options", "table_name", "schema type"}, err))
        return false;
    set_default(options, "schema", json_string(text_equal(type, "postgres") ? "public" : "main"));
    return true;
}

static bool check_remote(json_t *settings, const char *type, struct error *err)
{
    json_t *options = json_object_get(settings, "options");
    const char *optional = field_is_set(settings, "source") ? "type" : "type format";
    if (!(text_equal(type, "s3") ? check_path(options, optional, err)
                                 : check_table(options, type, err)))
        return false;
    if (!text_equal(field_text_or(options, "type", type), type))
        return invalid(err, "type must be \"%s\", as the connection's is", type);
    return check_duration(settings, "schedule", SECOND, err);
}

static bool check_key(const json_t *columns, struct error *err)
{
    if (columns && (!json_is_array(columns) || json_array_size(columns) > MOST_KEY_COLUMNS))
        return invalid(err, "upsert_columns must be an array of at most %d names",
                       MOST_KEY_COLUMNS);
    size_t i;
    const json_t *column;
    json_array_foreach (columns, i, column) {
        if (!check_text("each of upsert_columns", column, err))
            return false;
    }
    return true;
}

static bool check_lookback(const json_t *settings, struct error *err)
{
    const json_t *lookback = json_object_get(settings, "lookback");
    if (lookback && !field_is_set(settings, "incremental_column"))
        return invalid(err, "lookback needs an incremental_column");
    if (json_is_integer(lookback))
        return json_integer_value(lookback) >= 0 || invalid(err, "lookback cannot be negative");
    return check_duration(settings, "lookback", 0, err);
}

bool settings_check_dataset(json_t *settings, const char *type, struct error *err)
{
    struct shape shape = {"the dataset", "name connection_id options destination",
                          text_equal(type, "s3")
                              ? "schedule"
                              : "incremental_column upsert_columns lookback schedule"};
    if (!check_shape(settings, shape, err) || !check_remote(settings, type, err))
        return false;
    json_t *destination = json_object_get(settings, "destination");
    if (!check_shape(destination, (struct shape){"destination", "database table_name", "schema"},
                     err))
        return false;
    set_default(destination, "schema", json_string("main"));
    return check_database(destination, false, err) &&
           check_key(json_object_get(settings, "upsert_columns"), err) &&
           check_lookback(settings, err);
}

static bool check_query(const char *sql, struct error *err)
{
    struct lexer lexer = lexer_of(sql, strlen(sql));
    struct lexer statement;
    return (lexer_next_statement(&lexer, &statement) &&
            !lexer_next_statement(&lexer, &statement)) ||
           invalid(err, "sql must be one query");
}

bool settings_check_target(json_t *settings, const char *type, struct error *err)
{
    struct shape shape = {"the target", "name connection_id options source", "schedule"};
    if (!check_shape(settings, shape, err) || !check_remote(settings, type, err))
        return false;
    json_t *source = json_object_get(settings, "source");
    return check_shape(source, (struct shape){"source", "database sql", ""}, err) &&
           check_database(source, false, err) && check_query(field_text(source, "sql"), err);
}

json_t *settings_take_credentials(json_t *options)
{
    static const char *const keys[] = {"token", "access_key_id", "secret_access_key"};
    json_t *credentials = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_object_set(credentials, keys[i], json_object_get(options, keys[i]));
        json_object_del(options, keys[i]);
    }
    return credentials;
}

void settings_patch(json_t *settings, json_t *patch)
{
    const char *key;
    json_t *value;
    json_object_foreach (patch, key, value) {
        json_t *old = json_object_get(settings, key);
        if (json_is_null(value))
            json_object_del(settings, key);
        else if (json_is_object(value) && json_is_object(old))
            settings_patch(old, value);
        else
            json_object_set_new(settings, key, json_deep_copy(value));
    }
}

static bool differ(const json_t *before, const json_t *after, const char *keys)
{
    for (size_t length; *keys; keys += length + (keys[length] == ' ')) {
        length = strcspn(keys, " ");
        const json_t *old = json_object_getn(before, keys, length);
        const json_t *new = json_object_getn(after, keys, length);
        if (old != new && !json_equal(old, new))
            return true;
    }
    return false;
}

bool settings_moved(const json_t *before, const json_t *after)
{
    return differ(json_object_get(before, "options"), json_object_get(after, "options"),
                  "host port sslmode endpoint");
}

bool settings_need_reload(const json_t *before, const json_t *after)
{
    return differ(before, after,
                  "connection_id options destination incremental_column upsert_columns");
}

int64_t settings_interval(const json_t *settings)
{
    int64_t interval;
    return text_to_duration(field_text_or(settings, "schedule", ""), SECOND, &interval) ? interval
                                                                                        : 0;
}
