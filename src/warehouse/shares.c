#include "warehouse/shares.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "net/url.h"
#include "sql/pattern.h"
#include "warehouse/accounts.h"
#include "warehouse/filters.h"
#include "warehouse/share_lists.h"
#include "warehouse/sources.h"

/* A share as it is about to be. It is worked out before the catalog's transaction begins, because
 * reading a head and filtering it may take a while. */
struct change {
    const json_t *old; /* NULL for a new share */
    struct id id;
    struct id database_id;
    const char *access;
    const char *visibility;
    const char *update;
    json_t *pattern; /* owned; NULL shows everything */

    struct id source_id;
    bool recaptures; /* it moves to the head */
    struct draft draft;
};

bool share_is_in_scope(struct call *call, const json_t *share, const char *column)
{
    struct error ignored;
    struct id id = field_id(share, column);
    return !call->scope->databases || sources_find_id(call->catalog, call->scope, &id, &ignored);
}

static json_t *refuse_outside_scope(const json_t *share, struct error *err)
{
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
              "permission denied: share \"%s\" is outside the token's scope",
              field_text(share, "name"));
    return NULL;
}

json_t *shares_find_url(struct call *call, const char *url, struct error *err)
{
    const char *path = text_after(url, SHARE_URL_PREFIX);
    const char *slash = path ? strrchr(path, '/') : NULL;
    json_t *share = catalog_row(call->catalog,
                                "SELECT share_details.* FROM share_details "
                                "JOIN share_readers ON share_id = id "
                                "WHERE token = $1 AND account_id = $2",
                                "si", slash ? slash + 1 : NULL, &call->scope->account_id);
    if (!share) {
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no share at that URL");
        error_hint(err, "It may have been dropped, or not be shared with you.");
        return NULL;
    }
    bool in_scope = share_is_in_scope(call, share, "source_id") ||
                    share_is_in_scope(call, share, "database_id");
    return in_scope ? share : refuse_outside_scope(share, err);
}

bool shares_may_oversee(const struct call *call)
{
    return role_of(call->account) >= ROLE_ADMIN && !call->scope->databases &&
           !call->scope->read_scaling && !field_is_set(call->token, "limits") &&
           !field_is_set(call->token, "parent_id");
}

static json_t *find_named(struct call *call, const struct id *owner_id, const char *name,
                          struct error *err)
{
    json_t *share =
        catalog_row(call->catalog,
                    "SELECT * FROM share_details WHERE owner_id = $1 AND lower(name) = lower($2)",
                    "is", owner_id, name);
    if (share)
        return share_is_in_scope(call, share, "database_id") ? share
                                                             : refuse_outside_scope(share, err);
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "share \"%s\" does not exist", name);
    return NULL;
}

json_t *shares_find(struct call *call, enum share_claim claim, struct error *err)
{
    const char *name = field_text_or(call->arguments, "name", "");
    const char *owner = field_text(call->arguments, "owner");
    if (!owner || strcasecmp(owner, field_text(call->account, "name")) == 0)
        return find_named(call, &call->scope->account_id, name, err);

    if (claim == AS_OWNER || !shares_may_oversee(call)) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "permission denied: share \"%s\" belongs to another account", name);
        return NULL;
    }
    const json_t *account = accounts_find(call, owner, err);
    struct id owner_id = field_id(account, "id");
    return account ? find_named(call, &owner_id, name, err) : NULL;
}

/* The accounts that have the share attached. Ask before deleting it. */
static const json_t *consumers_of(struct call *call, const json_t *share)
{
    return catalog_rows(call->catalog,
                        "SELECT DISTINCT account_id FROM attachments WHERE share_id = $1", "s",
                        field_text(share, "id"));
}

static void enforce(struct call *call, const json_t *share, const json_t *consumers)
{
    sources_announce_all(call, consumers);
    struct id database_id = field_id(share, "database_id");
    sources_revoke(call, &database_id);
}

/* `share` may be NULL. */
static bool commit(struct call *call, const json_t *share, const json_t *consumers,
                   struct error *err)
{
    if (!catalog_commit(call->catalog, err))
        return false;
    if (share)
        enforce(call, share, consumers);
    return true;
}

bool shares_commit(struct call *call, const json_t *share, struct error *err)
{
    return commit(call, share, consumers_of(call, share), err);
}

static bool allows_unrestricted(struct call *call)
{
    return !catalog_row(call->catalog,
                        "SELECT 1 FROM organizations WHERE id = $1 AND forbids_unrestricted = 1",
                        "s", field_text(call->account, "organization_id"));
}

/* An option that is not given stays as the share has it in `column`, or is the first choice. */
static const char *choose(const struct call *call, const json_t *old, const char *key,
                          const char *column, const char *const *choices, struct error *err)
{
    const char *given = field_text_or(call->arguments, key, field_text_or(old, column, choices[0]));
    while (*choices && strcasecmp(given, *choices) != 0)
        choices++;
    if (!*choices)
        error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value for %s: \"%s\"", key,
                  given);
    return *choices;
}

static bool read_pattern(const struct call *call, struct change *change, struct error *err)
{
    const json_t *given = json_object_get(call->arguments, "include_pattern");
    json_auto_t *old = filters_pattern(change->old);
    if (json_is_string(given) && !(change->pattern = pattern_split(json_string_value(given), err)))
        return false;
    if (given && !json_is_string(given) && !json_is_null(given))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "include_pattern must be a string or null");
    if (!given && !field_flag(call->arguments, "reset_pattern"))
        change->pattern = json_incref(old);

    bool same = change->old && (old == change->pattern || json_equal(old, change->pattern));
    change->source_id = same ? field_id(change->old, "source_id") : id_new();
    return true;
}

static bool read_options(struct call *call, struct change *change, struct error *err)
{
    static const char *const access[] = {"ORGANIZATION", "RESTRICTED", "UNRESTRICTED", NULL};
    static const char *const visibility[] = {"DISCOVERABLE", "HIDDEN", NULL};
    static const char *const update[] = {"AUTOMATIC", "MANUAL", NULL};
    const json_t *old = change->old;
    if (!(change->access = choose(call, old, "access", "access", access, err)) ||
        !(change->visibility = choose(call, old, "visibility", "visibility", visibility, err)) ||
        !(change->update = choose(call, old, "update", "update_mode", update, err)))
        return false;

    if (text_equal(change->access, "UNRESTRICTED")) {
        change->visibility = "HIDDEN";
        if (field_is_set(call->arguments, "access") && !allows_unrestricted(call))
            return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                             "permission denied: the organization forbids UNRESTRICTED shares");
    }
    change->recaptures = !text_equal(field_text(old, "update_mode"), change->update);
    return read_pattern(call, change, err);
}

static bool is_manual(const struct change *change)
{
    return text_equal(change->update, "MANUAL");
}

static bool has_new_source(const struct change *change)
{
    return !text_equal(change->source_id.text, field_text(change->old, "source_id"));
}

static bool needs_filtering(const struct change *change)
{
    return change->pattern && (has_new_source(change) || change->recaptures);
}

/* Finds what the share will show. */
static bool prepare(struct call *call, struct change *change, struct error *err)
{
    struct draft *draft = &change->draft;
    *draft = (struct draft){
        .share_id = change->id,
        .owner_id = call->scope->account_id,
        .owner = field_text(call->account, "name"),
        .database_id = change->database_id,
        .pattern = change->pattern,
        .is_new_pattern = has_new_source(change),
        .base_at = catalog_now(call->catalog),
    };
    bool ok;
    if (is_manual(change) && !change->recaptures) {
        struct record shown;
        ok = record_load(call->catalog, &change->id, &shown, err);
        draft->base = shown.snapshot;
        draft->base_at = 0;
    } else {
        ok = head_read(call->warehouse->heads, call->catalog, &change->database_id, 0, &draft->base,
                       NULL, err);
    }
    return ok &&
           (!needs_filtering(change) || draft_derive(call->warehouse, call->catalog, draft, err));
}

static void delete_snapshot(struct catalog *catalog, const char *id)
{
    catalog_run(catalog, "DELETE FROM snapshots WHERE id = $1", "s", id);
}

/* Inside a transaction, once the share has a row. */
static bool save(struct call *call, const struct change *change, struct error *err)
{
    struct catalog *catalog = call->catalog;
    catalog_run(catalog,
                "UPDATE shares SET access = $2, visibility = $3, update_mode = $4,"
                "  include_pattern = $5, source_id = $6, updated_at = $7, revision = revision + 1 "
                "WHERE id = $1",
                "isssjiI", &change->id, change->access, change->visibility, change->update,
                change->pattern, &change->source_id, clock_wall());
    if (!is_manual(change))
        delete_snapshot(catalog, change->id.text);
    else if (change->recaptures)
        record_save(catalog, &(struct record){.id = change->id,
                                              .database_id = change->database_id,
                                              .kind = SNAPSHOT_SHARE,
                                              .snapshot = change->draft.base});
    if (has_new_source(change))
        delete_snapshot(catalog, field_text(change->old, "source_id"));
    if (needs_filtering(change) && !draft_install(catalog, &change->draft, &change->source_id, err))
        return false;
    call->result =
        share_describe(catalog, catalog_row(catalog, "SELECT * FROM share_details WHERE id = $1",
                                            "i", &change->id));
    return true;
}

static void change_clear(struct call *call, struct change *change)
{
    draft_discard(call->catalog, &change->draft);
    json_decref(change->pattern);
}

static void delete_share(struct catalog *catalog, const json_t *share)
{
    catalog_run(catalog, "DELETE FROM shares WHERE id = $1", "s", field_text(share, "id"));
    delete_snapshot(catalog, field_text(share, "id"));
    delete_snapshot(catalog, field_text(share, "source_id"));
}

static void insert_share(struct call *call, const struct change *change, const char *name,
                         const char *database)
{
    struct id token = id_new();
    struct buffer url = {0};
    buffer_add_text(&url, SHARE_URL_PREFIX);
    url_encode(&url, database);
    buffer_printf(&url, "/%s", token.text);
    catalog_run(call->catalog,
                "INSERT INTO shares (id, source_id, token, url, owner_id, database_id, name,"
                "  created_at, updated_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8)",
                "iiisiisI", &change->id, &change->source_id, &token, buffer_text(&url),
                &call->scope->account_id, &change->database_id, name, clock_wall());
    buffer_free(&url);
}

/* Finds the share that holds the name and is to be replaced, if any. One that is to stay becomes
 * the call's result. */
static bool make_room(struct call *call, const char *name, const json_t **replaced,
                      struct error *err)
{
    *replaced = find_named(call, &call->scope->account_id, name, err);
    if (!*replaced)
        return error_is(err, SQLSTATE_UNDEFINED_OBJECT);
    if (field_flag(call->arguments, "if_not_exists"))
        call->result = share_describe(call->catalog, *replaced);
    return call->result || field_flag(call->arguments, "replace") ||
           error_set(err, SQLSTATE_DUPLICATE_OBJECT, "share \"%s\" already exists", name);
}

static bool create(struct call *call, struct change *change, const char *name, const char *database,
                   struct error *err)
{
    const json_t *replaced;
    if (!read_options(call, change, err) || !make_room(call, name, &replaced, err))
        return false;
    if (call->result)
        return true;
    if (!prepare(call, change, err))
        return false;

    catalog_begin(call->catalog);
    if (!sources_find_id(call->catalog, call->scope, &change->database_id, err) ||
        !make_room(call, name, &replaced, err))
        return false;
    if (call->result)
        return true;
    const json_t *consumers = consumers_of(call, replaced);
    if (replaced)
        delete_share(call->catalog, replaced);
    insert_share(call, change, name, database);
    return save(call, change, err) && commit(call, replaced, consumers, err);
}

bool shares_create(struct call *call, struct error *err)
{
    const char *name = NULL;
    const char *database = NULL;
    const char *current = "";
    const char *text;
    json_t *any;
    int flag;
    if (!call_unpack(call, err, "{s?s, s?s, s?s, s?s, s?s, s?s, s?o, s?b, s?b !}", "name", &name,
                     "database", &database, "current_database", &current, "access", &text,
                     "visibility", &text, "update", &text, "include_pattern", &any, "replace",
                     &flag, "if_not_exists", &flag))
        return false;
    const json_t *source = sources_find_own(call, database ? database : current, err);
    database = field_text(source, "alias");
    name = name ? name : database;
    if (!source || !check_name("share", name, err))
        return false;

    struct change change = {.id = id_new(), .database_id = field_id(source, "database_id")};
    bool ok = create(call, &change, name, database, err);
    change_clear(call, &change);
    return ok;
}

static bool check_writers(struct call *call, const struct change *change, struct error *err)
{
    if ((!is_manual(change) && !change->pattern) ||
        !catalog_row(call->catalog,
                     "SELECT 1 FROM share_grants WHERE share_id = $1 AND privilege = 'write'", "i",
                     &change->id))
        return true;
    error_set(err, SQLSTATE_DEPENDENT_OBJECTS,
              "cannot make share \"%s\" manual or filtered while it has write grants",
              field_text(change->old, "name"));
    return error_hint(err, "Use REVOKE WRITE first.");
}

/* Leaves the call without a result if the share has changed since it was read. */
static bool try_change(struct call *call, struct change *change, bool recaptures, struct error *err)
{
    if (!read_options(call, change, err))
        return false;
    change->recaptures |= recaptures;
    if (!prepare(call, change, err))
        return false;

    catalog_begin(call->catalog);
    if (!catalog_row(
            call->catalog, "SELECT 1 FROM shares WHERE id = $1 AND revision = $2 AND owner_id = $3",
            "iIi", &change->id, field_integer(change->old, "revision"), &call->scope->account_id))
        return catalog_ok(call->catalog, err);
    return check_writers(call, change, err) && save(call, change, err) &&
           shares_commit(call, change->old, err);
}

static bool change_share(struct call *call, bool recaptures, struct error *err)
{
    bool ok = true;
    while (ok && !call->result) {
        const json_t *share = shares_find(call, AS_OWNER, err);
        if (!share)
            return error_is(err, SQLSTATE_UNDEFINED_OBJECT) &&
                   field_flag(call->arguments, "if_exists");
        struct change change = {
            .old = share,
            .id = field_id(share, "id"),
            .database_id = field_id(share, "database_id"),
        };
        ok = try_change(call, &change, recaptures, err);
        change_clear(call, &change);
    }
    return ok;
}

bool shares_alter(struct call *call, struct error *err)
{
    const char *text;
    json_t *any;
    int flag;
    return call_unpack(call, err, "{s:s, s?s, s?s, s?s, s?s, s?s, s?o, s?b, s?b !}", "name", &text,
                       "owner", &text, "current_database", &text, "access", &text, "visibility",
                       &text, "update", &text, "include_pattern", &any, "reset_pattern", &flag,
                       "if_exists", &flag) &&
           change_share(call, false, err);
}

bool shares_update(struct call *call, struct error *err)
{
    const char *text;
    return call_unpack(call, err, "{s:s, s?s, s?s !}", "name", &text, "owner", &text,
                       "current_database", &text) &&
           change_share(call, true, err);
}

bool shares_drop(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *share = shares_find(call, AS_OWNER_OR_ADMIN, err);
    if (!share)
        return error_is(err, SQLSTATE_UNDEFINED_OBJECT) && field_flag(call->arguments, "if_exists");
    const json_t *consumers = consumers_of(call, share);
    delete_share(call->catalog, share);
    return commit(call, share, consumers, err);
}

bool shares_get_policy(struct call *call, struct error *err UNUSED)
{
    call->result = json_pack("{s:b}", "allow_unrestricted", allows_unrestricted(call));
    return true;
}

bool shares_set_policy(struct call *call, struct error *err)
{
    int allowed;
    if (!call_unpack(call, err, "{s:b !}", "allow_unrestricted", &allowed))
        return false;
    const char *organization_id = field_text(call->account, "organization_id");
    catalog_run(call->catalog, "UPDATE organizations SET forbids_unrestricted = $2 WHERE id = $1",
                "sb", organization_id, !allowed);

    const json_t *affected = catalog_rows(
        call->catalog,
        "SELECT * FROM share_details WHERE organization_id = $1 AND access = 'UNRESTRICTED'", "s",
        organization_id);
    size_t i;
    const json_t *share;
    json_array_foreach (affected, i, share)
        enforce(call, share, consumers_of(call, share));
    return shares_get_policy(call, err);
}
