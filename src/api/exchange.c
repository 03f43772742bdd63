#include "api/exchange.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

#define MOST_VALUES 1000000

/* The first row whose SQLSTATE starts the error's is taken. */
static const struct outcome {
    const char *sqlstate;
    unsigned status;
    const char *code;
} outcomes[] = {
    {"28", 401, "UNAUTHORIZED"},
    {SQLSTATE_INSUFFICIENT_PRIVILEGE, 403, "FORBIDDEN"},
    {SQLSTATE_READ_ONLY, 403, "FORBIDDEN"},
    {SQLSTATE_UNDEFINED_OBJECT, 404, "NOT_FOUND"},
    {SQLSTATE_UNDEFINED_DATABASE, 404, "NOT_FOUND"},
    {SQLSTATE_UNDEFINED_FILE, 404, "NOT_FOUND"},
    {SQLSTATE_DUPLICATE_OBJECT, 409, "CONFLICT"},
    {SQLSTATE_DUPLICATE_DATABASE, 409, "CONFLICT"},
    {"2B", 409, "CONFLICT"},
    {"40", 409, "CONFLICT"},
    {"55", 409, "CONFLICT"},
    {"54", 413, "PAYLOAD_TOO_LARGE"},
    {SQLSTATE_TOO_MANY_ATTEMPTS, 429, "TOO_MANY_REQUESTS"},
    {SQLSTATE_DISK_FULL, 507, "INSUFFICIENT_STORAGE"},
    {SQLSTATE_CONNECTION_FAILURE, 503, "SERVICE_UNAVAILABLE"},
    {"53", 503, "SERVICE_UNAVAILABLE"},
    {"57P", 503, "SERVICE_UNAVAILABLE"},
    {SQLSTATE_CONNECTION_FAILURE, 503, "SERVICE_UNAVAILABLE"},
    {"58", 500, "INTERNAL_SERVER_ERROR"},
    {"XX", 500, "INTERNAL_SERVER_ERROR"},
    {"", 400, "BAD_REQUEST"},
};

/* Parsed, "{}," takes a hundred times its three bytes. */
static bool check_value_count(const struct buffer *body, struct error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < body->length; i++) {
        count += body->data[i] == ',' || body->data[i] == '[' || body->data[i] == '{';
        if (body->data[i] != '"')
            continue;
        while (++i < body->length && body->data[i] != '"')
            i += body->data[i] == '\\';
    }
    return count <= MOST_VALUES ||
           error_set(err, SQLSTATE_PROGRAM_LIMIT, "a request body cannot have more than %d values",
                     MOST_VALUES);
}

json_t *exchange_parse_body(struct exchange *exchange, struct error *err)
{
    struct buffer *body = &exchange->body;
    if (body->length == 0)
        return json_object();
    if (!check_value_count(body, err))
        return NULL;
    json_error_t problem;
    json_t *parsed = json_loadb(body->data, body->length, JSON_REJECT_DUPLICATES, &problem);
    buffer_free(body);
    if (json_is_object(parsed))
        return parsed;
    error_set(err, SQLSTATE_INVALID_TEXT, "the request body is not a JSON object: %s",
              parsed ? "it is an array" : problem.text);
    json_decref(parsed);
    return NULL;
}

static void reply(struct exchange *exchange, unsigned status, json_t *body)
{
    char *text = json_dumps(body, JSON_COMPACT);
    http_reply(exchange->request, status, "application/json", text, text ? strlen(text) : 0);
    http_add_header(exchange->request, "Cache-Control", "no-store");
    free(text);
    json_decref(body);
}

json_t *exchange_parse_query(const struct exchange *exchange, struct error *err)
{
    json_t *parsed = http_queries(exchange->request);
    if (!parsed)
        error_set(err, SQLSTATE_INVALID_ENCODING, "the URL's query is not UTF-8");
    return parsed;
}

bool exchange_reply(struct exchange *exchange, json_t *body)
{
    if (body)
        reply(exchange, 200, body);
    return body != NULL;
}

static const struct outcome *outcome_of(const struct error *err)
{
    const struct outcome *outcome = outcomes;
    while (!text_after(err->sqlstate, outcome->sqlstate))
        outcome++;
    return outcome;
}

json_t *exchange_describe_error(const struct error *err)
{
    json_t *body = json_pack("{s:s}", "code", outcome_of(err)->code);
    json_t *message = json_string(err->message);
    json_object_set_new(body, "message", message ? message : json_string("the input is not UTF-8"));
    json_object_set_new(body, "sqlstate", json_string(err->sqlstate));
    if (err->hint[0])
        json_object_set_new(body, "hint", json_string(err->hint));
    if (err->position)
        json_object_set_new(body, "position", json_integer(err->position));
    return body;
}

void exchange_fail(struct exchange *exchange, const struct error *err)
{
    unsigned status = outcome_of(err)->status;
    if (status == 500 || status == 507)
        log_error("request failed", err, "{s:s}", "route", exchange->route->path);
    reply(exchange, status, exchange_describe_error(err));
    if (status == 401)
        http_add_header(exchange->request, "WWW-Authenticate", "Bearer");
}

void exchange_refuse(struct exchange *exchange, unsigned status, const char *code,
                     const char *message)
{
    reply(exchange, status, json_pack("{s:s, s:s}", "code", code, "message", message));
}
