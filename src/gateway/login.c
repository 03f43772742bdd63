#include "gateway/login.h"

#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "config/config.h"
#include "gateway/relay.h"
#include "gateway/startup.h"
#include "pg/message.h"
#include "warehouse/warehouse.h"

#define AUTHENTICATION_CLEARTEXT 3

/* Beyond the limit, this many may still connect, to cancel or to be told why not. */
#define SPARE_CONNECTIONS 100

enum login_state {
    LOGIN_NEW,
    LOGIN_AWAITS_STARTUP,
    LOGIN_AWAITS_PASSWORD,
    LOGIN_WORKING, /* away from the loop, which must leave the login alone */
};

struct login {
    struct port *port;
    struct stream *stream;
    struct event *timer;
    enum login_state state;
    struct buffer input;
    unsigned requests; /* a bit for each enum startup_kind that has come */
    struct startup startup;

    struct peer peer;
    char *token;
    struct arrival arrival;
    struct error failure;
    struct login *prev, *next;
};

static void login_free(struct login *login)
{
    DL_DELETE(login->port->logins, login);
    event_free(login->timer);
    buffer_free(&login->input);
    startup_free(&login->startup);
    free(login->token);
    free(login);
}

static void dismiss(struct login *login, const struct error *fatal)
{
    port_dismiss(login->port, login->stream, fatal);
    login_free(login);
}

static void work_elsewhere(struct login *login, void (*work)(void *), void (*done)(void *))
{
    login->state = LOGIN_WORKING;
    login->peer = stream_peer(login->stream);
    event_del(login->timer);
    stream_pause(login->stream, true);
    loop_offload(login->port->loop, work, done, login);
}

static void connect_session(void *argument)
{
    struct login *login = argument;
    struct knock knock = {login->token, login->peer, login->startup.database,
                          login->startup.settings, .is_for_calls = false};
    bool ok = warehouse_connect(login->port->warehouse, &knock, &login->arrival, &login->failure);
    metric_add(METRIC_LOGINS_REFUSED, !ok);
    if (!ok)
        log_error("login refused", &login->failure, "{}");
}

static void on_connected(void *argument)
{
    struct login *login = argument;
    if (!login->arrival.seat) {
        dismiss(login, &login->failure);
        return;
    }
    relay_start(login->port, login->stream, &login->arrival, &login->input);
    login_free(login);
}

static void cancel_statement(void *argument)
{
    struct login *login = argument;
    flocks_cancel(warehouse_flocks(login->port->warehouse), login->startup.key.process_id,
                  &login->startup.key.secret);
}

/* Clients take the close to mean that the cancel can no longer hit a later statement. */
static void on_cancelled(void *argument)
{
    dismiss(argument, NULL);
}

static void ask_for_password(struct login *login)
{
    struct buffer out = {0};
    const json_t *unknown = login->startup.protocol_options;
    if (login->startup.wants_newer_protocol || json_array_size(unknown) > 0) {
        size_t begun = pg_begin(&out, 'v');
        buffer_add_u32(&out, 3 << 16);
        buffer_add_u32(&out, (uint32_t)json_array_size(unknown));
        for (size_t i = 0; i < json_array_size(unknown); i++)
            buffer_add_cstring(&out, field_item(unknown, i));
        pg_end(&out, begun);
    }
    size_t begun = pg_begin(&out, 'R');
    buffer_add_u32(&out, AUTHENTICATION_CLEARTEXT);
    pg_end(&out, begun);
    stream_write(login->stream, out.data, out.length);
    buffer_free(&out);
    login->state = LOGIN_AWAITS_PASSWORD;
}

static bool may_start_session(const struct login *login, struct error *err)
{
    const struct port *port = login->port;
    if (port->requires_tls && !stream_is_tls(login->stream)) {
        error_set(err, SQLSTATE_INVALID_AUTHORIZATION, "this server requires TLS");
        return error_hint(err, "Connect with sslmode=require.");
    }
    return port_has_room(port, err) && warehouse_is_serving(port->warehouse, err);
}

static bool start_tls(struct login *login, struct error *err)
{
    /* Bytes that came along with the request may have been put there by a man in the middle. */
    if (login->input.length > 0)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "received unencrypted data after SSL request");
    stream_write(login->stream, login->port->tls ? "S" : "N", 1);
    return !login->port->tls || stream_start_tls(login->stream, login->port->tls) ||
           error_set(err, SQLSTATE_OUT_OF_MEMORY, "could not start TLS");
}

static bool answer_startup(struct login *login, struct error *err)
{
    enum startup_kind kind = login->startup.kind;
    unsigned request = 1U << kind;
    if ((login->requests & request) || (kind == STARTUP_TLS && stream_is_tls(login->stream)))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "repeated encryption request");
    login->requests |= request;

    if (kind == STARTUP_TLS)
        return start_tls(login, err);
    if (kind == STARTUP_GSS) {
        stream_write(login->stream, "N", 1);
    } else if (kind == STARTUP_CANCEL) {
        work_elsewhere(login, cancel_statement, on_cancelled);
    } else if (may_start_session(login, err)) {
        ask_for_password(login);
    } else {
        return false;
    }
    return true;
}

/* Acts on the next packet. `*whole` is whether all of it had arrived. */
static bool take_packet(struct login *login, bool *whole, struct error *err)
{
    bool is_password = login->state == LOGIN_AWAITS_PASSWORD;
    struct reader input = reader_of(login->input.data, login->input.length);
    uint8_t type = is_password ? reader_u8(&input) : 0;
    uint32_t length = reader_u32(&input);
    if (!input.failed && (length < 4 + 1 || length > STARTUP_MAX_SIZE))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid length of startup packet");
    const char *bytes = reader_take(&input, length - 4);
    if (!(*whole = bytes != NULL))
        return true;

    struct reader body = reader_of(bytes, length - 4);
    bool ok;
    if (is_password) {
        login->token = text_copy(reader_cstring(&body));
        ok = (type == 'p' && reader_done(&body)) ||
             error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "expected a password message");
    } else {
        ok = startup_decode(body, &login->startup, err);
    }
    buffer_consume(&login->input, login->input.length - input.left);
    if (ok && is_password)
        work_elsewhere(login, connect_session, on_connected);
    return ok && (is_password || answer_startup(login, err));
}

static void on_readable(void *context)
{
    struct login *login = context;
    bool ok = true;
    if (login->state == LOGIN_NEW) {
        login->state = LOGIN_AWAITS_STARTUP;
        if (stream_sees_handshake(login->stream))
            ok = login->port->tls && stream_start_tls(login->stream, login->port->tls);
    }
    ssize_t got = ok ? stream_read(login->stream, buffer_reserve(&login->input, KIB), KIB) : -1;
    if (got < 0) {
        dismiss(login, NULL);
        return;
    }
    login->input.length += (size_t)got;

    struct error err;
    for (bool whole = true; ok && whole && login->state != LOGIN_WORKING;)
        ok = take_packet(login, &whole, &err);
    if (!ok)
        dismiss(login, &err);
}

static void on_drained(void *context UNUSED)
{
}

static void on_timeout(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct error err;
    error_set(&err, SQLSTATE_QUERY_CANCELED, "terminating connection due to login timeout");
    dismiss(context, &err);
}

void login_start(struct port *port, int fd)
{
    static const struct stream_handler handler = {.readable = on_readable, .drained = on_drained};

    if (port->clients >= port->config->max_connections + SPARE_CONNECTIONS) {
        close(fd);
        return;
    }
    port->clients++;
    struct login *login = memory_new(1, sizeof *login);
    login->port = port;
    DL_APPEND(port->logins, login);
    login->stream = stream_new(port->loop, fd, &handler, login);
    login->timer = evtimer_new(loop_base(port->loop), on_timeout, login);
    struct timeval timeout = clock_timeval(port->config->login_timeout);
    evtimer_add(login->timer, &timeout);
}

void logins_drain(struct port *port)
{
    struct login *login, *next;
    DL_FOREACH_SAFE (port->logins, login, next) {
        if (login->state != LOGIN_WORKING)
            dismiss(login, NULL);
    }
}
