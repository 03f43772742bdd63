#include "session/portal.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "engine/result.h"
#include "meter/meter.h"
#include "pg/format.h"
#include "pg/message.h"
#include "session/cache.h"
#include "session/habits.h"
#include "session/history.h"
#include "session/hollow.h"
#include "session/replay.h"
#include "session/shelf.h"
#include "session/verbs.h"
#include "session/visit.h"
#include "workspace/guest.h"

#define MAX_COLUMNS INT16_MAX /* the protocol counts them in 16 bits */

struct portal *portal_new(struct session *session, struct query *query)
{
    struct portal *portal = memory_new(1, sizeof *portal);
    portal->serial = ++session->portals_made;
    portal->query = query_retain(query);
    portal->traits = query->traits;
    portal->fingerprint = query->fingerprint;
    portal->rows_left = UINT64_MAX;
    return portal;
}

void portal_free(struct portal *portal)
{
    result_free(portal->result);
    arguments_free(portal->arguments);
    query_release(portal->target);
    query_release(portal->query);
    buffer_free(&portal->parameters);
    free(portal->binary);
    free(portal->cursor);
    free(portal->name);
    free(portal);
}

bool portal_bind(struct session *session, struct portal *portal, const struct pg_value *values,
                 struct error *err)
{
    const struct query *query = portal->query;
    if (!query->statement || query->parameter_count == 0)
        return true;
    if (query->may_be_cached)
        cache_note_parameters(portal, values, query->parameter_count);
    return settings_apply_options(session->settings, session->connection, err) &&
           (portal->arguments = arguments_decode(query->statement, values, err));
}

struct portal *portal_find(const struct session *session, const char *name)
{
    struct portal *portal;
    HASH_FIND_STR(session->portals, name, portal);
    return portal;
}

bool portal_add(struct session *session, const char *name, struct portal *portal, struct error *err)
{
    if (portal_find(session, name))
        return error_set(err, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", name);
    portal->name = text_copy(name);
    HASH_ADD_KEYPTR(hh, session->portals, portal->name, strlen(name), portal);
    return true;
}

void portal_drop(struct session *session, struct portal *portal)
{
    if (!portal || portal == session->running)
        return;
    HASH_DEL(session->portals, portal); /* NOLINT: the analyzer loses track of the list */
    portal_free(portal);
}

void portal_drop_all(struct session *session)
{
    struct portal *portal, *next;
    HASH_ITER (hh, session->portals, portal, next)
        portal_drop(session, portal);
}

void portal_roll_back(struct session *session, uint64_t serial)
{
    struct portal *portal, *next;
    HASH_ITER (hh, session->portals, portal, next) {
        if (portal->serial > serial && !portal->committed)
            portal_drop(session, portal);
    }
}

struct query *portal_subject(const struct portal *portal)
{
    return portal->target ? portal->target : portal->query;
}

static bool attempt_open(struct session *session, void *argument, struct error *err)
{
    struct portal *portal = argument;
    const struct query *query = portal_subject(portal);
    if (!meter_take_turn(session->meter, err) || !transaction_start_engine(session, err) ||
        !habits_check(session, query, err) || !replay_check(session, query, err) ||
        !shelf_lend(session, query, true, err))
        return false;
    portal->result = result_open(query->statement, portal->arguments,
                                 portal->describes ? 0 : portal->fingerprint, err);
    shelf_take_back();
    return portal->result != NULL;
}

/* An error for a statement that has committed would invite a retry. DuckDB has dropped its count,
 * which only a BEGIN and a COMMIT around every small write could have saved. */
static bool stands_all_the_same(struct session *session, struct portal *portal,
                                const struct error *err)
{
    if (portal->traits.returns_rows || !engine_failed_after_commit(err))
        return false;
    session_warn(session, err->sqlstate, "%s", err->message);
    portal->traits.counted = false;
    return true;
}

bool portal_open(struct session *session, struct portal *portal, struct error *err)
{
    const struct traits *traits = &portal->traits;
    if (!transaction_join(session, traits, err) || !hollow_prepare(session, portal, err) ||
        !visit_begin(session, portal_subject(portal)->text, traits->writes, err))
        return false;
    session->has_temporaries |= traits->temporary;
    cache_note_statement(session, traits);

    /* A query that writes is finished now: to stop it halfway later would undo it. */
    bool ok =
        visit_attempt(session, attempt_open, portal, err) &&
        (!traits->writes || result_set_aside(portal->result, err) || visit_explain(session, err)) &&
        hollow_settle(session, portal, err);
    transaction_record(session, traits, ok ? NULL : err);
    if (ok)
        habits_warn(session, portal_subject(portal));
    return ok || stands_all_the_same(session, portal, err);
}

static bool is_waiting(const struct portal *portal)
{
    return !portal->started && portal->query->verb == &statement_verb &&
           portal->traits.returns_rows && !portal->traits.writes;
}

bool portal_start_early(struct session *session, struct portal *portal, struct error *err)
{
    if (!is_waiting(portal))
        return true;
    portal->started = true;
    bool ok = portal_open(session, portal, err);
    if (!ok) {
        err->position = 0; /* the client is running another statement */
        portal_drop(session, portal);
    }
    visit_end(session);
    return ok;
}

bool portal_start_all_early(struct session *session, struct error *err)
{
    for (struct portal *portal = session->portals; portal; portal = portal->hh.next) {
        if (!portal_start_early(session, portal, err))
            return false;
    }
    return true;
}

static bool refuse_more_rows(const struct session *session, struct error *err)
{
    error_set(err, SQLSTATE_PROGRAM_LIMIT, "result has more than %" PRIu64 " rows",
              session->row_limit);
    return error_hint(err, "The token's max_rows sets this limit.");
}

bool portal_send_rows(struct session *session, struct result *result,
                      const struct row_layout *layout, uint64_t most, struct error *err)
{
    bool is_document = layout && row_format_is_document(layout->format);
    if (!result_has_rows(result) && !is_document)
        return true;
    if (!visit_begin(session, (struct lexer){0}, false, err))
        return false;
    if (layout && (!settings_apply_options(session->settings, session->connection, err) ||
                   !result_set_layout(result, layout, err)))
        return visit_explain(session, err);

    struct buffer *out = &session->wire.out;
    uint64_t end = result_count(result) + MIN(most, UINT64_MAX - result_count(result));
    while (result_has_rows(result) && result_count(result) < end) {
        if (result_count(result) == session->row_limit)
            return refuse_more_rows(session, err);
        if ((out->length >= cache_batch_size(session) && !session_flush(session, err)) ||
            !guest_check(session->guest, err) || !meter_take_turn(session->meter, err))
            return false;
        uint64_t rows = MIN(end, session->row_limit) - result_count(result);
        if (!result_write(result, rows, layout ? out : NULL, cache_batch_size(session), err))
            return visit_explain(session, err);
    }
    return !is_document || result_finish_document(result, out, err);
}

void portal_send_shape(struct session *session, const struct shape *shape,
                       const struct row_layout *layout)
{
    if (!shape) {
        session_send(session, 'n');
        return;
    }
    struct buffer *out = &session->wire.out;
    size_t begun = pg_begin(out, 'T');
    buffer_add_u16(out, (uint16_t)shape->count);
    for (size_t i = 0; i < shape->count; i++) {
        const struct shape_column *column = &shape->columns[i];
        buffer_add_cstring(out, column->name);
        buffer_add_u32(out, 0); /* the table */
        buffer_add_u16(out, 0); /* and column that it comes from */
        buffer_add_u32(out, column->type.oid);
        buffer_add_u16(out, (uint16_t)column->type.size);
        buffer_add_u32(out, (uint32_t)column->type.modifier);
        buffer_add_u16(out, layout->binary_count > 0 &&
                                layout->binary[layout->binary_count > 1 ? i : 0]);
    }
    pg_end(out, begun);
}

static struct row_layout layout_of(const struct portal *portal)
{
    return (struct row_layout){portal->format, .binary = portal->binary,
                               .binary_count = portal->binary_count};
}

void portal_add_layout_key(const struct portal *portal, struct buffer *key)
{
    struct row_layout layout = layout_of(portal);
    buffer_add_u8(key, (uint8_t)layout.format);
    buffer_add_u32(key, (uint32_t)layout.binary_count);
    buffer_add(key, layout.binary, layout.binary_count);
}

static bool check_shape(const struct portal *portal, const struct shape *shape, struct error *err)
{
    if (shape->count > MAX_COLUMNS)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "a result can have at most %d columns",
                         MAX_COLUMNS);
    if (portal->binary_count > 1 && portal->binary_count != shape->count)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "bind message has %zu result formats but query has %zu columns",
                         portal->binary_count, shape->count);
    return true;
}

/* From here on the client decodes the query's rows by this shape, even in other portals. */
static bool promise(struct session *session, struct portal *portal, const struct shape *shape,
                    struct error *err)
{
    if (shape && !check_shape(portal, shape, err))
        return false;
    struct row_layout layout = layout_of(portal);
    portal_send_shape(session, shape, &layout);
    portal->fingerprint = shape ? shape->fingerprint : 0;
    if (portal->query->traits.returns_rows)
        portal->query->fingerprint = portal->fingerprint;
    portal->describes = false;
    return true;
}

bool portal_describe(struct session *session, struct portal *portal, struct error *err)
{
    const struct shape *shape = NULL;
    if (portal->result && portal->traits.returns_rows)
        shape = result_shape(portal->result);
    else if (!query_describe(session, portal->query, &shape, err))
        return false;
    return promise(session, portal, shape, err);
}

static bool send_result(struct session *session, struct portal *portal, uint64_t row_limit,
                        struct error *err)
{
    const struct portal *source = portal->cursor ? portal_find(session, portal->cursor) : portal;
    if (!source || !source->result)
        return error_set(err, SQLSTATE_UNDEFINED_CURSOR, "cursor \"%s\" does not exist",
                         portal->cursor);
    struct result *result = source->result;
    const struct shape *shape = result_shape(result);
    if (portal->describes ? !promise(session, portal, shape, err)
                          : !check_shape(portal, shape, err))
        return false;
    if (portal->fingerprint && portal->fingerprint != shape->fingerprint)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, RESULT_SHAPE_CHANGED);

    struct row_layout layout = layout_of(portal);
    uint64_t before = result_count(result);
    if (!portal_send_rows(session, result, portal->skips_rows ? NULL : &layout,
                          MIN(row_limit, portal->rows_left), err))
        return false;
    uint64_t sent = result_count(result) - before;
    portal->rows_left -= sent;
    portal->count = portal->traits.writes ? result_count(result) : sent;
    portal->suspended = sent == row_limit;
    return true;
}

static bool run(struct session *session, struct portal *portal, uint64_t row_limit,
                struct error *err)
{
    struct query *query = portal->query;
    if (!transaction_admits(session, query, err))
        return false;
    if (portal->started && portal->traits.tag && !portal->traits.returns_rows)
        return error_set(err, SQLSTATE_WRONG_STATE, "portal \"%s\" cannot be run", portal->name);
    if (!portal->started) {
        portal->started = true;
        if (!cache_begin(session, portal, row_limit, err) ||
            (!portal->cache_hit && !query->verb->run(session, portal, query->rest, err)))
            return false;
    } else if (portal->cache_hit) {
        portal->count = 0;
    }
    if (portal->cache_hit)
        return true;
    if (portal->traits.returns_rows)
        return send_result(session, portal, row_limit, err);
    if (portal->result)
        portal->count = result_count(portal->result);
    return true;
}

bool portal_execute(struct session *session, struct portal *portal, uint64_t row_limit,
                    struct error *err)
{
    session->running = portal;
    history_begin(session, portal->query);
    bool ok = run(session, portal, row_limit, err) || query_locate(portal->query, err);
    cache_end(session, portal, ok ? NULL : err);
    history_end(session, portal->query, portal, ok ? NULL : err);
    session->running = NULL;
    if (!ok && portal->name && !portal->committed)
        portal_drop(session, portal);
    return ok;
}

/* libpq takes what follows these verbs for a count, and complains if it is none. */
static size_t countless_length(const char *tag)
{
    bool alone =
        text_after(tag, "INSERT ") || text_after(tag, "UPDATE ") || text_after(tag, "COPY ");
    return alone ? strcspn(tag, " ") : strlen(tag);
}

void portal_complete(struct session *session, const struct portal *portal)
{
    if (portal->suspended || !portal->traits.tag) {
        session_send(session, portal->suspended ? 's' : 'I');
        return;
    }
    struct buffer *out = &session->wire.out;
    size_t begun = pg_begin(out, 'C');
    const char *tag = portal->traits.tag;
    buffer_add(out, tag, portal->traits.counted ? strlen(tag) : countless_length(tag));
    if (portal->traits.counted) {
        char count[1 + PG_FORMAT_SIZE] = " ";
        buffer_add(out, count,
                   (size_t)(pg_format_integer(count + 1, (int64_t)portal->count) - count));
    }
    buffer_add_u8(out, 0);
    pg_end(out, begun);
}
