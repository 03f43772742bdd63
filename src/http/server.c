#include "http/server.h"

#include <microhttpd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/tls.h"

#define MOST_CONNECTIONS  1000
#define IDLE_SECONDS      60
#define MOST_DISCARDED    (64 * MIB)  /* of a refused body, before the connection is cut */
#define CONNECTION_MEMORY (256 * KIB) /* for the headers, and for each piece of a body */

struct http_server {
    struct MHD_Daemon *daemon;
    const struct http_handler *handler;
    void *context;
};

struct http_request {
    struct MHD_Connection *connection;
    const char *method;
    char *path;
    bool begun;
    void *state;
    size_t discarded;
    unsigned status;
    struct MHD_Response *reply;
    ssize_t (*produce)(void *context, char *bytes, size_t size);
    void *producer;
};

/* The library would count the time that a handler took against the client. */
static void restart_idle_timer(struct http_request *request)
{
    MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)IDLE_SECONDS);
}

/* The library decodes the path before a handler sees it, and a name in it may hold a slash. */
static void *on_uri(void *context UNUSED, const char *uri, struct MHD_Connection *connection)
{
    struct http_request *request = memory_new(1, sizeof *request);
    request->connection = connection;
    request->path = uri ? memory_copy(uri, strcspn(uri, "?")) : text_copy("");
    return request;
}

static enum MHD_Result on_progress(void *context, struct MHD_Connection *connection,
                                   const char *url UNUSED, const char *method,
                                   const char *version UNUSED, const char *bytes, size_t *length,
                                   void **slot)
{
    const struct http_server *server = context;
    struct http_request *request = *slot;
    if (!request->begun) {
        request->begun = true;
        request->method = method;
        request->state = server->handler->begin(server->context, request);

        /* A client that is already sending its body would see a reset in place of the reply. */
        if (!request->reply || !http_header(request, MHD_HTTP_HEADER_EXPECT))
            return MHD_YES;
    } else if (*length > 0) {
        if (request->reply)
            request->discarded += *length;
        else
            server->handler->receive(request->state, bytes, *length);
        *length = 0;
        return request->discarded <= MOST_DISCARDED ? MHD_YES : MHD_NO;
    } else if (!request->reply) {
        server->handler->respond(request->state);
        restart_idle_timer(request);
    }
    return MHD_queue_response(connection, request->status, request->reply);
}

static void on_completed(void *context, struct MHD_Connection *connection UNUSED, void **slot,
                         enum MHD_RequestTerminationCode how UNUSED)
{
    const struct http_server *server = context;
    struct http_request *request = *slot;
    if (!request)
        return;
    if (request->reply)
        MHD_destroy_response(request->reply);
    if (request->begun)
        server->handler->finish(request->state);
    free(request->path);
    free(request);
    *slot = NULL;
}

struct http_server *http_start(int *listen_fd, struct tls_identity *identity,
                               const struct http_handler *handler, void *context, struct error *err)
{
    struct http_server *server = memory_new(1, sizeof *server);
    server->handler = handler;
    server->context = context;

    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, *listen_fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_STRICT_FOR_CLIENT, 1, NULL},
        {identity ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         identity ? buffer_text(&identity->certificates) : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, identity ? buffer_text(&identity->key) : NULL},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (identity ? MHD_USE_TLS : 0);
    server->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, on_progress, server, MHD_OPTION_URI_LOG_CALLBACK,
                         on_uri, server, MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
                         MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server->daemon) {
        error_set(err, SQLSTATE_SYSTEM_ERROR, "could not start the HTTP server");
        free(server);
        return NULL;
    }
    *listen_fd = -1;
    return server;
}

void http_stop(struct http_server *server)
{
    if (!server)
        return;
    MHD_stop_daemon(server->daemon);
    free(server);
}

const char *http_method(const struct http_request *request)
{
    return request->method;
}

const char *http_path(const struct http_request *request)
{
    return request->path;
}

const char *http_header(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *http_query(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result add_query(void *queries, enum MHD_ValueKind kind UNUSED, const char *name,
                                 const char *value)
{
    json_t **object = queries;
    if (json_object_set_new(*object, name, json_string(value ? value : "")) == 0)
        return MHD_YES;
    json_decref(*object);
    *object = NULL;
    return MHD_NO;
}

json_t *http_queries(const struct http_request *request)
{
    json_t *queries = json_object();
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_query, &queries);
    return queries;
}

int http_socket(const struct http_request *request)
{
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

static void set_reply(struct http_request *request, unsigned status, const char *content_type,
                      struct MHD_Response *reply)
{
    if (!reply)
        abort();
    request->status = status;
    request->reply = reply;
    http_add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    http_add_header(request, "X-Content-Type-Options", "nosniff");
}

void http_reply(struct http_request *request, unsigned status, const char *content_type,
                const void *body, size_t length)
{
    set_reply(request, status, content_type,
              MHD_create_response_from_buffer(length, (void *)body, MHD_RESPMEM_MUST_COPY));
}

static ssize_t on_room(void *context, uint64_t position UNUSED, char *bytes, size_t size)
{
    struct http_request *request = context;
    ssize_t count = request->produce(request->producer, bytes, size);
    restart_idle_timer(request);
    if (count > 0)
        return count;
    return count == 0 ? MHD_CONTENT_READER_END_OF_STREAM : MHD_CONTENT_READER_END_WITH_ERROR;
}

void http_reply_stream(struct http_request *request, const char *content_type,
                       ssize_t (*produce)(void *context, char *bytes, size_t size), void *context)
{
    request->produce = produce;
    request->producer = context;
    set_reply(
        request, MHD_HTTP_OK, content_type,
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 32 * KIB, on_room, request, NULL));
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    MHD_add_response_header(request->reply, name, value);
}
