#include "api/routes.h"

#include <stdlib.h>

#include "base/text.h"
#include "net/url.h"

#define OPERATION(name) &operation_endpoint, name

static const struct route routes[] = {
    {"POST", "/v1/organizations", OPERATION("create_organization")},
    {"POST", "/v1/users", OPERATION("create_user")},
    {"POST", "/v1/users/{username}/tokens", OPERATION("create_token")},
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

    {"POST", "/v1/uploads", &upload_endpoint, NULL},
};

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

const struct route *routes_find(const char *method, const char *path, json_t **arguments,
                                bool *path_exists)
{
    *arguments = json_object();
    *path_exists = false;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        json_object_clear(*arguments);
        if (!match_path(route->path, path, *arguments))
            continue;
        if (text_equal(route->method, method))
            return route;
        *path_exists = true;
    }
    return NULL;
}
