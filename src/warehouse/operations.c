/* Every operation, and who may run it. */
#include "base/text.h"
#include "warehouse/accounts.h"
#include "warehouse/attachments.h"
#include "warehouse/databases.h"
#include "warehouse/grants.h"
#include "warehouse/instances.h"
#include "warehouse/organizations.h"
#include "warehouse/share_lists.h"
#include "warehouse/shares.h"
#include "warehouse/snapshots.h"
#include "warehouse/storage.h"
#include "warehouse/tokens.h"

/* What a token must be. Each level includes the ones before it. */
enum token_need {
    ANY_TOKEN,
    READ_WRITE,
    UNRESTRICTED, /* has no scope or limits, and is in the caller's hand: a duckling has none */
};

static const struct operation {
    const char *name;
    bool (*run)(struct call *call, struct error *err);
    enum role role;
    enum token_need token;
} operations[] = {
    {"create_organization", organizations_create, ROLE_OPERATOR, UNRESTRICTED},
    {"create_user", accounts_create, ROLE_BUILDER, UNRESTRICTED},
    {"create_token", tokens_create, ROLE_EXPLORER, UNRESTRICTED},

    {"create_database", databases_create, ROLE_BUILDER, READ_WRITE},
    {"overwrite_database", databases_overwrite, ROLE_BUILDER, READ_WRITE},
    {"restore_database", databases_restore, ROLE_BUILDER, READ_WRITE},
    {"set_retention", databases_set_retention, ROLE_BUILDER, READ_WRITE},
    {"drop_database", databases_drop, ROLE_BUILDER, READ_WRITE},
    {"undrop_database", databases_undrop, ROLE_BUILDER, READ_WRITE},
    {"list_databases", databases_list, ROLE_EXPLORER, ANY_TOKEN},
    {"create_snapshot", snapshots_create, ROLE_BUILDER, READ_WRITE},
    {"drop_snapshot", snapshots_drop, ROLE_BUILDER, READ_WRITE},
    {"list_database_snapshots", snapshots_list, ROLE_EXPLORER, ANY_TOKEN},
    {"list_storage_info", storage_list, ROLE_EXPLORER, ANY_TOKEN},
    {"collect_garbage", storage_collect, ROLE_OPERATOR, UNRESTRICTED},

    {"create_share", shares_create, ROLE_BUILDER, READ_WRITE},
    {"alter_share", shares_alter, ROLE_BUILDER, READ_WRITE},
    {"update_share", shares_update, ROLE_BUILDER, READ_WRITE},
    {"drop_share", shares_drop, ROLE_EXPLORER, READ_WRITE},
    {"describe_share", share_lists_describe, ROLE_EXPLORER, ANY_TOKEN},
    {"list_owned_shares", share_lists_owned, ROLE_EXPLORER, ANY_TOKEN},
    {"list_shared_with_me", share_lists_offered, ROLE_EXPLORER, ANY_TOKEN},
    {"list_organization_shares", share_lists_organization, ROLE_ADMIN, UNRESTRICTED},
    {"get_share_policy", shares_get_policy, ROLE_EXPLORER, ANY_TOKEN},
    {"set_share_policy", shares_set_policy, ROLE_ADMIN, UNRESTRICTED},
    {"grant_share", grants_add, ROLE_BUILDER, READ_WRITE},
    {"revoke_share", grants_remove, ROLE_EXPLORER, READ_WRITE},
    {"show_share_grants", grants_show, ROLE_EXPLORER, ANY_TOKEN},

    {"list_all_databases", attachments_list_all, ROLE_EXPLORER, ANY_TOKEN},
    {"list_attachments", attachments_list, ROLE_EXPLORER, ANY_TOKEN},
    {"attach", attachments_attach, ROLE_EXPLORER, ANY_TOKEN},
    {"detach", attachments_detach, ROLE_EXPLORER, READ_WRITE},

    {"shut_down", instances_shut_down, ROLE_EXPLORER, READ_WRITE},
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

static bool authorize(const struct operation *operation, const struct principal *who,
                      const json_t *account, struct error *err)
{
    if (!account)
        return error_set(err, SQLSTATE_INVALID_PASSWORD, "the account no longer exists");
    if (operation->token >= READ_WRITE && who->scope.read_scaling)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: a read-scaling token can only read");
    if (operation->token >= UNRESTRICTED &&
        (who->scope.databases || who->limits || who->is_duckling))
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: the token is scoped or limited");
    if (role_of(account) < operation->role)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for role \"%s\"",
                         field_text(account, "role"));
    return true;
}

json_t *warehouse_run(struct warehouse *warehouse, const struct principal *who, const char *name,
                      json_t *arguments, struct error *err)
{
    const struct operation *operation = find_operation(name, err);
    if (!operation)
        return NULL;

    struct call call = {.warehouse = warehouse, .scope = &who->scope, .arguments = arguments};
    call.catalog = catalog_borrow(warehouse->catalogs);
    call.account = catalog_row(call.catalog, "SELECT * FROM accounts WHERE id = $1", "i",
                               &who->scope.account_id);
    bool ok = authorize(operation, who, call.account, err) && operation->run(&call, err);
    ok = catalog_ok(call.catalog, err) && ok;
    catalog_return(call.catalog);
    if (ok && operation->token >= READ_WRITE)
        warehouse->version++;

    if (ok)
        return call.result ? call.result : json_object();
    json_decref(call.result);
    return NULL;
}

uint64_t warehouse_version(const struct warehouse *warehouse)
{
    return warehouse->version;
}
