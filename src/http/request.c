/* The life of one request, on its connection's thread. */
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "http/internal.h"

#define MOST_DISCARDED (64 * MIB) /* of a body that is refused halfway, before it is cut off */

struct http_request {
    struct MHD_Connection *connection;
    struct client *client;
    const char *method;
    char *path;
    bool has_nul;
    bool begun;
    bool trusted;
    bool left_unread; /* the reply went out before the body came in */
    void *state;
    size_t discarded;
    unsigned status;
    struct MHD_Response *reply;
    ssize_t (*produce)(void *context, char *bytes, size_t size);
    void *producer;
};

static void wait_for_client(struct client *client)
{
    client->deadline = clock_steady() + client->options->idle_timeout;
}

/* The library decodes the path before a handler sees it, and a name in it may hold a slash. */
void *request_on_uri(void *context UNUSED, const char *uri, struct MHD_Connection *connection)
{
    struct http_request *request = memory_new(1, sizeof *request);
    request->connection = connection;
    request->client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    request->client->deadline = clock_steady() + request->client->options->request_timeout;
    request->path = uri ? memory_copy(uri, strcspn(uri, "?")) : text_copy("");
    request->has_nul = uri && strstr(uri, "%00");
    return request;
}

static enum MHD_Result count_framing(void *count, enum MHD_ValueKind kind UNUSED, const char *name,
                                     const char *value)
{
    if (strcasecmp(name, MHD_HTTP_HEADER_CONTENT_LENGTH) == 0)
        *(size_t *)count += 1;
    else if (strcasecmp(name, MHD_HTTP_HEADER_TRANSFER_ENCODING) == 0)
        *(size_t *)count += strcasecmp(value, "chunked") == 0 ? 1 : 2;
    return MHD_YES;
}

/* What the library would let through. It picks one of several ways to end a body, and a proxy might
 * pick another. NULL if there is nothing. */
static const char *find_flaw(const struct http_request *request)
{
    size_t count = 0;
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, count_framing, &count);
    if (count > 1)
        return "the body must have one Content-Length, or be chunked\n";
    return request->has_nul ? "the URL cannot contain %00\n" : NULL;
}

/* Returns whether to reply at once, which ends the connection. A short body is skipped instead. */
static bool begin(struct http_request *request)
{
    const struct http_options *options = request->client->options;
    request->begun = true;
    request->state = options->handler->begin(options->context, request);
    if (request->trusted && !request->reply)
        wait_for_client(request->client);
    request->left_unread =
        request->reply &&
        (http_content_length(request) > 64 * KIB || http_header(request, MHD_HTTP_HEADER_EXPECT) ||
         http_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING));
    return request->left_unread;
}

static bool receive(struct http_request *request, const char *bytes, size_t length)
{
    struct client *client = request->client;
    if (request->reply) {
        request->discarded += length;
        return request->discarded <= MOST_DISCARDED;
    }
    if (request->trusted)
        client->deadline = NO_DEADLINE;
    client->options->handler->receive(request->state, bytes, length);
    if (request->trusted)
        wait_for_client(client);
    return true;
}

enum MHD_Result request_on_progress(void *context UNUSED, struct MHD_Connection *connection,
                                    const char *url UNUSED, const char *method,
                                    const char *version UNUSED, const char *bytes, size_t *length,
                                    void **slot)
{
    struct http_request *request = *slot;
    const struct http_handler *handler = request->client->options->handler;
    request->method = method;
    if (!request->begun) {
        const char *flaw = find_flaw(request);
        if (flaw) {
            http_reply(request, MHD_HTTP_BAD_REQUEST, "text/plain", flaw, strlen(flaw));
            return MHD_queue_response(connection, request->status, request->reply);
        }
        if (!begin(request))
            return MHD_YES;
    } else if (*length > 0) {
        bool goes_on = receive(request, bytes, *length);
        *length = 0;
        return goes_on ? MHD_YES : MHD_NO;
    } else if (!request->reply) {
        request->client->deadline = NO_DEADLINE;
        handler->respond(request->state);
        wait_for_client(request->client);
    }
    handler->replying(request->state, request->status);
    return MHD_queue_response(connection, request->status, request->reply);
}

/* To close a socket with bytes unread would reset it, and the client might never see the reply. */
static void linger(const struct client *client)
{
    struct pollfd watched = {client->fd, POLLIN, 0};
    while (poll(&watched, 1, -1) > 0 && recv(client->fd, NULL, MIB, MSG_TRUNC) > 0)
        continue;
}

void request_on_completed(void *context UNUSED, struct MHD_Connection *connection UNUSED,
                          void **slot, enum MHD_RequestTerminationCode how)
{
    struct http_request *request = *slot;
    if (!request)
        return;
    if (request->reply)
        MHD_destroy_response(request->reply);
    if (request->begun)
        request->client->options->handler->finish(request->state);
    if (request->left_unread && how == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        linger(request->client);
    wait_for_client(request->client);
    free(request->path);
    free(request);
    *slot = NULL;
}

void http_trust(struct http_request *request)
{
    request->trusted = true;
}

bool http_is_surplus(const struct http_request *request)
{
    return request->client->is_surplus;
}

uint64_t http_content_length(const struct http_request *request)
{
    const char *text = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return text ? strtoull(text, NULL, 10) : 0;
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

const char *http_cookie(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, name);
}

bool http_is_tls(const struct http_request *request)
{
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_PROTOCOL) != NULL;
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
    return request->client->fd;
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
    request->client->deadline = NO_DEADLINE;
    ssize_t count = request->produce(request->producer, bytes, size);
    wait_for_client(request->client);
    if (count > 0)
        return count;
    return count == 0 ? MHD_CONTENT_READER_END_OF_STREAM : MHD_CONTENT_READER_END_WITH_ERROR;
}

void http_reply_sized(struct http_request *request, unsigned status, const char *content_type,
                      uint64_t length, ssize_t (*produce)(void *context, char *bytes, size_t size),
                      void *context)
{
    size_t piece = length == MHD_SIZE_UNKNOWN ? 32 * KIB : 256 * KIB;
    request->produce = produce;
    request->producer = context;
    set_reply(request, status, content_type,
              MHD_create_response_from_callback(length, piece, on_room, request, NULL));
}

void http_reply_stream(struct http_request *request, const char *content_type,
                       ssize_t (*produce)(void *context, char *bytes, size_t size), void *context)
{
    http_reply_sized(request, MHD_HTTP_OK, content_type, MHD_SIZE_UNKNOWN, produce, context);
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    MHD_add_response_header(request->reply, name, value);
}
