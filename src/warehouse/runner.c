#include "warehouse/runner.h"

#include "backup/folder.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/thread.h"
#include "cluster/cluster.h"
#include "config/config.h"
#include "sync/allow.h"
#include "sync/settings.h"
#include "sync/worker.h"
#include "warehouse/tokens.h"
#include "warehouse/vault.h"

#define FIRST_RETRY  (2 * SECOND)
#define MOST_RETRIES 10 /* so the last comes after half an hour */
#define RUNS_KEPT    INT64_C(100)

struct runner {
    struct pool *threads;
    _Atomic bool is_closing;
};

struct sync_run {
    struct warehouse *warehouse;
    struct id id;  /* also its token's */
    json_t *sync;  /* the row, as it was at the start */
    json_t *token; /* as minted; NULL if that was refused, with `err` */
    struct error err;
};

struct runner *runner_open(struct warehouse *warehouse, struct error *err)
{
    if (!allow_check_list(warehouse->config->sync_allow, err))
        return NULL;
    struct runner *runner = memory_new(1, sizeof *runner);
    runner->threads = pool_new((size_t)MAX(warehouse->config->sync_workers, 1));
    return runner;
}

void runner_close(struct runner *runner)
{
    if (!runner)
        return;
    runner->is_closing = true;
    pool_free(runner->threads);
    free(runner);
}

/* While it runs */

static bool check_standing(struct catalog *catalog, const json_t *sync, const char *token_id,
                           const json_t **token, struct error *err)
{
    const json_t *account = catalog_row(catalog, "SELECT * FROM accounts WHERE id = $1", "s",
                                        field_text(sync, "account_id"));
    *token = catalog_row(catalog, "SELECT * FROM tokens WHERE id = $1", "s", token_id);
    if (!catalog_ok(catalog, err))
        return false;
    if (token_id && !*token)
        return error_set(err, SQLSTATE_INVALID_PASSWORD, "the token has been deleted");
    return tokens_check_standing(account, *token, err);
}

static bool watch(void *context, const json_t *progress, struct error *err)
{
    struct sync_run *run = context;
    if (run->warehouse->runner->is_closing)
        return error_set(err, SQLSTATE_ADMIN_SHUTDOWN, "the server stopped");
    const json_t *token;
    struct catalog *catalog = catalog_borrow(run->warehouse->catalogs);
    bool ok = (cluster_is_serving(run->warehouse->cluster, err) &&
               check_standing(catalog, run->sync, run->id.text, &token, err)) ||
              error_prefix(err, "the run was stopped");
    if (progress) {
        struct error ignored;
        catalog_begin_casual(catalog, NULL);
        catalog_queue(catalog, "UPDATE sync_runs SET row_count = $2 WHERE id = $1", "iI", &run->id,
                      field_integer(progress, "rows"));
        bool shown UNUSED = catalog_commit(catalog, &ignored);
    }
    catalog_return(catalog);
    return ok;
}

/* The connection's options with its credentials, which the caller owns. */
static json_t *open_connection(const struct sync_run *run, struct error *err)
{
    const char *id = field_text_or(run->sync, "connection_id", field_text(run->sync, "id"));
    struct catalog *catalog = catalog_borrow(run->warehouse->catalogs);
    const json_t *row = catalog_row(catalog, "SELECT * FROM syncs WHERE id = $1", "s", id);
    json_auto_t *settings = parse_column(row, "settings");
    json_t *options =
        vault_unseal(run->warehouse->vault, id, field_text_or(row, "credentials", ""), err);
    json_object_update(options, json_object_get(settings, "options"));
    catalog_return(catalog);
    return options;
}

static json_t *perform(struct sync_run *run, struct error *err)
{
    const struct config *config = run->warehouse->config;
    json_auto_t *connection = open_connection(run, err);
    json_auto_t *endpoints = connection ? warehouse_endpoints(run->warehouse, err) : NULL;
    if (!endpoints)
        return NULL;
    const json_t *sync = run->sync;
    json_auto_t *job = json_pack(
        "{s:s, s:s, s:o, s:O, s:O, s:s, s:s, s:s, s:I, s:b, s:b}", "id", field_text(sync, "id"),
        "kind", field_text(sync, "kind"), "settings", parse_column(sync, "settings"), "connection",
        connection, "endpoints", endpoints, "token", field_text(run->token, "token"), "allow",
        config->sync_allow, "authorities", config->sync_ca, "most_file_bytes",
        (json_int_t)config->max_upload, "no_sandbox", config->no_sandbox, "is_full",
        field_integer(sync, "generation") != field_integer(sync, "loaded_generation"));
    int scratch_fd = warehouse_open_scratch(run->warehouse, err);
    json_t *result = scratch_fd >= 0 ? worker_run(job, scratch_fd, watch, run, err) : NULL;
    file_close(&scratch_fd);
    return result;
}

/* Afterwards */

static bool may_pass(const struct error *err)
{
    static const char *const classes[] = {"08", "40", "53", "55P03", "57", "58"};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (text_after(err->sqlstate, classes[i]))
            return true;
    }
    return false;
}

/* 0 for never. `failure` may be NULL. */
static int64_t next_due(const json_t *sync, const struct error *failure)
{
    json_auto_t *settings = parse_column(sync, "settings");
    int64_t pause = settings_interval(settings);
    int64_t failures = field_integer(sync, "failures");
    if (failure && may_pass(failure) && failures < MOST_RETRIES)
        pause = pause ? MIN(pause, FIRST_RETRY << failures) : FIRST_RETRY << failures;
    return pause ? clock_wall() + pause : 0;
}

/* A `due_at` that is already set is a request that came during the run. */
static void record(struct sync_run *run, struct catalog *catalog, const json_t *result)
{
    const struct error *failure = result ? NULL : &run->err;
    const char *id = field_text(run->sync, "id");
    const char *status = result ? "ready" : "error";
    const char *message = result ? NULL : failure->message;
    int64_t now = clock_wall();
    catalog_run(catalog, "DELETE FROM tokens WHERE id = $1", "i", &run->id);
    if (!catalog_row(catalog, "SELECT 1 FROM syncs WHERE id = $1 AND run_id = $2", "si", id,
                     &run->id))
        return; /* it has been queued again, while this node was taken for lost */
    catalog_run(catalog,
                "UPDATE sync_runs SET status = $2, status_error = $3, finished_at = $4,"
                "  row_count = $5, notes = coalesce($6, notes) WHERE id = $1",
                "issIIj", &run->id, status, message, now, field_integer(result, "rows"),
                json_object_get(result, "notes"));
    catalog_run(catalog,
                "DELETE FROM sync_runs WHERE sync_id = $1 AND started_at <= (SELECT started_at"
                "  FROM sync_runs WHERE sync_id = $1 ORDER BY started_at DESC LIMIT 1 OFFSET $2)",
                "sI", id, RUNS_KEPT);
    catalog_run(catalog,
                "UPDATE syncs SET run_id = NULL, node_id = NULL, status_error = $3,"
                "  failures = failures + 1,"
                "  status = CASE WHEN due_at IS NULL THEN $2 ELSE 'starting' END,"
                "  due_at = CASE WHEN archived_at IS NULL THEN coalesce(due_at, $4) END "
                "WHERE id = $1",
                "sssN", id, status, message, next_due(run->sync, failure));
    if (result)
        catalog_run(catalog,
                    "UPDATE syncs SET failures = 0, output_at = $2, outcome = $3,"
                    "  loaded_generation = $4 WHERE id = $1",
                    "sIjI", id, now, json_object_get(result, "outcome"),
                    field_integer(run->sync, "generation"));
}

/* Until this is written the sync counts as running, so it is tried until the catalog takes it. */
static void finish(struct sync_run *run, const json_t *result)
{
    for (bool done = false; !done;) {
        struct error err;
        struct catalog *catalog = catalog_borrow(run->warehouse->catalogs);
        catalog_begin(catalog);
        record(run, catalog, result);
        done = catalog_commit(catalog, &err) || run->warehouse->runner->is_closing;
        catalog_return(catalog);
        if (!done)
            nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    }
}

/* The reason for a failure stays out of the log, since it may quote data. */
static void attend(void *argument)
{
    struct sync_run *run = argument;
    json_auto_t *result = run->token ? perform(run, &run->err) : NULL;
    if (result || !run->warehouse->runner->is_closing)
        finish(run, result);
    metric_add(result ? METRIC_SYNC_SUCCESSES : METRIC_SYNC_FAILURES, 1);
    metric_add(METRIC_SYNC_ROWS, field_integer(result, "rows"));
    (result ? log_info : log_warning)(
        "sync ended", "{s:s, s:s, s:s}", "kind", field_text(run->sync, "kind"), "id",
        field_text(run->sync, "id"), "sqlstate", result ? SQLSTATE_SUCCESS : run->err.sqlstate);
    json_decref(run->token);
    json_decref(run->sync);
    free(run);
}

/* Starting */

/* Without a parent, the token is one more login of the person who made the sync. */
static json_t *mint(const struct sync_run *run, struct catalog *catalog, struct error *err)
{
    const json_t *parent;
    if (!check_standing(catalog, run->sync, field_text(run->sync, "token_id"), &parent, err)) {
        error_prefix(err, "its creator's rights are gone");
        return NULL;
    }
    json_auto_t *databases = parse_column(parent, "databases");
    json_auto_t *limits = parse_column(parent, "limits");
    struct new_token token = {field_id(run->sync, "account_id"),
                              field_id(parent, "id"),
                              "sync",
                              .is_login = !parent,
                              .databases = databases,
                              .limits = limits,
                              .expires_at = clock_wall() + run->warehouse->config->sync_timeout};
    if (field_is_set(parent, "expires_at"))
        token.expires_at = MIN(token.expires_at, field_integer(parent, "expires_at"));
    return tokens_insert(catalog, &token);
}

#define RUNNING_HERE "FROM syncs WHERE run_id IS NOT NULL AND coalesce(node_id, '') = $3"

/* One account gets at most half of a node's workers. */
static json_t *find_due(const struct warehouse *warehouse, struct catalog *catalog)
{
    return catalog_row(catalog,
                       "SELECT * FROM syncs WHERE due_at <= $1 AND run_id IS NULL"
                       "  AND (SELECT count(*) " RUNNING_HERE ") < $2"
                       "  AND account_id NOT IN (SELECT account_id " RUNNING_HERE
                       "    GROUP BY account_id HAVING 2 * count(*) >= $2) ORDER BY due_at LIMIT 1",
                       "IIs", clock_wall(), warehouse->config->sync_workers,
                       cluster_self(warehouse->cluster).text);
}

static bool start_one(struct warehouse *warehouse, struct catalog *catalog)
{
    struct id self = cluster_self(warehouse->cluster);
    catalog_begin(catalog);
    struct sync_run run = {warehouse, .sync = find_due(warehouse, catalog)};
    if (!run.sync)
        return false;
    run.token = mint(&run, catalog, &run.err);
    run.id = run.token ? field_id(run.token, "id") : id_new();
    const char *id = field_text(run.sync, "id");
    catalog_run(catalog,
                "UPDATE syncs SET run_id = $2, node_id = $3, status = 'running', due_at = NULL "
                "WHERE id = $1",
                "sii", id, &run.id, &self);
    catalog_run(catalog, "INSERT INTO sync_runs (id, sync_id, started_at) VALUES ($1, $2, $3)",
                "isI", &run.id, id, clock_wall());
    if (!catalog_commit(catalog, &run.err)) {
        json_decref(run.token);
        run.token = NULL;
        if (!error_is(&run.err, SQLSTATE_CONNECTION_FAILURE))
            return false; /* otherwise it may count as running, and must be ended */
    }
    run.sync = json_deep_copy(run.sync);
    pool_run(warehouse->runner->threads, attend, memory_copy(&run, sizeof run));
    return true;
}

void runner_dispatch(struct warehouse *warehouse)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    while (cluster_is_serving(warehouse->cluster, NULL) && find_due(warehouse, catalog) &&
           folder_has(warehouse->folder_fd, ENDPOINTS_FILE)) {
        if (!start_one(warehouse, catalog))
            break;
    }
    catalog_return(catalog);
}
