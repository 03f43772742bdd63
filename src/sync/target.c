/* Pushing the result of a query into a remote table, which is replaced in one transaction. */
#include <stdlib.h>

#include "base/text.h"
#include "sql/lexer.h"
#include "sync/pump.h"

#define POSTGRES_NAME_BYTES 63

struct push {
    struct job *job;
    const json_t *place;
    struct side local;
    struct side remote;
    struct columns columns;
    char *query; /* SQL, as are the two below */
    char *table;
    char *definitions;
};

char *target_subquery(const struct job *job)
{
    const char *sql = field_text(json_object_get(job->settings, "source"), "sql");
    struct lexer lexer = lexer_of(sql, strlen(sql));
    struct lexer statement = lexer;
    lexer_next_statement(&lexer, &statement);
    return text_format("(%.*s)", (int)(statement.end - statement.next), statement.next);
}

static bool open_source(struct push *push, struct error *err)
{
    const json_t *source = json_object_get(push->job->settings, "source");
    char *from = target_subquery(push->job);
    bool ok = side_open_local(&push->local, push->job, field_text(source, "database"), err) &&
              side_run(&push->local, err, "BEGIN READ ONLY") &&
              columns_describe(&push->columns, &push->local, from, err);
    push->query = columns_select(&push->columns, from);
    free(from);
    return ok;
}

static bool fill(struct push *push, const char *verb, const char *table, struct error *err)
{
    return side_run(&push->remote, err, "%s TABLE %s (%s)", verb, table, push->definitions) &&
           pump(push->job, &push->local, push->query, &push->remote, table, &push->columns, err);
}

/* PostgreSQL would cut it short, and so might replace another table. */
static bool check_length(const char *name, struct error *err)
{
    return strlen(name) <= POSTGRES_NAME_BYTES ||
           error_set(err, SQLSTATE_NAME_TOO_LONG,
                     "name \"%s\" is longer than the %d bytes that PostgreSQL allows", name,
                     POSTGRES_NAME_BYTES);
}

/* Readers are locked out only for the swap at the end. */
static bool replace_in_postgres(struct push *push, struct error *err)
{
    const char *schema = field_text(push->place, "schema");
    const char *name = field_text(push->place, "table_name");
    bool ok = check_length(schema, err) && check_length(name, err);
    for (size_t i = 0; ok && i < push->columns.count; i++)
        ok = check_length(push->columns.each[i].name, err);

    struct buffer draft = {0};
    sql_write(&draft, "%N.%N", schema, id_new().text);
    ok = ok && fill(push, "CREATE", buffer_text(&draft), err) &&
         side_run(&push->remote, err, "DROP TABLE IF EXISTS %s", push->table) &&
         side_run(&push->remote, err, "ALTER TABLE %s RENAME TO %N", buffer_text(&draft), name);
    buffer_free(&draft);
    return ok;
}

static bool replace(struct push *push, struct error *err)
{
    struct side *remote = &push->remote;
    push->table = side_name_table(remote, push->place);
    push->definitions = columns_define(&push->columns, remote->dialect);
    return side_run(remote, err, "BEGIN") &&
           (remote->dialect == DIALECT_POSTGRES
                ? replace_in_postgres(push, err)
                : fill(push, "CREATE OR REPLACE", push->table, err)) &&
           side_run(&push->local, err, "COMMIT") && side_run(remote, err, "COMMIT");
}

bool target_push(struct job *job, struct error *err)
{
    struct push push = {.job = job, .place = json_object_get(job->settings, "options")};
    bool ok =
        open_source(&push, err) && side_open_remote(&push.remote, job, err) && replace(&push, err);
    json_object_set_new(job->outcome, "row_count", json_integer(job->rows));
    free(push.definitions);
    free(push.table);
    free(push.query);
    columns_free(&push.columns);
    side_close(&push.remote);
    side_close(&push.local);
    return ok;
}
