/* POST /v1/uploads/load and /v1/uploads/inspect. */
#include "load/load.h"

#include "api/exchange.h"
#include "api/link.h"
#include "base/error.h"

#define MOST_ANSWER (16 * MIB)

static json_t *query(struct link *link, const char *sql, struct error *err)
{
    struct buffer answer = {0};
    struct pg_call call = {.format = ROWS_JSON, .sql = sql, .parameters = "[]"};
    ssize_t count = link_call(link, &call, err) ? 1 : -1;
    while (count > 0 && answer.length < MOST_ANSWER) {
        count = link_read(link, buffer_reserve(&answer, 64 * KIB), 64 * KIB, err);
        answer.length += (size_t)MAX(count, 0);
    }
    json_t *result =
        count == 0 ? json_loadb(answer.data, answer.length, JSON_ALLOW_NUL, NULL) : NULL;
    if (!result && count >= 0)
        error_set(err, SQLSTATE_PROGRAM_LIMIT, "the description of the file is too large");
    buffer_free(&answer);
    return result;
}

struct caller {
    struct exchange *exchange;
    const char *database;
};

/* A session is not used again after an error, so each statement takes its own. */
static json_t *query_as(void *context, const char *sql, struct error *err)
{
    const struct caller *caller = context;
    struct exchange *exchange = caller->exchange;
    json_auto_t *settings = json_object();
    struct link *link = link_take(exchange->links, exchange->token, caller->database, settings,
                                  http_socket(exchange->request), err);
    json_t *result = link ? query(link, sql, err) : NULL;
    link_release(link);
    return result;
}

static bool respond(struct exchange *exchange, bool stores, struct error *err)
{
    json_auto_t *body = exchange_parse_body(exchange, err);
    if (!body)
        return false;
    struct caller caller = {exchange, ""};
    struct load_options options = {0};
    json_error_t problem;
    if (json_unpack_ex(body, &problem, 0,
                       "{s:s, s?s, s?s, s?s, s?s, s?s, s?s, s?s, s?s, s?s, s?s, s?s, s?s !}",
                       "path", &options.path, "database", &caller.database, "schema",
                       &options.schema, "table", &options.table, "mode", &options.mode, "dates",
                       &options.dates, "decimal", &options.decimal, "encoding", &options.encoding,
                       "delimiter", &options.delimiter, "header", &options.header, "null",
                       &options.null, "totals", &options.totals, "types", &options.types) != 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid request: %s",
                         problem.text);
    if (stores && !options.table)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "field \"table\" is missing");
    if (!stores && (options.table || options.schema || options.mode))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "inspecting a file takes no table, schema or mode");

    struct load_session session = {exchange->warehouse, &exchange->who, query_as, &caller};
    return exchange_reply(exchange, load_run(&session, &options, err));
}

static bool respond_to_load(struct exchange *exchange, struct error *err)
{
    return respond(exchange, true, err);
}

static bool respond_to_inspect(struct exchange *exchange, struct error *err)
{
    return respond(exchange, false, err);
}

const struct endpoint load_endpoint = {.respond = respond_to_load};
const struct endpoint inspect_endpoint = {.respond = respond_to_inspect};
