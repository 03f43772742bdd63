/* session/query.h - one statement, sorted and ready to run any number of times.
 * An error's position counts characters of the statement's text, plus `lead`. */
#ifndef BROOD_SESSION_QUERY_H
#define BROOD_SESSION_QUERY_H

#include "session/admit.h"
#include "session/state.h"
#include "sql/command.h"

struct portal;
struct query;

/* A statement that the session handles itself. `rest` is the text after the phrase. */
struct verb {
    const char *phrase;
    const char *tag;

    /* Leaves its rows, if it has any, in the portal's `result` or `cursor`. */
    bool (*run)(struct session *session, struct portal *portal, struct lexer rest,
                struct error *err);

    /* Optional. Called once, it may give the query a statement, other traits or another verb. */
    bool (*prepare)(struct session *session, struct query *query, struct error *err);

    /* Optional, for rows that do not come from the query's statement. */
    bool (*describe)(struct session *session, struct lexer rest, const struct shape **shape,
                     struct error *err);

    bool ends_failure; /* may run in a failed transaction */
};

/* The verb of a statement that DuckDB alone handles. */
extern const struct verb statement_verb;

enum gathering {
    GATHERING_UNKNOWN,
    GATHERING_SAFE,
    GATHERING_NEVER,
};

struct query {
    size_t references;
    char *sql;
    struct lexer text; /* all of `sql` */
    struct lexer rest; /* after the verb's phrase */
    uint32_t lead;     /* the characters before `sql` in the client's message */

    const struct verb *verb;
    struct traits traits;
    bool may_be_cached;
    struct command command;
    struct statement *statement; /* DuckDB's part, if there is one */
    const char *statement_start; /* in `sql`; NULL if the statement's text is of our making */

    uint32_t *parameter_types; /* once bound */
    size_t parameter_count;
    uint64_t fingerprint; /* of the shape that the client was last told, or 0 */

    /* See pipeline.h. */
    enum gathering gathering;
    uint64_t pipelined_runs;
};

MUST_USE bool query_check_length(const struct session *session, const char *sql, struct error *err);

/* `text` is one statement, or empty; it is copied. In a failed transaction only a statement that
 * ends the failure is made. */
MUST_USE struct query *query_new(struct session *session, struct lexer text, struct error *err);

/* The same, for a query that runs at once. One that the result cache may answer is not parsed until
 * it has to run. */
MUST_USE struct query *query_new_lazily(struct session *session, struct lexer text,
                                        struct error *err);

struct query *query_retain(struct query *query);

/* Accepts NULL. */
void query_release(struct query *query);

/* For a verb's `prepare`: makes the query an ordinary one of DuckDB's, which runs `part` of its
 * text, or in the second case `sql` in its place. */
MUST_USE bool query_pass_on(struct session *session, struct query *query, struct lexer part,
                            struct error *err);
MUST_USE bool query_replace(struct session *session, struct query *query, const char *sql,
                            struct error *err);

/* Checks names and finds the parameters' types, as Parse does. */
MUST_USE bool query_bind(struct session *session, struct query *query, const uint32_t *declared,
                         size_t count, struct error *err);

/* `*shape` is NULL if there are no rows. It is valid until something else runs. */
MUST_USE bool query_describe(struct session *session, struct query *query,
                             const struct shape **shape, struct error *err);

/* Turns a position in the bytes of the query's statement into one as above. Returns false. */
bool query_locate(const struct query *query, struct error *err);

uint32_t count_characters(const char *start, const char *end);

#endif
