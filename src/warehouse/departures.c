#include "warehouse/departures.h"

#include "base/clock.h"
#include "base/text.h"
#include "warehouse/accounts.h"
#include "warehouse/sources.h"
#include "warehouse/syncs.h"

#define LIVE_DATABASES "SELECT id, name FROM databases WHERE owner_id = $1 AND dropped_at IS NULL"

/* Those that were dropped with the account $1, and are still kept at the time $2. */
#define RECOVERABLE_DATABASES                                                                      \
    "SELECT databases.id, databases.name, dropped_at + retention AS kept_until FROM databases "    \
    "JOIN accounts ON accounts.id = owner_id JOIN snapshots ON snapshots.id = databases.id "       \
    "WHERE owner_id = $1 AND dropped_at = deleted_at AND dropped_at + retention > $2 "             \
    "ORDER BY databases.name"

/* A kind of named thing that an account owns. Each has a row in `possessions`. */
struct possession {
    const char *key;   /* in the reply */
    const char *owned; /* the id and name of each that the account $1 has */
    const char *taken; /* finds a row if the account $1 already uses the name $2 */
    const char *give;  /* gives the one with id $1 to the account $2, as $3 */
};

static const struct possession possessions[] = {
    {"databases", LIVE_DATABASES " ORDER BY name",
     "SELECT 1 FROM databases WHERE owner_id = $1 AND lower(name) = lower($2) "
     "AND dropped_at IS NULL "
     "UNION ALL SELECT 1 FROM attachments WHERE account_id = $1 AND lower(alias) = lower($2)",
     "UPDATE databases SET owner_id = $2, name = $3 WHERE id = $1"},
    {"shares", "SELECT id, name FROM shares WHERE owner_id = $1 ORDER BY name",
     "SELECT 1 FROM shares WHERE owner_id = $1 AND lower(name) = lower($2)",
     "UPDATE shares SET owner_id = $2, name = $3 WHERE id = $1"},
};

/* What ends with the account $1, apart from its databases. */
static const char *const farewells[] = {
    "DELETE FROM tokens WHERE account_id = $1",
    "DELETE FROM syncs WHERE account_id = $1",
    "DELETE FROM invites WHERE inviter_id = $1",
    "DELETE FROM role_members WHERE account_id = $1",
    "DELETE FROM share_grants WHERE account_id = $1",
    "DELETE FROM attachments WHERE account_id = $1",
    "UPDATE uploads SET expires_at = 0 WHERE account_id = $1",
    "DELETE FROM shares WHERE owner_id = $1",
    ("DELETE FROM snapshots WHERE kind = 'share' "
     "AND database_id IN (SELECT id FROM databases WHERE owner_id = $1)"),
};

/* Begins the transaction, and finds the account that the path names. */
static const json_t *begin_for_user(struct call *call, struct error *err)
{
    const char *username;
    if (!call_unpack(call, err, "{s:s !}", "username", &username))
        return NULL;
    catalog_begin(call->catalog);
    call->result = json_pack("{s:s}", "username", username);
    return accounts_find_managed(call, username, err);
}

/* Its ducklings hold open files and leases, so ending its sessions is not enough. */
static void stop_account(struct call *call, const json_t *account, const char *fate)
{
    struct id id = field_id(account, "id");
    struct error why;
    error_set(&why, SQLSTATE_INVALID_PASSWORD, "terminating connection because its account was %s",
              fate);
    flocks_evict(call->warehouse->flocks, &id, &why);
    flocks_kill(call->warehouse->flocks, &id);
}

static void revoke_each(struct call *call, const json_t *databases)
{
    size_t i;
    const json_t *database;
    json_array_foreach (databases, i, database) {
        struct id id = field_id(database, "id");
        sources_revoke(call, &id);
    }
}

bool departures_suspend(struct call *call, struct error *err)
{
    const json_t *account = begin_for_user(call, err);
    if (!account || !accounts_check_dispensable(call, account, err))
        return false;
    catalog_run(call->catalog,
                "UPDATE accounts SET suspended_at = coalesce(suspended_at, $2) WHERE id = $1", "sI",
                field_text(account, "id"), clock_wall());
    if (!catalog_commit(call->catalog, err))
        return false;
    stop_account(call, account, "suspended");
    return true;
}

bool departures_resume(struct call *call, struct error *err)
{
    const json_t *account = begin_for_user(call, err);
    if (!account)
        return false;
    catalog_run(call->catalog, "UPDATE accounts SET suspended_at = NULL WHERE id = $1", "s",
                field_text(account, "id"));
    return catalog_commit(call->catalog, err);
}

/* A name that the heir already uses gets the giver's after it, and then a number. */
static json_t *give(struct catalog *catalog, const struct possession *kind, const json_t *thing,
                    const json_t *giver, const json_t *heir)
{
    const char *old_name = field_text(thing, "name");
    const char *heir_id = field_text(heir, "id");
    char name[NAME_MAX_BYTES + 1], stem[NAME_MAX_BYTES - 16];
    text_write(name, sizeof name, "%s", old_name);
    text_write(stem, sizeof stem, "%s_%s", old_name, field_text(giver, "name"));
    for (int number = 1; catalog_row(catalog, kind->taken, "ss", heir_id, name); number++) {
        if (number == 1)
            text_write(name, sizeof name, "%s", stem);
        else
            text_write(name, sizeof name, "%s_%d", stem, number);
    }
    catalog_run(catalog, kind->give, "sss", field_text(thing, "id"), heir_id, name);
    return json_pack("{s:s, s:s}", "old_name", old_name, "name", name);
}

static json_t *give_all(struct catalog *catalog, const struct possession *kind, const json_t *giver,
                        const json_t *heir)
{
    json_t *things = catalog_rows(catalog, kind->owned, "s", field_text(giver, "id"));
    json_t *given = json_array();
    size_t i;
    const json_t *thing;
    json_array_foreach (things, i, thing)
        json_array_append_new(given, give(catalog, kind, thing, giver, heir));
    return given;
}

/* Ends the transaction. */
static bool hand_over(struct call *call, const json_t *giver, const char *to, struct error *err)
{
    const json_t *heir = accounts_find(call, to, err);
    if (!heir)
        return false;
    if (field_is_set(heir, "suspended_at"))
        return error_set(err, SQLSTATE_WRONG_STATE, "user \"%s\" is suspended", to);
    struct id heir_id = field_id(heir, "id");
    const char *giver_id = field_text(giver, "id");
    json_t *databases = catalog_rows(call->catalog, LIVE_DATABASES, "s", giver_id);

    /* A database takes the place of the heir's attachment of it, and so keeps its name. */
    catalog_run(call->catalog,
                "DELETE FROM attachments WHERE account_id = $1 AND EXISTS (SELECT 1 FROM shares"
                "  JOIN databases ON databases.id = database_id WHERE shares.id = share_id"
                "  AND shares.owner_id = $2 AND lower(databases.name) = lower(alias))",
                "is", &heir_id, giver_id);
    call->result = json_object();
    for (const struct possession *each = possessions; each < possessions + COUNT_OF(possessions);
         each++)
        json_object_set_new(call->result, each->key, give_all(call->catalog, each, giver, heir));
    syncs_give(call->catalog, giver_id, &heir_id, json_object_get(call->result, "databases"));
    if (!catalog_commit(call->catalog, err))
        return false;
    revoke_each(call, databases);
    sources_announce(call, &heir_id);
    return true;
}

bool departures_transfer(struct call *call, struct error *err)
{
    const char *username, *to;
    if (!call_unpack(call, err, "{s:s, s:s !}", "username", &username, "to", &to))
        return false;
    catalog_begin(call->catalog);
    const json_t *giver = accounts_find_managed(call, username, err);
    if (!giver)
        return false;
    if (!field_is_set(giver, "suspended_at")) {
        error_set(err, SQLSTATE_WRONG_STATE, "user \"%s\" is not suspended", username);
        return error_hint(err, "Suspend the user first, so that nothing is being written.");
    }
    return hand_over(call, giver, to, err);
}

bool departures_delete(struct call *call, struct error *err)
{
    const json_t *account = begin_for_user(call, err);
    if (!account || !accounts_check_dispensable(call, account, err))
        return false;
    const char *id = field_text(account, "id");
    json_t *databases = catalog_rows(call->catalog, LIVE_DATABASES, "s", id);
    for (size_t i = 0; i < COUNT_OF(farewells); i++)
        catalog_run(call->catalog, farewells[i], "s", id);

    int64_t now = clock_wall();
    catalog_run(call->catalog,
                "UPDATE databases SET dropped_at = $2 WHERE owner_id = $1 AND dropped_at IS NULL",
                "sI", id, now);
    catalog_run(call->catalog,
                "UPDATE accounts SET deleted_at = $2, password_hash = NULL, email = NULL,"
                "  first_name = NULL, last_name = NULL, description = NULL WHERE id = $1",
                "sI", id, now);
    if (!catalog_commit(call->catalog, err))
        return false;
    stop_account(call, account, "deleted");
    revoke_each(call, databases);
    return true;
}

static json_t *recoverable(struct call *call, const json_t *account)
{
    return catalog_rows(call->catalog, RECOVERABLE_DATABASES, "sI", field_text(account, "id"),
                        clock_wall());
}

static json_t *show_recoverable(const json_t *row)
{
    return json_pack("{s:s, s:o}", "name", field_text(row, "name"), "expire_at",
                     show_time(row, "kept_until"));
}

bool departures_list_deleted(struct call *call, struct error *err UNUSED)
{
    json_t *accounts = catalog_rows(call->catalog,
                                    "SELECT * FROM accounts WHERE organization_id = $1 "
                                    "AND deleted_at IS NOT NULL ORDER BY deleted_at DESC",
                                    "s", field_text(call->account, "organization_id"));
    json_t *users = json_array();
    size_t i;
    const json_t *account;
    json_array_foreach (accounts, i, account) {
        json_t *databases = recoverable(call, account);
        if (json_array_size(databases) > 0)
            json_array_append_new(users,
                                  json_pack("{s:s, s:s, s:o, s:o}", "id", field_text(account, "id"),
                                            "username", field_text(account, "name"), "deleted_ts",
                                            show_time(account, "deleted_at"), "databases",
                                            show_rows(databases, show_recoverable)));
    }
    call->result = json_pack("{s:o}", "users", users);
    return true;
}

bool departures_recover(struct call *call, struct error *err)
{
    const char *id, *to;
    if (!call_unpack(call, err, "{s:s, s:s !}", "id", &id, "to", &to))
        return false;
    catalog_begin(call->catalog);
    const json_t *giver =
        catalog_row(call->catalog, "SELECT * FROM accounts WHERE id = $1 AND organization_id = $2",
                    "ss", id, field_text(call->account, "organization_id"));
    json_t *databases = recoverable(call, giver);
    if (json_array_size(databases) == 0)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT,
                         "no deleted user with that id has a database left to recover");
    size_t i;
    const json_t *database;
    json_array_foreach (databases, i, database)
        catalog_run(call->catalog, "UPDATE databases SET dropped_at = NULL WHERE id = $1", "s",
                    field_text(database, "id"));
    return hand_over(call, giver, to, err);
}
