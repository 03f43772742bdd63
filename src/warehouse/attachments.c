#include "warehouse/attachments.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "warehouse/accounts.h"
#include "warehouse/shares.h"
#include "warehouse/sources.h"

/* ATTACH 'md:' and ATTACH 'md:name' ask for what is attached already. */
static bool attach_own(struct call *call, const char *path, struct error *err)
{
    if (field_is_set(call->arguments, "alias"))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "only a share can have an alias");
    char *name = text_format("%.*s", (int)strcspn(path, "?"), path);
    bool ok = !*name || sources_find(call->catalog, call->scope, name, err);
    free(name);
    return ok;
}

/* Runs `operation` as the account that `username` names. */
static bool act_for(struct call *call, bool (*operation)(struct call *, struct error *),
                    struct error *err)
{
    const char *username = field_text(call->arguments, "username");
    if (!username || strcasecmp(username, field_text(call->account, "name")) == 0)
        return operation(call, err);
    if (!shares_may_oversee(call))
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: only an admin can manage another's attachments");
    struct call theirs = *call;
    if (!(theirs.account = accounts_find(call, username, err)))
        return false;
    struct scope scope = {.account_id = field_id(theirs.account, "id")};
    theirs.scope = &scope;
    bool ok = operation(&theirs, err);
    call->result = theirs.result;
    return ok;
}

/* A scope is a list of names. A token that could change what they stand for could read anything. */
static bool may_change_attachments(const struct call *call, struct error *err)
{
    if (call->scope->read_scaling)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: a read-scaling token cannot attach a share");
    return !call->scope->databases ||
           error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                     "permission denied: a scoped token, or attach_mode=single, cannot attach or "
                     "detach a share");
}

static json_t *describe(const json_t *source)
{
    return json_pack("{s:s?, s:s?, s:b}", "alias", field_text(source, "alias"), "url",
                     field_text(source, "url"), "writable", field_flag(source, "may_write"));
}

static bool attach_share(struct call *call, const char *url, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *share = shares_find_url(call, url, err);
    if (!share)
        return false;
    const char *alias = field_text_or(call->arguments, "alias", field_text(share, "database_name"));
    const json_t *source = sources_find(call->catalog, call->scope, alias, err);
    if (source && field_flag(call->arguments, "if_not_exists")) {
        call->result = describe(source);
        return true;
    }
    if (!may_change_attachments(call, err))
        return false;
    if (!sources_check_new_alias(call, alias, err))
        return error_hint(err, "Attach the share under another name, with AS.");

    catalog_run(call->catalog,
                "INSERT INTO attachments (account_id, alias, share_id) VALUES ($1, $2, $3)", "iss",
                &call->scope->account_id, alias, field_text(share, "id"));
    call->result = describe(sources_find(call->catalog, call->scope, alias, err));
    if (!catalog_commit(call->catalog, err))
        return false;
    sources_announce(call, &call->scope->account_id);
    return true;
}

static bool attach(struct call *call, struct error *err)
{
    const char *url;
    const char *text;
    int flag;
    if (!call_unpack(call, err, "{s:s, s?s, s?s, s?b !}", "url", &url, "alias", &text, "username",
                     &text, "if_not_exists", &flag))
        return false;
    if (text_after(url, SHARE_URL_PREFIX))
        return attach_share(call, url, err);
    if (text_after(url, "md:"))
        return attach_own(call, url + strlen("md:"), err);
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
              "permission denied: only a share URL can be attached");
    return error_hint(err, "Use CREATE DATABASE for a new database.");
}

bool attachments_attach(struct call *call, struct error *err)
{
    return act_for(call, attach, err);
}

static bool detach(struct call *call, struct error *err)
{
    if (!may_change_attachments(call, err))
        return false;
    const char *alias = field_text_or(call->arguments, "name", "");
    catalog_begin(call->catalog);
    const json_t *source = sources_find(call->catalog, call->scope, alias, err);
    if (field_flag(source, "is_owner")) {
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "database \"%s\" is not an attached share",
                  alias);
        return error_hint(err, "Your own databases are always attached. DROP DATABASE removes one, "
                               "and attach_mode=single hides the others from a session.");
    }
    /* One that has been revoked is no source, but would come back with a new grant. */
    if (!catalog_run(call->catalog,
                     "DELETE FROM attachments WHERE account_id = $1 AND lower(alias) = lower($2)",
                     "is", &call->scope->account_id, alias))
        return field_flag(call->arguments, "if_exists");
    if (!catalog_commit(call->catalog, err))
        return false;

    struct id database_id = field_id(source, "database_id");
    sources_announce(call, &call->scope->account_id);
    sources_revoke(call, &database_id);
    return true;
}

bool attachments_detach(struct call *call, struct error *err)
{
    return act_for(call, detach, err);
}

static bool list(struct call *call, struct error *err UNUSED)
{
    json_auto_t *sources = sources_list(call->catalog, call->scope);
    call->result = json_array();
    size_t i;
    const json_t *source;
    json_array_foreach (sources, i, source) {
        if (!field_flag(source, "is_owner"))
            json_array_append_new(call->result, describe(source));
    }
    return true;
}

bool attachments_list(struct call *call, struct error *err)
{
    return act_for(call, list, err);
}

bool attachments_list_all(struct call *call, struct error *err UNUSED)
{
    json_auto_t *sources = sources_list(call->catalog, call->scope);
    call->result = json_array();
    size_t i;
    const json_t *source;
    json_array_foreach (sources, i, source) {
        const char *alias = field_text(source, "alias");
        bool own = field_flag(source, "is_owner");
        json_array_append_new(call->result,
                              json_pack("{s:s, s:b, s:s, s:s+}", "alias", alias, "is_attached",
                                        true, "type", own ? "motherduck" : "motherduck share",
                                        "fully_qualified_name", own ? "md:" : "",
                                        own ? alias : field_text(source, "url")));
    }
    return true;
}
