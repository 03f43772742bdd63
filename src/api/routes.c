/* To add a route, add a row here and an entry to contract.json (see contract.h), from which
 * /v1/openapi.json is made. Most routes just run an operation of warehouse/operations.c. */
#include "api/routes.h"

#include <stdlib.h>

#include "api/console.h"
#include "base/text.h"
#include "net/url.h"

#define OPERATION(name) &operation_endpoint, name
#define SYNC(name)      &sync_endpoint, name
#define PUBLIC(name)    &public_operation_endpoint, name

static const struct route routes[] = {
    {"GET", "/", &console_file_endpoint, NULL},
    {"GET", "/console/{file}", &console_file_endpoint, NULL},
    {"GET", "/v1/server", &server_facts_endpoint, NULL},
    {"POST", "/v1/session/signup", &sign_in_endpoint, "signup"},
    {"POST", "/v1/session/password", &sign_in_endpoint, "password_login"},
    {"POST", "/v1/session/link", &sign_in_endpoint, "link_login"},
    {"POST", "/v1/session/token", &token_sign_in_endpoint, NULL},
    {"DELETE", "/v1/session", &sign_out_endpoint, NULL},

    {"GET", "/healthz", &health_endpoint, NULL},
    {"GET", "/readyz", PUBLIC("check_health")},
    {"GET", "/metrics", &metrics_endpoint, NULL},
    {"GET", "/v1/openapi.json", &openapi_endpoint, NULL},

    {"POST", "/v1/signup", PUBLIC("signup")},
    {"POST", "/v1/login", PUBLIC("password_login")},
    {"POST", "/v1/logout", OPERATION("logout")},
    {"GET", "/v1/me", OPERATION("get_me")},

    {"GET", "/v1/organizations", OPERATION("list_organizations")},
    {"POST", "/v1/organizations", OPERATION("create_organization")},
    {"GET", "/v1/audit_log", OPERATION("page_audit_log")},
    {"GET", "/v1/invites", OPERATION("list_invites")},
    {"POST", "/v1/invites", OPERATION("create_invite")},
    {"DELETE", "/v1/invites/{id}", OPERATION("delete_invite")},

    {"GET", "/v1/users", OPERATION("list_users")},
    {"POST", "/v1/users", OPERATION("create_user")},
    {"GET", "/v1/users/{username}", OPERATION("get_user")},
    {"PATCH", "/v1/users/{username}", OPERATION("update_user")},
    {"PUT", "/v1/users/{username}/password", OPERATION("set_password")},
    {"POST", "/v1/users/{username}/suspend", OPERATION("suspend_user")},
    {"POST", "/v1/users/{username}/resume", OPERATION("resume_user")},
    {"POST", "/v1/users/{username}/transfer", OPERATION("transfer_user")},
    {"DELETE", "/v1/users/{username}", OPERATION("delete_user")},
    {"GET", "/v1/deleted_users", OPERATION("list_deleted_users")},
    {"POST", "/v1/deleted_users/{id}/recover", OPERATION("recover_user")},

    {"GET", "/v1/users/{username}/tokens", OPERATION("list_tokens")},
    {"POST", "/v1/users/{username}/tokens", OPERATION("create_token")},
    {"DELETE", "/v1/users/{username}/tokens/{id}", OPERATION("delete_token")},
    {"POST", "/v1/tokens/short-lived", OPERATION("create_short_lived_token")},

    {"GET", "/v1/roles", OPERATION("list_roles")},
    {"POST", "/v1/roles", OPERATION("create_role")},
    {"DELETE", "/v1/roles/{name}", OPERATION("drop_role")},
    {"GET", "/v1/roles/{role}/members", OPERATION("list_role_members")},
    {"PUT", "/v1/roles/{role}/members/{username}", OPERATION("grant_role")},
    {"DELETE", "/v1/roles/{role}/members/{username}", OPERATION("revoke_role")},

    {"GET", "/v1/users/{username}/instances", OPERATION("get_instances")},
    {"PUT", "/v1/users/{username}/instances", OPERATION("set_instances")},
    {"GET", "/v1/active_accounts", OPERATION("list_active_accounts")},
    {"GET", "/v1/nodes", OPERATION("list_nodes")},
    {"GET", "/v1/queries", OPERATION("page_queries")},
    {"GET", "/v1/queries/running", OPERATION("list_running_queries")},
    {"POST", "/v1/queries/{id}/cancel", OPERATION("cancel_query")},
    {"GET", "/v1/usage", &usage_endpoint, "get_usage"},

    {"GET", "/v1/databases", OPERATION("list_databases")},
    {"POST", "/v1/databases", OPERATION("create_database")},
    {"PATCH", "/v1/databases/{name}", OPERATION("set_retention")},
    {"DELETE", "/v1/databases/{name}", OPERATION("drop_database")},
    {"POST", "/v1/databases/{name}/undrop", OPERATION("undrop_database")},
    {"POST", "/v1/databases/{name}/overwrite", OPERATION("overwrite_database")},
    {"POST", "/v1/databases/{name}/restore", OPERATION("restore_database")},
    {"GET", "/v1/databases/{database}/snapshots", OPERATION("list_database_snapshots")},
    {"POST", "/v1/databases/{database}/snapshots", OPERATION("create_snapshot")},
    {"DELETE", "/v1/databases/{database}/snapshots/{name}", OPERATION("drop_snapshot")},
    {"GET", "/v1/storage", OPERATION("list_storage_info")},
    {"POST", "/v1/gc", OPERATION("collect_garbage")},

    {"POST", "/v1/sql", &sql_endpoint, NULL},

    {"GET", "/v1/shares", OPERATION("list_owned_shares")},
    {"POST", "/v1/shares", OPERATION("create_share")},
    {"GET", "/v1/shares/{name}", OPERATION("describe_share")},
    {"PATCH", "/v1/shares/{name}", OPERATION("alter_share")},
    {"DELETE", "/v1/shares/{name}", OPERATION("drop_share")},
    {"POST", "/v1/shares/{name}/update", OPERATION("update_share")},
    {"GET", "/v1/shares/{name}/grants", OPERATION("show_share_grants")},
    {"POST", "/v1/shares/{name}/grant", OPERATION("grant_share")},
    {"POST", "/v1/shares/{name}/revoke", OPERATION("revoke_share")},
    {"GET", "/v1/shared_with_me", OPERATION("list_shared_with_me")},
    {"GET", "/v1/organization/shares", OPERATION("list_organization_shares")},
    {"GET", "/v1/organization/share_policy", OPERATION("get_share_policy")},
    {"PUT", "/v1/organization/share_policy", OPERATION("set_share_policy")},
    {"DELETE", "/v1/users/{owner}/shares/{name}", OPERATION("drop_share")},
    {"GET", "/v1/users/{owner}/shares/{name}/grants", OPERATION("show_share_grants")},
    {"POST", "/v1/users/{owner}/shares/{name}/revoke", OPERATION("revoke_share")},
    {"GET", "/v1/users/{username}/attachments", OPERATION("list_attachments")},
    {"POST", "/v1/users/{username}/attachments", OPERATION("attach")},
    {"DELETE", "/v1/users/{username}/attachments/{name}", OPERATION("detach")},

    {"GET", "/v1/connections", SYNC("list_syncs")},
    {"POST", "/v1/connections", SYNC("create_sync")},
    {"GET", "/v1/connections/{id}", SYNC("get_sync")},
    {"PATCH", "/v1/connections/{id}", SYNC("update_sync")},
    {"DELETE", "/v1/connections/{id}", SYNC("delete_sync")},
    {"POST", "/v1/connections/{id}/force_update", SYNC("force_sync")},
    {"GET", "/v1/connections/{id}/logs", SYNC("list_sync_runs")},
    {"GET", "/v1/datasets", SYNC("list_syncs")},
    {"POST", "/v1/datasets", SYNC("create_sync")},
    {"GET", "/v1/datasets/{id}", SYNC("get_sync")},
    {"PATCH", "/v1/datasets/{id}", SYNC("update_sync")},
    {"DELETE", "/v1/datasets/{id}", SYNC("delete_sync")},
    {"POST", "/v1/datasets/{id}/force_update", SYNC("force_sync")},
    {"GET", "/v1/datasets/{id}/logs", SYNC("list_sync_runs")},
    {"POST", "/v1/datasets/{id}/archive", SYNC("archive_sync")},
    {"POST", "/v1/datasets/{id}/unarchive", SYNC("unarchive_sync")},
    {"GET", "/v1/targets", SYNC("list_syncs")},
    {"POST", "/v1/targets", SYNC("create_sync")},
    {"GET", "/v1/targets/{id}", SYNC("get_sync")},
    {"PATCH", "/v1/targets/{id}", SYNC("update_sync")},
    {"DELETE", "/v1/targets/{id}", SYNC("delete_sync")},
    {"POST", "/v1/targets/{id}/force_update", SYNC("force_sync")},
    {"GET", "/v1/targets/{id}/logs", SYNC("list_sync_runs")},
    {"POST", "/v1/targets/{id}/archive", SYNC("archive_sync")},
    {"POST", "/v1/targets/{id}/unarchive", SYNC("unarchive_sync")},

    {"GET", "/v1/endpoints", &endpoints_endpoint, NULL},
    {"POST", "/v1/uploads", &upload_endpoint, NULL},
    {"POST", "/v1/uploads/delete", OPERATION("delete_upload")},
    {"POST", "/v1/uploads/load", &load_endpoint, NULL},
    {"POST", "/v1/uploads/inspect", &inspect_endpoint, NULL},
    {"POST", "/v1/imports", OPERATION("import_database")},
    {"POST", "/v1/exports", &export_endpoint, "export_database"},
    {"GET", "/v1/exports/{id}/{file}", &download_endpoint, NULL},
    {"HEAD", "/v1/exports/{id}/{file}", &download_endpoint, NULL},
};

const struct route *routes_list(size_t *count)
{
    *count = COUNT_OF(routes);
    return routes;
}

static bool match_path(const char *pattern, const char *path, json_t *arguments)
{
    while (*pattern && *path) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        size_t key_length = strcspn(++pattern, "}");
        size_t value_length = strcspn(path, "/");
        char *value = url_decode(path, value_length);
        int status = json_object_setn_new(arguments, pattern, key_length, json_string(value));
        free(value);
        if (status != 0)
            return false;
        pattern += key_length + 1;
        path += value_length;
    }
    return !*pattern && !*path;
}

/* HEAD is served as GET is, unless it has a route of its own before that one. */
const struct route *routes_find(const char *method, const char *path, json_t **arguments,
                                struct buffer *allowed)
{
    *arguments = json_object();
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        json_object_clear(*arguments);
        /* Faraday's guide writes the paths of sync without a version. */
        bool is_bare = route->endpoint == &sync_endpoint && !text_after(path, "/v1/");
        if (!match_path(route->path + (is_bare ? strlen("/v1") : 0), path, *arguments))
            continue;
        if (text_equal(route->method, method) ||
            (text_equal(method, "HEAD") && text_equal(route->method, "GET")))
            return route;
        buffer_printf(allowed, "%s%s", allowed->length ? ", " : "", route->method);
    }
    return NULL;
}
