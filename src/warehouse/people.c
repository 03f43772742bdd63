#include "warehouse/people.h"

#include "base/clock.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "config/config.h"
#include "warehouse/invites.h"
#include "warehouse/organizations.h"
#include "warehouse/passwords.h"
#include "warehouse/tokens.h"

/* What password guesses are counted against. It does not tell whether the account exists. */
struct target {
    char text[2 * (NAME_MAX_BYTES + 1)];
};

static struct target target_of(const char *organization, const char *username)
{
    struct target target;
    text_write(target.text, sizeof target.text, "%s/%s", organization, username);
    text_lowercase(target.text);
    return target;
}

/* Ends the transaction. */
static bool issue_login(struct call *call, const json_t *account, struct error *err)
{
    struct new_token login = {field_id(account, "id"), .name = "login", .is_login = true,
                              .expires_at = clock_wall() + call->warehouse->config->login_ttl};
    const json_t *organization =
        catalog_row(call->catalog, "SELECT name FROM organizations WHERE id = $1", "s",
                    field_text(account, "organization_id"));
    call->account = account;
    call->result = tokens_insert(call->catalog, &login);
    json_object_update_new(call->result,
                           json_pack("{s:s, s:s}", "username", field_text(account, "name"),
                                     "organization", field_text(organization, "name")));
    return catalog_commit(call->catalog, err);
}

/* Checked before the password is hashed, which is the costly part. */
static bool check_entry(struct call *call, const char *code, const char *organization,
                        struct error *err)
{
    if (code && organization)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "give either an invite or the name of a new organization, not both");
    if (code)
        return invites_find(call->catalog, code, err) != NULL;
    if (!call->warehouse->config->open_signup)
        return deny(err, "this server admits people by invitation only");
    return passwords_count_attempt(call, err) && check_name("organization", organization, err);
}

static json_t *join(struct call *call, const char *code, struct new_account person,
                    struct error *err)
{
    const json_t *invite = invites_find(call->catalog, code, err);
    if (!invite)
        return NULL;
    invites_spend(call->catalog, invite);
    person.organization_id = field_id(invite, "organization_id");
    person.role = field_text(invite, "role");
    person.profile.email = field_text_or(invite, "email", person.profile.email);
    return accounts_insert(call->catalog, &person, err);
}

bool people_sign_up(struct call *call, struct error *err)
{
    const char *code = NULL, *organization = NULL, *password = "";
    struct password_hash hash;
    struct new_account person = {.password_hash = hash.text};
    if (!call_unpack(call, err, "{s?s, s?s, s?s, s?s, s?s, s?s, s?s !}", "invite", &code,
                     "organization", &organization, "username", &person.name, "password", &password,
                     "email", &person.profile.email, "first_name", &person.profile.first_name,
                     "last_name", &person.profile.last_name) ||
        !check_entry(call, code, organization, err) || !check_username(person.name, err) ||
        !check_profile(&person.profile, err) || !passwords_hash(call, password, &hash, err))
        return false;

    catalog_begin(call->catalog);
    const json_t *account = code ? join(call, code, person, err)
                                 : organizations_insert(call->catalog, organization, person, err);
    return account && issue_login(call, account, err);
}

bool people_log_in(struct call *call, struct error *err)
{
    const char *organization = FIRST_ORGANIZATION, *username, *password;
    if (!call_unpack(call, err, "{s?s, s:s, s:s !}", "organization", &organization, "username",
                     &username, "password", &password) ||
        !check_name("organization", organization, err) || !check_name("user", username, err))
        return false;

    const char *organization_id =
        field_text(organizations_named(call->catalog, organization), "id");
    call->account = accounts_named(call->catalog, organization_id, username);
    const char *hash = field_text(call->account, "password_hash");
    if (!passwords_verify(call, target_of(organization, username).text, hash, password, err))
        return false;

    catalog_begin(call->catalog);
    const json_t *account = accounts_named(call->catalog, organization_id, username);
    if (!text_equal(field_text(account, "password_hash"), hash))
        return error_set(err, SQLSTATE_INVALID_PASSWORD, "the password has just been changed");
    return tokens_check_standing(account, NULL, err) && issue_login(call, account, err);
}

struct secret warehouse_admin_link(struct warehouse *warehouse)
{
    struct secret code = secret_new();
    struct id self = cluster_self(warehouse->cluster);
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    catalog_run(catalog, "INSERT INTO admin_links (hash, node_id, expires_at) VALUES ($1, $2, $3)",
                "siI", secret_hash(code.text).text, &self,
                clock_wall() + ADMIN_LINK_MINUTES * MINUTE);
    catalog_return(catalog);
    return code;
}

bool people_follow_link(struct call *call, struct error *err)
{
    const char *code;
    if (!call_unpack(call, err, "{s:s !}", "code", &code) || !passwords_count_attempt(call, err))
        return false;

    catalog_begin(call->catalog);
    if (!catalog_run(call->catalog, "DELETE FROM admin_links WHERE hash = $1 AND expires_at > $2",
                     "sI", secret_hash(code).text, clock_wall()))
        return error_set(err, SQLSTATE_INVALID_PASSWORD, "the link is unknown, used or expired");
    const json_t *organization = organizations_named(call->catalog, FIRST_ORGANIZATION);
    const json_t *admin =
        accounts_named(call->catalog, field_text(organization, "id"), FIRST_ADMIN);
    return tokens_check_standing(admin, NULL, err) && issue_login(call, admin, err);
}

bool people_log_out(struct call *call, struct error *err)
{
    if (!field_flag(call->token, "is_login")) {
        error_set(err, SQLSTATE_WRONG_STATE, "the token does not come from a login");
        return error_hint(err, "Delete it with DELETE /v1/users/{username}/tokens/{id}.");
    }
    struct id id = field_id(call->token, "id");
    return tokens_revoke(call, &id, err);
}

/* A token alone does not change the password of its own account. */
static bool check_current(struct call *call, const json_t *account, const char *current,
                          struct error *err)
{
    const char *hash = field_text(account, "password_hash");
    if (!call_is_by(call, account) || !hash)
        return true;
    if (!current)
        return deny(err, "changing your password needs current_password");
    if (passwords_verify(call, field_text(account, "id"), hash, current, err))
        return true;
    return error_is(err, SQLSTATE_INVALID_PASSWORD) && deny(err, "current_password is wrong");
}

/* Every login but the caller's own. */
static bool end_logins(struct call *call, const json_t *account, struct error *err)
{
    json_t *logins = catalog_rows(
        call->catalog, "SELECT id FROM tokens WHERE account_id = $1 AND is_login = 1 AND id <> $2",
        "ss", field_text(account, "id"), field_text(call->token, "id"));
    size_t i;
    const json_t *login;
    json_array_foreach (logins, i, login) {
        struct id id = field_id(login, "id");
        if (!tokens_revoke(call, &id, err))
            return false;
    }
    return true;
}

bool people_set_password(struct call *call, struct error *err)
{
    const char *username, *password, *current = NULL;
    if (!call_unpack(call, err, "{s:s, s:s, s?s !}", "username", &username, "password", &password,
                     "current_password", &current))
        return false;
    const json_t *account = accounts_find_managed(call, username, err);
    if (!account)
        return false;
    if (field_flag(account, "is_service_account"))
        return error_set(err, SQLSTATE_WRONG_STATE,
                         "user \"%s\" is a service account, which has no password", username);

    struct password_hash hash;
    if (!check_current(call, account, current, err) || !passwords_hash(call, password, &hash, err))
        return false;
    catalog_run(call->catalog,
                "UPDATE accounts SET password_hash = $2 WHERE id = $1 AND deleted_at IS NULL", "ss",
                field_text(account, "id"), hash.text);
    return end_logins(call, account, err);
}
