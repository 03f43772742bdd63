#include "api/exchange.h"
#include "base/error.h"
#include "warehouse/uploads.h"

static bool begin(struct exchange *exchange, struct error *err)
{
    const char *name = http_query(exchange->request, "name");
    if (!name)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "the file needs a name, as in /v1/uploads?name=orders.csv");
    exchange->state = upload_begin(exchange->warehouse, &exchange->who, name,
                                   http_content_length(exchange->request), err);
    return exchange->state != NULL;
}

static bool receive(struct exchange *exchange, const char *bytes, size_t length, struct error *err)
{
    return upload_write(exchange->state, bytes, length, err);
}

static bool respond(struct exchange *exchange, struct error *err)
{
    return exchange_reply(exchange, upload_finish(exchange->state, err));
}

static void finish(struct exchange *exchange)
{
    upload_free(exchange->state);
}

const struct endpoint upload_endpoint = {begin, receive, respond, finish, .is_public = false};
