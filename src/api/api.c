#include "api/api.h"

#include <inttypes.h>
#include <strings.h>

#include "api/console.h"
#include "api/cors.h"
#include "api/link.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "config/config.h"

#define MOST_PUBLIC_BYTES (int64_t)(16 * KIB) /* of a body that comes without a token */

struct api {
    const struct config *config;
    struct warehouse *warehouse;
    struct links *links;
    struct http_server *server;
    _Atomic size_t requests;
    _Atomic bool draining;
};

static bool authenticate(struct exchange *exchange, struct error *err)
{
    static const char scheme[] = "Bearer ";
    struct peer peer = exchange->who.peer = peer_of(http_socket(exchange->request));
    if (exchange->route->endpoint->is_public)
        return true;
    const char *header = http_header(exchange->request, "Authorization");
    if (!header)
        exchange->token = console_token(exchange->request);
    else if (strncasecmp(header, scheme, strlen(scheme)) == 0)
        exchange->token = header + strlen(scheme);
    if (!exchange->token)
        return error_set(err, SQLSTATE_INVALID_AUTHORIZATION,
                         "the request needs the header \"Authorization: Bearer TOKEN\"");
    bool ok =
        warehouse_authenticate(exchange->warehouse, exchange->token, &peer, &exchange->who, err);
    exchange->who.socket = http_socket(exchange->request);
    return ok;
}

static bool check_body_size(const struct exchange *exchange, uint64_t size, struct error *err)
{
    int64_t most =
        exchange->route->endpoint->is_public ? MOST_PUBLIC_BYTES : exchange->config->max_json;
    return size <= (uint64_t)most ||
           error_set(err, SQLSTATE_PROGRAM_LIMIT,
                     "a request body cannot be larger than %" PRId64 " bytes", most);
}

static bool check_capacity(const struct exchange *exchange, struct error *err)
{
    bool draining = exchange->api->draining;
    if (exchange->route->endpoint->always_served ||
        !(draining || http_is_surplus(exchange->request)))
        return true;
    return draining ? error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "the server is shutting down")
                    : error_set(err, SQLSTATE_TOO_MANY_CONNECTIONS,
                                "too many HTTP connections: the limit is %" PRId64,
                                exchange->config->max_http_connections);
}

static bool check_serving(const struct exchange *exchange, struct error *err)
{
    return exchange->route->endpoint->always_served ||
           warehouse_is_serving(exchange->warehouse, err);
}

static bool admit(struct exchange *exchange, struct error *err)
{
    const struct endpoint *endpoint = exchange->route->endpoint;
    if (!check_capacity(exchange, err) || !check_serving(exchange, err) ||
        !authenticate(exchange, err))
        return false;
    if (!endpoint->is_public)
        http_trust(exchange->request);
    return (endpoint->receive ||
            check_body_size(exchange, http_content_length(exchange->request), err)) &&
           (!endpoint->begin || endpoint->begin(exchange, err));
}

/* In plain text: to MotherDuck's clients, a JSON NOT_FOUND means that an object is gone. */
static void refuse_route(struct http_request *request, struct buffer *allowed)
{
    const char *text = allowed->length ? "method not allowed\n" : "no such path\n";
    http_reply(request, allowed->length ? 405 : 404, "text/plain", text, strlen(text));
    if (allowed->length)
        http_add_header(request, "Allow", buffer_text(allowed));
}

static void *on_begin(void *context, struct http_request *request)
{
    struct api *api = context;
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    exchange->api = api;
    exchange->config = api->config;
    exchange->warehouse = api->warehouse;
    exchange->links = api->links;
    exchange->request = request;
    exchange->began = clock_steady();
    api->requests++;
    metric_add(METRIC_HTTP_REQUESTS, 1);
    if (cors_answer_preflight(api->config->cors_origins, request))
        return exchange;

    struct buffer allowed = {0};
    struct error err;
    exchange->route =
        routes_find(http_method(request), http_path(request), &exchange->arguments, &allowed);
    if (!exchange->route)
        refuse_route(request, &allowed);
    else if (!admit(exchange, &err))
        exchange_fail(exchange, &err);
    buffer_free(&allowed);
    return exchange;
}

static bool gather(struct exchange *exchange, const char *bytes, size_t length, struct error *err)
{
    buffer_add(&exchange->body, bytes, length);
    return check_body_size(exchange, exchange->body.length, err);
}

static void on_receive(void *state, const char *bytes, size_t length)
{
    struct exchange *exchange = state;
    const struct endpoint *endpoint = exchange->route->endpoint;
    struct error err;
    if (!(endpoint->receive ? endpoint->receive : gather)(exchange, bytes, length, &err))
        exchange_fail(exchange, &err);
}

static void on_respond(void *state)
{
    struct exchange *exchange = state;
    struct error err;
    if (!check_serving(exchange, &err) || !exchange->route->endpoint->respond(exchange, &err))
        exchange_fail(exchange, &err);
}

static void on_replying(void *state, unsigned status)
{
    struct exchange *exchange = state;
    cors_add_headers(exchange->config->cors_origins, exchange->request);
    if (exchange->api->draining || http_is_surplus(exchange->request))
        http_add_header(exchange->request, "Connection", "close");
    enum metric failures = status < 500 ? METRIC_HTTP_CLIENT_ERRORS : METRIC_HTTP_SERVER_ERRORS;
    metric_add(status < 400 ? METRIC_HTTP_SUCCESSES : failures, 1);
}

static void on_finish(void *state)
{
    struct exchange *exchange = state;
    if (exchange->route && exchange->route->endpoint->finish)
        exchange->route->endpoint->finish(exchange);
    principal_clear(&exchange->who);
    json_decref(exchange->arguments);
    buffer_free(&exchange->body);
    metric_observe(METRIC_HTTP_TIME, clock_steady() - exchange->began);
    metric_add(METRIC_HTTP_REQUESTS, -1);
    exchange->api->requests--;
    free(exchange);
}

struct api *api_start(const struct config *config, struct warehouse *warehouse, int *listen_fd,
                      struct tls_identity *identity, struct error *err)
{
    static const struct http_handler handler = {on_begin, on_receive, on_respond, on_replying,
                                                on_finish};

    struct api *api = memory_new(1, sizeof *api);
    api->config = config;
    api->warehouse = warehouse;
    struct http_options options = {&handler, api, (size_t)config->max_http_connections,
                                   config->login_timeout, config->http_idle_timeout};
    api->links = links_open(warehouse, err);
    if (api->links)
        api->server = http_start(listen_fd, identity, &options, err);
    if (api->server)
        return api;
    api_stop(api);
    return NULL;
}

bool api_change_identity(struct api *api, struct tls_identity *identity, struct error *err)
{
    return http_change_identity(api->server, identity, err);
}

void api_drain(struct api *api)
{
    api->draining = true;
}

bool api_is_busy(const struct api *api)
{
    return api->requests > 0;
}

void api_stop(struct api *api)
{
    if (!api)
        return;
    http_stop(api->server);
    links_close(api->links);
    free(api);
}
