#include "api/exchange.h"
#include "base/error.h"

static json_t *parse_body(const struct buffer *body, struct error *err)
{
    if (body->length == 0)
        return json_object();
    json_error_t problem;
    json_t *parsed = json_loadb(body->data, body->length, JSON_REJECT_DUPLICATES, &problem);
    if (json_is_object(parsed))
        return parsed;
    error_set(err, SQLSTATE_INVALID_TEXT, "the request body is not a JSON object: %s",
              parsed ? "it is an array" : problem.text);
    json_decref(parsed);
    return NULL;
}

static bool respond(struct exchange *exchange, struct error *err)
{
    json_auto_t *arguments = parse_body(&exchange->body, err);
    if (!arguments)
        return false;
    json_object_update(arguments, exchange->arguments);
    return exchange_reply(exchange, warehouse_run(exchange->warehouse, &exchange->who,
                                                  exchange->route->operation, arguments, err));
}

const struct endpoint operation_endpoint = {.respond = respond};
