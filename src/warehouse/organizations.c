#include "warehouse/organizations.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "warehouse/roles.h"
#include "warehouse/tokens.h"

json_t *organizations_named(struct catalog *catalog, const char *name)
{
    return catalog_row(catalog, "SELECT * FROM organizations WHERE lower(name) = lower($1)", "s",
                       name);
}

json_t *organizations_insert(struct catalog *catalog, const char *name, struct new_account admin,
                             struct error *err)
{
    if (organizations_named(catalog, name)) {
        error_set(err, SQLSTATE_DUPLICATE_OBJECT, "organization \"%s\" already exists", name);
        return NULL;
    }
    admin.organization_id = id_new();
    admin.role = "admin";
    catalog_run(catalog, "INSERT INTO organizations (id, name, created_at) VALUES ($1, $2, $3)",
                "isI", &admin.organization_id, name, clock_wall());
    roles_insert_presets(catalog, &admin.organization_id);
    return accounts_insert(catalog, &admin, err);
}

static json_t *mint_first(struct catalog *catalog, const json_t *account)
{
    return tokens_insert(catalog, &(struct new_token){field_id(account, "id"), .name = "first"});
}

bool save_admin_token(int folder_fd, const json_t *minted, struct error *err)
{
    char line[128];
    text_write(line, sizeof line, "%s\n", field_text_or(minted, "token", ""));
    return file_replace(folder_fd, ADMIN_TOKEN_FILE, line, strlen(line), err);
}

static bool found_first(struct warehouse *warehouse, struct catalog *catalog, struct error *err)
{
    const json_t *admin =
        organizations_insert(catalog, FIRST_ORGANIZATION,
                             (struct new_account){.name = FIRST_ADMIN, .is_operator = true}, err);
    if (!admin)
        return false;

    /* The file comes first: a crash in between founds the server again. */
    json_auto_t *minted = mint_first(catalog, admin);
    return save_admin_token(warehouse->folder_fd, minted, err) && catalog_commit(catalog, err);
}

/* Of the nodes that start together, the first to have the catalog's lock does it. */
bool organizations_found_first(struct warehouse *warehouse, bool *founded, struct error *err)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    catalog_begin(catalog);
    *founded = !catalog_row(catalog, "SELECT 1 FROM organizations LIMIT 1", "");
    bool ok = catalog_ok(catalog, err) && (!*founded || found_first(warehouse, catalog, err));
    catalog_return(catalog);
    return ok;
}

bool organizations_create(struct call *call, struct error *err)
{
    const char *name;
    struct new_account founder = {0};
    if (!call_unpack(call, err, "{s:s, s:s !}", "name", &name, "admin_username", &founder.name) ||
        !check_name("organization", name, err) || !check_username(founder.name, err))
        return false;

    catalog_begin(call->catalog);
    const json_t *admin = organizations_insert(call->catalog, name, founder, err);
    if (!admin)
        return false;
    json_auto_t *minted = mint_first(call->catalog, admin);
    call->result = json_pack("{s:s, s:s, s:s}", "id", field_text(admin, "organization_id"), "name",
                             name, "token", field_text(minted, "token"));
    return catalog_commit(call->catalog, err);
}

static json_t *show_organization(const json_t *row)
{
    return json_pack("{s:s, s:s, s:o}", "id", field_text(row, "id"), "name",
                     field_text(row, "name"), "created_ts", show_time(row, "created_at"));
}

bool organizations_list(struct call *call, struct error *err UNUSED)
{
    json_t *rows =
        catalog_rows(call->catalog, "SELECT * FROM organizations ORDER BY lower(name)", "");
    call->result = json_pack("{s:o}", "organizations", show_rows(rows, show_organization));
    return true;
}
