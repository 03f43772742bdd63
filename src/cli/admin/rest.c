#include "cli/admin/rest.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/field.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/table.h"
#include "net/url.h"

enum field_type {
    AS_GIVEN,
    AS_INTEGER,
    AS_SECONDS,
    AS_MILLISECONDS,
    AS_LIST,
};

static const struct field {
    const char *source; /* an option or an operand, in lowercase and with underscores */
    const char *key;
    enum field_type type;
} known_fields[] = {
    {"user", "username", AS_GIVEN},
    {"admin", "admin_username", AS_GIVEN},
    {"share", "name", AS_GIVEN},
    {"db", "database", AS_GIVEN},
    {"include", "include_pattern", AS_GIVEN},
    {"type", "token_type", AS_GIVEN},
    {"ttl", "ttl", AS_SECONDS},
    {"databases", "databases", AS_LIST},
    {"max_rows", "limits.max_rows", AS_INTEGER},
    {"timeout", "limits.statement_timeout_ms", AS_MILLISECONDS},
    {"cpu_per_hour", "limits.cpu_seconds_per_hour", AS_SECONDS},
    {"size", "config.read_write.instance_size", AS_GIVEN},
    {"cooldown", "config.read_write.cooldown_seconds", AS_SECONDS},
    {"replica_size", "config.read_scaling.instance_size", AS_GIVEN},
    {"replica_cooldown", "config.read_scaling.cooldown_seconds", AS_SECONDS},
    {"flock_size", "config.read_scaling.flock_size", AS_INTEGER},
};

/* From the command line to fields */

json_t *rest_split_list(const char *text)
{
    json_t *list = json_array();
    for (; text; text = text_after(strchrnul(text, ','), ","))
        json_array_append_new(list, json_stringn(text, strcspn(text, ",")));
    return list;
}

/* NULL if the text is not of that type. */
static json_t *convert(const char *text, enum field_type type)
{
    int64_t number;
    int64_t unit = type == AS_SECONDS ? SECOND : MILLISECOND;
    if (!text_is_utf8(text, strlen(text)))
        return NULL;
    switch (type) {
    case AS_INTEGER:
        return text_to_integer(text, &number) ? json_integer(number) : NULL;
    case AS_SECONDS:
    case AS_MILLISECONDS:
        return text_to_duration(text, SECOND, &number) && number % unit == 0
                   ? json_integer(number / unit)
                   : NULL;
    case AS_LIST:
        return rest_split_list(text);
    default:
        return json_string(text);
    }
}

static void set_nested(json_t *object, const char *key, json_t *value)
{
    for (const char *dot; (dot = strchr(key, '.')); key = dot + 1) {
        size_t length = (size_t)(dot - key);
        if (!json_object_getn(object, key, length))
            json_object_setn_new(object, key, length, json_object());
        object = json_object_getn(object, key, length);
    }
    json_object_set_new(object, key, value);
}

/* `name` ends at a space or a bracket. `text` is NULL for a flag. */
static bool add_field(json_t *fields, const char *name, const char *text, struct error *err)
{
    static const char *const expected[] = {
        [AS_GIVEN] = "UTF-8 text",
        [AS_INTEGER] = "a whole number",
        [AS_SECONDS] = "a duration such as 90s, 12h or 30d",
        [AS_MILLISECONDS] = "a duration such as 500ms or 30s",
        [AS_LIST] = "UTF-8 text",
    };
    char source[48];
    text_write(source, sizeof source, "%.*s", (int)strcspn(name, " ]"), name);
    for (char *letter = source; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
    struct field field = {source, source, AS_GIVEN};
    for (size_t i = 0; i < COUNT_OF(known_fields); i++) {
        if (text_equal(known_fields[i].source, source))
            field = known_fields[i];
    }

    json_t *value = text ? convert(text, field.type) : json_true();
    if (!value)
        return error_set(err, SQLSTATE_USAGE, "%.*s must be %s, not \"%s\"", (int)strlen(source),
                         name, expected[field.type], text);
    set_nested(fields, field.key, value);
    return true;
}

static bool gather(const struct invocation *call, json_t *fields, struct error *err)
{
    const char *name = call->command->operands;
    for (const char **operand = call->operands; *operand; operand++) {
        if (!add_field(fields, name + (*name == '['), *operand, err))
            return false;
        name = text_after(strchrnul(name, ' '), " ");
    }
    for (const struct command_option *own = call->command->options; own && own->name; own++) {
        if (json_object_get(call->options, own->name) &&
            !add_field(fields, own->name, option_text(call, own->name), err))
            return false;
    }
    return true;
}

static bool default_to_caller(struct client *client, json_t *fields, struct error *err)
{
    json_auto_t *caller = client_call(client, "GET", "/v1/me", NULL, err);
    json_object_set(fields, "username", json_object_get(caller, "username"));
    return caller != NULL;
}

/* From fields to text */

static const json_t *get_nested(const json_t *value, const char *key, size_t length)
{
    for (const char *dot; (dot = memchr(key, '.', length)); key = dot + 1) {
        value = json_object_getn(value, key, (size_t)(dot - key));
        length -= (size_t)(dot - key) + 1;
    }
    return json_object_getn(value, key, length);
}

static void add_plain(struct buffer *out, const char *key, const json_t *value)
{
    const char *text = json_string_value(value);
    int64_t time;
    if (text && strchr(text, 'T') && clock_parse(text, &time))
        buffer_printf(out, "%.10s %.5s UTC", text, clock_format(time).text + strlen("2027-01-02T"));
    else if (text)
        buffer_add_text(out, text);
    else if (json_is_integer(value) && strstr(key, "_bytes"))
        buffer_add_text(out, output_size((uint64_t)json_integer_value(value)).text);
    else if (json_is_integer(value))
        buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        buffer_printf(out, "%.2f", json_real_value(value));
    else if (json_is_boolean(value))
        buffer_add_text(out, json_is_true(value) ? "yes" : "no");
}

static void add_shown(struct buffer *out, const char *key, const json_t *value)
{
    add_plain(out, key, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        buffer_add_text(out, i > 0 ? ", " : "");
        add_plain(out, key, json_array_get(value, i));
    }
}

/* Fills in each {field}. In a path it is percent-encoded, and taken out of `fields`. */
static void fill(struct buffer *out, const char *pattern, json_t *fields, bool is_path)
{
    for (const char *key; (key = text_after(strchrnul(pattern, '{'), "{"));) {
        buffer_add(out, pattern, (size_t)(key - pattern) - 1);
        size_t length = strcspn(key, "}");
        const json_t *value = get_nested(fields, key, length);
        if (is_path) {
            url_encode(out, json_is_string(value) ? json_string_value(value) : "");
            json_object_deln(fields, key, length);
        } else {
            add_shown(out, "", value);
        }
        pattern = key + length + 1;
    }
    buffer_add_text(out, pattern);
}

void rest_print_table(const char *columns, const json_t *rows)
{
    json_auto_t *keys = json_array();
    for (const char *key = columns; key; key = text_after(strchrnul(key, ' '), " "))
        json_array_append_new(keys, json_stringn(key, strcspn(key, " ")));

    bool is_list = json_is_array(rows);
    struct table *table = table_new(!is_list);
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = field_item(keys, i);
        table_add_column(table, key,
                         json_is_number(get_nested(json_array_get(rows, 0), key, strlen(key))));
    }
    for (size_t row = 0; row < (is_list ? json_array_size(rows) : 1); row++) {
        for (size_t i = 0; i < json_array_size(keys); i++) {
            const char *key = field_item(keys, i);
            struct buffer cell = {0};
            add_shown(&cell, key,
                      get_nested(is_list ? json_array_get(rows, row) : rows, key, strlen(key)));
            table_add_cell(table, buffer_text(&cell));
            buffer_free(&cell);
        }
    }
    table_finish(table);
}

static void print_reply(const struct invocation *call, json_t *fields, json_t *reply)
{
    const struct rest *rest = call->command->detail;
    if (call->json) {
        output_json(reply);
    } else if (rest->sentence) {
        struct buffer sentence = {0};
        json_object_update(fields, reply);
        fill(&sentence, rest->sentence, fields, false);
        output_result(call, reply, "%s", buffer_text(&sentence));
        buffer_free(&sentence);
    } else {
        json_auto_t *rows =
            rest->tabulate ? rest->tabulate(reply)
                           : json_incref(rest->list ? json_object_get(reply, rest->list) : reply);
        rest_print_table(rest->columns, rows);
    }
}

/* Calling */

static json_t *send_fields(struct client *client, const char *method, const char *pattern,
                           const json_t *fields, bool sends_rest, struct error *err)
{
    json_auto_t *rest = json_deep_copy(fields);
    struct buffer path = {0};
    fill(&path, pattern, rest, true);
    if (!sends_rest)
        json_object_clear(rest);
    bool has_body = !text_equal(method, "GET") && !text_equal(method, "DELETE");
    const char *key;
    json_t *value;
    json_object_foreach (has_body ? NULL : rest, key, value) {
        buffer_printf(&path, "%c%s=", strchr(buffer_text(&path), '?') ? '&' : '?', key);
        url_encode(&path, json_is_string(value) ? json_string_value(value) : "true");
    }
    json_t *reply =
        client_call(client, method, buffer_text(&path), has_body ? json_incref(rest) : NULL, err);
    buffer_free(&path);
    return reply;
}

json_t *rest_get(struct client *client, const char *path, const json_t *fields, struct error *err)
{
    return send_fields(client, "GET", path, fields, false, err);
}

/* Gathers every page into the first. */
static json_t *send_all(struct client *client, const struct rest *rest, json_t *fields,
                        struct error *err)
{
    json_auto_t *reply = send_fields(client, rest->method, rest->path, fields, true, err);
    while (field_is_set(reply, "next_page_token")) {
        json_object_set(fields, "page_token", json_object_get(reply, "next_page_token"));
        json_auto_t *page = send_fields(client, rest->method, rest->path, fields, true, err);
        if (!page)
            return NULL;
        json_array_extend(json_object_get(reply, rest->list), json_object_get(page, rest->list));
        json_object_set_new(reply, "next_page_token",
                            json_pack("s?", field_text(page, "next_page_token")));
    }
    return json_incref(reply);
}

bool rest_run(const struct invocation *call, struct error *err)
{
    const struct rest *rest = call->command->detail;
    json_auto_t *fields = json_object();
    if (!gather(call, fields, err) ||
        (strstr(rest->path, "{username}") && !field_is_set(fields, "username") &&
         !default_to_caller(call->client, fields, err)) ||
        (rest->prepare && !rest->prepare(call->client, fields, err)))
        return false;
    json_auto_t *reply = send_all(call->client, rest, fields, err);
    if (reply)
        print_reply(call, fields, reply);
    return reply != NULL;
}
