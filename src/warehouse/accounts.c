#include "warehouse/accounts.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "warehouse/databases.h"
#include "warehouse/tokens.h"

struct id accounts_insert(struct catalog *catalog, const struct new_account *account)
{
    struct id id = id_new();
    catalog_run(catalog,
                "INSERT INTO accounts (id, organization_id, name, description, role, is_operator,"
                "  created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
                "iisssbI", &id, &account->organization_id, account->name, account->description,
                account->role, account->is_operator, clock_wall());
    databases_insert(catalog, &id, FIRST_DATABASE, &(struct snapshot){0});
    return id;
}

json_t *accounts_find(struct call *call, const char *name, struct error *err)
{
    json_t *account =
        catalog_row(call->catalog,
                    "SELECT * FROM accounts WHERE organization_id = $1 AND lower(name) = lower($2)",
                    "ss", field_text(call->account, "organization_id"), name);
    if (!account)
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "user \"%s\" does not exist", name);
    return account;
}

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

bool accounts_create(struct call *call, struct error *err)
{
    struct new_account account = {field_id(call->account, "organization_id"), .role = "builder"};
    if (!call_unpack(call, err, "{s:s, s?s !}", "username", &account.name, "description",
                     &account.description) ||
        !check_username(account.name, err))
        return false;

    catalog_begin(call->catalog);
    if (accounts_find(call, account.name, err))
        return error_set(err, SQLSTATE_DUPLICATE_OBJECT, "user \"%s\" already exists",
                         account.name);
    accounts_insert(call->catalog, &account);
    call->result =
        json_pack("{s:s, s:s*}", "username", account.name, "description", account.description);
    return catalog_commit(call->catalog, err);
}
