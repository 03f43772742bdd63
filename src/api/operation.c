#include "api/contract.h"
#include "base/error.h"
#include "base/text.h"

static bool respond(struct exchange *exchange, struct error *err)
{
    bool is_get = text_equal(exchange->route->method, "GET");
    json_auto_t *arguments =
        is_get ? exchange_parse_query(exchange, err) : exchange_parse_body(exchange, err);
    if (!arguments || !(is_get || contract_check_body(exchange->route, arguments, err)))
        return false;
    json_object_update(arguments, exchange->arguments);
    return exchange_reply(exchange, warehouse_run(exchange->warehouse, &exchange->who,
                                                  exchange->route->operation, arguments, err));
}

static bool respond_for_kind(struct exchange *exchange, struct error *err)
{
    const char *plural = text_after(exchange->route->path, "/v1/");
    json_object_set_new(exchange->arguments, "kind",
                        json_stringn(plural, strcspn(plural, "/") - 1));
    return respond(exchange, err);
}

const struct endpoint sync_endpoint = {.respond = respond_for_kind};
const struct endpoint operation_endpoint = {.respond = respond};
const struct endpoint public_operation_endpoint = {.respond = respond, .is_public = true};
