#include "warehouse/databases.h"

#include "base/clock.h"
#include "collector/history.h"
#include "warehouse/snapshots.h"
#include "warehouse/sources.h"

#define DEFAULT_RETENTION   (7 * DAY)
#define MOST_RETENTION_DAYS 90

struct id databases_insert(struct catalog *catalog, const struct id *owner_id, const char *name,
                           const struct snapshot *snapshot)
{
    struct id id = id_new();
    catalog_run(catalog,
                "INSERT INTO databases (id, owner_id, name, retention, created_at) "
                "VALUES ($1, $2, $3, $4, $5)",
                "iisII", &id, owner_id, name, DEFAULT_RETENTION, clock_wall());
    record_save(catalog, &(struct record){id, id, SNAPSHOT_HEAD, .snapshot = *snapshot});
    return id;
}

static const char *name_of(const struct call *call)
{
    return field_text_or(call->arguments, "name",
                         field_text_or(call->arguments, "current_database", ""));
}

/* Inside a transaction: sets the retention, if the call gives one. */
static bool apply_retention(struct call *call, const struct id *database_id, struct error *err)
{
    const json_t *given = json_object_get(call->arguments, "retention_days");
    int64_t days = json_integer_value(given);
    if (given && (!json_is_integer(given) || days < 0 || days > MOST_RETENTION_DAYS))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "SNAPSHOT_RETENTION_DAYS must be a whole number from 0 to %d",
                         MOST_RETENTION_DAYS);
    if (given)
        catalog_run(call->catalog, "UPDATE databases SET retention = $2 WHERE id = $1", "iI",
                    database_id, days * DAY);
    return true;
}

/* A change to a database during which nobody may write to it. */
struct change {
    struct call *call;
    struct id database_id;
    struct lease lease;
    struct snapshot head;
    struct snapshot replacement;
};

/* Waits for running writers. End the lease afterwards in either case. */
static bool begin_change(struct call *call, const json_t *source, struct change *change,
                         struct error *err)
{
    *change = (struct change){.call = call, .database_id = field_id(source, "database_id")};
    struct lease_request request = {change->database_id, LEASE_WAIT, .discards = true};
    return lease_take(call->warehouse->heads, call->catalog, &request, &change->lease,
                      &change->head, err);
}

static bool still_exists(const struct change *change, struct error *err)
{
    const struct call *call = change->call;
    return sources_find_id(call->catalog, call->scope, &change->database_id, err) ||
           error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist",
                     name_of(call));
}

static bool prepare_replacement(void *context, struct catalog *catalog, struct record *head,
                                struct error *err)
{
    const struct change *change = context;
    if (!still_exists(change, err))
        return false;
    catalog_run(catalog,
                "UPDATE snapshots SET kind = 'automatic' "
                "WHERE database_id = $1 AND kind = 'replaced'",
                "i", &change->database_id);
    record_save(catalog, &(struct record){id_new(), change->database_id, SNAPSHOT_REPLACED,
                                          .snapshot = head->snapshot});
    head->snapshot = change->replacement;
    head->growing_wals = 0;
    return apply_retention(change->call, &change->database_id, err);
}

/* The database keeps its id, and so its shares and its history. The state is chosen twice: to
 * refuse a bad one before any writer is disturbed, and to miss no commit made meanwhile. */
static bool replace(struct call *call, const json_t *source, const char *from, struct error *err)
{
    struct change change = {0};
    bool ok = snapshots_choose(call, from, &change.replacement, err) &&
              begin_change(call, source, &change, err) &&
              history_update(call->warehouse->heads, call->catalog, &change.database_id, err) &&
              snapshots_choose(call, from, &change.replacement, err) &&
              lease_publish(change.lease, call->catalog, prepare_replacement, &change, err);
    lease_end(change.lease, call->catalog);
    return ok;
}

bool databases_add(struct call *call, const char *name, const struct snapshot *snapshot,
                   struct error *err)
{
    catalog_begin(call->catalog);
    if (!sources_check_new_alias(call, name, err)) {
        catalog_rollback(call->catalog);
        return false;
    }
    struct id id = databases_insert(call->catalog, &call->scope->account_id, name, snapshot);
    if (!apply_retention(call, &id, err) || !catalog_commit(call->catalog, err))
        return false;
    sources_announce(call, &call->scope->account_id);
    return true;
}

static bool create_new(struct call *call, const char *name, const char *from, struct error *err)
{
    struct snapshot snapshot;
    return snapshots_choose(call, from, &snapshot, err) &&
           databases_add(call, name, &snapshot, err);
}

bool databases_create(struct call *call, struct error *err)
{
    const char *name = field_text(call->arguments, "name");
    const char *from = field_text(call->arguments, "from");
    bool replaces = field_flag(call->arguments, "replace");
    bool if_not_exists = field_flag(call->arguments, "if_not_exists");
    if (replaces && if_not_exists)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "cannot use OR REPLACE with IF NOT EXISTS");

    if (create_new(call, name, from, err))
        return true;
    if (!error_is(err, SQLSTATE_DUPLICATE_DATABASE) || !replaces)
        return error_is(err, SQLSTATE_DUPLICATE_DATABASE) && if_not_exists;
    const json_t *source = sources_find_own(call, name, err);
    return source && replace(call, source, from, err);
}

bool databases_overwrite(struct call *call, struct error *err)
{
    const json_t *source = sources_find_own(call, name_of(call), err);
    return source && replace(call, source, field_text_or(call->arguments, "from", ""), err);
}

bool databases_restore(struct call *call, struct error *err)
{
    if (!field_is_set(call->arguments, "snapshot_name") &&
        !field_is_set(call->arguments, "snapshot_id") &&
        !field_is_set(call->arguments, "snapshot_time"))
        return error_set(err, SQLSTATE_SYNTAX_ERROR,
                         "restoring needs a snapshot's name, id or time");
    const json_t *source = sources_find_own(call, name_of(call), err);
    return source && replace(call, source, name_of(call), err);
}

bool databases_set_retention(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *source = sources_find_own(call, name_of(call), err);
    struct id id = field_id(source, "database_id");
    return source && apply_retention(call, &id, err) && catalog_commit(call->catalog, err);
}

static bool check_unshared(struct call *call, const struct id *database_id, struct error *err)
{
    const json_t *share = catalog_row(
        call->catalog, "SELECT name FROM shares WHERE database_id = $1 ORDER BY name LIMIT 1", "i",
        database_id);
    if (!share || field_flag(call->arguments, "cascade"))
        return true;
    error_set(err, SQLSTATE_DEPENDENT_OBJECTS,
              "cannot drop database \"%s\" because share \"%s\" depends on it", name_of(call),
              field_text(share, "name"));
    return error_hint(err, "Use DROP DATABASE ... CASCADE to drop its shares too.");
}

static bool prepare_drop(void *context, struct catalog *catalog, struct record *head UNUSED,
                         struct error *err)
{
    const struct change *change = context;
    const struct id *id = &change->database_id;
    if (!still_exists(change, err) || !check_unshared(change->call, id, err))
        return false;
    catalog_run(catalog, "DELETE FROM shares WHERE database_id = $1", "i", id);
    catalog_run(catalog, "DELETE FROM snapshots WHERE database_id = $1 AND kind = 'share'", "i",
                id);
    catalog_run(catalog, "UPDATE databases SET dropped_at = $2 WHERE id = $1", "iI", id,
                clock_wall());
    return true;
}

bool databases_drop(struct call *call, struct error *err)
{
    const json_t *source = sources_find_own(call, name_of(call), err);
    struct change change = {.database_id = field_id(source, "database_id")};
    bool ok = source && check_unshared(call, &change.database_id, err) &&
              begin_change(call, source, &change, err) &&
              lease_publish(change.lease, call->catalog, prepare_drop, &change, err);
    lease_end(change.lease, call->catalog);
    if (!ok)
        return error_is(err, SQLSTATE_UNDEFINED_DATABASE) &&
               field_flag(call->arguments, "if_exists");
    sources_announce(call, &call->scope->account_id);
    sources_revoke(call, &change.database_id);
    return true;
}

bool databases_undrop(struct call *call, struct error *err)
{
    const char *name = name_of(call);
    catalog_begin(call->catalog);
    if (!sources_check_new_alias(call, name, err))
        return false;
    if (!catalog_run(call->catalog,
                     "UPDATE databases SET dropped_at = NULL WHERE id = (SELECT id FROM databases"
                     "  JOIN snapshots USING (id) WHERE owner_id = $1"
                     "  AND lower(databases.name) = lower($2) AND dropped_at + retention > $3"
                     "  ORDER BY dropped_at DESC LIMIT 1)",
                     "isI", &call->scope->account_id, name, clock_wall())) {
        error_set(err, SQLSTATE_UNDEFINED_DATABASE, "there is no dropped database \"%s\"", name);
        return error_hint(err, "A dropped database is kept for its SNAPSHOT_RETENTION_DAYS.");
    }
    if (!catalog_commit(call->catalog, err))
        return false;
    sources_announce(call, &call->scope->account_id);
    return true;
}

bool databases_list(struct call *call, struct error *err UNUSED)
{
    const json_t *rows = catalog_rows(
        call->catalog,
        "SELECT * FROM databases WHERE owner_id = $1 AND dropped_at IS NULL ORDER BY name", "i",
        &call->scope->account_id);
    call->result = json_array();
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        if (sources_in_scope(call->scope, field_text(row, "name")))
            json_array_append_new(call->result,
                                  json_pack("{s:s, s:s, s:s, s:I}", "name", field_text(row, "name"),
                                            "uuid", field_text(row, "id"), "created_ts",
                                            clock_format(field_integer(row, "created_at")).text,
                                            "retention_days",
                                            (json_int_t)(field_integer(row, "retention") / DAY)));
    }
    return true;
}
