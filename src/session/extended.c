/* Parse, Bind, Describe, Execute and Close. */
#include <stdlib.h>

#include "base/text.h"
#include "engine/result.h"
#include "pg/frontend.h"
#include "pg/message.h"
#include "session/pipeline.h"
#include "session/prepared.h"

static bool prepare(struct session *session, const struct pg_parse *parse, struct error *err)
{
    struct lexer rest = lexer_of(parse->sql, strlen(parse->sql));
    struct lexer text;
    struct lexer second;
    if (lexer_next_statement(&rest, &text) && lexer_next_statement(&rest, &second))
        return error_set(err, SQLSTATE_SYNTAX_ERROR,
                         "cannot insert multiple commands into a prepared statement");

    uint32_t lead = count_characters(parse->sql, text.next);
    struct query *query = query_new(session, text, err);
    bool ok = query && query_bind(session, query, parse->types, parse->type_count, err) &&
              prepared_add(session, parse->statement, query, err);
    if (ok)
        query->lead = lead;
    else if (err->position)
        err->position += lead;
    query_release(query);
    return ok;
}

bool extended_parse(struct session *session, struct reader body, struct error *err)
{
    struct pg_parse parse;
    bool ok = pg_decode_parse(body, &parse, err);
    if (ok && !*parse.statement)
        prepared_drop(session, "");
    ok = ok && query_check_length(session, parse.sql, err) && prepare(session, &parse, err);
    if (ok)
        session_send(session, '1');
    free(parse.types);
    return ok;
}

static bool bind_portal(struct session *session, struct pg_bind *bind, struct error *err)
{
    struct prepared *prepared = prepared_find(session, bind->statement, err);
    if (!prepared || !transaction_admits(session, prepared->query, err))
        return false;
    struct query *query = prepared->query;
    if (bind->value_count != query->parameter_count)
        return error_set(
            err, SQLSTATE_PROTOCOL_VIOLATION,
            "bind message supplies %zu parameters, but prepared statement \"%s\" requires %zu",
            bind->value_count, bind->statement, query->parameter_count);
    if (!*bind->portal)
        portal_drop(session, portal_find(session, ""));

    struct portal *portal = portal_new(session, query);
    portal->binary = bind->binary;
    portal->binary_count = bind->binary_count;
    bind->binary = NULL;
    if (portal_bind(session, portal, bind->values, err) &&
        portal_add(session, bind->portal, portal, err))
        return true;
    portal_free(portal);
    return false;
}

bool extended_bind(struct session *session, struct reader body, struct error *err)
{
    struct pg_bind bind;
    bool ok = pg_decode_bind(body, &bind, err) && bind_portal(session, &bind, err);
    if (ok)
        session_send(session, '2');
    free(bind.values);
    free(bind.binary);
    return ok;
}

static bool describe_statement(struct session *session, const char *name, struct error *err)
{
    struct prepared *prepared = prepared_find(session, name, err);
    const struct shape *shape;
    if (!prepared || !query_describe(session, prepared->query, &shape, err))
        return false;

    struct query *query = prepared->query;
    struct buffer *out = &session->wire.out;
    size_t begun = pg_begin(out, 't');
    buffer_add_u16(out, (uint16_t)query->parameter_count);
    for (size_t i = 0; i < query->parameter_count; i++)
        buffer_add_u32(out, query->parameter_types[i]);
    pg_end(out, begun);

    query->fingerprint = shape ? shape->fingerprint : 0;
    portal_send_shape(session, shape, &(struct row_layout){0});
    return true;
}

static struct portal *find_portal(struct session *session, const char *name, struct error *err)
{
    struct portal *portal = portal_find(session, name);
    if (!portal)
        error_set(err, SQLSTATE_UNDEFINED_CURSOR, "portal \"%s\" does not exist", name);
    return portal;
}

static bool executes(const struct message *message, const struct portal *portal)
{
    struct pg_execute execute;
    struct error unused;
    return message->type == 'E' && pg_decode_execute(message->body, &execute, &unused) &&
           text_equal(execute.portal, portal->name);
}

/* If Execute comes next, the result itself is the cheapest description, and the only one that is
 * never in doubt. It is safe to wait and see: a client asks for answers with Flush or Sync. */
static bool describe_portal(struct session *session, const char *name, struct error *err)
{
    struct portal *portal = find_portal(session, name, err);
    if (!portal)
        return false;
    if (!portal->started && portal->traits.returns_rows) {
        struct message next;
        if (!session_read(session, &next, err))
            return false;
        wire_unread(&session->wire, &next);
        portal->describes = executes(&next, portal);
    }
    return portal->describes || portal_describe(session, portal, err);
}

bool extended_describe(struct session *session, struct reader body, struct error *err)
{
    struct pg_target target;
    if (!pg_decode_target(body, &target, err))
        return false;
    return target.is_portal ? describe_portal(session, target.name, err)
                            : describe_statement(session, target.name, err);
}

bool extended_execute(struct session *session, struct reader body, struct error *err)
{
    struct pg_execute execute;
    if (!pg_decode_execute(body, &execute, err))
        return false;
    struct portal *portal = find_portal(session, execute.portal, err);
    if (!portal)
        return false;

    struct message next;
    session->is_last = wire_peek(&session->wire, &next) && next.type == 'S';
    bool gathered;
    if (!pipeline_gather(session, portal, &gathered, err) ||
        (!gathered && !portal_execute(session, portal, execute.row_limit, err)))
        return false;
    portal_complete(session, portal);
    return true;
}

bool extended_close(struct session *session, struct reader body, struct error *err)
{
    struct pg_target target;
    if (!pg_decode_target(body, &target, err))
        return false;
    if (target.is_portal)
        portal_drop(session, portal_find(session, target.name));
    else
        prepared_drop(session, target.name);
    session_send(session, '3');
    return true;
}
