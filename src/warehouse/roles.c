#include "warehouse/roles.h"

#include "base/clock.h"

static const char *const presets[] = {
    [ROLE_EXPLORER] = "explorer", [ROLE_BUILDER] = "builder", [ROLE_ADMIN] = "admin"};

static void insert_role(struct catalog *catalog, const struct id *organization_id, const char *name)
{
    struct id id = id_new();
    catalog_run(catalog,
                "INSERT INTO roles (id, organization_id, name, created_at) "
                "VALUES ($1, $2, lower($3), $4)",
                "iisI", &id, organization_id, name, clock_wall());
}

void roles_insert_presets(struct catalog *catalog, const struct id *organization_id)
{
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        insert_role(catalog, organization_id, presets[i]);
}

json_t *roles_find(struct call *call, const char *name, struct error *err)
{
    json_t *role = catalog_row(
        call->catalog, "SELECT * FROM roles WHERE organization_id = $1 AND lower(name) = lower($2)",
        "ss", field_text(call->account, "organization_id"), name);
    if (!role)
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "role \"%s\" does not exist", name);
    return role;
}
