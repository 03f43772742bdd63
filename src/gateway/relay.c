#include "gateway/relay.h"

#include <utlist.h>

#include "base/error.h"
#include "base/memory.h"
#include "pg/message.h"
#include "warehouse/warehouse.h"

#define READ_SIZE (256 * KIB)

/* A message up to this size is passed on only when it is whole, so that if the duckling dies the
 * client is between messages and can be told. */
#define MOST_HELD_BACK (64 * KIB)

struct relay {
    struct port *port;
    struct stream *client;
    struct stream *session;
    struct seat *seat;
    bool is_for_calls;

    struct buffer held; /* the start of a message from the duckling */
    size_t owed;        /* the rest of a larger one, whose start the client has */
    bool said_fatal;    /* the last whole message was one */
    bool said_goodbye;  /* the client's last bytes were a Terminate message */
    bool idle;          /* between transactions, with nothing asked */
    struct relay *prev, *next;
};

/* One loop runs every relay, so they can share this. */
static char scratch[MOST_HELD_BACK + READ_SIZE];

static void leave_seat(void *seat)
{
    seat_leave(seat);
}

static void end(struct relay *relay, const struct error *fatal)
{
    struct port *port = relay->port;
    DL_DELETE(port->relays, relay);
    stream_close(relay->session);
    loop_offload(port->loop, leave_seat, NULL, relay->seat);
    bool quietly = relay->owed > 0 || relay->said_fatal || relay->said_goodbye;
    port_dismiss(port, relay->client, quietly ? NULL : fatal);
    buffer_free(&relay->held);
    free(relay);
}

/* A call may be on its way to an idle session. The node that keeps it ends it in a moment. */
static bool may_end_early(const struct relay *relay)
{
    return relay->idle && !relay->is_for_calls;
}

static void end_for_shutdown(struct relay *relay)
{
    struct error err;
    error_set(&err, SQLSTATE_ADMIN_SHUTDOWN,
              "terminating connection because the server is shutting down");
    end(relay, &err);
}

static void note_message(struct relay *relay, struct pg_header header, const char *body)
{
    static const char fatal[] = "SFATAL";
    relay->idle = header.type == 'Z' && header.body_length == 1 && body[0] == 'I';
    relay->said_fatal = header.type == 'E' && header.body_length >= sizeof fatal &&
                        memcmp(body, fatal, sizeof fatal) == 0;
}

/* How many of the duckling's bytes to pass on now, or -1 if they are not messages. */
static ssize_t measure(struct relay *relay, const char *bytes, size_t length)
{
    size_t at = MIN(relay->owed, length);
    relay->owed -= at;
    struct pg_header last = {0};
    while (length - at >= PG_HEADER_SIZE) {
        struct pg_header header;
        if (!pg_decode_header(bytes + at, &header))
            return -1;
        size_t size = PG_HEADER_SIZE + header.body_length;
        if (size > length - at && size <= MOST_HELD_BACK)
            break;
        if (size > length - at) {
            relay->owed = size - (length - at);
            relay->idle = false;
            return (ssize_t)length;
        }
        last = header;
        at += size;
    }
    if (last.type)
        note_message(relay, last, bytes + at - last.body_length);
    return (ssize_t)at;
}

static void on_session_readable(void *context)
{
    struct relay *relay = context;
    size_t length = relay->held.length;
    ssize_t got = stream_read(relay->session, scratch + length, READ_SIZE);
    if (got == 0)
        return;
    if (length > 0)
        memcpy(scratch, relay->held.data, length);
    length += (size_t)MAX(got, 0);

    ssize_t ready = got < 0 || !seat_is_served(relay->seat) ? -1 : measure(relay, scratch, length);
    if (ready < 0) {
        struct error err;
        seat_explain_end(relay->seat, &err);
        end(relay, &err);
        return;
    }
    stream_write(relay->client, scratch, (size_t)ready);
    buffer_free(&relay->held);
    buffer_add(&relay->held, scratch + ready, length - (size_t)ready);
    stream_pause(relay->session, stream_is_backed_up(relay->client));
    if (relay->port->draining && may_end_early(relay))
        end_for_shutdown(relay);
}

static void on_client_gone(void *context)
{
    end(context, NULL);
}

static void forward(struct relay *relay, const char *bytes, size_t length)
{
    static const char terminate[PG_HEADER_SIZE] = {'X', 0, 0, 0, 4};
    if (length > 0)
        relay->said_goodbye =
            length >= sizeof terminate &&
            memcmp(bytes + length - sizeof terminate, terminate, sizeof terminate) == 0;
    relay->idle &= length == 0;
    stream_write(relay->session, bytes, length);
    stream_pause(relay->client, stream_is_backed_up(relay->session));
}

static void on_client_readable(void *context)
{
    struct relay *relay = context;
    ssize_t got = stream_read(relay->client, scratch, READ_SIZE);
    if (got < 0)
        on_client_gone(relay);
    else
        forward(relay, scratch, (size_t)got);
}

static void on_client_drained(void *context)
{
    struct relay *relay = context;
    stream_pause(relay->session, false);
}

static void on_session_drained(void *context)
{
    struct relay *relay = context;
    stream_pause(relay->client, false);
}

static const struct stream_handler client_handler = {on_client_readable, on_client_drained,
                                                     on_client_gone};

/* These go out with the session's first words, in one packet. */
static void greet(struct relay *relay)
{
    size_t begun = pg_begin(&relay->held, 'R');
    buffer_add_u32(&relay->held, 0);
    pg_end(&relay->held, begun);
    begun = pg_begin(&relay->held, 'K');
    buffer_add_u32(&relay->held, (uint32_t)seat_number(relay->seat));
    buffer_add_u32(&relay->held, seat_secret(relay->seat));
    pg_end(&relay->held, begun);
}

/* A session on another node is greeted by the relay there. */
static struct relay *relay_new(struct port *port, const struct arrival *arrival)
{
    static const struct stream_handler session_handler = {on_session_readable, on_session_drained,
                                                          NULL};
    struct relay *relay = memory_new(1, sizeof *relay);
    relay->port = port;
    relay->seat = arrival->seat;
    relay->is_for_calls = arrival->is_for_calls;
    relay->session = stream_new(port->loop, arrival->fd, &session_handler, relay);
    DL_APPEND(port->relays, relay);
    if (seat_duckling(relay->seat))
        greet(relay);
    return relay;
}

void relay_start(struct port *port, struct stream *client, const struct arrival *arrival,
                 const struct buffer *early)
{
    struct relay *relay = relay_new(port, arrival);
    relay->client = client;
    stream_set_handler(client, &client_handler, relay);
    forward(relay, early->data, early->length);
}

void relay_start_guest(struct port *port, int client_fd, const struct arrival *arrival)
{
    struct relay *relay = relay_new(port, arrival);
    relay->client = stream_new(port->loop, client_fd, &client_handler, relay);
}

void relays_drain(struct port *port, bool all)
{
    struct relay *relay, *next;
    DL_FOREACH_SAFE (port->relays, relay, next) {
        if (all || may_end_early(relay))
            end_for_shutdown(relay);
    }
}
