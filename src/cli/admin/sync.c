/* brood sync: connections, and the datasets and targets that use them. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/field.h"
#include "base/text.h"
#include "cli/admin/rest.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"

#define POLL_NANOSECONDS 100000000

#define NAME_OPTION                                                                                \
    {                                                                                              \
        "name", "NAME", "what to call it; by default after its table", 0                           \
    }
#define SCHEMA_OPTION                                                                              \
    {                                                                                              \
        "schema", "NAME", "the remote schema (main; public on PostgreSQL)", 0                      \
    }
#define DATABASE_OPTION                                                                            \
    {                                                                                              \
        "database", "DB", "the database here (my_db)", 'd'                                         \
    }
#define SCHEDULE_OPTION                                                                            \
    {                                                                                              \
        "schedule", "TIME", "run again at this interval", 0                                        \
    }
#define NO_WAIT_OPTION                                                                             \
    {                                                                                              \
        "no-wait", NULL, "return without waiting for the run", 0                                   \
    }

static json_t *list_all(struct client *client, struct error *err)
{
    static const char *const paths[] = {"/v1/connections", "/v1/datasets", "/v1/targets"};
    json_auto_t *all = json_array();
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        json_auto_t *some = client_call(client, "GET", paths[i], NULL, err);
        if (json_array_extend(all, some) != 0)
            return NULL;
    }
    return json_incref(all);
}

/* By name or id. The caller owns the result. */
static json_t *find(struct client *client, const char *name, bool only_connections,
                    struct error *err)
{
    json_auto_t *all = only_connections ? client_call(client, "GET", "/v1/connections", NULL, err)
                                        : list_all(client, err);
    json_t *each, *found = NULL;
    size_t i;
    json_array_foreach (all, i, each) {
        if (!text_equal(field_text(each, "name"), name) &&
            !text_equal(field_text(each, "id"), name))
            continue;
        if (found) {
            error_set(err, SQLSTATE_USAGE, "several are named \"%s\"", name);
            error_hint(err, "Give the id, which `brood sync list` shows.");
            return NULL;
        }
        found = each;
    }
    if (all && !found)
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no %s \"%s\"",
                  only_connections ? "connection" : "connection, dataset or target", name);
    return json_incref(found);
}

static bool is_settled(const json_t *sync)
{
    const char *status = field_text(sync, "status");
    return text_equal(status, "ready") || text_equal(status, "error") ||
           field_is_set(sync, "archived_at");
}

static bool report(const struct invocation *call, const json_t *sync, const json_t *run,
                   struct error *err)
{
    const char *kind = field_text(sync, "resource_type");
    const char *name = field_text(sync, "name");
    if (text_equal(field_text(sync, "status"), "error"))
        return error_set(err, SQLSTATE_WRONG_STATE, "%s \"%s\" failed: %s", kind, name,
                         field_text_or(sync, "status_error", ""));
    if (!run)
        output_result(call, sync, "Started %s \"%s\".", kind, name);
    else if (!field_is_set(sync, "row_count"))
        output_result(call, sync, "The %s \"%s\" is ready.", kind, name);
    else
        output_result(call, sync, "The %s \"%s\" moved %" PRId64 " rows.", kind, name,
                      field_integer(run, "rows"));
    return true;
}

/* Takes `started`, the reply that queued a run. */
static bool follow(const struct invocation *call, json_t *started, struct error *err)
{
    json_auto_t *sync = started;
    json_auto_t *runs = NULL;
    progress_begin("Running");
    while (sync && !option_flag(call, "no-wait") && !(runs && is_settled(sync))) {
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
        json_auto_t *before = sync;
        json_decref(runs);
        sync = rest_get(call->client, "/v1/{resource_type}s/{id}", before, err);
        runs = sync ? rest_get(call->client, "/v1/{resource_type}s/{id}/logs", before, err) : NULL;
        if (!runs)
            return false;
        progress_relabel("Running: %" PRId64 " rows",
                         field_integer(json_array_get(runs, 0), "rows"));
    }
    progress_end();
    return sync && report(call, sync, json_array_get(runs, 0), err);
}

/* Takes `body`, which is NULL if some text was not UTF-8. */
static bool create(const struct invocation *call, const char *path, json_t *body, struct error *err)
{
    if (!body)
        return error_set(err, SQLSTATE_USAGE, "arguments must be UTF-8 text");
    return follow(call, client_call(call->client, "POST", path, body, err), err);
}

/* The caller frees it. */
static char *read_secret(void)
{
    if (isatty(STDIN_FILENO))
        return text_copy(getpass("Token, password or secret key: "));
    char line[16384] = "";
    if (fgets(line, sizeof line, stdin))
        line[strcspn(line, "\r\n")] = '\0';
    return text_copy(line);
}

static bool connect_to(const struct invocation *call, struct error *err)
{
    const char *type = call->operands[1];
    const char *port = option_text(call, "port");
    int64_t number = 0;
    if (port && !text_to_integer(port, &number))
        return error_set(err, SQLSTATE_USAGE, "port must be a whole number, not \"%s\"", port);
    bool is_s3 = text_equal(type, "s3");
    char *secret = read_secret();
    json_t *body =
        json_pack("{s:s, s:{s:s, s:s, s:s, s:s*, s:o*, s:s*, s:s*, s:s*, s:s*, s:s*}}", "name",
                  call->operands[0], "options", "type", type, is_s3 ? "bucket" : "database",
                  call->operands[2], is_s3 ? "secret_access_key" : "token", secret, "host",
                  option_text(call, "host"), "port", port ? json_integer(number) : NULL, "user",
                  option_text(call, "user"), "sslmode", option_text(call, "sslmode"), "endpoint",
                  option_text(call, "endpoint"), "region", option_text(call, "region"),
                  "access_key_id", option_text(call, "access-key-id"));
    free(secret);
    return create(call, "/v1/connections", body, err);
}

/* What datasets and targets have in common. */
static json_t *begin_body(const struct invocation *call, const char *name, struct error *err)
{
    json_auto_t *connection = find(call->client, call->operands[0], true, err);
    if (!connection)
        return NULL;
    bool is_s3 = text_equal(field_text(json_object_get(connection, "options"), "type"), "s3");
    json_t *body = json_pack(
        "{s:s, s:s, s:s*, s:{s:s, s:s*, s:s*}}", "name", field_text_or(call->options, "name", name),
        "connection_id", field_text(connection, "id"), "schedule", option_text(call, "schedule"),
        "options", is_s3 ? "path" : "table_name", call->operands[1], "schema",
        option_text(call, "schema"), "format", option_text(call, "format"));
    if (!body)
        error_set(err, SQLSTATE_USAGE, "arguments must be UTF-8 text");
    return body;
}

static bool pull(const struct invocation *call, struct error *err)
{
    const char *table = call->operands[2] ? call->operands[2] : call->operands[1];
    json_auto_t *common = begin_body(call, table, err);
    if (!common)
        return false;
    const char *key = option_text(call, "key");
    const char *lookback = option_text(call, "lookback");
    int64_t number;
    json_t *body =
        json_pack("{s:{s:s, s:s*, s:s}, s:s*, s:o*, s:o*}", "destination", "database",
                  field_text_or(call->options, "database", "my_db"), "schema",
                  option_text(call, "into-schema"), "table_name", table, "incremental_column",
                  option_text(call, "cursor"), "upsert_columns", key ? rest_split_list(key) : NULL,
                  "lookback",
                  lookback && text_to_integer(lookback, &number) ? json_integer(number)
                                                                 : json_string(lookback));
    json_object_update(body, common);
    return create(call, "/v1/datasets", body, err);
}

static bool push(const struct invocation *call, struct error *err)
{
    json_auto_t *common = begin_body(call, call->operands[1], err);
    if (!common)
        return false;
    json_t *body =
        json_pack("{s:{s:s, s:s}}", "source", "database",
                  field_text_or(call->options, "database", "my_db"), "sql", call->operands[2]);
    json_object_update(body, common);
    return create(call, "/v1/targets", body, err);
}

static bool run_again(const struct invocation *call, struct error *err)
{
    json_auto_t *sync = find(call->client, call->operands[0], false, err);
    if (!sync)
        return false;
    char *path = text_format("/v1/%ss/%s/force_update", field_text(sync, "resource_type"),
                             field_text(sync, "id"));
    bool ok = create(
        call, path,
        json_pack("{s:o*}", "full_refresh", option_flag(call, "full-refresh") ? json_true() : NULL),
        err);
    free(path);
    return ok;
}

static bool list(const struct invocation *call, struct error *err)
{
    json_auto_t *all = list_all(call->client, err);
    if (all && call->json)
        output_json(all);
    else if (all)
        rest_print_table("resource_type name status last_updated_output_at id status_error", all);
    return all != NULL;
}

static bool resolve_name(struct client *client, json_t *fields, struct error *err)
{
    json_auto_t *sync = find(client, field_text(fields, "name"), false, err);
    json_object_clear(fields);
    json_object_set(fields, "id", json_object_get(sync, "id"));
    json_object_set(fields, "resource_type", json_object_get(sync, "resource_type"));
    return sync != NULL;
}

const struct command sync_commands[] = {
    {"sync connect", "NAME TYPE DATABASE", "connect to MotherDuck, PostgreSQL, another Brood or S3",
     .description = "TYPE is motherduck, postgres, brood or s3, for which DATABASE is the bucket. "
                    "The token, password or secret key is read from standard input.",
     .examples = "brood sync connect md motherduck analytics < motherduck.token",
     .options = OPTIONS(
         {"host", "HOST", "which the operator must allow", 0},
         {"port", "N", "5432; 5433 for Brood", 0}, {"user", "NAME", "on PostgreSQL (postgres)", 0},
         {"sslmode", "MODE", "always verify-full beyond loopback", 0},
         {"endpoint", "URL", "of S3, unless it is Amazon's", 0}, {"region", "NAME", "of S3", 0},
         {"access-key-id", "ID", "for S3", 0}, NO_WAIT_OPTION),
     .run = connect_to},
    {"sync pull", "CONNECTION SOURCE [TABLE]", "copy a remote table, or S3 objects, into a table",
     .examples = "brood sync pull md orders --cursor updated_at --key id --schedule 15m\n"
                 "brood sync pull lake 'events/**/*.parquet' events",
     .options = OPTIONS(NAME_OPTION, SCHEMA_OPTION, DATABASE_OPTION,
                        {"into-schema", "NAME", "the schema here (main)", 0},
                        {"cursor", "COLUMN", "move only rows at or past its greatest value", 0},
                        {"key", "COLUMNS", "a row replaces the one with the same values", 0},
                        {"lookback", "AMOUNT", "also read rows this far behind the cursor", 0},
                        {"format", "parquet|csv|json", "if objects' names do not tell", 0},
                        SCHEDULE_OPTION, NO_WAIT_OPTION),
     .run = pull},
    {"sync push", "CONNECTION TABLE SQL", "replace a remote table, or an S3 object, with a result",
     .examples = "brood sync push md scores 'FROM scores' --schedule 1h",
     .options =
         OPTIONS(NAME_OPTION, SCHEMA_OPTION, DATABASE_OPTION, SCHEDULE_OPTION, NO_WAIT_OPTION),
     .run = push},
    {"sync list", NULL, "list connections, datasets and targets", .examples = "brood sync list",
     .run = list},
    {"sync run", "NAME", "run a dataset or target now, or check a connection",
     .examples = "brood sync run orders --full-refresh",
     .options = OPTIONS({"full-refresh", NULL, "load all of a dataset again", 0}, NO_WAIT_OPTION),
     .run = run_again},
    {"sync logs", "NAME", "show the last runs", .examples = "brood sync logs orders",
     REST("GET", "/v1/{resource_type}s/{id}/logs", .prepare = resolve_name,
          .columns = "started_at status rows status_error notes")},
    {"sync archive", "NAME", "stop running a dataset or target",
     .examples = "brood sync archive orders",
     REST("POST", "/v1/{resource_type}s/{id}/archive", .prepare = resolve_name,
          .sentence = "Archived {resource_type} \"{name}\".")},
    {"sync unarchive", "NAME", "resume running it", .examples = "brood sync unarchive orders",
     REST("POST", "/v1/{resource_type}s/{id}/unarchive", .prepare = resolve_name,
          .sentence = "Resumed {resource_type} \"{name}\".")},
    {"sync delete", "NAME", "delete a connection, dataset or target; tables stay",
     .examples = "brood sync delete orders",
     REST("DELETE", "/v1/{resource_type}s/{id}", .prepare = resolve_name,
          .sentence = "Deleted the {resource_type}.")},
    {0},
};
