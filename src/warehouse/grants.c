#include "warehouse/grants.h"

#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "warehouse/accounts.h"
#include "warehouse/roles.h"
#include "warehouse/shares.h"

struct grant {
    const json_t *share;
    bool writes;
    const char *schema; /* NULL for the whole share */
    json_t *grantees;
};

/* One of the two is set. */
struct grantee {
    const char *account_id;
    const char *role_id;
};

const json_t *grants_of(struct catalog *catalog, const json_t *share)
{
    return catalog_rows(
        catalog,
        "SELECT coalesce(accounts.name, roles.name) AS grantee_name,"
        "  CASE WHEN role_id IS NULL THEN 'user' ELSE 'role' END AS grantee_type,"
        "  privilege, schema_name, granted_at "
        "FROM share_grants LEFT JOIN accounts ON accounts.id = account_id "
        "LEFT JOIN roles ON roles.id = role_id WHERE share_id = $1 ORDER BY 1, 2, 3, 4 NULLS FIRST",
        "s", field_text(share, "id"));
}

static bool read_grant(struct call *call, struct grant *grant, struct error *err)
{
    const char *privilege;
    const char *text;
    if (!call_unpack(call, err, "{s:s, s?s, s?s, s:s, s?s, s:o !}", "name", &text, "owner", &text,
                     "current_database", &text, "privilege", &privilege, "schema", &grant->schema,
                     "grantees", &grant->grantees))
        return false;
    grant->writes = strcasecmp(privilege, "write") == 0;
    if (!grant->writes && strcasecmp(privilege, "read") != 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "privilege must be \"read\" or \"write\"");
    if (json_array_size(grant->grantees) == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "grantees must be an array that is not empty");
    if (grant->schema && !grant->writes) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "only WRITE can be limited to a schema");
        return error_hint(err, "INCLUDE_PATTERN limits what a share shows.");
    }
    return !grant->schema || check_name("schema", grant->schema, err);
}

static bool find_grantee(struct call *call, const json_t *named, struct grantee *grantee,
                         struct error *err)
{
    const char *user = field_text(named, "user");
    const char *role = field_text(named, "role");
    if (json_object_size(named) != 1 || (!user && !role))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "a grantee must have either a \"user\" or a \"role\"");
    grantee->account_id = user ? field_text(accounts_find(call, user, err), "id") : NULL;
    grantee->role_id = role ? field_text(roles_find(call, role, err), "id") : NULL;
    return grantee->account_id || grantee->role_id;
}

static bool apply(struct call *call, const struct grant *grant,
                  void (*change)(struct catalog *, const struct grant *, struct grantee),
                  struct error *err)
{
    size_t i;
    const json_t *named;
    json_array_foreach (grant->grantees, i, named) {
        struct grantee grantee = {0};
        if (!find_grantee(call, named, &grantee, err))
            return false;
        change(call->catalog, grant, grantee);
    }
    return shares_commit(call, grant->share, err);
}

static void insert_grant(struct catalog *catalog, const struct grant *grant, struct grantee grantee)
{
    catalog_run(catalog,
                "INSERT INTO share_grants (share_id, account_id, role_id, privilege, schema_name,"
                "  granted_at) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
                "sssssI", field_text(grant->share, "id"), grantee.account_id, grantee.role_id,
                grant->writes ? "write" : "read", grant->schema, clock_wall());
}

static void delete_grants(struct catalog *catalog, const struct grant *grant,
                          struct grantee grantee)
{
    catalog_run(catalog,
                "DELETE FROM share_grants WHERE share_id = $1"
                "  AND coalesce(account_id, role_id) = $2 AND ($3 = 0 OR privilege = 'write')"
                "  AND ($4 = '' OR lower(schema_name) = lower($4))",
                "ssbs", field_text(grant->share, "id"),
                grantee.account_id ? grantee.account_id : grantee.role_id, grant->writes,
                grant->schema ? grant->schema : "");
}

bool grants_add(struct call *call, struct error *err)
{
    struct grant grant = {0};
    catalog_begin(call->catalog);
    if (!read_grant(call, &grant, err) || !(grant.share = shares_find(call, AS_OWNER, err)))
        return false;
    if (grant.writes && (field_is_set(grant.share, "include_pattern") ||
                         text_equal(field_text(grant.share, "update_mode"), "MANUAL")))
        return error_set(err, SQLSTATE_WRONG_STATE,
                         "cannot grant WRITE on share \"%s\", which is manual or filtered",
                         field_text(grant.share, "name"));
    return apply(call, &grant, insert_grant, err);
}

bool grants_remove(struct call *call, struct error *err)
{
    struct grant grant = {0};
    catalog_begin(call->catalog);
    return read_grant(call, &grant, err) &&
           (grant.share = shares_find(call, AS_OWNER_OR_ADMIN, err)) &&
           apply(call, &grant, delete_grants, err);
}

static void add_row(struct call *call, const json_t *share, const json_t *grant)
{
    json_t *row = json_copy((json_t *)grant);
    json_object_set(row, "share_owner", json_object_get(share, "owner"));
    json_object_set_new(row, "granted_at",
                        json_string(clock_format(field_integer(grant, "granted_at")).text));
    json_array_append_new(call->result, row);
}

bool grants_show(struct call *call, struct error *err)
{
    const json_t *share = shares_find(call, AS_OWNER_OR_ADMIN, err);
    if (!share)
        return false;
    call->result = json_array();
    if (!text_equal(field_text(share, "access"), "RESTRICTED")) {
        bool is_public = text_equal(field_text(share, "access"), "UNRESTRICTED");
        json_auto_t *everyone =
            json_pack("{s:s, s:s, s:s, s:n, s:O}", "grantee_name",
                      is_public ? "ALL_USERS" : "ENTIRE_ORGANIZATION", "grantee_type",
                      is_public ? "domain" : "organization", "privilege", "read", "schema_name",
                      "granted_at", json_object_get(share, "created_at"));
        add_row(call, share, everyone);
    }
    const json_t *rows = grants_of(call->catalog, share);
    size_t i;
    const json_t *grant;
    json_array_foreach (rows, i, grant)
        add_row(call, share, grant);
    return true;
}
