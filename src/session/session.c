#include "session/session.h"

#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/function.h"
#include "engine/result.h"
#include "meter/meter.h"
#include "pg/call.h"
#include "pg/frontend.h"
#include "pg/message.h"
#include "session/cache.h"
#include "session/call.h"
#include "session/pipeline.h"
#include "session/prepared.h"
#include "session/visit.h"
#include "workspace/guest.h"

/* How often a session that waits for its client inside a visit looks for a cancel. */
#define CHECK_INTERVAL (50 * MILLISECOND)

/* How long it may do so with a turn that others could use. */
#define TURN_PATIENCE (5 * MILLISECOND)

/* How long a client that is being cut off gets to take the reason. */
#define FAREWELL_TIMEOUT SECOND

void session_send(struct session *session, char type)
{
    pg_end(&session->wire.out, pg_begin(&session->wire.out, type));
}

void session_warn(struct session *session, const char *sqlstate, const char *format, ...)
{
    if (!settings_policy(session->settings).warns)
        return;
    struct error warning;
    error_set(&warning, sqlstate, "%s", "");
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    pg_add_report(&session->wire.out, PG_WARNING, &warning);
}

static bool is_idle(const struct session *session)
{
    return session->transaction.block == BLOCK_NONE && !session->visiting &&
           session->wire.out.length == 0;
}

static bool lose_client(struct session *session, enum wire_status status, struct error *err)
{
    session->closing = true;
    if (status == WIRE_BAD_LENGTH)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message length");
    if (status == WIRE_TOO_LONG)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "message is longer than %zu bytes",
                         session->wire.message_limit);
    if (status == WIRE_CLOSED)
        return error_set(err, SQLSTATE_CONNECTION_FAILURE, "connection to client lost");
    if (is_idle(session))
        return error_set(err, SQLSTATE_IDLE_SESSION_TIMEOUT,
                         "terminating connection due to idle-session timeout");
    return error_set(err, SQLSTATE_IDLE_TRANSACTION_TIMEOUT,
                     "terminating connection due to idle-in-transaction timeout");
}

/* Reads a message, or with `message` NULL writes all output. A client that stops reading rows holds
 * its snapshot just as one that idles in a transaction, so one timeout serves for both. */
static bool exchange(struct session *session, struct message *message, struct error *err)
{
    struct wire *wire = &session->wire;
    struct policy policy = settings_policy(session->settings);
    int64_t timeout = is_idle(session) ? policy.idle_timeout : policy.transaction_idle_timeout;
    bool had_turn = meter_has_turn(session->meter);
    for (int64_t stalled = 0;; meter_drop_turn(session->meter)) {
        int64_t slice = session->visiting ? CHECK_INTERVAL : timeout;
        if (meter_has_turn(session->meter))
            slice = TURN_PATIENCE;
        size_t moved = wire->in.length + wire->sent;
        enum wire_status status =
            message ? wire_read(wire, slice, message) : wire_flush(wire, slice);
        if (status == WIRE_OK)
            return !had_turn || meter_take_turn(session->meter, err);
        stalled = slice + (moved == wire->in.length + wire->sent ? stalled : 0);
        if (status != WIRE_TIMEOUT || (timeout && stalled >= timeout))
            return lose_client(session, status, err);
        if (!guest_check(session->guest, err))
            return false;
    }
}

bool session_flush(struct session *session, struct error *err)
{
    cache_give_up(session);
    return exchange(session, NULL, err);
}

bool session_read(struct session *session, struct message *message, struct error *err)
{
    return exchange(session, message, err);
}

static void send_error(struct session *session, const struct error *err)
{
    struct buffer *out = &session->wire.out;
    size_t begun = out->length + 1;
    pg_add_report(out, session->closing ? PG_FATAL : PG_ERROR, err);
    if (text_equal(err->message, RESULT_SHAPE_CHANGED)) {
        /* pgjdbc and asyncpg prepare again only if the error names PostgreSQL's routine. */
        out->length--;
        buffer_add_cstring(out, "RRevalidateCachedQuery");
        buffer_add_u8(out, 0);
        pg_end(out, begun);
    }
}

static bool send_ready(struct session *session, struct error *err)
{
    static const char statuses[] = {
        [BLOCK_NONE] = 'I', [BLOCK_IMPLICIT] = 'I', [BLOCK_EXPLICIT] = 'T', [BLOCK_FAILED] = 'E'};
    struct buffer *out = &session->wire.out;
    settings_report(session->settings, out);
    size_t begun = pg_begin(out, 'Z');
    buffer_add(out, &statuses[session->transaction.block], 1);
    pg_end(out, begun);
    bool ok = session_flush(session, err);
    wire_shrink(&session->wire);
    return ok;
}

/* As in PostgreSQL, the last statement is not reported complete until it has committed. */
static bool run_simple(struct session *session, struct lexer text, struct error *err)
{
    struct query *query = query_new_lazily(session, text, err);
    if (!query)
        return false;
    struct portal *portal = portal_new(session, query);
    portal->is_simple = true;
    portal->describes = true;
    bool ok = portal_execute(session, portal, UINT64_MAX, err);
    visit_end(session);
    if (ok && session->is_last)
        ok = transaction_finish(session, err);
    if (ok)
        portal_complete(session, portal);
    portal_free(portal);
    query_release(query);
    return ok && (session->wire.out.length < WIRE_BATCH || session_flush(session, err));
}

static bool simple_query(struct session *session, struct reader body, struct error *err)
{
    const char *received;
    if (!pg_decode_query(body, &received, err) || !query_check_length(session, received, err))
        return false;
    prepared_drop(session, "");
    portal_drop(session, portal_find(session, ""));

    char *sql = text_copy(received); /* COPY reads further messages */
    struct lexer rest = lexer_of(sql, strlen(sql));
    struct lexer next;
    bool more = lexer_next_statement(&rest, &next);
    bool ok = more || transaction_finish(session, err);
    if (ok && !more)
        session_send(session, 'I');
    while (ok && more) {
        struct lexer statement = next;
        more = lexer_next_statement(&rest, &next);
        session->is_last = !more;
        ok = run_simple(session, statement, err);
        if (!ok && err->position)
            err->position += count_characters(sql, statement.next);
    }
    free(sql);
    return ok;
}

static bool dispatch(struct session *session, struct message message, struct error *err)
{
    switch (message.type) {
    case 'Q':
        return simple_query(session, message.body, err);
    case PG_CALL:
        return call_run(session, message.body, err);
    case 'P':
        return extended_parse(session, message.body, err);
    case 'B':
        return extended_bind(session, message.body, err);
    case 'D':
        return extended_describe(session, message.body, err);
    case 'E':
        return extended_execute(session, message.body, err);
    case 'C':
        return extended_close(session, message.body, err);
    case 'S':
        return transaction_finish(session, err);
    case 'H':
        return session_flush(session, err);
    case 'F':
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "fastpath function calls are not supported");
    case 'd':
    case 'c':
    case 'f':
        return true; /* the rest of a COPY that has failed */
    default:
        session->closing = true;
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid frontend message type %d",
                         (unsigned char)message.type);
    }
}

/* These return false if the session must end, with `err` as the reason. */

static bool report_failure(struct session *session, struct error *err)
{
    pipeline_drop(session);
    transaction_fail(session);
    visit_end(session);
    if (session->closing || engine_has_failed())
        return false;
    send_error(session, err);
    session->skipping = true;
    return true;
}

static bool handle(struct session *session, struct message message, struct error *err)
{
    if (!pipeline_expect(session, &message, err) && !report_failure(session, err))
        return false;
    if (session->skipping && message.type != 'S')
        return session_flush(session, err);

    bool ends_exchange = message.type == 'S' || message.type == 'Q' || message.type == 'F' ||
                         message.type == PG_CALL;
    bool ok = dispatch(session, message, err);
    bool is_full = session->wire.out.length >= WIRE_BATCH;
    if (!(ok && (!is_full || pipeline_store(session, err))) && !report_failure(session, err))
        return false;
    visit_end(session);
    if (ends_exchange) {
        session->skipping = false;
        return send_ready(session, err);
    }
    return !(is_full || session->skipping) || session_flush(session, err);
}

static bool start(struct session *session, const json_t *options, struct error *err)
{
    const json_t *limits = json_object_get(options, "limits");
    int64_t max_rows = field_integer(limits, "max_rows");
    session->wire.message_limit = (size_t)field_integer(limits, "message_bytes");
    session->sql_limit = (size_t)field_integer(limits, "sql_bytes");
    session->row_limit = max_rows > 0 ? (uint64_t)max_rows : UINT64_MAX;
    session->first_path = connection_search_path(session->connection);
    session->settings = settings_new(guest_tenant(session->guest), options, err);
    return session->settings && connection_own(session->connection, session->settings, err) &&
           send_ready(session, err);
}

void session_serve(int fd, struct guest *guest, const json_t *options)
{
    struct session session = {.wire.fd = fd, .guest = guest, .connection = guest_connection(guest)};
    struct error err;
    struct message message;
    session.meter = meter_new(guest, options);
    bool ok = start(&session, options, &err);
    while (ok && (ok = session_read(&session, &message, &err)) && message.type != 'X')
        ok = handle(&session, message, &err);

    session.closing = true;
    pipeline_drop(&session);
    portal_drop_all(&session);
    prepared_drop_all(&session);
    transaction_abandon(&session);
    visit_end(&session);
    if (!ok && !error_is(&err, SQLSTATE_CONNECTION_FAILURE))
        send_error(&session, &err);
    UNUSED enum wire_status status = wire_flush(&session.wire, FAREWELL_TIMEOUT);

    connection_disown(session.connection);
    meter_free(session.meter);
    settings_free(session.settings);
    wire_clear(&session.wire);
    free(session.first_path);
}
