#include "session/query.h"

#include "base/memory.h"
#include "pg/types.h"
#include "session/cache.h"
#include "session/history.h"
#include "session/shelf.h"
#include "session/verbs.h"
#include "session/visit.h"

static bool run_statement(struct session *session, struct portal *portal, UNUSED struct lexer rest,
                          struct error *err)
{
    return portal_open(session, portal, err);
}

static bool run_nothing(UNUSED struct session *session, UNUSED struct portal *portal,
                        struct lexer rest, struct error *err)
{
    return syntax_end(rest, err);
}

/* The cache was asked in a visit that only reads, and the query may turn out to write. */
static bool run_unparsed(struct session *session, struct portal *portal, UNUSED struct lexer rest,
                         struct error *err)
{
    struct query *query = portal->query;
    if (!query_pass_on(session, query, query->text, err))
        return false;
    portal->traits = query->traits;
    if (query->traits.writes)
        visit_end(session);
    return portal_open(session, portal, err);
}

/* Without a name, DuckDB disables itself if the current database is detached at that moment, as it
 * is while its lease changes hands. With one it reports the database missing, which is mended. */
static bool prepare_checkpoint(struct session *session, struct query *query, struct error *err)
{
    if (!query_pass_on(session, query, query->text, err))
        return false;
    if (lexer_peek(&query->rest).kind != TOKEN_END)
        return true;
    struct traits traits = query->traits;
    statement_free(query->statement);
    bool ok =
        query_replace(session, query,
                      token_is(lexer_peek(&query->text), "FORCE")
                          ? "CALL system.main.force_checkpoint(system.main.current_database())"
                          : "CALL system.main.checkpoint(system.main.current_database())",
                      err);
    query->traits = traits;
    return ok;
}

static const struct verb unparsed_verb = {.run = run_unparsed};
const struct verb statement_verb = {.run = run_statement};
static const struct verb empty_verb = {.run = run_nothing, .ends_failure = true};

/* The first that fits is taken. */
static const struct verb verbs[] = {
    {"BEGIN", "BEGIN", .run = run_begin},
    {"START TRANSACTION", "START TRANSACTION", .run = run_begin},
    {"START", "START TRANSACTION", .run = run_begin},
    {"COMMIT", "COMMIT", run_commit, .ends_failure = true},
    {"END", "COMMIT", run_commit, .ends_failure = true},
    {"ROLLBACK", "ROLLBACK", run_rollback, .ends_failure = true},
    {"ABORT", "ROLLBACK", run_rollback, .ends_failure = true},
    {"SAVEPOINT", "SAVEPOINT", .run = run_savepoint},
    {"RELEASE", "RELEASE", .run = run_release},
    {"SET TRANSACTION", "SET", .run = run_set_transaction},
    {"SET SESSION CHARACTERISTICS AS TRANSACTION", "SET", .run = run_set_characteristics},
    /* No constraint is deferrable. */
    {"SET CONSTRAINTS ALL DEFERRED", "SET CONSTRAINTS", .run = run_nothing},
    {"SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS", .run = run_nothing},
    {"SET", "SET", run_set, .prepare = prepare_set},
    {"RESET", "RESET", run_reset, .prepare = prepare_set},
    {"SHOW", .prepare = prepare_show},
    {"USE", .prepare = prepare_use},
    {"DECLARE", .prepare = prepare_declare},
    {"FETCH", "FETCH", run_fetch, prepare_fetch, .describe = describe_fetch},
    {"MOVE", "MOVE", .run = run_move},
    {"CLOSE", "CLOSE CURSOR", .run = run_close},
    {"PREPARE", "PREPARE", .run = run_prepare},
    {"EXECUTE", "EXECUTE", run_execute, prepare_execute, .describe = describe_execute},
    {"DEALLOCATE", "DEALLOCATE", .run = run_deallocate},
    {"COPY", "COPY", run_copy, .prepare = prepare_copy},
    {"CHECKPOINT", .prepare = prepare_checkpoint},
    {"FORCE CHECKPOINT", .prepare = prepare_checkpoint},
    {"DISCARD", "DISCARD", .run = run_discard},
    {"UNLISTEN *", "UNLISTEN", .run = run_nothing}, /* pools send it; nobody can listen */
    {"LOAD", "LOAD", .run = run_load},
    {"INSTALL", "INSTALL", .run = run_load},
};

uint32_t count_characters(const char *start, const char *end)
{
    uint32_t count = 0;
    for (; start < end; start++)
        count += (*start & 0xC0) != 0x80;
    return count;
}

bool query_locate(const struct query *query, struct error *err)
{
    const char *start = query->statement_start;
    if (!start || err->position == 0 || err->position - 1 > (size_t)(query->text.end - start))
        err->position = 0;
    else
        err->position = query->lead + count_characters(query->sql, start + err->position - 1) + 1;
    return false;
}

bool query_check_length(const struct session *session, const char *sql, struct error *err)
{
    return strlen(sql) <= session->sql_limit ||
           error_set(err, SQLSTATE_PROGRAM_LIMIT, "SQL text is longer than %zu bytes",
                     session->sql_limit);
}

bool query_pass_on(struct session *session, struct query *query, struct lexer part,
                   struct error *err)
{
    query->verb = &statement_verb;
    query->statement = admit(session->connection, part, &query->traits, err);
    query->statement_start = query->traits.rewritten ? NULL : part.next;
    return query->statement != NULL;
}

bool query_replace(struct session *session, struct query *query, const char *sql, struct error *err)
{
    bool ok = query_pass_on(session, query, lexer_of(sql, strlen(sql)), err);
    query->statement_start = NULL;
    return ok;
}

static bool sort(struct session *session, struct query *query, bool lazily, struct error *err)
{
    query->may_be_cached = cache_may_apply(session, query->text);
    if (query->may_be_cached && lazily) {
        query->verb = &unparsed_verb;
        query->traits = (struct traits){.tag = "SELECT", .counted = true, .returns_rows = true};
        return true;
    }
    if (!*query->sql) {
        query->verb = &empty_verb;
        return true;
    }
    if (!command_parse(query->text, &query->command, err))
        return false;
    if (query->command.form)
        return prepare_command(session, query, err);

    struct token first = lexer_peek(&query->text);
    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        bool may_fit = (verb->phrase[0] | ' ') == (first.start[0] | ' ');
        if (may_fit && lexer_accept(&query->rest, verb->phrase)) {
            query->verb = verb;
            query->traits.tag = verb->tag;
            return !verb->prepare || verb->prepare(session, query, err);
        }
    }
    return query_pass_on(session, query, query->text, err);
}

static struct query *make(struct session *session, struct lexer text, bool lazily,
                          struct error *err)
{
    size_t length = (size_t)(text.end - text.next);
    struct query *query = memory_new(1, sizeof *query);
    query->references = 1;
    query->sql = memory_copy(text.next, length);
    query->text = query->rest = lexer_of(query->sql, length);
    if (sort(session, query, lazily, err) && transaction_admits(session, query, err))
        return query;
    query_locate(query, err);
    history_refuse(session, query, err);
    query_release(query);
    return NULL;
}

struct query *query_new(struct session *session, struct lexer text, struct error *err)
{
    return make(session, text, false, err);
}

struct query *query_new_lazily(struct session *session, struct lexer text, struct error *err)
{
    return make(session, text, true, err);
}

struct query *query_retain(struct query *query)
{
    query->references++;
    return query;
}

void query_release(struct query *query)
{
    if (!query || --query->references > 0)
        return;
    statement_free(query->statement);
    json_decref(query->command.arguments);
    free(query->parameter_types);
    free(query->sql);
    free(query);
}

static bool attempt_bind(struct session *session, void *argument, struct error *err)
{
    struct query *query = argument;
    bool ok = shelf_lend(session, query, false, err) &&
              statement_bind(query->statement, query->parameter_types, query->parameter_count, err);
    shelf_take_back();
    return ok;
}

bool query_bind(struct session *session, struct query *query, const uint32_t *declared,
                size_t count, struct error *err)
{
    query->parameter_count = count;
    query->parameter_types = memory_new(count, sizeof *declared);
    for (size_t i = 0; i < count; i++)
        query->parameter_types[i] = declared[i] || query->statement ? declared[i] : OID_TEXT;
    if (!query->statement || query->command.form)
        return true;
    if (!visit_begin(session, query->text, false, err) ||
        !visit_attempt(session, attempt_bind, query, err))
        return query_locate(query, err) || history_refuse(session, query, err);

    count = query->parameter_count = statement_parameter_count(query->statement);
    query->parameter_types = memory_resize(query->parameter_types, count, sizeof *declared);
    for (size_t i = 0; i < count; i++)
        query->parameter_types[i] = statement_parameter_type(query->statement, i);
    return true;
}

static bool attempt_describe(struct session *session, void *argument, struct error *err)
{
    struct query *query = argument;
    bool ok = shelf_lend(session, query, false, err) && statement_describe(query->statement, err);
    shelf_take_back();
    return ok;
}

bool query_describe(struct session *session, struct query *query, const struct shape **shape,
                    struct error *err)
{
    *shape = NULL;
    if (!query->traits.returns_rows)
        return true;
    if (!transaction_admits(session, query, err))
        return false;
    if (query->verb->describe)
        return query->verb->describe(session, query->rest, shape, err);
    if (!visit_begin(session, query->command.form ? (struct lexer){0} : query->text, false, err) ||
        !visit_attempt(session, attempt_describe, query, err))
        return query_locate(query, err);
    *shape = statement_describe(query->statement, err);
    return true;
}
