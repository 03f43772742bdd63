/* Every operation, and who may run it. */
#include "base/text.h"
#include "warehouse/accounts.h"
#include "warehouse/attachments.h"
#include "warehouse/audit.h"
#include "warehouse/billing.h"
#include "warehouse/databases.h"
#include "warehouse/departures.h"
#include "warehouse/exports.h"
#include "warehouse/grants.h"
#include "warehouse/health.h"
#include "warehouse/imports.h"
#include "warehouse/instances.h"
#include "warehouse/invites.h"
#include "warehouse/nodes.h"
#include "warehouse/organizations.h"
#include "warehouse/people.h"
#include "warehouse/queries.h"
#include "warehouse/roles.h"
#include "warehouse/share_lists.h"
#include "warehouse/shares.h"
#include "warehouse/snapshots.h"
#include "warehouse/storage.h"
#include "warehouse/syncs.h"
#include "warehouse/tokens.h"
#include "warehouse/uploads.h"

/* What a token must be. Each level includes the ones before it. */
enum token_need {
    NO_TOKEN,
    ANY_TOKEN,
    READ_WRITE,
    UNSCOPED,     /* sees all the account's databases */
    UNLIMITED,    /* has no limits and is not short-lived; a view cannot show that */
    UNRESTRICTED, /* is in the caller's hand: SQL cannot do this, nor a duckling that went wrong */
    LASTING,      /* never expires, or comes from a password */
};

/* What goes into the audit log. */
enum auditing {
    AUDITED, /* every call */
    QUIET,   /* only refusals */
};

static const struct operation {
    const char *name;
    bool (*run)(struct call *call, struct error *err);
    enum role role;
    enum token_need token;
    enum auditing auditing;
} operations[] = {
    {"check_health", health_check, ROLE_EXPLORER, NO_TOKEN, QUIET},
    {"sample_metrics", health_sample, ROLE_OPERATOR, ANY_TOKEN, QUIET},

    {"create_organization", organizations_create, ROLE_OPERATOR, LASTING, AUDITED},
    {"list_organizations", organizations_list, ROLE_OPERATOR, UNRESTRICTED, QUIET},
    {"list_audit_log", audit_list, ROLE_ADMIN, UNSCOPED, QUIET},
    {"page_audit_log", audit_page, ROLE_ADMIN, UNRESTRICTED, QUIET},

    {"create_invite", invites_create, ROLE_ADMIN, LASTING, AUDITED},
    {"list_invites", invites_list, ROLE_ADMIN, UNRESTRICTED, QUIET},
    {"delete_invite", invites_delete, ROLE_ADMIN, UNRESTRICTED, AUDITED},
    {"signup", people_sign_up, ROLE_EXPLORER, NO_TOKEN, AUDITED},
    {"password_login", people_log_in, ROLE_EXPLORER, NO_TOKEN, AUDITED},
    {"link_login", people_follow_link, ROLE_EXPLORER, NO_TOKEN, AUDITED},
    {"logout", people_log_out, ROLE_EXPLORER, ANY_TOKEN, AUDITED},
    {"set_password", people_set_password, ROLE_EXPLORER, LASTING, AUDITED},

    {"create_user", accounts_create, ROLE_BUILDER, UNRESTRICTED, AUDITED},
    {"list_users", accounts_list, ROLE_ADMIN, UNRESTRICTED, QUIET},
    {"get_user", accounts_get, ROLE_ADMIN, UNRESTRICTED, QUIET},
    {"get_me", accounts_get_own, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"update_user", accounts_update, ROLE_EXPLORER, UNRESTRICTED, AUDITED},
    {"suspend_user", departures_suspend, ROLE_ADMIN, UNRESTRICTED, AUDITED},
    {"resume_user", departures_resume, ROLE_ADMIN, UNRESTRICTED, AUDITED},
    {"transfer_user", departures_transfer, ROLE_ADMIN, UNRESTRICTED, AUDITED},
    {"delete_user", departures_delete, ROLE_ADMIN, UNRESTRICTED, AUDITED},
    {"list_deleted_users", departures_list_deleted, ROLE_ADMIN, UNRESTRICTED, QUIET},
    {"recover_user", departures_recover, ROLE_ADMIN, UNRESTRICTED, AUDITED},

    {"create_role", roles_create, ROLE_ADMIN, UNLIMITED, AUDITED},
    {"drop_role", roles_drop, ROLE_ADMIN, UNLIMITED, AUDITED},
    {"grant_role", roles_grant, ROLE_ADMIN, UNLIMITED, AUDITED},
    {"revoke_role", roles_revoke, ROLE_ADMIN, UNLIMITED, AUDITED},
    {"list_roles", roles_list, ROLE_EXPLORER, UNSCOPED, QUIET},
    {"list_role_members", roles_list_members, ROLE_BUILDER, UNSCOPED, QUIET},
    {"list_user_roles", roles_list_of_user, ROLE_EXPLORER, UNSCOPED, QUIET},

    {"create_token", tokens_create, ROLE_EXPLORER, UNRESTRICTED, AUDITED},
    {"create_short_lived_token", tokens_create_short_lived, ROLE_EXPLORER, UNRESTRICTED, AUDITED},
    {"list_tokens", tokens_list, ROLE_EXPLORER, UNRESTRICTED, QUIET},
    {"delete_token", tokens_delete, ROLE_EXPLORER, UNRESTRICTED, AUDITED},

    {"create_database", databases_create, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"overwrite_database", databases_overwrite, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"restore_database", databases_restore, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"set_retention", databases_set_retention, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"drop_database", databases_drop, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"undrop_database", databases_undrop, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"list_databases", databases_list, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"delete_upload", uploads_delete, ROLE_EXPLORER, READ_WRITE, QUIET},
    {"import_database", imports_create, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"export_database", exports_create, ROLE_EXPLORER, ANY_TOKEN, AUDITED},
    {"create_snapshot", snapshots_create, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"drop_snapshot", snapshots_drop, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"list_database_snapshots", snapshots_list, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"list_storage_info", storage_list, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"collect_garbage", storage_collect, ROLE_OPERATOR, UNRESTRICTED, AUDITED},

    {"create_share", shares_create, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"alter_share", shares_alter, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"update_share", shares_update, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"drop_share", shares_drop, ROLE_EXPLORER, READ_WRITE, AUDITED},
    {"describe_share", share_lists_describe, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"list_owned_shares", share_lists_owned, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"list_shared_with_me", share_lists_offered, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"list_organization_shares", share_lists_organization, ROLE_ADMIN, UNRESTRICTED, QUIET},
    {"get_share_policy", shares_get_policy, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"set_share_policy", shares_set_policy, ROLE_ADMIN, UNRESTRICTED, AUDITED},
    {"grant_share", grants_add, ROLE_BUILDER, READ_WRITE, AUDITED},
    {"revoke_share", grants_remove, ROLE_EXPLORER, READ_WRITE, AUDITED},
    {"show_share_grants", grants_show, ROLE_EXPLORER, ANY_TOKEN, QUIET},

    {"create_sync", syncs_create, ROLE_EXPLORER, READ_WRITE, AUDITED},
    {"list_syncs", syncs_list, ROLE_EXPLORER, READ_WRITE, QUIET},
    {"get_sync", syncs_get, ROLE_EXPLORER, READ_WRITE, QUIET},
    {"update_sync", syncs_update, ROLE_EXPLORER, READ_WRITE, AUDITED},
    {"delete_sync", syncs_delete, ROLE_EXPLORER, READ_WRITE, AUDITED},
    {"force_sync", syncs_force, ROLE_EXPLORER, READ_WRITE, AUDITED},
    {"archive_sync", syncs_archive, ROLE_EXPLORER, READ_WRITE, AUDITED},
    {"unarchive_sync", syncs_unarchive, ROLE_EXPLORER, READ_WRITE, AUDITED},
    {"list_sync_runs", syncs_list_runs, ROLE_EXPLORER, READ_WRITE, QUIET},

    {"list_all_databases", attachments_list_all, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"list_attachments", attachments_list, ROLE_EXPLORER, ANY_TOKEN, QUIET},
    {"attach", attachments_attach, ROLE_EXPLORER, ANY_TOKEN, AUDITED},
    {"detach", attachments_detach, ROLE_EXPLORER, READ_WRITE, AUDITED},

    {"list_query_history", queries_list, ROLE_EXPLORER, UNSCOPED, QUIET},
    {"page_queries", queries_page, ROLE_EXPLORER, UNRESTRICTED, QUIET},
    {"list_running_queries", queries_list_running, ROLE_EXPLORER, UNRESTRICTED, QUIET},
    {"cancel_query", queries_cancel, ROLE_EXPLORER, UNRESTRICTED, AUDITED},
    {"cancel_backend", queries_cancel_backend, ROLE_EXPLORER, UNSCOPED, AUDITED},
    {"list_compute_usage", billing_list_compute, ROLE_EXPLORER, UNSCOPED, QUIET},
    {"get_usage", billing_get_usage, ROLE_EXPLORER, UNRESTRICTED, QUIET},

    {"get_instances", instances_get, ROLE_EXPLORER, UNRESTRICTED, QUIET},
    {"set_instances", instances_set, ROLE_ADMIN, UNRESTRICTED, AUDITED},
    {"list_active_accounts", instances_list_active, ROLE_ADMIN, UNRESTRICTED, QUIET},
    {"list_nodes", nodes_list, ROLE_OPERATOR, UNRESTRICTED, QUIET},
    {"shut_down", instances_shut_down, ROLE_EXPLORER, READ_WRITE, AUDITED},
};

static const struct operation *find_operation(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (text_equal(operations[i].name, name))
            return &operations[i];
    }
    error_set(err, SQLSTATE_UNDEFINED_FUNCTION, "there is no operation \"%s\"", name);
    return NULL;
}

/* Why the caller's token does not meet `need`, or NULL. */
static const char *shortcoming(const struct call *call, const struct principal *who,
                               enum token_need need)
{
    if (need >= READ_WRITE && who->scope.read_scaling)
        return "a read-scaling token can only read";
    if (need >= UNSCOPED && who->scope.databases)
        return "the token is scoped to some databases";
    if (need >= UNLIMITED && field_is_set(call->token, "limits"))
        return "the token has limits";
    if (need >= UNLIMITED && field_is_set(call->token, "parent_id"))
        return "the token is short-lived";
    if ((need >= UNLIMITED && !call->token) || (need >= UNRESTRICTED && who->is_duckling))
        return "this cannot be done from a query";
    if (need >= LASTING && tokens_horizon(call))
        return "this needs a login, or a token that does not expire";
    return NULL;
}

/* Reads the account and the token afresh: a request may have taken minutes to arrive. */
static bool authorize(struct call *call, const struct operation *operation,
                      const struct principal *who, struct error *err)
{
    if (operation->token == NO_TOKEN)
        return true;
    call->account = catalog_row(call->catalog, "SELECT * FROM accounts WHERE id = $1", "i",
                                &who->scope.account_id);
    if (id_is_set(&who->token_id) &&
        !(call->token = catalog_row(call->catalog, "SELECT * FROM tokens WHERE id = $1", "i",
                                    &who->token_id)))
        return error_set(err, SQLSTATE_INVALID_PASSWORD, "the token has been deleted");
    if (!tokens_check_standing(call->account, call->token, err))
        return false;

    const char *reason = shortcoming(call, who, operation->token);
    if (reason)
        return deny(err, reason);
    if (role_of(call->account) >= operation->role)
        return true;
    if (operation->role == ROLE_OPERATOR)
        return deny(err, "only the server's operator can do this");
    return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for role \"%s\"",
                     field_text(call->account, "role"));
}

static void record(const struct call *call, const struct operation *operation, struct principal who,
                   const struct error *failure)
{
    if (operation->auditing == QUIET && !(failure && audit_is_refusal(failure)))
        return;
    principal_name(&who, call->account);
    audit_record(call->warehouse->audit,
                 &(struct audit_event){&who, operation->name, call->arguments,
                                       failure ? NULL : call->result, failure});
}

json_t *warehouse_run(struct warehouse *warehouse, const struct principal *who, const char *name,
                      json_t *arguments, struct error *err)
{
    const struct operation *operation = find_operation(name, err);
    if (!operation)
        return NULL;

    struct call call = {.warehouse = warehouse,
                        .catalog = catalog_borrow(warehouse->catalogs),
                        .who = who,
                        .scope = &who->scope,
                        .peer = who->peer.text,
                        .arguments = arguments};
    bool ok = authorize(&call, operation, who, err) && operation->run(&call, err);
    ok = catalog_ok(call.catalog, err) && ok;
    if (operation->auditing == AUDITED)
        ok = review_outcome(warehouse, ok, err);
    catalog_rollback(call.catalog);
    record(&call, operation, *who, ok ? NULL : err);
    catalog_return(call.catalog);
    if (ok && operation->token >= READ_WRITE && operation->auditing == AUDITED)
        warehouse_raise_version(warehouse);

    if (ok)
        return call.result ? call.result : json_object();
    json_decref(call.result);
    return NULL;
}
