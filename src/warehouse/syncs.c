#include "warehouse/syncs.h"

#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "config/config.h"
#include "sync/settings.h"
#include "warehouse/runner.h"
#include "warehouse/tokens.h"
#include "warehouse/vault.h"

#define MOST_SYNCS 1000 /* of one account */

/* Of the account $1 and the kind $2, and if $3 is not NULL, made by that token. */
#define VISIBLE                                                                                    \
    "SELECT * FROM syncs WHERE account_id = $1 AND kind = $2 AND ($3 IS NULL OR token_id = $3) "

static const char *kind_of(const struct call *call)
{
    return field_text_or(call->arguments, "kind", "");
}

static bool is_connection(const struct call *call)
{
    return text_equal(kind_of(call), "connection");
}

/* The caller's token if it has less than the account's rights, and otherwise NULL. */
static const char *confinement(const struct call *call)
{
    bool is_confined = field_is_set(call->token, "databases") ||
                       field_is_set(call->token, "limits") || tokens_horizon(call);
    return is_confined ? field_text(call->token, "id") : NULL;
}

/* A login stands for the person, whose syncs should not end with it. */
static const char *creator(const struct call *call)
{
    return field_flag(call->token, "is_login") ? NULL : field_text(call->token, "id");
}

/* Each run has a token of its own, which would start the hour's allowance afresh. */
static bool check_creator(const struct call *call, struct error *err)
{
    if (field_is_set(call->token, "parent_id"))
        return deny(err, "the token is short-lived");
    return !field_is_set(call->who->limits, "cpu_seconds_per_hour") ||
           deny(err, "the token has a limit on CPU time");
}

static const json_t *find(struct call *call, const char *kind, const char *id, struct error *err)
{
    const json_t *row = catalog_row(call->catalog, VISIBLE "AND id = $4", "isss",
                                    &call->scope->account_id, kind, confinement(call), id);
    if (!row)
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no %s with that id", kind);
    return row;
}

static const json_t *find_named(struct call *call, struct error *err)
{
    return find(call, kind_of(call), field_text(call->arguments, "id"), err);
}

static json_t *show(const json_t *row)
{
    json_t *shown =
        json_pack("{s:s, s:s, s:s, s:s?, s:o, s:o, s:o, s:o, s:o}", "id", field_text(row, "id"),
                  "resource_type", field_text(row, "kind"), "status", field_text(row, "status"),
                  "status_error", field_text(row, "status_error"), "created_at",
                  show_time(row, "created_at"), "updated_at", show_time(row, "updated_at"),
                  "archived_at", show_time(row, "archived_at"), "last_updated_output_at",
                  show_time(row, "output_at"), "next_run_at", show_time(row, "due_at"));
    json_object_update_new(shown, parse_column(row, "settings"));
    json_object_update_new(shown, parse_column(row, "outcome"));
    return shown;
}

/* Ends the transaction, with the row as the result. */
static bool conclude(struct call *call, const char *id, struct error *err)
{
    call->result = show(catalog_row(call->catalog, "SELECT * FROM syncs WHERE id = $1", "s", id));
    if (!catalog_commit(call->catalog, err))
        return false;
    runner_dispatch(call->warehouse);
    return true;
}

/* If it is running, it runs again afterwards. */
static void queue(struct call *call, const char *id, bool reloads)
{
    catalog_run(call->catalog,
                "UPDATE syncs SET due_at = CASE WHEN archived_at IS NULL THEN $2 END, failures = 0,"
                "  generation = generation + $3, status = CASE WHEN status = 'running'"
                "  OR archived_at IS NOT NULL THEN status ELSE 'starting' END WHERE id = $1",
                "sIb", id, clock_wall(), reloads);
}

/* Once this returns, the run can no longer read or write anything here. */
static bool end_run(struct call *call, const json_t *row, struct error *err)
{
    struct id token_id = field_id(row, "run_id");
    return !id_is_set(&token_id) || tokens_revoke(call, &token_id, err);
}

/* The request without what the route added. The caller owns it. */
static json_t *body_of(const struct call *call)
{
    json_t *body = json_deep_copy(call->arguments);
    json_object_del(body, "kind");
    json_object_del(body, "id");
    json_object_del(body, "adopt");
    return body;
}

static bool check_settings(struct call *call, json_t *settings, struct error *err)
{
    if (is_connection(call))
        return settings_check_connection(settings, call->warehouse->config->sync_allow, err);
    const char *id = field_text(settings, "connection_id");
    if (!id)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "missing field \"connection_id\"");
    const json_t *connection = find(call, "connection", id, err);
    if (!connection)
        return false;
    json_auto_t *its = parse_column(connection, "settings");
    const char *type = field_text(json_object_get(its, "options"), "type");
    return text_equal(kind_of(call), "dataset") ? settings_check_dataset(settings, type, err)
                                                : settings_check_target(settings, type, err);
}

/* Takes the credentials out of a connection's settings. The caller frees the result. */
static char *seal(const struct call *call, const char *id, json_t *settings)
{
    if (!is_connection(call))
        return NULL;
    json_auto_t *credentials = settings_take_credentials(json_object_get(settings, "options"));
    return vault_seal(call->warehouse->vault, id, credentials);
}

bool syncs_create(struct call *call, struct error *err)
{
    json_auto_t *settings = body_of(call);
    catalog_begin(call->catalog);
    if (!check_creator(call, err) || !check_settings(call, settings, err))
        return false;
    const json_t *counted =
        catalog_row(call->catalog, "SELECT count(*) AS count FROM syncs WHERE account_id = $1", "i",
                    &call->scope->account_id);
    if (field_integer(counted, "count") >= MOST_SYNCS)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT,
                         "an account cannot have more than %d connections, datasets and targets",
                         MOST_SYNCS);

    struct id id = id_new();
    char *sealed = seal(call, id.text, settings);
    catalog_run(call->catalog,
                "INSERT INTO syncs (id, kind, account_id, token_id, connection_id, settings,"
                "  credentials, due_at, created_at, updated_at) "
                "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8, $8)",
                "isissjsI", &id, kind_of(call), &call->scope->account_id, creator(call),
                field_text(settings, "connection_id"), settings, sealed, clock_wall());
    free(sealed);
    return conclude(call, id.text, err);
}

bool syncs_list(struct call *call, struct error *err UNUSED)
{
    call->result =
        show_rows(catalog_rows(call->catalog, VISIBLE "ORDER BY created_at", "iss",
                               &call->scope->account_id, kind_of(call), confinement(call)),
                  show);
    return true;
}

bool syncs_get(struct call *call, struct error *err)
{
    const json_t *row = find_named(call, err);
    call->result = row ? show(row) : NULL;
    return row != NULL;
}

/* The stored credentials go only where they went before, and only if no new one is given. */
static bool patch_connection(struct call *call, const json_t *row, const json_t *before,
                             json_t *after, struct error *err)
{
    json_t *options = json_object_get(after, "options");
    if (!text_equal(field_text(options, "type"),
                    field_text(json_object_get(before, "options"), "type")))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "cannot change the type of a connection");
    if (confinement(call) &&
        catalog_row(call->catalog,
                    "SELECT 1 FROM syncs WHERE connection_id = $1 AND coalesce(token_id, '') <> $2",
                    "ss", field_text(row, "id"), confinement(call)))
        return deny(err, "another token's datasets or targets use the connection");

    json_auto_t *credentials = settings_take_credentials(options);
    if (json_object_size(credentials) > 0)
        return json_object_update(options, credentials) == 0;
    if (settings_moved(before, after))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "changing the host, port, sslmode or endpoint requires giving the "
                         "credentials again");
    return json_object_update_new(options,
                                  vault_unseal(call->warehouse->vault, field_text(row, "id"),
                                               field_text(row, "credentials"), err)) == 0;
}

bool syncs_update(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *row = find_named(call, err);
    bool adopts = field_flag(call->arguments, "adopt");
    if (!row || !check_creator(call, err))
        return false;
    const char *id = field_text(row, "id");
    json_auto_t *before = parse_column(row, "settings");
    json_auto_t *after = json_deep_copy(before);
    json_auto_t *patch = body_of(call);
    settings_patch(after, patch);
    if ((is_connection(call) && !patch_connection(call, row, before, after, err)) ||
        !check_settings(call, after, err))
        return false;

    char *sealed = seal(call, id, after);
    catalog_run(call->catalog,
                "UPDATE syncs SET settings = $2, credentials = $3, connection_id = $4,"
                "  token_id = $5, updated_at = $6 WHERE id = $1",
                "sjsssI", id, after, sealed, field_text(after, "connection_id"),
                adopts ? creator(call) : field_text(row, "token_id"), clock_wall());
    free(sealed);
    bool reloads = settings_need_reload(before, after);
    catalog_run(call->catalog,
                "UPDATE syncs SET generation = generation + $2 WHERE connection_id = $1", "sb", id,
                reloads);
    queue(call, id, reloads);
    return conclude(call, id, err);
}

bool syncs_delete(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *row = find_named(call, err);
    if (!row)
        return false;
    const char *id = field_text(row, "id");
    if (catalog_row(call->catalog, "SELECT 1 FROM syncs WHERE connection_id = $1", "s", id))
        return error_set(err, SQLSTATE_DEPENDENT_OBJECTS,
                         "cannot delete the connection because datasets or targets use it");
    catalog_run(call->catalog, "DELETE FROM syncs WHERE id = $1", "s", id);
    return catalog_commit(call->catalog, err) && end_run(call, row, err);
}

bool syncs_force(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *row = find_named(call, err);
    if (!row || !check_creator(call, err))
        return false;
    if (field_is_set(row, "archived_at"))
        return error_set(err, SQLSTATE_WRONG_STATE, "the %s is archived", kind_of(call));
    queue(call, field_text(row, "id"), field_flag(call->arguments, "full_refresh"));
    return conclude(call, field_text(row, "id"), err);
}

bool syncs_archive(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *row = find_named(call, err);
    if (!row)
        return false;
    catalog_run(call->catalog,
                "UPDATE syncs SET archived_at = coalesce(archived_at, $2), due_at = NULL "
                "WHERE id = $1",
                "sI", field_text(row, "id"), clock_wall());
    return conclude(call, field_text(row, "id"), err) && end_run(call, row, err);
}

bool syncs_unarchive(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *row = find_named(call, err);
    if (!row || !check_creator(call, err))
        return false;
    const char *id = field_text(row, "id");
    catalog_run(call->catalog, "UPDATE syncs SET archived_at = NULL WHERE id = $1", "s", id);
    queue(call, id, false);
    return conclude(call, id, err);
}

static json_t *show_run(const json_t *row)
{
    return json_pack(
        "{s:s, s:s, s:s?, s:o, s:o, s:I, s:o}", "id", field_text(row, "id"), "status",
        field_text(row, "status"), "status_error", field_text(row, "status_error"), "started_at",
        show_time(row, "started_at"), "finished_at", show_time(row, "finished_at"), "rows",
        (json_int_t)field_integer(row, "row_count"), "notes", parse_column(row, "notes"));
}

bool syncs_list_runs(struct call *call, struct error *err)
{
    const json_t *row = find_named(call, err);
    if (!row)
        return false;
    call->result = show_rows(
        catalog_rows(call->catalog,
                     "SELECT * FROM sync_runs WHERE sync_id = $1 ORDER BY started_at DESC", "s",
                     field_text(row, "id")),
        show_run);
    return true;
}

static void follow_rename(json_t *place, const json_t *databases)
{
    size_t i;
    const json_t *database;
    json_array_foreach (databases, i, database) {
        if (strcasecmp(field_text(database, "old_name"), field_text_or(place, "database", "")) ==
            0) {
            json_object_set(place, "database", json_object_get(database, "name"));
            return;
        }
    }
}

void syncs_give(struct catalog *catalog, const char *giver_id, const struct id *heir_id,
                const json_t *databases)
{
    const json_t *rows = catalog_rows(
        catalog, "SELECT id, settings FROM syncs WHERE account_id = $1", "s", giver_id);
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        json_auto_t *settings = parse_column(row, "settings");
        follow_rename(json_object_get(settings, "destination"), databases);
        follow_rename(json_object_get(settings, "source"), databases);
        catalog_run(
            catalog,
            "UPDATE syncs SET account_id = $2, settings = $3, token_id = NULL, due_at = NULL,"
            "  archived_at = coalesce(archived_at, CASE WHEN kind <> 'connection' THEN $4 END) "
            "WHERE id = $1",
            "sijI", field_text(row, "id"), heir_id, settings, clock_wall());
    }
}
