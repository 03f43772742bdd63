#include "api/exchange.h"
#include "base/error.h"
#include "base/text.h"

static bool respond(struct exchange *exchange, struct error *err)
{
    json_auto_t *arguments = text_equal(exchange->route->method, "GET")
                                 ? exchange_parse_query(exchange, err)
                                 : exchange_parse_body(exchange, err);
    if (!arguments)
        return false;
    json_object_update(arguments, exchange->arguments);
    return exchange_reply(exchange, warehouse_run(exchange->warehouse, &exchange->who,
                                                  exchange->route->operation, arguments, err));
}

const struct endpoint operation_endpoint = {.respond = respond};
const struct endpoint public_operation_endpoint = {.respond = respond, .is_public = true};
