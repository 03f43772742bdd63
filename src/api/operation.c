#include "api/exchange.h"
#include "base/error.h"

static bool respond(struct exchange *exchange, struct error *err)
{
    json_auto_t *arguments = exchange_parse_body(exchange, err);
    if (!arguments)
        return false;
    json_object_update(arguments, exchange->arguments);
    return exchange_reply(exchange, warehouse_run(exchange->warehouse, &exchange->who,
                                                  exchange->route->operation, arguments, err));
}

const struct endpoint operation_endpoint = {.respond = respond};
