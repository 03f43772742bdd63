#include "gateway/gateway.h"

#include <errno.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/api.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "config/config.h"
#include "gateway/guests.h"
#include "gateway/login.h"
#include "gateway/relay.h"
#include "net/listener.h"
#include "net/tls.h"
#include "warehouse/warehouse.h"

#define ACCEPT_PAUSE (100 * MILLISECOND)
#define DRAIN_PERIOD (5 * MILLISECOND)
#define SIGNAL_COUNT 3
#define WORKERS      64

struct gateway {
    struct port port;
    struct listener pg;
    struct listener http;
    struct tls_identity identity;
    bool http_is_tls;
    struct api *api;
    struct evconnlistener *acceptor;
    struct event *accept_timer;
    struct event *drain_timer;
    int64_t drain_deadline;
    struct event *signals[SIGNAL_COUNT];
};

static void on_accept(struct evconnlistener *acceptor UNUSED, evutil_socket_t fd,
                      struct sockaddr *peer UNUSED, int peer_size UNUSED, void *context)
{
    struct gateway *gateway = context;
    login_start(&gateway->port, fd);
}

/* Out of descriptors, the listener stays readable, and would spin. */
static void on_accept_error(struct evconnlistener *acceptor, void *context)
{
    struct gateway *gateway = context;
    struct error err;
    error_set_errno(&err, errno, "could not accept a connection");
    log_error("not accepting connections", &err, "{}");
    evconnlistener_disable(acceptor);
    struct timeval pause = clock_timeval(ACCEPT_PAUSE);
    evtimer_add(gateway->accept_timer, &pause);
}

static void on_accept_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct gateway *gateway = context;
    evconnlistener_enable(gateway->acceptor);
}

static void on_drain_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct gateway *gateway = context;
    struct port *port = &gateway->port;
    bool is_late = clock_steady() >= gateway->drain_deadline;
    if (is_late)
        relays_drain(port, true);
    if (port->clients == 0 && (is_late || !api_is_busy(gateway->api)))
        event_base_loopexit(loop_base(port->loop), NULL);
}

static void announce_drain(void *warehouse)
{
    warehouse_drain(warehouse);
}

/* A second signal ends the statements that the first one left running. */
static void on_stop_signal(evutil_socket_t signal UNUSED, short what UNUSED, void *context)
{
    struct gateway *gateway = context;
    struct port *port = &gateway->port;
    log_info("draining", "{s:I}", "clients", (json_int_t)port->clients);
    unlinkat(warehouse_folder(port->warehouse), ENDPOINTS_FILE, 0);
    gateway->drain_deadline = port->draining ? 0 : clock_steady() + port->config->drain_timeout;
    port->draining = true;
    loop_offload(port->loop, announce_drain, NULL, port->warehouse);
    api_drain(gateway->api);
    logins_drain(port);
    relays_drain(port, false);
    struct timeval period = clock_timeval(DRAIN_PERIOD);
    evtimer_add(gateway->drain_timer, &period);
}

/* Reads the certificate, and gives it to both ports or to neither. */
static bool load_tls(struct gateway *gateway, struct error *err)
{
    const struct config *config = gateway->port.config;
    struct tls_identity *identity = &gateway->identity;
    tls_identity_free(identity);
    bool ok =
        config->tls_cert
            ? tls_identity_read(identity, AT_FDCWD, config->tls_cert, config->tls_key, err)
            : tls_identity_self_signed(identity, warehouse_folder(gateway->port.warehouse), err);
    SSL_CTX *context = ok ? tls_context_new(identity, err) : NULL;
    ok = context && (!gateway->api || !gateway->http_is_tls ||
                     api_change_identity(gateway->api, identity, err));
    SSL_CTX_free(ok ? gateway->port.tls : context);
    if (ok)
        gateway->port.tls = context;
    return ok;
}

/* Without a certificate, TLS is offered only beyond loopback, where it is required. */
static bool open_tls(struct gateway *gateway, struct error *err)
{
    gateway->port.requires_tls = !gateway->pg.is_loopback;
    gateway->http_is_tls = gateway->port.config->tls_cert || !gateway->http.is_loopback;
    return (!gateway->port.requires_tls && !gateway->http_is_tls) || load_tls(gateway, err);
}

static void on_reload_signal(evutil_socket_t signal UNUSED, short what UNUSED, void *context)
{
    struct gateway *gateway = context;
    struct error err;
    if (!gateway->port.tls)
        log_info("no certificate to reload", "{}");
    else if (load_tls(gateway, &err))
        log_info("certificate reloaded", "{}");
    else
        log_error("certificate not reloaded", &err, "{}");
}

static const struct {
    int number;
    event_callback_fn handle;
} signal_handlers[SIGNAL_COUNT] = {
    {SIGTERM, on_stop_signal}, {SIGINT, on_stop_signal}, {SIGHUP, on_reload_signal}};

static void open_loop(struct gateway *gateway)
{
    /* In a cluster a login may wait for a node that has died, and must not hold up the others. */
    const struct config *config = gateway->port.config;
    gateway->port.loop =
        loop_new(WORKERS + (config->catalog ? (size_t)config->max_connections : 0));
    struct event_base *base = loop_base(gateway->port.loop);
    gateway->acceptor =
        evconnlistener_new(base, on_accept, gateway, LEV_OPT_CLOSE_ON_EXEC, 0, gateway->pg.fd);
    evconnlistener_set_error_cb(gateway->acceptor, on_accept_error);
    gateway->accept_timer = evtimer_new(base, on_accept_timer, gateway);
    gateway->drain_timer = event_new(base, -1, EV_PERSIST, on_drain_timer, gateway);
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        gateway->signals[i] =
            evsignal_new(base, signal_handlers[i].number, signal_handlers[i].handle, gateway);
        evsignal_add(gateway->signals[i], NULL);
    }
}

static void close_loop(struct gateway *gateway)
{
    if (!gateway->port.loop)
        return;
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        event_free(gateway->signals[i]);
    event_free(gateway->drain_timer);
    event_free(gateway->accept_timer);
    evconnlistener_free(gateway->acceptor);
    loop_free(gateway->port.loop);
}

/* The token is named by its file, since standard output often ends up in a log. */
static void welcome(const struct gateway *gateway, const char *url)
{
    printf("Brood is ready. Connect as its admin with:\n\n"
           "    PGPASSWORD=$(cat %s/%s) psql -h %s -p %d %s\n\n",
           gateway->port.config->data, ADMIN_TOKEN_FILE, gateway->pg.host, gateway->pg.port,
           FIRST_DATABASE);
    printf("or open the console. This link works once, within %d minutes:\n\n"
           "    %s/#link=%s\n\n",
           ADMIN_LINK_MINUTES, url, warehouse_admin_link(gateway->port.warehouse).text);
    fflush(stdout);
}

static bool announce(const struct gateway *gateway, struct error *err)
{
    json_auto_t *endpoints =
        json_pack("{s:s, s:s+}", "pg", gateway->pg.address, "http",
                  gateway->http_is_tls ? "https://" : "http://", gateway->http.address);
    log_info("ready", "O", endpoints);
    if (warehouse_is_new(gateway->port.warehouse) || isatty(STDOUT_FILENO))
        welcome(gateway, field_text(endpoints, "http"));

    char *text = json_dumps(endpoints, 0);
    bool ok = file_replace(warehouse_folder(gateway->port.warehouse), ENDPOINTS_FILE, text,
                           strlen(text), err);
    free(text);
    return ok;
}

static void prepare_process(void)
{
    umask(077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    json_object_seed(0);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static bool start(struct gateway *gateway, struct error *err)
{
    struct port *port = &gateway->port;
    /* A second server on the folder probably wants the same ports too, and the folder is the better
     * thing to report. So the lock comes first; but nothing is founded until the ports are ours. */
    int folder_fd = warehouse_lock_folder(port->config->data, err);
    if (folder_fd < 0)
        return false;
    unlinkat(folder_fd, ENDPOINTS_FILE, 0);
    if (!listener_open(&gateway->pg, port->config->pg, err) ||
        !listener_open(&gateway->http, port->config->http, err)) {
        close(folder_fd);
        return false;
    }
    if (!(port->warehouse = warehouse_open(port->config, folder_fd, err)) ||
        !open_tls(gateway, err))
        return false;
    open_loop(gateway);
    gateway->api = api_start(port->config, port->warehouse, &gateway->http.fd,
                             gateway->http_is_tls ? &gateway->identity : NULL, err);
    if (!gateway->api || !announce(gateway, err))
        return false;
    guests_admit(port);
    return true;
}

bool gateway_run(const struct config *config, struct error *err)
{
    struct gateway gateway = {.port.config = config, .pg.fd = -1, .http.fd = -1};
    prepare_process();
    bool ok = start(&gateway, err);
    if (ok)
        event_base_dispatch(loop_base(gateway.port.loop));

    api_stop(gateway.api);
    close_loop(&gateway);
    file_close(&gateway.pg.fd);
    file_close(&gateway.http.fd);
    warehouse_close(gateway.port.warehouse);
    SSL_CTX_free(gateway.port.tls);
    tls_identity_free(&gateway.identity);
    if (ok)
        log_info("stopped", "{}");
    return ok;
}
