#include "session/pipeline.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/batch.h"
#include "meter/meter.h"
#include "pg/frontend.h"
#include "session/history.h"
#include "session/prepared.h"
#include "session/visit.h"
#include "sql/quote.h"
#include "workspace/guest.h"

/* A statement runs by itself this often first, so that short pipelines pay for no preparation. */
#define RUNS_BEFORE_GATHERING 8

#define MAX_GATHERED_BYTES (4 * MIB)

struct pipeline {
    struct query *insert;
    struct batch *batch;
    size_t first_answer; /* in the output */
    size_t bytes;        /* of the messages gathered */
};

/* Whether it is INSERT INTO name [(columns)] VALUES ($1, $2, ...). Finds the name's last part. */
static bool read_insert(struct lexer text, struct token *table)
{
    if (!lexer_accept(&text, "INSERT INTO"))
        return false;
    do
        *table = lexer_next(&text);
    while (lexer_accept(&text, "."));
    if (lexer_accept(&text, "(")) {
        while (token_is_name(lexer_next(&text)) && lexer_accept(&text, ","))
            continue;
        if (!lexer_accept(&text, ")"))
            return false;
    }
    if (!lexer_accept(&text, "VALUES ("))
        return false;
    size_t number = 0;
    do {
        struct token parameter = lexer_next(&text);
        if (*parameter.start != '$' || strtoul(parameter.start + 1, NULL, 10) != ++number)
            return false;
    } while (lexer_accept(&text, ","));
    return lexer_accept(&text, ")") && text.next == text.end;
}

/* Rows that refer to each other, and triggers, can tell one statement from many. A table of the
 * same name elsewhere counts too, which errs on the safe side. */
static bool attempt_examine(struct session *session, void *argument, struct error *err)
{
    struct query *query = argument;
    struct token table = {0};
    read_insert(query->text, &table);
    char *name = token_value(table);
    struct buffer sql = {0};
    buffer_add_text(
        &sql, "SELECT 1 FROM (SELECT table_name FROM system.main.duckdb_triggers() UNION ALL"
              " SELECT table_name FROM system.main.duckdb_constraints() WHERE referenced_table"
              " COLLATE NOCASE = table_name) WHERE table_name COLLATE NOCASE = ");
    sql_add_string(&sql, name);
    json_t *obstacles = NULL;
    bool ok = connection_run(session->connection, buffer_text(&sql), &obstacles, err);
    if (ok)
        query->gathering = json_array_size(obstacles) == 0 ? GATHERING_SAFE : GATHERING_NEVER;
    json_decref(obstacles);
    buffer_free(&sql);
    free(name);
    return ok;
}

/* psycopg prepares one text many times over, for the types of each row's values. */
static bool is_same_insert(const struct query *left, const struct query *right)
{
    return left == right || text_equal(left->sql, right->sql);
}

static bool is_bound_next(const struct session *session, const struct query *query)
{
    struct message next;
    struct error unused;
    if (!wire_peek(&session->wire, &next) || next.type != 'B')
        return false;
    reader_cstring(&next.body); /* the portal */
    const struct prepared *prepared = prepared_find(session, reader_cstring(&next.body), &unused);
    return prepared && is_same_insert(prepared->query, query);
}

/* pgjdbc sends Sync every 255 rows, so a transaction's last batch is kept, with its plan. */
static bool attempt_start(struct session *session, void *argument, struct error *err)
{
    struct pipeline *pipeline = argument;
    struct batch *last = session->transaction.last_batch;
    session->transaction.last_batch = NULL;
    if (last && batch_suits(last, pipeline->insert->statement)) {
        pipeline->batch = last;
        return true;
    }
    batch_free(last);
    pipeline->batch = batch_new(pipeline->insert->statement, err);
    return pipeline->batch != NULL;
}

/* Leaves the session without a pipeline if there should be none. */
static bool start(struct session *session, struct query *query, struct error *err)
{
    struct token table;
    if (query->gathering == GATHERING_NEVER || guest_is_confined(session->guest) ||
        !is_bound_next(session, query) || ++query->pipelined_runs < RUNS_BEFORE_GATHERING)
        return true;
    if (!read_insert(query->text, &table)) {
        query->gathering = GATHERING_NEVER;
        return true;
    }
    if (!transaction_join(session, &query->traits, err) ||
        !visit_begin(session, query->text, true, err) ||
        (query->gathering == GATHERING_UNKNOWN &&
         !visit_attempt(session, attempt_examine, query, err)))
        return false;
    if (query->gathering == GATHERING_NEVER)
        return true;

    session->pipeline = memory_new(1, sizeof *session->pipeline);
    session->pipeline->insert = query_retain(query);
    session->pipeline->first_answer = session->wire.out.length;
    return visit_attempt(session, attempt_start, session->pipeline, err);
}

bool pipeline_gather(struct session *session, struct portal *portal, bool *gathered,
                     struct error *err)
{
    *gathered = false;
    if (portal->started || !portal->arguments || session->transaction.block == BLOCK_FAILED)
        return pipeline_store(session, err);
    if (session->pipeline && !is_same_insert(session->pipeline->insert, portal->query) &&
        !pipeline_store(session, err))
        return false;
    if (!session->pipeline && !start(session, portal->query, err))
        return query_locate(portal->query, err);

    /* A row that does not convert runs by itself, to meet its own error. */
    *gathered = session->pipeline && batch_add(session->pipeline->batch, portal->arguments);
    if (!*gathered)
        return pipeline_store(session, err);
    portal->started = true;
    portal->count = 1;
    return true;
}

static bool may_add(const struct session *session, const struct message *message)
{
    struct pg_target target;
    struct error unused;
    if (message->type != 'D')
        return message->type == 'B' || message->type == 'E';
    const struct portal *portal =
        pg_decode_target(message->body, &target, &unused) && target.is_portal
            ? portal_find(session, target.name)
            : NULL;
    return portal && is_same_insert(portal->query, session->pipeline->insert);
}

bool pipeline_expect(struct session *session, const struct message *message, struct error *err)
{
    struct pipeline *pipeline = session->pipeline;
    if (!pipeline)
        return true;
    pipeline->bytes += message->body.left;
    return (pipeline->bytes < MAX_GATHERED_BYTES && may_add(session, message)) ||
           pipeline_store(session, err);
}

static bool attempt_store(struct session *session, void *batch, struct error *err)
{
    return meter_take_turn(session->meter, err) && transaction_start_engine(session, err) &&
           batch_store(batch, err);
}

bool pipeline_store(struct session *session, struct error *err)
{
    struct pipeline *pipeline = session->pipeline;
    if (!pipeline)
        return true;
    history_begin(session, pipeline->insert);
    bool ok = visit_begin(session, pipeline->insert->text, true, err) &&
              visit_attempt(session, attempt_store, pipeline->batch, err);
    history_end(session, pipeline->insert, NULL, ok ? NULL : err);
    transaction_record(session, &pipeline->insert->traits, ok ? NULL : err);
    visit_end(session);
    if (ok && session->transaction.in_engine) {
        session->transaction.last_batch = pipeline->batch;
        pipeline->batch = NULL;
    }
    if (!ok)
        session->wire.out.length = pipeline->first_answer;
    pipeline_drop(session);
    return ok;
}

void pipeline_drop(struct session *session)
{
    if (!session->pipeline)
        return;
    batch_free(session->pipeline->batch);
    query_release(session->pipeline->insert);
    free(session->pipeline);
    session->pipeline = NULL;
}
