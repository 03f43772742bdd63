#include <errno.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/field.h"
#include "base/install.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "client/postgres.h"
#include "sql/quote.h"

#define SAMPLE     "share/brood/flights-3m.parquet"
#define DATABASE   "flights"
#define READER     "demo_reader"
#define MARK       "Sample data of brood demo"
#define TOKEN_DAYS 7
#define QUERY                                                                                      \
    "SELECT origin, count(*), round(avg(delay), 1) AS delay FROM flights GROUP BY 1 ORDER BY 2 "   \
    "DESC LIMIT 5"

static const json_t *first_value(const json_t *result)
{
    return json_array_get(json_array_get(json_object_get(result, "rows"), 0), 0);
}

static bool create_table(struct client *client, struct error *err)
{
    char *file = install_path(SAMPLE);
    progress_begin("Uploading the flights");
    char *path = client_upload(client, file, err);
    free(file);
    if (!path)
        return false;

    struct buffer sql = {0};
    buffer_add_text(&sql, "CREATE TABLE IF NOT EXISTS flights AS FROM ");
    sql_add_string(&sql, path);
    buffer_add_text(&sql, "; COMMENT ON TABLE flights IS '" MARK "'");
    progress_begin("Loading the flights");
    json_auto_t *result = client_sql(client, DATABASE, buffer_text(&sql), err);
    buffer_free(&sql);
    free(path);
    return result != NULL;
}

/* The demo must never publish a database of the user's that happens to have the same name. */
static bool load(struct client *client, struct error *err)
{
    json_auto_t *created = client_sql(client, NULL, "CREATE DATABASE IF NOT EXISTS " DATABASE, err);
    json_auto_t *tables =
        created ? client_sql(client, DATABASE,
                             "SELECT bool_or(comment IS NOT DISTINCT FROM '" MARK "') "
                             "FROM duckdb_tables() WHERE database_name = current_database()",
                             err)
                : NULL;
    if (!tables)
        return false;
    if (json_is_null(first_value(tables)))
        return create_table(client, err);
    if (json_is_true(first_value(tables)))
        return true;
    error_set(err, SQLSTATE_DUPLICATE_DATABASE,
              "database \"" DATABASE "\" holds other data than the demo's, so it was not shared");
    return error_hint(err, "Run the demo as another user.");
}

static bool attach_for_reader(struct client *client, const char *share_url, struct error *err)
{
    json_auto_t *user = client_call(
        client, "POST", "/v1/users",
        json_pack("{s:s, s:s}", "username", READER, "description", "made by brood demo"), err);
    if (!user && !error_is(err, SQLSTATE_DUPLICATE_OBJECT))
        return false;
    json_auto_t *attached = client_call(
        client, "POST", "/v1/users/" READER "/attachments",
        json_pack("{s:s, s:s, s:b}", "url", share_url, "alias", DATABASE, "if_not_exists", true),
        err);
    return attached != NULL;
}

/* Each run mints its own, so lines that were printed before keep working. */
static json_t *mint(struct client *client, struct error *err)
{
    return client_call(client, "POST", "/v1/users/" READER "/tokens",
                       json_pack("{s:s+, s:s, s:I}", "name", "demo ",
                                 clock_format(clock_wall()).text, "token_type", "read_scaling",
                                 "ttl", (json_int_t)(TOKEN_DAYS * DAY / SECOND)),
                       err);
}

static void print_lines(const struct invocation *call, const struct postgres_address *address,
                        const char *share_url, const char *token)
{
    const char *host = address->ip[0] ? address->ip : address->host;
    char *uri = text_format(
        strchr(host, ':') ? "postgresql://%s:%s@[%s]:%s/%s%s" : "postgresql://%s:%s@%s:%s/%s%s",
        READER, token, host, address->port, DATABASE, address->needs_tls ? "?sslmode=require" : "");
    json_auto_t *result = json_pack("{s:s, s:s, s:s, s:s, s:s}", "database", DATABASE, "share_url",
                                    share_url, "username", READER, "token", token, "uri", uri);
    output_result(call, result,
                  "3 million flights are in the database \"" DATABASE "\", and shared.\n\n"
                  "Read them as " READER ", on a replica of your own. This read-scaling token\n"
                  "can only read, and lasts %d days:\n\n"
                  "    psql '%s' \\\n        -c '" QUERY "'\n\n"
                  "Change them as their owner, and the replicas follow:\n\n"
                  "    %s sql -d " DATABASE "%s%s\n\n"
                  "Anyone in the organization can attach the share, which copies nothing:\n\n"
                  "    ATTACH '%s';",
                  TOKEN_DAYS, uri, program_invocation_name,
                  option_text(call, "data") ? " --data " : "",
                  field_text_or(call->options, "data", ""), share_url);
    free(uri);
}

static bool demo(const struct invocation *call, struct error *err)
{
    struct client *client = call->client;
    struct postgres_address address;
    if (!postgres_find(client, NULL, &address, err) || !load(client, err))
        return false;
    json_auto_t *share =
        client_sql(client, DATABASE, "CREATE SHARE IF NOT EXISTS flights FROM " DATABASE, err);
    const char *share_url = json_string_value(first_value(share));
    json_auto_t *token =
        share && attach_for_reader(client, share_url, err) ? mint(client, err) : NULL;
    if (token)
        print_lines(call, &address, share_url, field_text(token, "token"));
    return token != NULL;
}

const struct command demo_commands[] = {
    {
        .name = "demo",
        .summary = "load 3 million flights, share them and print connection lines",
        .description = "Makes the database and the share \"flights\", and the service account "
                       "\"" READER "\", which attaches the share. What is already there is kept. "
                       "It needs an admin's token.",
        .examples = "brood demo --data data\n"
                    "psql \"$(brood demo --data data --json | jq -r .uri)\"",
        .run = demo,
    },
    {0},
};
