#include "session/call.h"

#include <inttypes.h>

#include "base/memory.h"
#include "pg/call.h"
#include "pg/escape.h"
#include "pg/message.h"
#include "pg/types.h"
#include "session/portal.h"
#include "session/verbs.h"
#include "session/visit.h"

struct call {
    enum row_format format;
    struct pg_value *values;
    uint32_t *types;
    size_t count;
    size_t most_used; /* by one statement */
    bool leaves_state;
};

/* Parameters */

/* A string's type is left open, as a literal's is. */
static uint32_t scalar_type(const json_t *value)
{
    json_int_t number = json_integer_value(value);
    if (json_is_integer(value))
        return number == (int32_t)number ? OID_INT4 : OID_INT8;
    if (json_is_real(value))
        return OID_FLOAT8;
    if (json_is_boolean(value))
        return OID_BOOL;
    return json_is_string(value) || json_is_null(value) ? 0 : OID_JSON;
}

/* An array of like scalars is a list. Any other is JSON. */
static uint32_t array_type(const json_t *array)
{
    uint32_t common = 0;
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *element = json_array_get(array, i);
        uint32_t type = json_is_string(element) ? OID_TEXT : scalar_type(element);
        type = type == OID_INT4 ? OID_INT8 : type;
        if (type == 0 || type == common)
            continue;
        bool are_numbers = MIN(type, common) == OID_INT8 && MAX(type, common) == OID_FLOAT8;
        if (type == OID_JSON || (common && !are_numbers))
            return OID_JSON;
        common = MAX(type, common);
    }
    return common ? pg_type_find(common)->array_oid : 0;
}

static void add_value(struct buffer *out, const json_t *value)
{
    char *dumped = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    buffer_add_text(out, dumped ? dumped : json_string_value(value));
    free(dumped);
}

static void add_list(struct buffer *out, const json_t *array)
{
    buffer_add_u8(out, '{');
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i > 0)
            buffer_add_u8(out, ',');
        size_t start = out->length;
        add_value(out, json_array_get(array, i));
        if (json_is_string(json_array_get(array, i)))
            pg_escape_element(out, start);
    }
    buffer_add_u8(out, '}');
}

static void read_parameters(struct call *call, const json_t *parameters)
{
    call->count = json_array_size(parameters);
    call->values = memory_new(call->count, sizeof *call->values);
    call->types = memory_new(call->count, sizeof *call->types);
    for (size_t i = 0; i < call->count; i++) {
        const json_t *value = json_array_get(parameters, i);
        call->types[i] = json_is_array(value) ? array_type(value) : scalar_type(value);
        if (json_is_null(value))
            continue;
        struct buffer text = {0};
        if (json_is_array(value) && call->types[i] != OID_JSON)
            add_list(&text, value);
        else
            add_value(&text, value);
        call->values[i].length = text.length;
        call->values[i].bytes = buffer_text(&text);
    }
}

static void clear_call(struct call *call)
{
    for (size_t i = 0; i < call->count; i++)
        free((char *)call->values[i].bytes);
    free(call->values);
    free(call->types);
}

static bool bind_parameters(struct session *session, struct call *call, struct portal *portal,
                            struct error *err)
{
    struct query *query = portal->query;
    bool is_plain = query->verb == &statement_verb;
    size_t needed = is_plain ? statement_parameter_count(query->statement) : 0;
    call->most_used = MAX(call->most_used, needed);
    if (needed > call->count || (session->is_last && call->most_used < call->count))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "the request supplies %zu parameters, but its SQL requires %zu",
                         call->count, call->most_used);
    if (needed == 0)
        return true;
    bool ok = query_bind(session, query, call->types, needed, err) &&
              portal_bind(session, portal, call->values, err);
    visit_end(session); /* it only read */
    return ok;
}

/* Statements */

static bool check_statement(const struct query *query, struct error *err)
{
    if (query->verb->run != run_copy)
        return true;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot COPY to or from the client over HTTP");
    return error_hint(err, "Send a file to /v1/uploads, or ask for a query's rows as text/csv.");
}

static bool may_leave_state(const struct query *query)
{
    if (query->verb != &statement_verb || query->traits.temporary ||
        strcasestr(query->sql, "setseed") || strcasestr(query->sql, "nextval"))
        return true;
    return statement_kind(query->statement) != STATEMENT_QUERY;
}

static bool commit(struct session *session, struct error *err)
{
    if (session->transaction.block != BLOCK_EXPLICIT)
        return transaction_finish(session, err);
    error_set(err, SQLSTATE_ACTIVE_TRANSACTION,
              "the request left a transaction open, so it was rolled back");
    return error_hint(err, "A transaction cannot span requests. End the SQL with COMMIT.");
}

/* What marks a document as whole is sent only once the statement has committed. */
static void seal(struct buffer *out, const struct portal *portal)
{
    const struct traits *traits = &portal->traits;
    size_t begun = pg_begin(out, 'd');
    if (portal->format == ROWS_JSON) {
        if (!traits->returns_rows)
            buffer_add_text(out, "{\"columns\":[],\"rows\":[");
        buffer_printf(out, "\n],\"row_count\":%" PRIu64 ",\"command\":\"%s", portal->count,
                      traits->tag ? traits->tag : "");
        if (traits->counted)
            buffer_printf(out, " %" PRIu64, portal->count);
        buffer_add_text(out, "\"}\n");
    } else if (portal->format == ROWS_ARROW && traits->returns_rows) {
        buffer_add(out, ARROW_END, sizeof ARROW_END - 1);
    } else if (portal->format == ROWS_PARQUET && traits->returns_rows) {
        buffer_add_text(out, PARQUET_MAGIC);
    }
    pg_end(out, begun);
}

static bool run_statement(struct session *session, struct call *call, struct lexer text,
                          struct error *err)
{
    struct query *query = query_new(session, text, err);
    if (!query)
        return false;
    call->leaves_state |= may_leave_state(query);
    struct portal *portal = portal_new(session, query);
    portal->is_simple = true;
    portal->format = call->format;
    portal->skips_rows = !session->is_last;
    if (query->traits.writes && query->traits.counted && session->transaction.block == BLOCK_NONE)
        session->transaction.block = BLOCK_IMPLICIT; /* a document must have the count */
    bool ok = check_statement(query, err) && bind_parameters(session, call, portal, err) &&
              portal_execute(session, portal, UINT64_MAX, err);
    visit_end(session);
    if (ok && session->is_last && (ok = commit(session, err))) {
        seal(&session->wire.out, portal);
        portal_complete(session, portal);
    }
    portal_free(portal);
    query_release(query);
    return ok;
}

static bool run_statements(struct session *session, struct call *call, const char *sql,
                           struct error *err)
{
    struct lexer rest = lexer_of(sql, strlen(sql));
    struct lexer next;
    if (!lexer_next_statement(&rest, &next))
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "the request's SQL has no statement");
    do {
        struct lexer statement = next;
        session->is_last = !lexer_next_statement(&rest, &next);
        if (!run_statement(session, call, statement, err)) {
            err->position += err->position ? count_characters(sql, statement.next) : 0;
            return false;
        }
    } while (!session->is_last);
    return true;
}

bool call_run(struct session *session, struct reader body, struct error *err)
{
    struct pg_call message;
    if (!pg_decode_call(body, &message, err)) {
        session->closing = true;
        return false;
    }
    struct call call = {.format = message.format};
    json_t *parameters = json_loads(message.parameters, 0, NULL);
    read_parameters(&call, parameters);
    json_decref(parameters);

    struct settings_mark before = settings_mark(session->settings);
    bool ok = query_check_length(session, message.sql, err) &&
              run_statements(session, &call, message.sql, err);
    struct settings_mark after = settings_mark(session->settings); /* a function may set them */
    if (ok && !call.leaves_state && after.current == before.current)
        session_send(session, PG_CALL_CLEAN);
    settings_unmark(&before);
    settings_unmark(&after);
    clear_call(&call);
    return ok;
}
