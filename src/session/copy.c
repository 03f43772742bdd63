/* COPY to and from the client. */
#include "pg/copy.h"
#include "base/clock.h"
#include "base/memory.h"
#include "engine/result.h"
#include "engine/table.h"
#include "meter/meter.h"
#include "pg/message.h"
#include "session/copy_syntax.h"
#include "session/verbs.h"
#include "session/visit.h"
#include "workspace/guest.h"

/* A client that sends nothing for this long has stalled. */
#define STALL (50 * MILLISECOND)

/* CopyInResponse or CopyOutResponse. */
static bool announce(struct session *session, const struct copy *copy, size_t columns,
                     struct error *err)
{
    if (columns > INT16_MAX)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "COPY can have at most %d columns",
                         INT16_MAX);
    struct buffer *out = &session->wire.out;
    bool binary = copy->plan.format == ROWS_COPY_BINARY;
    size_t begun = pg_begin(out, copy->inward ? 'G' : 'H');
    buffer_add_u8(out, binary);
    buffer_add_u16(out, (uint16_t)columns);
    for (size_t i = 0; i < columns; i++)
        buffer_add_u16(out, binary);
    pg_end(out, begun);
    return true;
}

/* COPY TO */

static void send_names(struct buffer *out, const struct load_plan *plan, const struct shape *shape)
{
    struct pg_copy_writer writer;
    pg_copy_writer_init(&writer, plan->format, &plan->style, shape->count);
    size_t begun = pg_begin(out, 'd');
    for (size_t i = 0; i < shape->count; i++) {
        size_t start = out->length;
        buffer_add_text(out, shape->columns[i].name);
        pg_copy_escape(&writer, out, start, false);
        buffer_add_u8(out, i + 1 < shape->count ? (uint8_t)plan->style.delimiter : '\n');
    }
    pg_end(out, begun);
}

/* Without a row to go with, the signature goes with the trailer. */
static void send_trailer(struct buffer *out, bool with_signature)
{
    size_t begun = pg_begin(out, 'd');
    if (with_signature)
        pg_copy_add_signature(out);
    buffer_add_u16(out, UINT16_MAX);
    pg_end(out, begun);
}

static bool send_data(struct session *session, struct result *result, const struct copy *copy,
                      struct error *err)
{
    const struct load_plan *plan = &copy->plan;
    const struct shape *shape = result_shape(result);
    json_auto_t *names = json_array();
    for (size_t i = 0; i < shape->count; i++)
        json_array_append_new(names, json_string_nocheck(shape->columns[i].name));
    bool *quoted = memory_new(shape->count, sizeof *quoted);
    struct row_layout layout = {.format = plan->format, .style = &plan->style, .quoted = quoted};

    bool ok = table_mark_columns(names, "FORCE_QUOTE", copy->quoted, quoted, err) &&
              announce(session, copy, shape->count, err);
    if (ok && plan->header != HEADER_NONE)
        send_names(&session->wire.out, plan, shape);
    ok = ok && portal_send_rows(session, result, &layout, UINT64_MAX, err);
    if (ok && plan->format == ROWS_COPY_BINARY)
        send_trailer(&session->wire.out, result_count(result) == 0);
    if (ok)
        session_send(session, 'c');
    free(quoted);
    return ok;
}

static bool attempt_list_columns(struct session *session, void *argument, struct error *err)
{
    struct load_plan *plan = argument;
    plan->columns = table_stored_columns(session->connection, plan->table, err);
    return plan->columns != NULL;
}

/* Generated columns are left out, so that COPY FROM takes the data back. What is not a base table,
 * such as a view, gives all its columns; or its error, once it is queried. */
static bool target_table(struct session *session, struct portal *portal, struct load_plan *plan,
                         struct error *err)
{
    if (!transaction_join(session, &portal->traits, err) ||
        !visit_begin(session, portal->query->text, false, err))
        return false;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT ");
    if (plan->columns || visit_attempt(session, attempt_list_columns, plan, err))
        table_add_names(&sql, plan->columns, ", ");
    else
        buffer_add_text(&sql, "*");
    buffer_add_text(&sql, " FROM ");
    table_add_names(&sql, plan->table, ".");
    portal->target = query_new(session, lexer_of(sql.data, sql.length), err);
    buffer_free(&sql);
    return portal->target != NULL;
}

static bool copy_out(struct session *session, struct portal *portal, struct copy *copy,
                     struct error *err)
{
    if (copy->plan.table && !target_table(session, portal, &copy->plan, err))
        return false;
    portal->traits.returns_rows = true;
    bool opened = portal_open(session, portal, err);
    portal->traits.returns_rows = false;
    return opened && send_data(session, portal->result, copy, err);
}

/* COPY FROM */

struct intake {
    const struct load_plan *plan;
    struct load *load;
    struct statement *insert;
    uint64_t count;
};

static enum load_input read_data(void *client, bool patient, struct reader *data, struct error *err)
{
    struct session *session = client;
    struct message message;
    /* A patient read follows a stall, and meets whatever fault was behind it. */
    if (!patient && wire_read(&session->wire, STALL, &message) != WIRE_OK)
        return INPUT_STALLED;
    if (patient && (!guest_check(session->guest, err) || !session_read(session, &message, err)))
        return INPUT_FAILED;

    switch (message.type) {
    case 'd':
        *data = message.body;
        return INPUT_DATA;
    case 'c':
        return INPUT_ENDED;
    case 'H':
    case 'S': /* drivers send these after any Execute */
        return INPUT_DATA;
    case 'f':
        error_set(err, SQLSTATE_QUERY_CANCELED, "COPY from stdin failed: %s",
                  reader_cstring(&message.body));
        return INPUT_FAILED;
    default:
        session->closing = true;
        error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                  "unexpected message type 0x%02X during COPY from stdin", (uint8_t)message.type);
        return INPUT_FAILED;
    }
}

static void intake_clear(struct intake *intake)
{
    statement_free(intake->insert);
    load_free(intake->load);
    *intake = (struct intake){.plan = intake->plan};
}

/* All that can be tried again happens here, before the client has sent a row. */
static bool attempt_start(struct session *session, void *argument, struct error *err)
{
    struct intake *intake = argument;
    struct traits traits;
    intake_clear(intake);
    if (!meter_take_turn(session->meter, err) || !transaction_start_engine(session, err))
        return false;
    intake->load = load_new(session->connection, intake->plan, read_data, session, err);
    if (!intake->load)
        return false;
    const char *sql = load_sql(intake->load);
    intake->insert = admit(session->connection, lexer_of(sql, strlen(sql)), &traits, err);
    return intake->insert && load_insert(intake->load, intake->insert, &intake->count, err);
}

static bool receive_data(struct session *session, struct intake *intake, struct error *err)
{
    while (!load_is_done(intake->load)) {
        if (!load_wait(intake->load, err))
            return false;
        if (!load_insert(intake->load, intake->insert, &intake->count, err))
            return visit_explain(session, err);
    }
    return true;
}

static bool copy_in(struct session *session, struct portal *portal, const struct copy *copy,
                    struct error *err)
{
    if (!transaction_join(session, &portal->traits, err))
        return false;
    if (session->transaction.block == BLOCK_NONE)
        session->transaction.block = BLOCK_IMPLICIT; /* it takes several INSERTs */
    if (!visit_begin(session, portal->query->text, true, err))
        return false;

    struct intake intake = {.plan = &copy->plan};
    bool ok = visit_attempt(session, attempt_start, &intake, err);
    transaction_record(session, &portal->traits, ok ? NULL : err);
    ok = ok && announce(session, copy, load_column_count(intake.load), err) &&
         session_flush(session, err) && receive_data(session, &intake, err);
    portal->count = intake.count;
    intake_clear(&intake);
    return ok;
}

bool run_copy(struct session *session, struct portal *portal, struct lexer rest, struct error *err)
{
    struct copy copy;
    bool ok = copy_parse(rest, &copy, err) && (copy.inward ? copy_in(session, portal, &copy, err)
                                                           : copy_out(session, portal, &copy, err));
    copy_clear(&copy);
    return ok;
}

bool prepare_copy(struct session *session, struct query *query, struct error *err)
{
    if (!copy_names_client(query->rest))
        return query_pass_on(session, query, query->text, err);

    const struct verb *verb = query->verb;
    struct copy copy;
    bool ok = copy_parse(query->rest, &copy, err) &&
              (copy.plan.table || query_pass_on(session, query, copy.query, err));
    if (ok && query->statement && !query->traits.returns_rows)
        ok = error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "COPY query must return rows");
    query->verb = verb;
    query->traits = (struct traits){
        .tag = verb->tag, .counted = true, .writes = copy.inward || query->traits.writes};
    copy_clear(&copy);
    return ok;
}
