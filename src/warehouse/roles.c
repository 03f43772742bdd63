#include "warehouse/roles.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "warehouse/accounts.h"
#include "warehouse/sources.h"

#define CUSTOM (-1)

static const char *const presets[] = {
    [ROLE_EXPLORER] = "explorer", [ROLE_BUILDER] = "builder", [ROLE_ADMIN] = "admin"};

/* A role and an account, as GRANT ROLE and REVOKE ROLE name them. */
struct membership {
    const json_t *role;
    const json_t *account;
    int rank;      /* of the role */
    int held_rank; /* of the account's preset */
};

/* An enum role, or CUSTOM. */
static int rank_of(const char *name)
{
    int rank = ROLE_ADMIN;
    while (rank != CUSTOM && !text_equal(presets[rank], name))
        rank--;
    return rank;
}

bool check_preset(const char *name, struct error *err)
{
    return rank_of(name) != CUSTOM ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "role must be \"explorer\", \"builder\" or \"admin\"");
}

static void insert_role(struct catalog *catalog, const char *organization_id, const char *name)
{
    struct id id = id_new();
    catalog_run(catalog,
                "INSERT INTO roles (id, organization_id, name, created_at) "
                "VALUES ($1, $2, lower($3), $4)",
                "issI", &id, organization_id, name, clock_wall());
}

void roles_insert_presets(struct catalog *catalog, const struct id *organization_id)
{
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        insert_role(catalog, organization_id->text, presets[i]);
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

static json_t *custom_roles_of(struct catalog *catalog, const json_t *account)
{
    return catalog_rows(catalog,
                        "SELECT name, granted_at FROM role_members JOIN roles ON id = role_id "
                        "WHERE account_id = $1 ORDER BY name",
                        "s", field_text(account, "id"));
}

static json_t *show_name(const json_t *row)
{
    return json_string(field_text(row, "name"));
}

json_t *roles_names_of(struct catalog *catalog, const json_t *account)
{
    json_t *names = show_rows(custom_roles_of(catalog, account), show_name);
    json_array_insert_new(names, 0, json_string(field_text(account, "role")));
    return names;
}

bool roles_create(struct call *call, struct error *err)
{
    const char *name, *current_database;
    int if_not_exists = false;
    if (!call_unpack(call, err, "{s:s, s?b, s?s !}", "name", &name, "if_not_exists", &if_not_exists,
                     "current_database", &current_database) ||
        !check_name("role", name, err))
        return false;

    catalog_begin(call->catalog);
    if (roles_find(call, name, err))
        return if_not_exists ||
               error_set(err, SQLSTATE_DUPLICATE_OBJECT, "role \"%s\" already exists", name);
    insert_role(call->catalog, field_text(call->account, "organization_id"), name);
    return catalog_commit(call->catalog, err);
}

/* Makes the account's ducklings judge each of its attachments again. */
static void review_attachments(struct call *call, const struct id *account_id)
{
    json_t *rows = catalog_rows(call->catalog,
                                "SELECT DISTINCT database_id FROM attachments "
                                "JOIN shares ON shares.id = share_id WHERE account_id = $1",
                                "i", account_id);
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        struct id database_id = field_id(row, "database_id");
        sources_revoke(call, &database_id);
    }
    sources_announce(call, account_id);
}

bool roles_commit(struct call *call, const json_t *account, struct error *err)
{
    if (!catalog_commit(call->catalog, err))
        return false;
    struct id account_id = field_id(account, "id");
    review_attachments(call, &account_id);
    return true;
}

bool roles_drop(struct call *call, struct error *err)
{
    catalog_begin(call->catalog);
    const json_t *role = roles_find(call, field_text_or(call->arguments, "name", ""), err);
    if (!role)
        return field_flag(call->arguments, "if_exists");
    if (rank_of(field_text(role, "name")) != CUSTOM)
        return error_set(err, SQLSTATE_RESERVED_NAME, "cannot drop the preset role \"%s\"",
                         field_text(role, "name"));
    json_t *members =
        catalog_rows(call->catalog, "SELECT account_id FROM role_members WHERE role_id = $1", "s",
                     field_text(role, "id"));
    catalog_run(call->catalog, "DELETE FROM roles WHERE id = $1", "s", field_text(role, "id"));
    if (!catalog_commit(call->catalog, err))
        return false;

    size_t i;
    const json_t *member;
    json_array_foreach (members, i, member) {
        struct id account_id = field_id(member, "account_id");
        review_attachments(call, &account_id);
    }
    return true;
}

bool roles_set_preset(struct call *call, const json_t *account, const char *preset,
                      struct error *err)
{
    if (rank_of(preset) < ROLE_ADMIN && !accounts_check_dispensable(call, account, err))
        return false;
    catalog_run(call->catalog, "UPDATE accounts SET role = $2 WHERE id = $1", "ss",
                field_text(account, "id"), preset);
    return true;
}

static bool begin_membership(struct call *call, struct membership *of, struct error *err)
{
    catalog_begin(call->catalog);
    if (!(of->role = roles_find(call, field_text_or(call->arguments, "role", ""), err)) ||
        !(of->account = accounts_find(call, field_text_or(call->arguments, "username", ""), err)))
        return false;
    of->rank = rank_of(field_text(of->role, "name"));
    of->held_rank = rank_of(field_text(of->account, "role"));
    return true;
}

bool roles_grant(struct call *call, struct error *err)
{
    struct membership of;
    if (!begin_membership(call, &of, err))
        return false;
    if (of.rank == CUSTOM)
        catalog_run(call->catalog,
                    "INSERT INTO role_members (role_id, account_id, granted_at) "
                    "VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                    "ssI", field_text(of.role, "id"), field_text(of.account, "id"), clock_wall());
    else if (of.rank > of.held_rank && !roles_set_preset(call, of.account, presets[of.rank], err))
        return false;
    return roles_commit(call, of.account, err);
}

/* Losing a preset leaves the one below it. */
static bool demote(struct call *call, const struct membership *of, struct error *err)
{
    if (of->rank == ROLE_EXPLORER) {
        error_set(err, SQLSTATE_WRONG_STATE,
                  "cannot revoke role \"explorer\", which every user has");
        return error_hint(err, "Suspend the user to take all access away.");
    }
    if (of->rank < of->held_rank)
        return error_set(err, SQLSTATE_WRONG_STATE, "user \"%s\" has role \"%s\" through \"%s\"",
                         field_text(of->account, "name"), presets[of->rank],
                         presets[of->held_rank]);
    return roles_set_preset(call, of->account, presets[of->rank - 1], err);
}

bool roles_revoke(struct call *call, struct error *err)
{
    struct membership of;
    if (!begin_membership(call, &of, err))
        return false;
    bool was_held =
        of.rank == CUSTOM
            ? catalog_run(call->catalog,
                          "DELETE FROM role_members WHERE role_id = $1 AND account_id = $2", "ss",
                          field_text(of.role, "id"), field_text(of.account, "id")) > 0
            : of.rank <= of.held_rank;
    if (!was_held)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "user \"%s\" does not have role \"%s\"",
                         field_text(of.account, "name"), field_text(of.role, "name"));
    return (of.rank == CUSTOM || demote(call, &of, err)) && roles_commit(call, of.account, err);
}

static json_t *show_role(const json_t *row)
{
    int rank = rank_of(field_text(row, "name"));
    json_t *included = json_array();
    for (int below = rank - 1; below >= ROLE_EXPLORER; below--)
        json_array_append_new(included, json_string(presets[below]));
    return json_pack("{s:s, s:s, s:o, s:o}", "role_name", field_text(row, "name"), "role_type",
                     rank == CUSTOM ? "custom" : "preset", "included_roles", included, "created_at",
                     show_time(row, "created_at"));
}

bool roles_list(struct call *call, struct error *err UNUSED)
{
    call->result = show_rows(
        catalog_rows(call->catalog, "SELECT * FROM roles WHERE organization_id = $1 ORDER BY name",
                     "s", field_text(call->account, "organization_id")),
        show_role);
    return true;
}

static json_t *show_member(const json_t *row)
{
    return json_pack("{s:s, s:s?, s:b, s:o}", "username", field_text(row, "name"), "email",
                     field_text(row, "email"), "is_service_account",
                     field_flag(row, "is_service_account"), "granted_at",
                     show_time(row, "granted_at"));
}

bool roles_list_members(struct call *call, struct error *err)
{
    const json_t *role = roles_find(call, field_text_or(call->arguments, "role", ""), err);
    if (!role)
        return false;
    call->result = show_rows(
        catalog_rows(call->catalog,
                     "SELECT name, email, is_service_account, granted_at FROM role_members "
                     "JOIN accounts ON id = account_id WHERE role_id = $1 "
                     "UNION ALL "
                     "SELECT name, email, is_service_account, NULL FROM accounts "
                     "WHERE organization_id = $2 AND role = $3 AND deleted_at IS NULL "
                     "ORDER BY name",
                     "sss", field_text(role, "id"), field_text(role, "organization_id"),
                     field_text(role, "name")),
        show_member);
    return true;
}

static json_t *show_held(const char *name, bool is_direct, const json_t *grant)
{
    return json_pack("{s:s, s:s, s:b, s:o}", "role_name", name, "role_type",
                     grant ? "custom" : "preset", "is_direct", is_direct, "granted_at",
                     show_time(grant, "granted_at"));
}

static json_t *show_custom_held(const json_t *grant)
{
    return show_held(field_text(grant, "name"), true, grant);
}

bool roles_list_of_user(struct call *call, struct error *err)
{
    const json_t *account =
        accounts_find(call, field_text_or(call->arguments, "username", ""), err);
    if (!account)
        return false;
    if (!call_is_by(call, account) && role_of(call->account) < ROLE_BUILDER)
        return deny(err, "an explorer cannot see the roles of another user");
    call->result = show_rows(custom_roles_of(call->catalog, account), show_custom_held);
    int held = rank_of(field_text(account, "role"));
    for (int rank = ROLE_EXPLORER; rank <= held; rank++)
        json_array_insert_new(call->result, 0, show_held(presets[rank], rank == held, NULL));
    return true;
}
