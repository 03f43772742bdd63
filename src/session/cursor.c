/* DECLARE, FETCH, MOVE and CLOSE. Cursors move only forward. */
#include "base/memory.h"
#include "base/text.h"
#include "engine/result.h"
#include "session/verbs.h"
#include "session/visit.h"

struct declaration {
    char *name;
    bool binary;
    bool held;
};

struct motion {
    struct portal *cursor;
    int64_t skip; /* the rows before those wanted; negative to go back */
    uint64_t count;
};

/* Leaves `text` at the query. The caller frees the name, also after a failure. */
static bool read_declaration(struct lexer *text, struct declaration *declaration, struct error *err)
{
    *declaration = (struct declaration){.name = syntax_name(text, err)};
    if (!declaration->name)
        return false;
    while (!lexer_accept(text, "CURSOR")) {
        if (lexer_accept(text, "BINARY"))
            declaration->binary = true;
        else if (lexer_accept(text, "SCROLL"))
            return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                             "SCROLL cursors are not supported");
        else if (!lexer_accept(text, "NO SCROLL") && !lexer_accept(text, "INSENSITIVE") &&
                 !lexer_accept(text, "ASENSITIVE"))
            return syntax_error(*text, err);
    }
    declaration->held = !lexer_accept(text, "WITHOUT HOLD") && lexer_accept(text, "WITH HOLD");
    return (lexer_accept(text, "FOR") && text->next < text->end) || syntax_error(*text, err);
}

static void use_binary(struct portal *portal)
{
    portal->binary = memory_new(1, sizeof *portal->binary);
    portal->binary[0] = true;
    portal->binary_count = 1;
}

static bool declare(struct session *session, struct portal *portal,
                    const struct declaration *declaration, struct error *err)
{
    bool stands_alone = session->transaction.block == BLOCK_NONE && session->is_last;
    if (stands_alone && !declaration->held)
        return transaction_require_block("DECLARE CURSOR", err);

    struct portal *cursor = portal_new(session, portal->query);
    if (!portal_add(session, declaration->name, cursor, err)) {
        portal_free(cursor);
        return false;
    }
    cursor->traits.tag = "SELECT";
    cursor->traits.counted = cursor->traits.returns_rows = cursor->started = true;
    cursor->held = declaration->held;
    cursor->arguments = portal->arguments;
    portal->arguments = NULL;
    if (declaration->binary)
        use_binary(cursor);
    if (portal_open(session, cursor, err) &&
        (!stands_alone || result_set_aside(cursor->result, err) || visit_explain(session, err)))
        return true;
    portal_drop(session, cursor);
    return false;
}

static bool run_declare(struct session *session, struct portal *portal, struct lexer rest,
                        struct error *err)
{
    struct declaration declaration;
    bool ok =
        read_declaration(&rest, &declaration, err) && declare(session, portal, &declaration, err);
    free(declaration.name);
    return ok;
}

bool prepare_declare(struct session *session, struct query *query, struct error *err)
{
    static const struct verb verb = {.run = run_declare};
    struct lexer body = query->rest;
    struct declaration declaration;
    bool ok =
        read_declaration(&body, &declaration, err) && query_pass_on(session, query, body, err);
    free(declaration.name);
    if (!ok)
        return false;
    if (!text_equal(query->traits.tag, "SELECT") || !query->traits.returns_rows)
        return syntax_error(body, err);
    query->verb = &verb;
    query->traits = (struct traits){.tag = "DECLARE CURSOR", .writes = query->traits.writes};
    return true;
}

static bool accept_integer(struct lexer *text, int64_t *value)
{
    struct lexer ahead = *text;
    bool negative = !lexer_accept(&ahead, "+") && lexer_accept(&ahead, "-");
    struct token token = lexer_next(&ahead);
    char *digits = token_value(token);
    bool ok = token.kind == TOKEN_NUMBER && text_to_integer(digits, value);
    free(digits);
    if (ok) {
        *value = negative ? -*value : *value;
        *text = ahead;
    }
    return ok;
}

static struct portal *find_cursor(struct session *session, struct lexer text, struct error *err)
{
    char *name = syntax_last_name(text, err);
    struct portal *cursor = name ? portal_find(session, name) : NULL;
    if (name && !cursor)
        error_set(err, SQLSTATE_UNDEFINED_CURSOR, "cursor \"%s\" does not exist", name);
    free(name);
    return cursor;
}

/* It has no cursor after a failure. */
static struct motion read_motion(struct session *session, struct lexer text, struct error *err)
{
    int64_t number = 1;
    bool first = lexer_accept(&text, "FIRST");
    bool absolute = first || lexer_accept(&text, "ABSOLUTE");
    bool single = absolute || lexer_accept(&text, "RELATIVE");
    bool backward = lexer_accept(&text, "BACKWARD") || lexer_accept(&text, "PRIOR") ||
                    lexer_accept(&text, "LAST");
    if (!lexer_accept(&text, "NEXT"))
        lexer_accept(&text, "FORWARD");
    if (lexer_accept(&text, "ALL")) {
        number = INT64_MAX;
    } else if (!accept_integer(&text, &number) && single && !first) {
        syntax_error(text, err);
        return (struct motion){0};
    }
    if (!lexer_accept(&text, "FROM"))
        lexer_accept(&text, "IN");

    struct portal *cursor = find_cursor(session, text, err);
    if (!cursor || !portal_start_early(session, cursor, err))
        return (struct motion){0};
    if (!cursor->result || !cursor->traits.returns_rows) {
        error_set(err, SQLSTATE_WRONG_STATE, "portal \"%s\" cannot be run", cursor->name);
        return (struct motion){0};
    }
    int64_t position = (int64_t)result_count(cursor->result);
    struct motion motion = {.cursor = cursor, .count = single ? 1 : (uint64_t)number};
    if (number == 0 && position == 0)
        motion.count = 0; /* there is no current row to read again */
    else if (backward || number <= 0)
        motion.skip = -1;
    else if (single)
        motion.skip = number - 1 - (absolute ? position : 0);
    return motion;
}

static bool start_motion(struct session *session, struct lexer text, struct motion *motion,
                         struct error *err)
{
    *motion = read_motion(session, text, err);
    if (!motion->cursor)
        return false;
    if (motion->skip < 0)
        return error_set(err, SQLSTATE_WRONG_STATE, "cursor can only scan forward");
    return portal_send_rows(session, motion->cursor->result, NULL, (uint64_t)motion->skip, err);
}

bool prepare_fetch(UNUSED struct session *session, struct query *query, UNUSED struct error *err)
{
    query->traits.counted = query->traits.returns_rows = true;
    return true;
}

bool describe_fetch(struct session *session, struct lexer rest, const struct shape **shape,
                    struct error *err)
{
    struct motion motion = read_motion(session, rest, err);
    if (motion.cursor)
        *shape = result_shape(motion.cursor->result);
    return motion.cursor != NULL;
}

bool run_fetch(struct session *session, struct portal *portal, struct lexer rest, struct error *err)
{
    struct motion motion;
    if (!start_motion(session, rest, &motion, err))
        return false;
    portal->cursor = text_copy(motion.cursor->name);
    portal->rows_left = motion.count;
    if (portal->is_simple && motion.cursor->binary_count == 1 && motion.cursor->binary[0])
        use_binary(portal);
    return true;
}

bool run_move(struct session *session, struct portal *portal, struct lexer rest, struct error *err)
{
    struct motion motion;
    if (!start_motion(session, rest, &motion, err))
        return false;
    struct result *result = motion.cursor->result;
    uint64_t before = result_count(result);
    bool ok = portal_send_rows(session, result, NULL, motion.count, err);
    portal->traits.counted = true;
    portal->count = result_count(result) - before;
    return ok;
}

bool run_close(struct session *session, struct portal *portal, struct lexer rest, struct error *err)
{
    if (lexer_accept(&rest, "ALL")) {
        if (!syntax_end(rest, err))
            return false;
        portal->traits.tag = "CLOSE CURSOR ALL";
        portal_drop_all(session);
        return true;
    }
    struct portal *cursor = find_cursor(session, rest, err);
    portal_drop(session, cursor);
    return cursor != NULL;
}
