/* Keeping an account to the schemas that it was granted. DuckDB opens a whole database for writing
 * or none of it, so each statement's bound plan is judged before it runs. A statement whose plan
 * cannot be judged runs while the database is attached read-only. */
#include <strings.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/text.h"
#include "workspace/state.h"

#define OPERATOR_PREFIX "LOGICAL_"
#define YIELD_PATIENCE  (10 * SECOND)

/* These lists end with NULL. */
static const char *const readers[] = {
    "PROJECTION",
    "FILTER",
    "AGGREGATE_AND_GROUP_BY",
    "WINDOW",
    "UNNEST",
    "LIMIT",
    "ORDER_BY",
    "TOP_N",
    "DISTINCT",
    "SAMPLE",
    "PIVOT",
    "SECURE_VIEW",
    "GET",
    "CHUNK_GET",
    "DELIM_GET",
    "EXPRESSION_GET",
    "DUMMY_SCAN",
    "EMPTY_RESULT",
    "CTE_REF",
    "DELIM_JOIN",
    "COMPARISON_JOIN",
    "ANY_JOIN",
    "CROSS_PRODUCT",
    "POSITIONAL_JOIN",
    "ASOF_JOIN",
    "DEPENDENT_JOIN",
    "UNION",
    "EXCEPT",
    "INTERSECT",
    "RECURSIVE_CTE",
    "MATERIALIZED_CTE",
    "SET",
    "RESET",
    NULL,
};
static const char *const changers[] = {"INSERT", "UPDATE", "DELETE", "MERGE_INTO", NULL};
static const char *const definers[] = {
    "CREATE_TABLE", "CREATE_VIEW",   "CREATE_INDEX",   "CREATE_SEQUENCE", "CREATE_MACRO",
    "CREATE_TYPE",  "CREATE_SCHEMA", "CREATE_TRIGGER", "ALTER",           "DROP",
    NULL,
};

struct verdict {
    bool is_unknown;
    struct error *err;
};

static bool is_among(const char *word, const char *const *words)
{
    while (*words && !text_equal(word, *words))
        words++;
    return *words != NULL;
}

static const char *part(const json_t *path, size_t index)
{
    const char *text = field_item(path, index);
    return text ? text : "";
}

/* The database that the path is in, if the account may write only some of it. */
static const struct database *find_confined(const json_t *path)
{
    const struct database *database = sources_find(part(path, 0), strlen(part(path, 0)));
    return database && database->schemas ? database : NULL;
}

/* A path is a database, a schema, and at least a name; CREATE SCHEMA has an empty one. */
static bool check_target(struct verdict *verdict, const json_t *path)
{
    verdict->is_unknown |= !path;
    const struct database *database = find_confined(path);
    if (!database)
        return true;
    size_t i;
    const json_t *schema;
    json_array_foreach (database->schemas, i, schema) {
        if (json_array_size(path) > 2 && strcasecmp(json_string_value(schema), part(path, 1)) == 0)
            return true;
    }
    return error_set(verdict->err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                     "permission denied for schema \"%s\" of database \"%s\"", part(path, 1),
                     database->alias);
}

static bool calls_nothing(void *context UNUSED, const json_t *node)
{
    return !text_equal(field_text(node, "class"), "FUNCTION");
}

/* What in a definition could reach another schema without the plan saying so, or NULL. */
static const char *find_loophole(const char *operator, const json_t * info)
{
    const char *type = field_text(info, "type");
    if (text_equal(operator, "CREATE_TRIGGER"))
        return "CREATE TRIGGER"; /* it would run with the rights of whoever fires it */
    if (field_flag(info, "cascade"))
        return "CASCADE";
    if (text_equal(type, "CHANGE_OWNERSHIP") || text_equal(type, "ALTER_SCHEMA"))
        return "this ALTER";
    if (text_equal(field_text(info, "alter_table_type"), "ALTER_COLUMN_TYPE") &&
        !plan_walk(info, calls_nothing, NULL))
        return "USING with a function";
    return NULL;
}

static bool check_definition(struct verdict *verdict, const char *operator, const json_t * node)
{
    const json_t *path = plan_path(node, "info");
    const char *loophole = find_loophole(operator, json_object_get(node, "info"));
    if (loophole && find_confined(path))
        return error_set(verdict->err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: %s needs a write grant on all of database \"%s\"",
                         loophole, part(path, 0));
    return check_target(verdict, path);
}

static bool check_node(void *context, const json_t *node)
{
    struct verdict *verdict = context;
    const json_t *sequence =
        plan_path(json_object_get(node, "function_data"), "sequence_create_info");
    if (sequence)
        return check_target(verdict, sequence);

    const char *operator= text_after(field_text_or(node, "type", ""), OPERATOR_PREFIX);
    if (!operator|| is_among(operator, readers))
        return true;
    if (is_among(operator, changers))
        return check_target(verdict, plan_path(node, "table_info"));
    if (is_among(operator, definers))
        return check_definition(verdict, operator, node);
    verdict->is_unknown = true;
    return true;
}

bool confine_refuse_unjudged(const struct database *database, struct error *err)
{
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
              "permission denied: a transaction that writes to database \"%s\" under a schema "
              "grant cannot have a statement whose plan is unknown, such as PIVOT or EXPLAIN",
              database->alias);
    return error_hint(err, "Run that statement alone. A temporary table can keep its result.");
}

static bool make_read_only(struct guest *guest, struct database *database, struct error *err)
{
    while (database->busy)
        workspace_wait(FOR_EVER);
    if (!database->attach.writable)
        return true;
    struct use *use = guest_find_use(guest, database);
    if (use && use->written && use->earlier)
        return confine_refuse_unjudged(database, err);
    if (use)
        use->written = false;
    if (!lease_yield(database, YIELD_PATIENCE, err))
        return false;
    if (use && !use->earlier)
        use->outdated = false;
    return database_ensure(database, 0, WANT_TO_READ, err);
}

static bool run_unjudged(struct guest *guest, struct error *err)
{
    guest->unjudged = true;
    for (struct database *each = workspace.databases; each; each = each->hh.next) {
        if (each->schemas && !make_read_only(guest, each, err))
            return false;
    }
    return true;
}

bool confine_allows_lease(const struct database *database)
{
    for (const struct guest *guest = workspace.guests; database->schemas && guest;
         guest = guest->hh.next) {
        if (guest->unjudged && guest->running)
            return false;
    }
    return true;
}

bool guest_is_confined(const struct guest *guest UNUSED)
{
    return workspace.confined > 0;
}

bool confine_check(struct guest *guest, struct statement *statement,
                   const struct arguments *arguments, struct error *err)
{
    /* The few that a session may run only read, and DuckDB has no plan for them. */
    struct lexer sql = lexer_of(statement_sql(statement), strlen(statement_sql(statement)));
    if (lexer_accept(&sql, "PRAGMA"))
        return true;

    json_auto_t *plan = NULL;
    if (!statement_plan(statement, arguments, &plan, err))
        return false;
    struct verdict verdict = {.is_unknown = !plan, .err = err};
    workspace_lock();
    bool ok =
        plan_walk(plan, check_node, &verdict) && (!verdict.is_unknown || run_unjudged(guest, err));
    workspace_unlock();
    return ok;
}
