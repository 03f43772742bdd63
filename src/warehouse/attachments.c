#include "warehouse/attachments.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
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

static bool attach_share(struct call *call, const char *url, struct error *err)
{
    if (call->scope->read_scaling)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: a read-scaling token cannot attach a share");
    catalog_begin(call->catalog);
    const json_t *share = shares_find_url(call, url, err);
    if (!share)
        return false;
    const char *alias = field_text_or(call->arguments, "alias", field_text(share, "database_name"));
    if (!sources_check_new_alias(call, alias, err)) {
        if (!error_is(err, SQLSTATE_DUPLICATE_DATABASE))
            return false;
        error_hint(err, "Attach the share under another name, with AS.");
        return field_flag(call->arguments, "if_not_exists");
    }

    catalog_run(call->catalog,
                "INSERT INTO attachments (account_id, alias, share_id) VALUES ($1, $2, $3)", "iss",
                &call->scope->account_id, alias, field_text(share, "id"));
    if (!catalog_commit(call->catalog, err))
        return false;
    sources_announce(call, &call->scope->account_id);
    return true;
}

bool attachments_attach(struct call *call, struct error *err)
{
    const char *url = field_text_or(call->arguments, "url", "");
    if (text_after(url, SHARE_URL_PREFIX))
        return attach_share(call, url, err);
    if (text_after(url, "md:"))
        return attach_own(call, url + strlen("md:"), err);
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
              "permission denied: only a share URL can be attached");
    return error_hint(err, "Use CREATE DATABASE for a new database.");
}

bool attachments_detach(struct call *call, struct error *err)
{
    const char *alias = field_text_or(call->arguments, "name", "");
    const json_t *source = sources_find(call->catalog, call->scope, alias, err);
    if (!source)
        return field_flag(call->arguments, "if_exists");
    if (field_flag(source, "is_owner")) {
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "database \"%s\" is not an attached share",
                  alias);
        return error_hint(err,
                          "Your own databases are always attached. DROP DATABASE removes one.");
    }

    catalog_run(call->catalog,
                "DELETE FROM attachments WHERE account_id = $1 AND lower(alias) = lower($2)", "is",
                &call->scope->account_id, alias);
    struct id database_id = field_id(source, "database_id");
    sources_announce(call, &call->scope->account_id);
    sources_revoke(call, &database_id);
    return true;
}

bool attachments_list(struct call *call, struct error *err UNUSED)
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
