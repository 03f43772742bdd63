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
