#include "warehouse/invites.h"

#include "base/clock.h"
#include "warehouse/roles.h"
#include "warehouse/secret.h"

#define USUAL_TTL   (7 * DAY)
#define LONGEST_TTL (30 * DAY)

#define OPEN_INVITES                                                                               \
    "SELECT invites.* FROM invites JOIN accounts inviter ON inviter.id = inviter_id "              \
    "WHERE expires_at > $1 AND inviter.role = 'admin' AND suspended_at IS NULL "

json_t *invites_find(struct catalog *catalog, const char *code, struct error *err)
{
    json_t *invite = catalog_row(catalog, OPEN_INVITES "AND hash = $2", "Is", clock_wall(),
                                 secret_hash(code).text);
    if (!invite)
        deny(err, "the invitation is unknown, used or expired");
    return invite;
}

void invites_spend(struct catalog *catalog, const json_t *invite)
{
    catalog_run(catalog, "DELETE FROM invites WHERE id = $1", "s", field_text(invite, "id"));
}

static json_t *show_invite(const json_t *row)
{
    return json_pack("{s:s, s:s?, s:s, s:o}", "id", field_text(row, "id"), "email",
                     field_text(row, "email"), "role", field_text(row, "role"), "expire_at",
                     show_time(row, "expires_at"));
}

bool invites_create(struct call *call, struct error *err)
{
    const char *email = NULL, *role = "builder";
    json_t *ttl = NULL;
    int64_t expires_at = clock_wall() + USUAL_TTL;
    if (!call_unpack(call, err, "{s?s, s?s, s?o !}", "email", &email, "role", &role, "ttl", &ttl) ||
        !check_remark("email", email, err) || !check_preset(role, err) ||
        !read_ttl(ttl, LONGEST_TTL, &expires_at, err))
        return false;

    struct id id = id_new();
    struct secret code = secret_new();
    const char *organization_id = field_text(call->account, "organization_id");
    catalog_begin(call->catalog);
    catalog_run(call->catalog,
                "DELETE FROM invites WHERE organization_id = $1 AND expires_at <= $2", "sI",
                organization_id, clock_wall());
    call->result = show_invite(catalog_row(
        call->catalog,
        "INSERT INTO invites (id, organization_id, inviter_id, hash, email, role, expires_at) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *",
        "isisssI", &id, organization_id, &call->scope->account_id, secret_hash(code.text).text,
        email, role, expires_at));
    json_object_set_new(call->result, "invite", json_string(code.text));
    return catalog_commit(call->catalog, err);
}

bool invites_list(struct call *call, struct error *err UNUSED)
{
    json_t *rows = catalog_rows(call->catalog,
                                OPEN_INVITES "AND invites.organization_id = $2 ORDER BY expires_at",
                                "Is", clock_wall(), field_text(call->account, "organization_id"));
    call->result = json_pack("{s:o}", "invites", show_rows(rows, show_invite));
    return true;
}

bool invites_delete(struct call *call, struct error *err)
{
    return catalog_run(call->catalog, "DELETE FROM invites WHERE id = $1 AND organization_id = $2",
                       "ss", field_text(call->arguments, "id"),
                       field_text(call->account, "organization_id")) > 0 ||
           error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no invitation with that id");
}
