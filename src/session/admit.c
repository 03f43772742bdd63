#include "session/admit.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "compat/compat.h"

enum {
    COUNTED = 1,
    ROWS = 2,
    WRITES = 4,
    TEMPORARY = 8,
    ALONE = 16,
};

/* A statement is admitted if it starts with a phrase and DuckDB agrees on its kind. */
static const struct form {
    const char *phrase;
    const char *tag; /* NULL: the phrase */
    enum statement_kind kind;
    unsigned flags;
} forms[] = {
    {"SELECT", NULL, STATEMENT_QUERY, COUNTED | ROWS},
    {"INSERT", "INSERT 0", STATEMENT_CHANGE, COUNTED | WRITES},
    {"UPDATE", NULL, STATEMENT_CHANGE, COUNTED | WRITES},
    {"DELETE", NULL, STATEMENT_CHANGE, COUNTED | WRITES},
    {"MERGE", NULL, STATEMENT_CHANGE, COUNTED | WRITES},
    {"TRUNCATE", "TRUNCATE TABLE", STATEMENT_CHANGE, WRITES},
    {"COPY FROM DATABASE", "COPY DATABASE", STATEMENT_COPY, WRITES},
    {"COPY", NULL, STATEMENT_COPY, COUNTED | WRITES},
    {"ALTER TABLE", NULL, STATEMENT_DEFINITION, WRITES},
    {"ALTER VIEW", NULL, STATEMENT_DEFINITION, WRITES},
    {"ALTER SEQUENCE", NULL, STATEMENT_DEFINITION, WRITES},
    {"ALTER SCHEMA", NULL, STATEMENT_DEFINITION, WRITES},
    {"COMMENT ON", "COMMENT", STATEMENT_DEFINITION, WRITES},
    {"EXPLAIN", NULL, STATEMENT_EXPLAIN, ROWS},
    {"USE", NULL, STATEMENT_SET, 0},
    {"SET VARIABLE", "SET", STATEMENT_SET, TEMPORARY},
    {"RESET VARIABLE", "RESET", STATEMENT_SET, 0},
    {"CALL", "SELECT", STATEMENT_UTILITY, COUNTED | ROWS},
    {"CHECKPOINT", NULL, STATEMENT_UTILITY, WRITES | ALONE},
    {"FORCE CHECKPOINT", "CHECKPOINT", STATEMENT_UTILITY, WRITES | ALONE},
    {"VACUUM", NULL, STATEMENT_UTILITY, WRITES | ALONE},
    {"ANALYZE", NULL, STATEMENT_UTILITY, WRITES},
    {"ANALYSE", "ANALYZE", STATEMENT_UTILITY, WRITES},
};

static const struct object {
    const char *word;
    const char *create_tag;
    const char *drop_tag;
} objects[] = {
    {"TABLE", "CREATE TABLE", "DROP TABLE"},
    {"VIEW", "CREATE VIEW", "DROP VIEW"},
    {"SCHEMA", "CREATE SCHEMA", "DROP SCHEMA"},
    {"INDEX", "CREATE INDEX", "DROP INDEX"},
    {"SEQUENCE", "CREATE SEQUENCE", "DROP SEQUENCE"},
    {"TYPE", "CREATE TYPE", "DROP TYPE"},
    {"MACRO", "CREATE MACRO", "DROP MACRO"},
    {"FUNCTION", "CREATE FUNCTION", "DROP FUNCTION"},
    {"TRIGGER", "CREATE TRIGGER", "DROP TRIGGER"},
};

/* These lists end with NULL. */
static const char *const modifiers[] = {"OR",     "REPLACE",   "TEMP",         "TEMPORARY", "LOCAL",
                                        "UNIQUE", "RECURSIVE", "MATERIALIZED", "SECURE",    NULL};
static const char *const changes[] = {"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", NULL};
static const char *const pragmas[] = {
    "collations",   "database_list", "database_size",  "functions",   "metadata_info",
    "platform",     "show",          "show_databases", "show_tables", "show_tables_expanded",
    "storage_info", "table_info",    "user_agent",     "version",     NULL,
};

/* What one pass over the tokens finds. "Outer" is outside all brackets. */
struct survey {
    const char *main_change; /* the INSERT, UPDATE, ... that follows a WITH clause */
    bool inner_write;        /* a change in a WITH clause, or a sequence that moves */
    bool inner_copy;
    bool outer_returning;
    bool outer_as;
    bool outer_to;
    bool has_from;
    bool temporary;
};

static bool is_among(struct token token, const char *const *words)
{
    while (*words && !token_is(token, *words))
        words++;
    return *words != NULL;
}

static void survey_word(struct survey *survey, const struct token recent[3], size_t depth)
{
    struct token word = recent[0];
    bool opens_body = token_is(recent[1], "(") &&
                      (token_is(recent[2], "AS") || token_is(recent[2], "MATERIALIZED"));
    if ((opens_body || token_is(recent[1], ")")) && is_among(word, changes)) {
        survey->inner_write |= depth > 0;
        if (depth == 0 && !survey->main_change)
            survey->main_change = word.start;
    }
    survey->inner_copy |= opens_body && token_is(word, "COPY");
    survey->inner_write |= token_is(word, "nextval") || token_is(word, "setval");
    survey->has_from |= token_is(word, "FROM") || token_is(word, "TABLE");
    if (depth > 0)
        return;
    survey->outer_returning |= token_is(word, "RETURNING") && !token_is(recent[1], ".");
    survey->outer_as |= token_is(word, "AS");
    survey->outer_to |= token_is(word, "TO");
    survey->temporary |= token_is(word, "TEMP") || token_is(word, "TEMPORARY");
}

static struct survey survey_of(struct lexer text)
{
    struct survey survey = {0};
    struct token recent[3] = {0}; /* the latest first */
    size_t depth = 0;
    while ((recent[0] = lexer_next(&text)).kind != TOKEN_END) {
        if (recent[0].kind == TOKEN_WORD) {
            survey_word(&survey, recent, depth);
        } else if (token_is(recent[0], "(")) {
            depth++;
        } else if (token_is(recent[0], ")")) {
            depth--;
        }
        recent[2] = recent[1];
        recent[1] = recent[0];
    }
    return survey;
}

static struct form form_of_definition(struct lexer text, const struct survey *survey)
{
    bool creates = token_is(lexer_next(&text), "CREATE");
    struct token word = lexer_next(&text);
    while (is_among(word, modifiers))
        word = lexer_next(&text);
    unsigned flags = WRITES | (survey->temporary ? TEMPORARY : 0);
    if (creates && token_is(word, "TABLE") && survey->outer_as)
        return (struct form){
            .tag = "SELECT", .kind = STATEMENT_DEFINITION, .flags = flags | COUNTED};
    for (const struct object *object = objects; object < objects + COUNT_OF(objects); object++) {
        if (token_is(word, object->word))
            return (struct form){.tag = creates ? object->create_tag : object->drop_tag,
                                 .kind = STATEMENT_DEFINITION,
                                 .flags = flags};
    }
    return (struct form){0};
}

/* A zeroed form admits nothing. */
static struct form form_of(struct lexer text, const struct survey *survey)
{
    struct token first = lexer_peek(&text);
    if (token_is(first, "WITH") && survey->main_change)
        text.next = survey->main_change;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (lexer_accept(&text, forms[i].phrase))
            return forms[i].kind == STATEMENT_COPY && (forms[i].flags & COUNTED) && survey->outer_to
                       ? (struct form){0}
                       : forms[i];
    }
    if (token_is(first, "CREATE") || token_is(first, "DROP"))
        return form_of_definition(text, survey);
    if (lexer_accept(&text, "PRAGMA") && is_among(lexer_next(&text), pragmas))
        return (struct form){.tag = "SELECT", .kind = STATEMENT_UTILITY, .flags = COUNTED | ROWS};
    if (token_is(first, "ALTER"))
        return (struct form){0};
    return forms[0]; /* FROM, VALUES, PIVOT, DESCRIBE and the other ways to start a query */
}

static bool refuse(struct lexer text, const struct survey *survey, struct error *err)
{
    struct token first = lexer_next(&text);
    struct token second = lexer_next(&text);
    if (survey->inner_copy || token_is(first, "COPY")) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied to COPY to a file");
        return error_hint(err, "Use COPY ... TO STDOUT, or psql's \\copy.");
    }
    if (second.kind != TOKEN_WORD)
        second.length = 0;
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied to run %.*s%s%.*s",
              (int)first.length, first.start, second.length ? " " : "", (int)second.length,
              second.start);
    return error_hint(err, "A session cannot reach the server's files or extensions, nor change "
                           "the engine for other sessions.");
}

/* Moves past EXPLAIN and its options, to the statement beneath. */
static void skip_explain(struct lexer *text)
{
    static const char *const queries[] = {"(",        "SELECT",    "FROM",  "WITH",
                                          "VALUES",   "TABLE",     "PIVOT", "UNPIVOT",
                                          "DESCRIBE", "SUMMARIZE", NULL};
    lexer_next(text);
    if (!lexer_accept(text, "ANALYZE"))
        lexer_accept(text, "ANALYSE");
    struct lexer options = *text;
    if (!lexer_accept(&options, "(") || is_among(lexer_peek(&options), queries))
        return;
    for (size_t depth = 1; depth > 0 && options.next < options.end;) {
        struct token token = lexer_next(&options);
        depth = depth + token_is(token, "(") - token_is(token, ")");
    }
    *text = options;
}

/* EXPLAIN ANALYZE runs what it explains. */
static bool admit_explained(struct connection *connection, struct lexer text, struct traits *traits,
                            struct error *err)
{
    skip_explain(&text);
    struct traits inner;
    struct statement *statement = admit(connection, text, &inner, err);
    if (!statement) {
        err->position = 0;
        return false;
    }
    statement_free(statement);
    traits->writes = inner.writes;
    traits->temporary = inner.temporary;
    return true;
}

static struct statement *admit_as_is(struct connection *connection, struct lexer text,
                                     struct traits *traits, struct error *err)
{
    struct statement *statement =
        statement_parse(connection, text.next, (size_t)(text.end - text.next), err);
    if (!statement)
        return NULL;

    struct survey survey = survey_of(text);
    struct form form = form_of(text, &survey);
    enum statement_kind kind = statement_kind(statement);
    if (kind == STATEMENT_SEVERAL && form.kind == STATEMENT_DEFINITION && (form.flags & COUNTED)) {
        form.tag = "CREATE TABLE AS"; /* DuckDB does not count the rows that a PIVOT stores */
        form.flags &= ~COUNTED;
    }
    *traits = (struct traits){
        .tag = form.tag ? form.tag : form.phrase,
        .counted = form.flags & COUNTED,
        .returns_rows =
            (form.flags & ROWS) || (form.kind == STATEMENT_CHANGE && survey.outer_returning),
        .writes = (form.flags & WRITES) || survey.inner_write,
        .lists_only = token_is(lexer_peek(&text), "SELECT") && !survey.has_from,
        .changes_rows = form.kind == STATEMENT_CHANGE,
        .temporary = form.flags & TEMPORARY,
        .stands_alone = form.flags & ALONE,
    };

    bool ok = true;
    if (!traits->tag || survey.inner_copy || (kind != form.kind && kind != STATEMENT_SEVERAL))
        ok = refuse(text, &survey, err);
    else if (form.kind == STATEMENT_EXPLAIN)
        ok = admit_explained(connection, text, traits, err);
    if (ok)
        return statement;
    statement_free(statement);
    return NULL;
}

struct statement *admit(struct connection *connection, struct lexer text, struct traits *traits,
                        struct error *err)
{
    struct buffer sql = {0};
    bool rewritten = compat_rewrite(text, &sql);
    struct statement *statement =
        admit_as_is(connection, rewritten ? lexer_of(sql.data, sql.length) : text, traits, err);
    traits->rewritten = rewritten;
    if (statement && rewritten && compat_is_catalog_query(text)) {
        statement_use_oids(statement);
        traits->lists_only = true;
    }
    if (statement && rewritten && !traits->writes)
        traits->listings = compat_listings_in(lexer_of(sql.data, sql.length));
    if (statement && traits->listings)
        statement_keep_no_plan(statement); /* it would hold on to the listings */
    buffer_free(&sql);
    return statement;
}
