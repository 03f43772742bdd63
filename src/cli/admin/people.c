/* brood org, brood user and brood token. */
#include "base/field.h"
#include "base/text.h"
#include "cli/admin/rest.h"
#include "cli/commands.h"

#define ROLES "admin|builder|explorer"
#define USER_OPTION                                                                                \
    {                                                                                              \
        "user", "USER", "whose token it is (your own)", 'u'                                        \
    }

/* Lets a token be named by its name, where that is unique. */
static bool find_token(struct client *client, json_t *fields, struct error *err)
{
    json_auto_t *reply = rest_get(client, "/v1/users/{username}/tokens", fields, err);
    const char *wanted = field_text(fields, "name");
    size_t i;
    size_t matches = 0;
    const json_t *token;
    json_array_foreach (json_object_get(reply, "tokens"), i, token) {
        if (text_equal(field_text(token, "id"), wanted) ||
            text_equal(field_text(token, "name"), wanted)) {
            json_object_set(fields, "id", json_object_get(token, "id"));
            matches++;
        }
    }
    json_object_del(fields, "name");
    if (!reply || matches == 1)
        return reply != NULL;
    error_set(err, matches ? SQLSTATE_CARDINALITY_VIOLATION : SQLSTATE_UNDEFINED_OBJECT,
              "user \"%s\" has %s token of that name or id", field_text(fields, "username"),
              matches ? "more than one" : "no");
    return error_hint(err, "`brood token list` shows the ids.");
}

const struct command people_commands[] = {
    {"org list", NULL, "list the server's organizations", .examples = "brood org list",
     REST("GET", "/v1/organizations", .list = "organizations", .columns = "name id created_ts")},
    {"org create", "NAME ADMIN", "create an organization, and print its first admin's token",
     .description = "Only the server's operator may. The token is shown only this once.",
     .examples = "brood org create acme ann",
     REST("POST", "/v1/organizations", .sentence = "{token}")},

    {"user list", NULL, "list the organization's users", .examples = "brood user list",
     REST("GET", "/v1/users", .list = "users",
          .columns = "username roles email is_service_account is_deprovisioned")},
    {"user show", "[USER]", "describe a user, or yourself", .examples = "brood user show etl",
     REST("GET", "/v1/users/{username}",
          .columns = "username id roles email description is_service_account is_deprovisioned "
                     "created_ts")},
    {"user create", "USER", "create a service account",
     .description = "People join by `brood user invite`.",
     .examples = "brood user create etl --description 'nightly loads'",
     .options = OPTIONS({"description", "TEXT", "what the account is for", 0}),
     REST("POST", "/v1/users", .sentence = "Created user {username}.")},
    {"user invite", NULL, "print a code with which one person can join",
     .examples = "brood user invite --email ann@example.com --role explorer",
     .options = OPTIONS({"email", "ADDRESS", "whom it is for", 0},
                        {"role", ROLES, "the role that they get (builder)", 0},
                        {"ttl", "TIME", "how long the code lasts", 0}),
     REST("POST", "/v1/invites", .sentence = "{invite}")},
    {"user update", "USER", "change a user's role or address",
     .examples = "brood user update ann --role admin",
     .options =
         OPTIONS({"role", ROLES, "the new role", 0}, {"email", "ADDRESS", "the new address", 0}),
     REST("PATCH", "/v1/users/{username}", .sentence = "Updated user {username}.")},
    {"user suspend", "USER", "lock a user out, and keep their data",
     .examples = "brood user suspend ann",
     REST("POST", "/v1/users/{username}/suspend", .sentence = "Suspended user {username}.")},
    {"user resume", "USER", "let a suspended user in again", .examples = "brood user resume ann",
     REST("POST", "/v1/users/{username}/resume", .sentence = "Resumed user {username}.")},
    {"user transfer", "USER TO", "give a suspended user's databases and shares to another",
     .examples = "brood user transfer ann bob",
     REST("POST", "/v1/users/{username}/transfer",
          .sentence = "What {username} owned is now {to}'s.")},
    {"user delete", "USER", "delete a user, with their tokens, shares and databases",
     .description = "An admin can recover the databases for as long as they keep history.",
     .examples = "brood user delete etl",
     REST("DELETE", "/v1/users/{username}", .sentence = "Deleted user {username}.")},

    {"token list", NULL, "list tokens", .examples = "brood token list --user etl",
     .options = OPTIONS(USER_OPTION),
     REST("GET", "/v1/users/{username}/tokens", .list = "tokens",
          .columns = "name token_type expire_at last_used_ts id")},
    {"token create", "NAME", "create a token, and print it",
     .description = "The token is shown only this once, and is all that is printed.",
     .examples = "brood token create laptop\n"
                 "brood token create dashboards --user bi_tool --type read_scaling --ttl 90d",
     .options =
         OPTIONS(USER_OPTION, {"type", "read_write|read_scaling", "what it may do (read_write)", 0},
                 {"ttl", "TIME", "how long it lasts (for ever)", 0},
                 {"description", "TEXT", "what it is for", 0},
                 {"databases", "DB,...", "the only databases that it sees", 0},
                 {"timeout", "TIME", "the longest that a statement may run", 0},
                 {"max-rows", "N", "the most rows that a statement may return", 0},
                 {"cpu-per-hour", "TIME", "the most CPU time that it may use in an hour", 0}),
     REST("POST", "/v1/users/{username}/tokens", .sentence = "{token}")},
    {"token delete", "NAME", "revoke a token, by its name or id, and end its sessions",
     .examples = "brood token delete dashboards --user bi_tool", .options = OPTIONS(USER_OPTION),
     REST("DELETE", "/v1/users/{username}/tokens/{id}", .sentence = "Deleted token {id}.",
          .prepare = find_token)},
    {0},
};
