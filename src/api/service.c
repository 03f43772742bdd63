/* What monitors and load balancers ask, and where the server listens. */
#include "api/exchange.h"
#include "base/metrics.h"

static bool respond_alive(struct exchange *exchange, UNUSED struct error *err)
{
    return exchange_reply(exchange, json_pack("{s:s}", "status", "ok"));
}

const struct endpoint health_endpoint = {
    .respond = respond_alive, .is_public = true, .always_served = true};

static bool respond_metrics(struct exchange *exchange, struct error *err)
{
    json_auto_t *none = json_object();
    json_auto_t *sampled =
        warehouse_run(exchange->warehouse, &exchange->who, "sample_metrics", none, err);
    if (!sampled)
        return false;
    struct buffer text = {0};
    metrics_write(&text);
    http_reply(exchange->request, 200, "text/plain; version=0.0.4; charset=utf-8", text.data,
               text.length);
    buffer_free(&text);
    return true;
}

const struct endpoint metrics_endpoint = {.respond = respond_metrics, .always_served = true};

static bool respond_endpoints(struct exchange *exchange, struct error *err)
{
    return exchange_reply(exchange, warehouse_endpoints(exchange->warehouse, err));
}

const struct endpoint endpoints_endpoint = {.respond = respond_endpoints};
