#include "warehouse/share_lists.h"

#include "base/clock.h"
#include "warehouse/filters.h"
#include "warehouse/grants.h"
#include "warehouse/shares.h"

/* Grants and patterns name people and tables that a reader has no business knowing. */
static json_t *describe_to_reader(const json_t *share)
{
    return json_pack(
        "{s:s?, s:s?, s:s?, s:s?, s:s?, s:s?, s:s?, s:s?, s:s, s:s}", "name",
        field_text(share, "name"), "url", field_text(share, "url"), "owner",
        field_text(share, "owner"), "source_db_name", field_text(share, "database_name"),
        "source_db_uuid", field_text(share, "database_id"), "access", field_text(share, "access"),
        "visibility", field_text(share, "visibility"), "update", field_text(share, "update_mode"),
        "created_ts", clock_format(field_integer(share, "created_at")).text, "updated_ts",
        clock_format(field_integer(share, "updated_at")).text);
}

json_t *share_describe(struct catalog *catalog, const json_t *share)
{
    json_t *grants = json_array();
    const json_t *rows = grants_of(catalog, share);
    size_t i;
    const json_t *grant;
    json_array_foreach (rows, i, grant) {
        json_array_append_new(grants,
                              json_pack("{s:s, s:s}", "username", field_text(grant, "grantee_name"),
                                        "access", field_text(grant, "privilege")));
    }
    json_t *shown = json_pack("{s:s?, s:o, s:o?}", "share_url", field_text(share, "url"), "grants",
                              grants, "include_pattern", filters_pattern(share));
    json_object_update_new(shown, describe_to_reader(share));
    return shown;
}

bool share_lists_describe(struct call *call, struct error *err)
{
    const char *url = field_text(call->arguments, "url");
    const json_t *share =
        url ? shares_find_url(call, url, err) : shares_find(call, AS_OWNER_OR_ADMIN, err);
    if (share)
        call->result = url ? describe_to_reader(share) : share_describe(call->catalog, share);
    return share != NULL;
}

static bool list_in_full(struct call *call, const json_t *shares)
{
    call->result = json_array();
    size_t i;
    const json_t *share;
    json_array_foreach (shares, i, share) {
        if (share_is_in_scope(call, share, "database_id"))
            json_array_append_new(call->result, share_describe(call->catalog, share));
    }
    return true;
}

bool share_lists_owned(struct call *call, struct error *err UNUSED)
{
    return list_in_full(
        call,
        catalog_rows(call->catalog, "SELECT * FROM share_details WHERE owner_id = $1 ORDER BY name",
                     "i", &call->scope->account_id));
}

bool share_lists_organization(struct call *call, struct error *err UNUSED)
{
    return list_in_full(call, catalog_rows(call->catalog,
                                           "SELECT * FROM share_details WHERE organization_id = $1 "
                                           "ORDER BY owner, name",
                                           "s", field_text(call->account, "organization_id")));
}

bool share_lists_offered(struct call *call, struct error *err UNUSED)
{
    const json_t *shares = catalog_rows(
        call->catalog,
        "SELECT share_details.* FROM share_details JOIN share_readers ON share_id = id "
        "WHERE account_id = $1 AND owner_id <> $1 AND organization_id = $2"
        "  AND visibility = 'DISCOVERABLE' ORDER BY name, owner",
        "is", &call->scope->account_id, field_text(call->account, "organization_id"));
    call->result = json_array();
    size_t i;
    const json_t *share;
    json_array_foreach (shares, i, share) {
        if (share_is_in_scope(call, share, "source_id"))
            json_array_append_new(call->result, describe_to_reader(share));
    }
    return true;
}
