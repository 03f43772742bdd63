/* http/server.h - an HTTP server whose handlers may block: each connection has a thread, so a slow
 * client or a slow disk holds up nobody else. libmicrohttpd's types stay in this folder. */
#ifndef BROOD_HTTP_SERVER_H
#define BROOD_HTTP_SERVER_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/macros.h"

struct error;
struct http_request;
struct http_server;
struct tls_identity;

/* The life of one request, on one thread. Once a callback has replied, only `finish` follows. */
struct http_handler {
    /* The headers have arrived. Returns the state that the other callbacks get. */
    void *(*begin)(void *context, struct http_request *request);

    void (*receive)(void *state, const char *bytes, size_t length);

    /* The body has ended. Must reply. */
    void (*respond)(void *state);

    /* The reply has been sent, or the client has gone. */
    void (*finish)(void *state);
};

/* Takes `*listen_fd`. `identity` (borrowed) is NULL for plain HTTP. */
MUST_USE struct http_server *http_start(int *listen_fd, struct tls_identity *identity,
                                        const struct http_handler *handler, void *context,
                                        struct error *err);

/* Closes every connection, and waits for its handler. Accepts NULL. */
void http_stop(struct http_server *server);

/* These last as long as the request. The path is still percent-encoded. */
const char *http_method(const struct http_request *request);
const char *http_path(const struct http_request *request);

/* NULL if there is none. */
const char *http_header(const struct http_request *request, const char *name);
const char *http_query(const struct http_request *request, const char *name);

/* The whole query, as an object of strings that the caller owns. NULL if it is not UTF-8. */
MUST_USE json_t *http_queries(const struct http_request *request);

/* The client's socket, only to be watched for its leaving. */
int http_socket(const struct http_request *request);

/* Copies the body. */
void http_reply(struct http_request *request, unsigned status, const char *content_type,
                const void *body, size_t length);

/* Replies 200 with what `produce` gives, as fast as the client takes it. That may block, and
 * returns how many bytes it wrote, 0 at the end, or -1 to cut the connection. */
void http_reply_stream(struct http_request *request, const char *content_type,
                       ssize_t (*produce)(void *context, char *bytes, size_t size), void *context);

/* Adds a header to the reply that has just been made. */
void http_add_header(struct http_request *request, const char *name, const char *value);

#endif
