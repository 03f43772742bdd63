/* GET /v1/endpoints: where the server listens, for a client that knows only its URL. */
#include "api/exchange.h"
#include "base/error.h"
#include "base/file.h"

static bool respond(struct exchange *exchange, struct error *err)
{
    struct buffer text = {0};
    bool ok = file_read(warehouse_folder(exchange->warehouse), ENDPOINTS_FILE, &text, err);
    json_t *endpoints = ok ? json_loads(buffer_text(&text), 0, NULL) : NULL;
    buffer_free(&text);
    return exchange_reply(exchange, endpoints) ||
           error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "the server is starting or shutting down");
}

const struct endpoint endpoints_endpoint = {.respond = respond};
