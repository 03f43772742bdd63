#include "warehouse/accounts.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "warehouse/databases.h"
#include "warehouse/roles.h"
#include "warehouse/tokens.h"

static bool is_letter(unsigned char byte)
{
    return isalpha(byte) || byte >= 0x80;
}

bool check_username(const char *name, struct error *err)
{
    if (!check_name("user", name, err))
        return false;
    bool valid = is_letter((unsigned char)name[0]) && strlen(name) >= 3;
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
        valid = valid && (is_letter(*byte) || isdigit(*byte) || *byte == '_');
    return valid || error_set(err, SQLSTATE_INVALID_NAME,
                              "user name \"%s\" must be a letter and then two or more letters, "
                              "digits or underscores",
                              name);
}

bool check_profile(const struct profile *profile, struct error *err)
{
    return check_remark("email", profile->email, err) &&
           check_remark("first_name", profile->first_name, err) &&
           check_remark("last_name", profile->last_name, err);
}

json_t *accounts_named(struct catalog *catalog, const char *organization_id, const char *name)
{
    return catalog_row(catalog,
                       "SELECT * FROM accounts WHERE organization_id = $1 "
                       "AND lower(name) = lower($2) AND deleted_at IS NULL",
                       "ss", organization_id, name);
}

json_t *accounts_insert(struct catalog *catalog, const struct new_account *account,
                        struct error *err)
{
    if (accounts_named(catalog, account->organization_id.text, account->name)) {
        error_set(err, SQLSTATE_DUPLICATE_OBJECT, "user \"%s\" already exists", account->name);
        return NULL;
    }
    struct id id = id_new();
    json_t *row = catalog_row(
        catalog,
        "INSERT INTO accounts (id, organization_id, name, description, role, is_operator,"
        "  is_service_account, password_hash, email, first_name, last_name, created_at) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING *",
        "iisssbbssssI", &id, &account->organization_id, account->name, account->description,
        account->role, account->is_operator, account->is_service_account, account->password_hash,
        account->profile.email, account->profile.first_name, account->profile.last_name,
        clock_wall());
    databases_insert(catalog, &id, FIRST_DATABASE, &(struct snapshot){0});
    return catalog_ok(catalog, err) ? row : NULL;
}

json_t *accounts_find(struct call *call, const char *name, struct error *err)
{
    json_t *account =
        accounts_named(call->catalog, field_text(call->account, "organization_id"), name);
    if (!account)
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "user \"%s\" does not exist", name);
    return account;
}

json_t *accounts_find_managed(struct call *call, const char *name, struct error *err)
{
    json_t *account = accounts_find(call, name, err);
    if (!account || call_is_by(call, account))
        return account;
    if (role_of(call->account) < ROLE_ADMIN)
        deny(err, "only an admin can manage another user");
    else if (role_of(account) == ROLE_OPERATOR)
        deny(err, "only the operator can manage the operator's account");
    else
        return account;
    return NULL;
}

bool accounts_check_dispensable(struct call *call, const json_t *account, struct error *err)
{
    const char *name = field_text(account, "name");
    if (role_of(account) == ROLE_OPERATOR)
        return error_set(err, SQLSTATE_WRONG_STATE,
                         "user \"%s\" is the server's operator, and must stay an admin", name);
    if (role_of(account) < ROLE_ADMIN ||
        catalog_row(call->catalog,
                    "SELECT 1 FROM accounts WHERE organization_id = $1 AND role = 'admin' "
                    "AND id <> $2 AND suspended_at IS NULL AND deleted_at IS NULL LIMIT 1",
                    "ss", field_text(account, "organization_id"), field_text(account, "id")))
        return true;
    error_set(err, SQLSTATE_WRONG_STATE, "user \"%s\" is the organization's last admin", name);
    return error_hint(err, "Make someone else an admin first.");
}

bool accounts_create(struct call *call, struct error *err)
{
    struct new_account account = {field_id(call->account, "organization_id"), .role = "builder",
                                  .is_service_account = true};
    if (!call_unpack(call, err, "{s:s, s?s !}", "username", &account.name, "description",
                     &account.description) ||
        !check_username(account.name, err) ||
        !check_remark("description", account.description, err))
        return false;

    catalog_begin(call->catalog);
    call->result =
        json_pack("{s:s, s:s*}", "username", account.name, "description", account.description);
    return accounts_insert(call->catalog, &account, err) && catalog_commit(call->catalog, err);
}

static json_t *show_account(struct catalog *catalog, const json_t *row)
{
    return json_pack(
        "{s:s, s:s, s:s*, s:s?, s:s?, s:s?, s:b, s:b, s:o, s:o}", "id", field_text(row, "id"),
        "username", field_text(row, "name"), "description", field_text(row, "description"), "email",
        field_text(row, "email"), "first_name", field_text(row, "first_name"), "last_name",
        field_text(row, "last_name"), "is_service_account", field_flag(row, "is_service_account"),
        "is_deprovisioned", field_is_set(row, "suspended_at"), "roles",
        roles_names_of(catalog, row), "created_ts", show_time(row, "created_at"));
}

/* `*unwanted` is the value of the flag that the filter leaves out, or -1. */
static bool read_filter(const struct call *call, const char *key, int *unwanted, struct error *err)
{
    const char *text = field_text(call->arguments, key);
    bool wanted = false;
    if (text && !text_to_bool(text, &wanted))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "%s must be true or false", key);
    *unwanted = text ? !wanted : -1;
    return true;
}

#define FILTERED_ACCOUNTS                                                                          \
    "FROM accounts WHERE organization_id = $1 AND deleted_at IS NULL "                             \
    "AND is_service_account <> $2 AND CASE WHEN suspended_at IS NULL THEN 0 ELSE 1 END <> $3 "

/* A page's token is the id of its last account, whose row outlasts the account. */
static bool read_page_start(struct call *call, const json_t **last, struct error *err)
{
    const char *token = field_text_or(call->arguments, "page_token", "");
    *last = catalog_row(call->catalog,
                        "SELECT name FROM accounts WHERE id = $1 AND organization_id = $2", "ss",
                        token, field_text(call->account, "organization_id"));
    return *last || !*token ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid page_token");
}

bool accounts_list(struct call *call, struct error *err)
{
    const char *organization_id = field_text(call->account, "organization_id");
    const json_t *last;
    int64_t size;
    int unwanted_kind = -1, unwanted_state = -1;
    if (!call_page_size(call, &size, err) || !read_page_start(call, &last, err) ||
        !read_filter(call, "is_service_account", &unwanted_kind, err) ||
        !read_filter(call, "is_deprovisioned", &unwanted_state, err))
        return false;

    const json_t *total = catalog_row(call->catalog, "SELECT count(*) AS n " FILTERED_ACCOUNTS,
                                      "sbb", organization_id, unwanted_kind, unwanted_state);
    json_t *rows = catalog_rows(call->catalog,
                                "SELECT * " FILTERED_ACCOUNTS
                                "AND lower(name) > lower($4) ORDER BY lower(name) LIMIT $5",
                                "sbbsI", organization_id, unwanted_kind, unwanted_state,
                                field_text_or(last, "name", ""), size + 1);
    const char *next = end_page(rows, size);
    json_t *users = json_array();
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        json_array_append_new(users, show_account(call->catalog, row));
    call->result = json_pack("{s:o, s:I, s:s?}", "users", users, "total_count",
                             (json_int_t)field_integer(total, "n"), "next_page_token", next);
    return true;
}

bool accounts_get(struct call *call, struct error *err)
{
    const json_t *account =
        accounts_find(call, field_text_or(call->arguments, "username", ""), err);
    if (account)
        call->result = show_account(call->catalog, account);
    return account != NULL;
}

bool accounts_get_own(struct call *call, struct error *err UNUSED)
{
    const json_t *account = call->account;
    json_t *organization =
        catalog_row(call->catalog, "SELECT id, name FROM organizations WHERE id = $1", "s",
                    field_text(account, "organization_id"));
    call->result = show_account(call->catalog, account);
    json_object_update_new(call->result,
                           json_pack("{s:O?, s:b, s:b, s:o}", "organization", organization,
                                     "is_operator", role_of(account) == ROLE_OPERATOR,
                                     "has_password", field_is_set(account, "password_hash"),
                                     "token", tokens_show(call->token)));
    return true;
}

bool accounts_update(struct call *call, struct error *err)
{
    const char *username;
    const char *role = NULL;
    struct profile profile = {0};
    if (!call_unpack(call, err, "{s:s, s?s, s?s, s?s, s?s !}", "username", &username, "role", &role,
                     "email", &profile.email, "first_name", &profile.first_name, "last_name",
                     &profile.last_name) ||
        !check_profile(&profile, err) || (role && !check_preset(role, err)))
        return false;
    if (role && role_of(call->account) < ROLE_ADMIN)
        return deny(err, "only an admin can change a role");

    catalog_begin(call->catalog);
    const json_t *account = accounts_find_managed(call, username, err);
    if (!account || (role && !roles_set_preset(call, account, role, err)))
        return false;
    account = catalog_row(call->catalog,
                          "UPDATE accounts SET email = coalesce($2, email),"
                          "  first_name = coalesce($3, first_name),"
                          "  last_name = coalesce($4, last_name) WHERE id = $1 RETURNING *",
                          "ssss", field_text(account, "id"), profile.email, profile.first_name,
                          profile.last_name);
    call->result = show_account(call->catalog, account);
    return role ? roles_commit(call, account, err) : catalog_commit(call->catalog, err);
}
