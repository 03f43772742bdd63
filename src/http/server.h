/* http/server.h - an HTTP server whose handlers may block: each connection has a thread, so a slow
 * client or a slow disk holds up nobody else. libmicrohttpd's types stay in this folder. */
#ifndef BROOD_HTTP_SERVER_H
#define BROOD_HTTP_SERVER_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

struct error;
struct http_request;
struct http_server;
struct tls_identity;

/* The life of one request, on one thread. Once a callback has replied, only the last two follow. */
struct http_handler {
    /* The headers have arrived. Returns the state that the other callbacks get. */
    void *(*begin)(void *context, struct http_request *request);

    void (*receive)(void *state, const char *bytes, size_t length);

    /* The body has ended. Must reply. */
    void (*respond)(void *state);

    /* The reply is about to go out, and may still get headers. */
    void (*replying)(void *state, unsigned status);

    /* The reply has been sent, or the client has gone. */
    void (*finish)(void *state);
};

struct http_options {
    const struct http_handler *handler;
    void *context;
    size_t most_connections;
    int64_t request_timeout; /* for all of a request to arrive, unless it comes to be trusted */
    int64_t idle_timeout;    /* for any other wait on the client */
};

/* Takes `*listen_fd`. `identity` is copied, and NULL for plain HTTP. */
MUST_USE struct http_server *http_start(int *listen_fd, struct tls_identity *identity,
                                        const struct http_options *options, struct error *err);

/* For the connections that come from now on. */
MUST_USE bool http_change_identity(struct http_server *server, struct tls_identity *identity,
                                   struct error *err);

/* Closes every connection, and waits for its handler. Accepts NULL. */
void http_stop(struct http_server *server);

/* Within `begin`: lets the body take any time, as long as it keeps coming. */
void http_trust(struct http_request *request);

/* Whether its connection is one too many. */
bool http_is_surplus(const struct http_request *request);

/* What the client has announced, or 0. */
uint64_t http_content_length(const struct http_request *request);

/* These last as long as the request. The path is still percent-encoded. */
const char *http_method(const struct http_request *request);
const char *http_path(const struct http_request *request);

/* NULL if there is none. */
const char *http_header(const struct http_request *request, const char *name);
const char *http_cookie(const struct http_request *request, const char *name);
const char *http_query(const struct http_request *request, const char *name);

/* The whole query, as an object of strings that the caller owns. NULL if it is not UTF-8. */
MUST_USE json_t *http_queries(const struct http_request *request);

bool http_is_tls(const struct http_request *request);

/* The client's socket, only to be watched for its leaving. */
int http_socket(const struct http_request *request);

/* Copies the body. */
void http_reply(struct http_request *request, unsigned status, const char *content_type,
                const void *body, size_t length);

/* Replies 200 with what `produce` gives, as fast as the client takes it. That may block, and
 * returns how many bytes it wrote, 0 at the end, or -1 to cut the connection. */
void http_reply_stream(struct http_request *request, const char *content_type,
                       ssize_t (*produce)(void *context, char *bytes, size_t size), void *context);

/* The same with a status and a length. `produce` is not called for a HEAD request. */
void http_reply_sized(struct http_request *request, unsigned status, const char *content_type,
                      uint64_t length, ssize_t (*produce)(void *context, char *bytes, size_t size),
                      void *context);

/* Adds a header to the reply that has just been made. */
void http_add_header(struct http_request *request, const char *name, const char *value);

#endif
