#include "warehouse/organizations.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "warehouse/accounts.h"
#include "warehouse/roles.h"
#include "warehouse/tokens.h"

/* Inside a transaction. Returns the admin's first token, which the caller owns. */
static json_t *insert_organization(struct catalog *catalog, const char *name,
                                   const struct new_account *admin)
{
    catalog_run(catalog, "INSERT INTO organizations (id, name, created_at) VALUES ($1, $2, $3)",
                "isI", &admin->organization_id, name, clock_wall());
    roles_insert_presets(catalog, &admin->organization_id);
    struct new_token token = {.account_id = accounts_insert(catalog, admin), .name = "first"};
    return tokens_insert(catalog, &token);
}

static bool found_first(struct warehouse *warehouse, struct catalog *catalog, struct error *err)
{
    struct new_account admin = {id_new(), "admin", NULL, "admin", .is_operator = true};
    catalog_begin(catalog);
    json_auto_t *minted = insert_organization(catalog, "default", &admin);

    /* The file comes first: a crash in between founds the server again. */
    char line[128];
    text_write(line, sizeof line, "%s\n", field_text(minted, "token"));
    return file_replace(warehouse->folder_fd, ADMIN_TOKEN_FILE, line, strlen(line), err) &&
           catalog_commit(catalog, err);
}

bool organizations_found_first(struct warehouse *warehouse, bool *founded, struct error *err)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    *founded = !catalog_row(catalog, "SELECT 1 FROM organizations LIMIT 1", "");
    bool ok = catalog_ok(catalog, err) && (!*founded || found_first(warehouse, catalog, err));
    catalog_return(catalog);
    return ok;
}

bool organizations_create(struct call *call, struct error *err)
{
    const char *name;
    struct new_account admin = {id_new(), .role = "admin"};
    if (!call_unpack(call, err, "{s:s, s:s !}", "name", &name, "admin_username", &admin.name) ||
        !check_name("organization", name, err) || !check_username(admin.name, err))
        return false;

    catalog_begin(call->catalog);
    if (catalog_row(call->catalog, "SELECT 1 FROM organizations WHERE lower(name) = lower($1)", "s",
                    name))
        return error_set(err, SQLSTATE_DUPLICATE_OBJECT, "organization \"%s\" already exists",
                         name);
    json_auto_t *minted = insert_organization(call->catalog, name, &admin);
    call->result = json_pack("{s:s, s:s, s:s}", "id", admin.organization_id.text, "name", name,
                             "token", field_text(minted, "token"));
    return catalog_commit(call->catalog, err);
}
