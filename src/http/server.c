/* Listening, and watching over connections. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/rota.h"
#include "http/internal.h"
#include "net/tls.h"

#define SPARE_CONNECTIONS 100         /* beyond the limit, that are told so rather than closed */
#define CONNECTION_MEMORY (128 * KIB) /* for the headers, and for each piece of a body */
#define WATCH_PERIOD      (250 * MILLISECOND)

/* The library cannot change a daemon's certificate. So a new daemon takes over the listening, and
 * the old ones serve their connections to the end. */
struct daemon {
    struct MHD_Daemon *handle;
    struct http_server *server;
    int listen_fd; /* its own, since the library closes it if it fails to start */
    int64_t retired_at;
    size_t clients;
    struct daemon *older;
};

struct http_server {
    struct http_options options;
    int listen_fd;
    struct rota *watching;

    pthread_mutex_t mutex;
    struct daemon *daemons; /* the first listens */
    LIST_HEAD(, client) clients;
    size_t client_count;
};

/* The library closes a socket only after this has been told. */
static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode what)
{
    struct daemon *daemon = context;
    struct http_server *server = daemon->server;
    struct client *client = *slot;
    pthread_mutex_lock(&server->mutex);
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        client = *slot = memory_new(1, sizeof *client);
        client->options = &server->options;
        client->fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        client->deadline = clock_steady() + server->options.request_timeout;
        client->is_surplus = ++server->client_count > server->options.most_connections;
        LIST_INSERT_HEAD(&server->clients, client, entry);
        daemon->clients++;
    } else {
        LIST_REMOVE(client, entry);
        free(client);
        server->client_count--;
        daemon->clients--;
    }
    pthread_mutex_unlock(&server->mutex);
}

static struct daemon *start_daemon(struct http_server *server, struct tls_identity *identity,
                                   struct error *err)
{
    struct daemon *daemon = memory_new(1, sizeof *daemon);
    daemon->server = server;
    daemon->listen_fd = fcntl(server->listen_fd, F_DUPFD_CLOEXEC, 0);
    if (daemon->listen_fd < 0) {
        error_set_errno(err, errno, "could not start the HTTP server");
        free(daemon);
        return NULL;
    }
    size_t limit = MIN(server->options.most_connections, INT32_MAX / 2) + SPARE_CONNECTIONS;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, daemon->listen_fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)limit, NULL},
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
    daemon->handle = MHD_start_daemon(flags, 0, NULL, NULL, request_on_progress, NULL,
                                      MHD_OPTION_URI_LOG_CALLBACK, request_on_uri, NULL,
                                      MHD_OPTION_NOTIFY_COMPLETED, request_on_completed, NULL,
                                      MHD_OPTION_NOTIFY_CONNECTION, on_connection, daemon,
                                      MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (daemon->handle)
        return daemon;
    error_set(err, SQLSTATE_SYSTEM_ERROR, "could not start the HTTP server");
    free(daemon);
    return NULL;
}

/* Not under the mutex: this waits for the daemon's connections, which take it. */
static void stop_daemon(struct daemon *daemon)
{
    MHD_quiesce_daemon(daemon->handle); /* which leaves the socket to us, retired or not */
    MHD_stop_daemon(daemon->handle);
    close(daemon->listen_fd);
    free(daemon);
}

/* Takes one off the list that has been retired for a while and serves nobody. */
static struct daemon *take_spent_daemon(struct http_server *server, int64_t now)
{
    for (struct daemon **link = &server->daemons->older; *link; link = &(*link)->older) {
        struct daemon *daemon = *link;
        if (daemon->clients == 0 && daemon->retired_at + SECOND <= now) {
            *link = daemon->older;
            return daemon;
        }
    }
    return NULL;
}

static void watch(void *argument)
{
    struct http_server *server = argument;
    int64_t now = clock_steady();
    pthread_mutex_lock(&server->mutex);
    struct client *client;
    LIST_FOREACH (client, &server->clients, entry) {
        if (client->deadline <= now)
            shutdown(client->fd, SHUT_RDWR);
    }
    struct daemon *spent = take_spent_daemon(server, now);
    pthread_mutex_unlock(&server->mutex);
    if (spent)
        stop_daemon(spent);
}

struct http_server *http_start(int *listen_fd, struct tls_identity *identity,
                               const struct http_options *options, struct error *err)
{
    struct http_server *server = memory_new(1, sizeof *server);
    server->options = *options;
    pthread_mutex_init(&server->mutex, NULL);
    server->listen_fd = *listen_fd;
    server->daemons = start_daemon(server, identity, err);
    if (!server->daemons) {
        free(server);
        return NULL;
    }
    *listen_fd = -1;
    server->watching = rota_new();
    rota_add(server->watching, WATCH_PERIOD, watch, server);
    return server;
}

bool http_change_identity(struct http_server *server, struct tls_identity *identity,
                          struct error *err)
{
    struct daemon *daemon = start_daemon(server, identity, err);
    if (!daemon)
        return false;
    pthread_mutex_lock(&server->mutex);
    daemon->older = server->daemons;
    daemon->older->retired_at = clock_steady();
    MHD_quiesce_daemon(daemon->older->handle);
    server->daemons = daemon;
    pthread_mutex_unlock(&server->mutex);
    return true;
}

void http_stop(struct http_server *server)
{
    if (!server)
        return;
    rota_free(server->watching);
    for (struct daemon *daemon; (daemon = server->daemons);) {
        server->daemons = daemon->older;
        stop_daemon(daemon);
    }
    close(server->listen_fd);
    free(server);
}
