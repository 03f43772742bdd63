/* brood share. */
#include "base/field.h"
#include "cli/admin/rest.h"
#include "cli/commands.h"

/* clang-format off */
#define SHARE_OPTIONS                                                                              \
    {"access", "organization|restricted|unrestricted", "who may attach it", 0},                    \
    {"visibility", "discoverable|hidden", "whether they find it without its URL", 0},              \
    {"update", "automatic|manual", "whether it follows every commit", 0},                          \
    {"include", "PATTERNS", "the only tables that it shows, as in 'main.orders, geo.*'", 0}

#define GRANT_OPTIONS                                                                              \
    {"role", NULL, "GRANTEE is a role, not a user", 0},                                            \
    {"write", NULL, "the right to write, not to read", 0},                                         \
    {"schema", "NAME", "the one schema that may be written", 0}
/* clang-format on */

static bool shape_grant(struct client *client UNUSED, json_t *fields, struct error *err UNUSED)
{
    json_object_set_new(fields, "grantees",
                        json_pack("[{s:s}]", field_flag(fields, "role") ? "role" : "user",
                                  field_text(fields, "grantee")));
    json_object_set_new(fields, "privilege",
                        json_string(field_flag(fields, "write") ? "write" : "read"));
    json_object_del(fields, "grantee");
    json_object_del(fields, "role");
    json_object_del(fields, "write");
    return true;
}

const struct command share_commands[] = {
    {"share list", NULL, "list your shares", .examples = "brood share list",
     REST("GET", "/v1/shares", .columns = "name source_db_name access visibility update")},
    {"share offered", NULL, "list the shares that you can attach",
     .examples = "brood share offered",
     REST("GET", "/v1/shared_with_me", .columns = "name owner url")},
    {"share show", "SHARE", "describe a share, with its URL", .examples = "brood share show shop",
     REST("GET", "/v1/shares/{name}",
          .columns = "name url owner source_db_name access visibility update include_pattern "
                     "created_ts updated_ts")},
    {"share create", "DB [SHARE]", "share a database, and print the URL",
     .description = "The share is named after the database unless SHARE is given. The first choice "
                    "of each option is its default.",
     .examples = "brood share create shop\n"
                 "brood share create shop monthly --access restricted --update manual",
     .options = OPTIONS(SHARE_OPTIONS, {"replace", NULL, "replace a share of that name", 0}),
     REST("POST", "/v1/shares", .sentence = "{share_url}")},
    {"share alter", "SHARE", "change a share's options, and keep its URL",
     .examples = "brood share alter shop --include 'main.orders'",
     .options = OPTIONS(SHARE_OPTIONS),
     REST("PATCH", "/v1/shares/{name}", .sentence = "Altered share {name}.")},
    {"share update", "SHARE", "publish the database's present state to a manual share",
     .examples = "brood share update monthly",
     REST("POST", "/v1/shares/{name}/update", .sentence = "Updated share {name}.")},
    {"share drop", "SHARE", "drop a share, and cut its readers off",
     .examples = "brood share drop monthly",
     REST("DELETE", "/v1/shares/{name}", .sentence = "Dropped share {name}.")},
    {"share grants", "SHARE", "list who may read or write a share",
     .examples = "brood share grants monthly",
     REST("GET", "/v1/shares/{name}/grants",
          .columns = "grantee_name grantee_type privilege schema_name granted_at")},
    {"share grant", "SHARE GRANTEE", "let a user or a role read or write a share",
     .examples = "brood share grant monthly ann\nbrood share grant shop analysts --role --write",
     .options = OPTIONS(GRANT_OPTIONS),
     REST("POST", "/v1/shares/{name}/grant", .sentence = "Granted {privilege} on share {name}.",
          .prepare = shape_grant)},
    {"share revoke", "SHARE GRANTEE", "take a grant back",
     .examples = "brood share revoke monthly ann", .options = OPTIONS(GRANT_OPTIONS),
     REST("POST", "/v1/shares/{name}/revoke", .sentence = "Revoked {privilege} on share {name}.",
          .prepare = shape_grant)},
    {"share attach", "URL [ALIAS]", "attach a share for yourself or a service account",
     .examples = "brood share attach \"$(brood share create shop)\" shop --user bi_tool",
     .options = OPTIONS({"user", "USER", "whose attachment it is (your own)", 'u'}),
     REST("POST", "/v1/users/{username}/attachments",
          .sentence = "Attached the share for {username}.")},
    {"share detach", "ALIAS", "detach a share",
     .examples = "brood share detach shop --user bi_tool",
     .options = OPTIONS({"user", "USER", "whose attachment it is (your own)", 'u'}),
     REST("DELETE", "/v1/users/{username}/attachments/{alias}", .sentence = "Detached {alias}.")},
    {0},
};
