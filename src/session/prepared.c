#include "session/prepared.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/result.h"
#include "session/verbs.h"
#include "session/visit.h"

static struct prepared *look_up(const struct session *session, const char *name)
{
    struct prepared *prepared;
    HASH_FIND_STR(session->prepared, name, prepared);
    return prepared;
}

struct prepared *prepared_add(struct session *session, const char *name, struct query *query,
                              struct error *err)
{
    if (look_up(session, name)) {
        error_set(err, SQLSTATE_DUPLICATE_STATEMENT, "prepared statement \"%s\" already exists",
                  name);
        return NULL;
    }
    struct prepared *prepared = memory_new(1, sizeof *prepared);
    prepared->name = text_copy(name);
    prepared->query = query_retain(query);
    HASH_ADD_KEYPTR(hh, session->prepared, prepared->name, strlen(name), prepared);
    return prepared;
}

struct prepared *prepared_find(const struct session *session, const char *name, struct error *err)
{
    struct prepared *prepared = look_up(session, name);
    if (!prepared && *name)
        error_set(err, SQLSTATE_UNDEFINED_STATEMENT, "prepared statement \"%s\" does not exist",
                  name);
    else if (!prepared)
        error_set(err, SQLSTATE_UNDEFINED_STATEMENT, "unnamed prepared statement does not exist");
    return prepared;
}

static void drop(struct session *session, struct prepared *prepared)
{
    HASH_DEL(session->prepared, prepared); /* NOLINT: the analyzer loses track of the list */
    query_release(prepared->query);
    free(prepared->types);
    free(prepared->name);
    free(prepared);
}

void prepared_drop(struct session *session, const char *name)
{
    struct prepared *prepared = look_up(session, name);
    if (prepared)
        drop(session, prepared);
}

void prepared_drop_all(struct session *session)
{
    struct prepared *prepared, *next;
    HASH_ITER (hh, session->prepared, prepared, next)
        drop(session, prepared);
}

/* Takes the next item of a list in brackets, and the comma or closing bracket after it. */
static bool take_item(struct lexer *list, struct lexer *item, bool *is_last, struct error *err)
{
    *item = lexer_of(lexer_peek(list).start, 0);
    for (int depth = 0;;) {
        struct lexer before = *list;
        struct token token = lexer_next(list);
        bool closes = token_nesting(token) < 0;
        if (token.kind == TOKEN_END)
            return syntax_error(before, err);
        if (depth == 0 && (closes || token_is(token, ","))) {
            *is_last = closes;
            return item->end > item->next || syntax_error(before, err);
        }
        depth += token_nesting(token);
        item->end = token.start + token.length;
    }
}

static bool is_preparable(const struct query *query)
{
    return query->verb == &statement_verb;
}

static bool prepare(struct session *session, const char *name, struct lexer text, struct error *err)
{
    struct lexer types = {0};
    if (lexer_accept(&text, "(")) {
        types = text;
        struct lexer item;
        for (bool is_last = false; !is_last;) {
            if (!take_item(&text, &item, &is_last, err))
                return false;
        }
        types.end = text.next;
    }
    struct lexer body;
    if (!lexer_accept(&text, "AS") || !lexer_next_statement(&text, &body))
        return syntax_error(text, err);

    struct prepared *prepared = NULL;
    struct query *query = query_new(session, body, err);
    if (query && !is_preparable(query))
        syntax_error(body, err);
    else if (query && query_bind(session, query, NULL, 0, err))
        prepared = prepared_add(session, name, query, err);
    if (prepared && types.next)
        prepared->types = memory_copy(types.next, (size_t)(types.end - types.next));
    query_release(query);
    return prepared != NULL;
}

bool run_prepare(struct session *session, UNUSED struct portal *portal, struct lexer rest,
                 struct error *err)
{
    char *name = syntax_name(&rest, err);
    bool ok = name && prepare(session, name, rest, err);
    free(name);
    return ok;
}

/* Leaves `text` after the name. */
static struct prepared *find_target(struct session *session, struct lexer *text, struct error *err)
{
    char *name = syntax_name(text, err);
    struct prepared *prepared = name ? prepared_find(session, name, err) : NULL;
    free(name);
    if (!prepared || is_preparable(prepared->query))
        return prepared;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
              "prepared statement \"%s\" cannot be run by EXECUTE", prepared->name);
    return NULL;
}

bool prepare_execute(struct session *session, struct query *query, struct error *err)
{
    struct lexer rest = query->rest;
    struct prepared *prepared = find_target(session, &rest, err);
    if (prepared)
        query->traits = prepared->query->traits;
    return prepared != NULL;
}

bool describe_execute(struct session *session, struct lexer rest, const struct shape **shape,
                      struct error *err)
{
    struct prepared *prepared = find_target(session, &rest, err);
    return prepared && query_describe(session, prepared->query, shape, err);
}

static void add_text_of(struct buffer *sql, struct lexer text)
{
    buffer_add(sql, text.next, (size_t)(text.end - text.next));
}

/* `type` may be empty. An argument is positional, or DuckDB's `name := value`. */
static void add_argument(struct buffer *sql, struct lexer argument, struct lexer type,
                         size_t number)
{
    struct lexer value = argument;
    struct token name = lexer_next(&value);
    bool named = token_is_name(name) && lexer_accept(&value, ": =");
    buffer_printf(sql, "%s %s(", number > 1 ? "," : "SELECT", type.next ? "CAST" : "");
    add_text_of(sql, named ? value : argument);
    if (type.next) {
        buffer_add_text(sql, " AS ");
        add_text_of(sql, type);
    }
    if (named)
        buffer_printf(sql, ") AS %.*s", (int)name.length, name.start);
    else
        buffer_printf(sql, ") AS \"%zu\"", number);
}

/* Writes a query for the values of the arguments, or nothing if there are none. */
static bool write_arguments(struct buffer *sql, struct lexer list, const struct prepared *prepared,
                            struct error *err)
{
    bool arguments_ended = lexer_accept(&list, "( )") || !lexer_accept(&list, "(");
    bool types_ended = !prepared->types;
    struct lexer types =
        lexer_of(prepared->types ? prepared->types : "", types_ended ? 0 : strlen(prepared->types));
    size_t count = 0;
    while (!arguments_ended) {
        struct lexer argument;
        struct lexer type = {0};
        if (!take_item(&list, &argument, &arguments_ended, err) ||
            (!types_ended && !take_item(&types, &type, &types_ended, err)))
            return false;
        add_argument(sql, argument, type, ++count);
    }
    if (prepared->query->parameter_count > 0 && count != prepared->query->parameter_count)
        return error_set(err, SQLSTATE_SYNTAX_ERROR,
                         "wrong number of parameters for prepared statement \"%s\"",
                         prepared->name);
    return syntax_end(list, err);
}

static bool evaluate(struct session *session, struct portal *portal, struct buffer *sql,
                     struct error *err)
{
    struct traits traits;
    struct statement *admitted =
        admit(session->connection, lexer_of(sql->data, sql->length), &traits, err);
    bool ok =
        admitted && transaction_join(session, &portal->traits, err) &&
        visit_begin(session, portal->target->text, portal->traits.writes || traits.writes, err) &&
        settings_apply_options(session->settings, session->connection, err) &&
        transaction_start_engine(session, err);
    if (ok) {
        arguments_free(portal->arguments);
        portal->arguments = arguments_evaluate(portal->target->statement, admitted, err);
        ok = portal->arguments || visit_explain(session, err);
    }
    statement_free(admitted);
    return ok;
}

bool run_execute(struct session *session, struct portal *portal, struct lexer rest,
                 struct error *err)
{
    struct prepared *prepared = find_target(session, &rest, err);
    if (!prepared)
        return false;
    if (prepared->query->traits.returns_rows != portal->traits.returns_rows)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, RESULT_SHAPE_CHANGED);
    portal->target = query_retain(prepared->query);
    portal->traits = prepared->query->traits;

    struct buffer sql = {0};
    bool ok = write_arguments(&sql, rest, prepared, err) &&
              (sql.length == 0 || evaluate(session, portal, &sql, err)) &&
              portal_open(session, portal, err);
    buffer_free(&sql);
    return ok;
}

bool run_deallocate(struct session *session, struct portal *portal, struct lexer rest,
                    struct error *err)
{
    lexer_accept(&rest, "PREPARE");
    if (lexer_accept(&rest, "ALL")) {
        if (!syntax_end(rest, err))
            return false;
        portal->traits.tag = "DEALLOCATE ALL";
        prepared_drop_all(session);
        return true;
    }
    char *name = syntax_last_name(rest, err);
    struct prepared *prepared = name ? prepared_find(session, name, err) : NULL;
    if (prepared)
        drop(session, prepared);
    free(name);
    return prepared != NULL;
}
