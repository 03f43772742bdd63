#include "api/api.h"

#include <inttypes.h>
#include <strings.h>

#include "api/link.h"
#include "api/routes.h"
#include "base/error.h"
#include "base/memory.h"
#include "config/config.h"

#define MOST_PUBLIC_BYTES (int64_t)(16 * KIB) /* of a body that comes without a token */

struct api {
    const struct config *config;
    struct warehouse *warehouse;
    struct links *links;
    struct http_server *server;
};

static bool authenticate(struct exchange *exchange, struct error *err)
{
    static const char scheme[] = "Bearer ";
    struct peer peer = exchange->who.peer = peer_of(http_socket(exchange->request));
    if (exchange->route->endpoint->is_public)
        return true;
    const char *header = http_header(exchange->request, "Authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return error_set(err, SQLSTATE_INVALID_AUTHORIZATION,
                         "the request needs the header \"Authorization: Bearer TOKEN\"");
    exchange->token = header + strlen(scheme);
    return warehouse_authenticate(exchange->warehouse, exchange->token, &peer, &exchange->who, err);
}

static bool check_body_size(const struct exchange *exchange, uint64_t size, struct error *err)
{
    int64_t most =
        exchange->route->endpoint->is_public ? MOST_PUBLIC_BYTES : exchange->config->max_json;
    return size <= (uint64_t)most ||
           error_set(err, SQLSTATE_PROGRAM_LIMIT,
                     "a request body cannot be larger than %" PRId64 " bytes", most);
}

static bool admit(struct exchange *exchange, struct error *err)
{
    const struct endpoint *endpoint = exchange->route->endpoint;
    return authenticate(exchange, err) &&
           (endpoint->receive ||
            check_body_size(exchange, exchange_content_length(exchange), err)) &&
           (!endpoint->begin || endpoint->begin(exchange, err));
}

/* In plain text: to MotherDuck's clients, a JSON NOT_FOUND means that an object is gone. */
static void refuse_route(struct http_request *request, bool path_exists)
{
    const char *text = path_exists ? "method not allowed\n" : "no such path\n";
    http_reply(request, path_exists ? 405 : 404, "text/plain", text, strlen(text));
}

static void *on_begin(void *context, struct http_request *request)
{
    const struct api *api = context;
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    exchange->config = api->config;
    exchange->warehouse = api->warehouse;
    exchange->links = api->links;
    exchange->request = request;

    bool path_exists;
    struct error err;
    exchange->route =
        routes_find(http_method(request), http_path(request), &exchange->arguments, &path_exists);
    if (!exchange->route)
        refuse_route(request, path_exists);
    else if (!admit(exchange, &err))
        exchange_fail(exchange, &err);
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
    if (!exchange->route->endpoint->respond(exchange, &err))
        exchange_fail(exchange, &err);
}

static void on_finish(void *state)
{
    struct exchange *exchange = state;
    if (exchange->route && exchange->route->endpoint->finish)
        exchange->route->endpoint->finish(exchange);
    principal_clear(&exchange->who);
    json_decref(exchange->arguments);
    buffer_free(&exchange->body);
    free(exchange);
}

struct api *api_start(const struct config *config, struct warehouse *warehouse, int *listen_fd,
                      struct tls_identity *identity, struct error *err)
{
    static const struct http_handler handler = {on_begin, on_receive, on_respond, on_finish};

    struct api *api = memory_new(1, sizeof *api);
    api->config = config;
    api->warehouse = warehouse;
    api->links = links_open(warehouse, err);
    if (api->links)
        api->server = http_start(listen_fd, identity, &handler, api, err);
    if (api->server)
        return api;
    api_stop(api);
    return NULL;
}

void api_stop(struct api *api)
{
    if (!api)
        return;
    http_stop(api->server);
    links_close(api->links);
    free(api);
}
