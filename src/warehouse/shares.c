#include "warehouse/shares.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "net/url.h"
#include "warehouse/sources.h"

struct share_options {
    const char *access;
    const char *visibility;
    const char *update;
};

json_t *shares_find_url(struct call *call, const char *url, struct error *err)
{
    const char *path = text_after(url, SHARE_URL_PREFIX);
    const char *slash = path ? strrchr(path, '/') : NULL;
    json_t *share = catalog_row(call->catalog,
                                "SELECT shares.*, databases.name AS database_name FROM shares "
                                "JOIN share_readers ON share_id = shares.id "
                                "JOIN databases ON databases.id = database_id "
                                "WHERE token = $1 AND account_id = $2",
                                "si", slash ? slash + 1 : NULL, &call->scope->account_id);
    if (!share) {
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no share at that URL");
        error_hint(err, "It may have been dropped, or not be shared with you.");
    }
    return share;
}

/* One of the caller's shares, if the caller's scope has its database. */
static json_t *find_own(struct call *call, const char *name, struct error *err)
{
    json_t *share = catalog_row(
        call->catalog, "SELECT * FROM shares WHERE owner_id = $1 AND lower(name) = lower($2)", "is",
        &call->scope->account_id, name);
    struct id database_id = field_id(share, "database_id");
    if (!share)
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "share \"%s\" does not exist", name);
    else if (!sources_find_id(call->catalog, call->scope, &database_id, err))
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "permission denied: share \"%s\" is outside the token's scope", name);
    else
        return share;
    return NULL;
}

static bool return_url(struct call *call, const char *url)
{
    call->result = json_pack("[{s:s}]", "share_url", url);
    return true;
}

static bool read_choice(const json_t *arguments, const char *key, const char *const *choices,
                        const char **chosen, struct error *err)
{
    const char *given = field_text_or(arguments, key, choices[0]);
    for (; *choices; choices++) {
        if (strcasecmp(given, *choices) == 0) {
            *chosen = *choices;
            return true;
        }
    }
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value for %s: \"%s\"", key,
                     given);
}

static bool read_options(const json_t *arguments, struct share_options *options, struct error *err)
{
    static const char *const access[] = {"ORGANIZATION", "RESTRICTED", "UNRESTRICTED", NULL};
    static const char *const visibility[] = {"DISCOVERABLE", "HIDDEN", NULL};
    static const char *const update[] = {"AUTOMATIC", "MANUAL", NULL};
    if (!read_choice(arguments, "access", access, &options->access, err) ||
        !read_choice(arguments, "visibility", visibility, &options->visibility, err) ||
        !read_choice(arguments, "update", update, &options->update, err))
        return false;
    if (text_equal(options->access, "UNRESTRICTED"))
        options->visibility = "HIDDEN";
    return true;
}

/* What a manual share would show if it were updated now. */
static bool capture(struct call *call, struct id share_id, struct id database_id,
                    struct record *record, struct error *err)
{
    *record = (struct record){.id = share_id, .database_id = database_id, .kind = SNAPSHOT_SHARE};
    return head_read(call->warehouse->heads, call->catalog, &database_id, 0, &record->snapshot,
                     NULL, err);
}

static void delete_share(struct catalog *catalog, const json_t *share)
{
    catalog_run(catalog, "DELETE FROM shares WHERE id = $1", "s", field_text(share, "id"));
    catalog_run(catalog, "DELETE FROM snapshots WHERE id = $1", "s", field_text(share, "id"));
}

static bool commit_deletion(struct call *call, const json_t *share, struct error *err)
{
    if (!catalog_commit(call->catalog, err))
        return false;
    struct id database_id = field_id(share, "database_id");
    if (share)
        sources_revoke(call, &database_id);
    return true;
}

static void insert_share(struct call *call, const char *name, const char *database,
                         const struct share_options *options, const struct record *shown)
{
    struct id token = id_new();
    struct buffer url = {0};
    buffer_add_text(&url, SHARE_URL_PREFIX);
    url_encode(&url, database);
    buffer_printf(&url, "/%s", token.text);

    catalog_run(call->catalog,
                "INSERT INTO shares (id, token, url, owner_id, database_id, name, access,"
                "  visibility, update_mode, created_at, updated_at) "
                "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10)",
                "iisiissssI", &shown->id, &token, buffer_text(&url), &call->scope->account_id,
                &shown->database_id, name, options->access, options->visibility, options->update,
                clock_wall());
    if (text_equal(options->update, "MANUAL"))
        record_save(call->catalog, shown);
    return_url(call, buffer_text(&url));
    buffer_free(&url);
}

bool shares_create(struct call *call, struct error *err)
{
    const json_t *arguments = call->arguments;
    const char *current = field_text_or(arguments, "current_database", "");
    const json_t *source =
        sources_find_own(call, field_text_or(arguments, "database", current), err);
    const char *database = field_text(source, "alias");
    const char *name = field_text_or(arguments, "name", database);
    struct share_options options;
    struct record shown;
    if (!source || !check_name("share", name, err) || !read_options(arguments, &options, err) ||
        !capture(call, id_new(), field_id(source, "database_id"), &shown, err))
        return false;

    catalog_begin(call->catalog);
    if (!sources_find_id(call->catalog, call->scope, &shown.database_id, err))
        return false;
    const json_t *existing = find_own(call, name, err);
    if (!existing && !error_is(err, SQLSTATE_UNDEFINED_OBJECT))
        return false;
    if (existing && field_flag(arguments, "if_not_exists"))
        return return_url(call, field_text(existing, "url"));
    if (existing && !field_flag(arguments, "replace"))
        return error_set(err, SQLSTATE_DUPLICATE_OBJECT, "share \"%s\" already exists", name);
    if (existing)
        delete_share(call->catalog, existing);
    insert_share(call, name, database, &options, &shown);
    return commit_deletion(call, existing, err);
}

bool shares_update(struct call *call, struct error *err)
{
    const char *name = field_text_or(call->arguments, "name", "");
    const json_t *share = find_own(call, name, err);
    struct record shown;
    if (!share ||
        !capture(call, field_id(share, "id"), field_id(share, "database_id"), &shown, err))
        return false;

    catalog_begin(call->catalog);
    size_t updated = catalog_run(call->catalog, "UPDATE shares SET updated_at = $2 WHERE id = $1",
                                 "iI", &shown.id, clock_wall());
    if (updated && text_equal(field_text(share, "update_mode"), "MANUAL"))
        record_save(call->catalog, &shown);
    return catalog_commit(call->catalog, err) && return_url(call, field_text(share, "url"));
}

bool shares_drop(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *share = find_own(call, field_text_or(call->arguments, "name", ""), err);
    if (!share)
        return error_is(err, SQLSTATE_UNDEFINED_OBJECT) && field_flag(call->arguments, "if_exists");
    delete_share(call->catalog, share);
    return commit_deletion(call, share, err);
}
