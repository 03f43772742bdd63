/* api/exchange.h - one request and its reply, as the endpoints see it. */
#ifndef BROOD_API_EXCHANGE_H
#define BROOD_API_EXCHANGE_H

#include "base/buffer.h"
#include "http/server.h"
#include "warehouse/warehouse.h"

struct exchange {
    struct api *api;
    const struct config *config;
    struct warehouse *warehouse;
    struct links *links;
    struct http_request *request;
    const struct route *route;
    const char *token;
    int64_t began;
    struct principal who;
    json_t *arguments;  /* the {names} in the route's path */
    struct buffer body; /* unless the endpoint receives it itself */
    void *state;        /* the endpoint's */
};

/* How a kind of route is served. A step that fails is answered with its error. All but `respond`
 * may be NULL; without `receive` the body is gathered, up to the limit for JSON. */
struct endpoint {
    bool (*begin)(struct exchange *exchange, struct error *err);
    bool (*receive)(struct exchange *exchange, const char *bytes, size_t length, struct error *err);
    bool (*respond)(struct exchange *exchange, struct error *err);
    void (*finish)(struct exchange *exchange);
    bool is_public;     /* needs no token, so `who` has only a peer */
    bool always_served; /* even while the server drains or is full */
};

struct route {
    const char *method;
    const char *path; /* a segment such as {username} becomes an argument */
    const struct endpoint *endpoint;
    const char *operation; /* for operation_endpoint */
};

/* Runs the route's operation on the JSON body, or the query of a GET, and the path's arguments. */
extern const struct endpoint operation_endpoint;
extern const struct endpoint public_operation_endpoint;
extern const struct endpoint sync_endpoint; /* adds the `kind` that its path names */
extern const struct endpoint health_endpoint;
extern const struct endpoint metrics_endpoint;
extern const struct endpoint endpoints_endpoint;
extern const struct endpoint inspect_endpoint;
extern const struct endpoint load_endpoint;
extern const struct endpoint openapi_endpoint;
extern const struct endpoint sql_endpoint;
extern const struct endpoint upload_endpoint;
extern const struct endpoint export_endpoint;
extern const struct endpoint download_endpoint;
extern const struct endpoint usage_endpoint;

/* An object, which the caller owns; an empty one for no body. Frees the body's text. */
MUST_USE json_t *exchange_parse_body(struct exchange *exchange, struct error *err);

/* The URL's query, as an object of strings that the caller owns. */
MUST_USE json_t *exchange_parse_query(const struct exchange *exchange, struct error *err);

/* Takes `body`. Returns whether it is not NULL, and replies only then. */
bool exchange_reply(struct exchange *exchange, json_t *body);

void exchange_fail(struct exchange *exchange, const struct error *err);

/* For a refusal that is HTTP's own, and so has no SQLSTATE. */
void exchange_refuse(struct exchange *exchange, unsigned status, const char *code,
                     const char *message);

/* The body that exchange_fail() sends. The caller owns it. */
MUST_USE json_t *exchange_describe_error(const struct error *err);

#endif
