/* POST /v1/sql. The duckling writes the finished bytes; this only passes them on. */
#include "api/exchange.h"
#include "api/link.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "http/accept.h"

/* A result that fails before it is this long still gets an error's status. */
#define HELD_BACK (256 * KIB)

static const char *const media_types[] = {"application/json", "text/csv; charset=utf-8",
                                          "application/vnd.apache.arrow.stream",
                                          "application/vnd.apache.parquet"};
static const enum row_format formats[COUNT_OF(media_types)] = {ROWS_JSON, ROWS_CSV, ROWS_ARROW,
                                                               ROWS_PARQUET};

static const char *const connection_keys[] = {
    "session_hint", "session_name", "dbinstance_inactivity_ttl", "max_staleness", "result_cache",
    "saas_mode",    "attach_mode"};

struct transfer {
    struct link *link;
    struct buffer held;
    size_t sent; /* of `held` */
    bool failed;
};

/* Moves the connection keys out of the body, as text. */
static bool take_keys(json_t *body, json_t *settings, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(connection_keys); i++) {
        const char *key = connection_keys[i];
        json_t *value = json_object_get(body, key);
        if (json_is_boolean(value))
            json_object_set_new(settings, key, json_string(json_is_true(value) ? "on" : "off"));
        else if (json_is_string(value))
            json_object_set(settings, key, value);
        else if (value)
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "field \"%s\" must be a string or a boolean", key);
        json_object_del(body, key);
    }
    return true;
}

static bool start_call(struct exchange *exchange, struct transfer *transfer, enum row_format format,
                       struct error *err)
{
    json_auto_t *body = exchange_parse_body(exchange, err);
    json_auto_t *settings = json_object();
    if (!body || !take_keys(body, settings, err))
        return false;

    struct pg_call call = {.format = format};
    const char *database = "";
    json_t *parameters = NULL;
    int spreadsheet = false;
    json_error_t problem;
    if (json_unpack_ex(body, &problem, 0, "{s:s, s?o, s?s, s?b !}", "sql", &call.sql, "params",
                       &parameters, "database", &database, "spreadsheet", &spreadsheet) != 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid request: %s",
                         problem.text);
    if (parameters && !json_is_array(parameters))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "field \"params\" must be an array");
    if (spreadsheet && format != ROWS_CSV)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "field \"spreadsheet\" needs the header \"Accept: text/csv\"");

    const char *name = text_after(database, "md:");
    transfer->link = link_take(exchange->links, exchange->token, name ? name : database, settings,
                               http_socket(exchange->request), err);
    char *text = parameters ? json_dumps(parameters, JSON_COMPACT) : NULL;
    call.parameters = text ? text : "[]";
    call.format = spreadsheet ? ROWS_SPREADSHEET : format;
    bool ok = transfer->link && link_call(transfer->link, &call, err);
    free(text);
    return ok;
}

/* Returns as link_read() last did. */
static ssize_t hold_back(struct transfer *transfer, struct error *err)
{
    struct buffer *held = &transfer->held;
    ssize_t count;
    do {
        char *room = buffer_reserve(held, KIB);
        count = link_read(transfer->link, room, held->capacity - held->length - 1, err);
        held->length += (size_t)MAX(count, 0);
    } while (count > 0 && held->length < HELD_BACK);
    return count;
}

/* The status has been sent, so a failure gets a last line, which no format takes for its proper
 * end. Then the connection is cut. */
static ssize_t produce(void *context, char *bytes, size_t size)
{
    struct transfer *transfer = context;
    struct buffer *held = &transfer->held;
    if (transfer->sent == held->length && !transfer->failed) {
        struct error err;
        ssize_t count = link_read(transfer->link, bytes, size, &err);
        if (count >= 0)
            return count;
        json_auto_t *report = json_pack("{s:o}", "error", exchange_describe_error(&err));
        char *line = json_dumps(report, JSON_COMPACT);
        buffer_printf(held, "\n%s\n", line);
        free(line);
        transfer->failed = true;
    }
    size = MIN(size, held->length - transfer->sent);
    memcpy(bytes, held->data + transfer->sent, size);
    transfer->sent += size;
    return size > 0 ? (ssize_t)size : -1;
}

static bool respond(struct exchange *exchange, struct error *err)
{
    struct http_request *request = exchange->request;
    int choice = accept_choose(http_header(request, "Accept"), media_types, COUNT_OF(media_types));
    if (choice < 0) {
        exchange_refuse(exchange, 406, "NOT_ACCEPTABLE",
                        "results come as application/json, text/csv, "
                        "application/vnd.apache.arrow.stream or application/vnd.apache.parquet");
        return true;
    }
    struct transfer *transfer = exchange->state = memory_new(1, sizeof *transfer);
    ssize_t count =
        start_call(exchange, transfer, formats[choice], err) ? hold_back(transfer, err) : -1;
    if (count < 0)
        return false;

    if (count > 0) {
        http_reply_stream(request, media_types[choice], produce, transfer);
    } else {
        const struct buffer *held = &transfer->held;
        http_reply(request, held->length ? 200 : 204, media_types[choice], held->data,
                   held->length);
        http_add_header(request, "Brood-Command", link_tag(transfer->link));
        link_release(transfer->link);
        transfer->link = NULL;
    }
    http_add_header(request, "Cache-Control", "no-store");
    return true;
}

static void finish(struct exchange *exchange)
{
    struct transfer *transfer = exchange->state;
    if (!transfer)
        return;
    link_release(transfer->link);
    buffer_free(&transfer->held);
    free(transfer);
}

const struct endpoint sql_endpoint = {.respond = respond, .finish = finish};
