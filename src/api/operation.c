#include "api/exchange.h"
#include "base/error.h"
#include "base/text.h"

static json_t *parse_query(const struct http_request *request, struct error *err)
{
    json_t *parsed = http_queries(request);
    if (!parsed)
        error_set(err, SQLSTATE_INVALID_ENCODING, "the URL's query is not UTF-8");
    return parsed;
}

static bool respond(struct exchange *exchange, struct error *err)
{
    json_auto_t *arguments = text_equal(exchange->route->method, "GET")
                                 ? parse_query(exchange->request, err)
                                 : exchange_parse_body(exchange, err);
    if (!arguments)
        return false;
    json_object_update(arguments, exchange->arguments);
    return exchange_reply(exchange, warehouse_run(exchange->warehouse, &exchange->who,
                                                  exchange->route->operation, arguments, err));
}

const struct endpoint operation_endpoint = {.respond = respond};
const struct endpoint public_operation_endpoint = {.respond = respond, .is_public = true};
