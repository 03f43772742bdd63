#include "warehouse/sources.h"

#include <strings.h>

#include "warehouse/filters.h"

/* DuckDB or Brood has these in every duckling. */
static const char *const reserved_names[] = {
    "main", "memory", "system", "temp", "information_schema", "pg_catalog", "md_information_schema",
};

bool sources_in_scope(const struct scope *scope, const char *alias)
{
    size_t i;
    const json_t *name;
    json_array_foreach (scope->databases, i, name) {
        if (strcasecmp(json_string_value(name), alias) == 0)
            return true;
    }
    return !scope->databases;
}

json_t *sources_list(struct catalog *catalog, const struct scope *scope)
{
    json_t *all =
        catalog_rows(catalog, "SELECT * FROM workspaces WHERE account_id = $1 ORDER BY alias", "i",
                     &scope->account_id);
    json_t *visible = json_array();
    size_t i;
    json_t *source;
    json_array_foreach (all, i, source) {
        if (sources_in_scope(scope, field_text(source, "alias")))
            json_array_append(visible, source);
    }
    return visible;
}

static json_t *first_in_scope(struct catalog *catalog, const json_t *rows,
                              const struct scope *scope, const char *name, struct error *err)
{
    size_t i;
    json_t *source;
    json_array_foreach (rows, i, source) {
        if (sources_in_scope(scope, field_text(source, "alias")))
            return source;
    }
    if (catalog_ok(catalog, err))
        error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist", name);
    return NULL;
}

static json_t *rows_named(struct catalog *catalog, const struct scope *scope, const char *alias)
{
    return catalog_rows(
        catalog, "SELECT * FROM workspaces WHERE account_id = $1 AND lower(alias) = lower($2)",
        "is", &scope->account_id, alias);
}

json_t *sources_find(struct catalog *catalog, const struct scope *scope, const char *alias,
                     struct error *err)
{
    return first_in_scope(catalog, rows_named(catalog, scope, alias), scope, alias, err);
}

json_t *sources_find_id(struct catalog *catalog, const struct scope *scope,
                        const struct id *source_id, struct error *err)
{
    json_t *rows =
        catalog_rows(catalog, "SELECT * FROM workspaces WHERE account_id = $1 AND source_id = $2",
                     "ii", &scope->account_id, source_id);
    return first_in_scope(catalog, rows, scope, source_id->text, err);
}

json_t *sources_find_own(struct call *call, const char *alias, struct error *err)
{
    json_t *source = sources_find(call->catalog, call->scope, alias, err);
    if (!source || field_flag(source, "is_owner"))
        return source;
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
              "permission denied: database \"%s\" is an attached share", alias);
    error_hint(err, "Only the owner of a database can do this.");
    return NULL;
}

enum rights source_rights(const json_t *source, const struct scope *scope)
{
    if (!source)
        return RIGHTS_NONE;
    if (scope->read_scaling || !field_flag(source, "may_write"))
        return RIGHTS_READ;
    return field_integer(source, "may_write") == 1 ? RIGHTS_WRITE_SCHEMAS : RIGHTS_WRITE;
}

json_t *source_schemas(struct catalog *catalog, const json_t *source)
{
    const json_t *rows =
        catalog_rows(catalog,
                     "SELECT DISTINCT schema_name FROM share_rights "
                     "WHERE share_id = $1 AND account_id = $2"
                     "  AND schema_name IS NOT NULL ORDER BY 1",
                     "ss", field_text(source, "share_id"), field_text(source, "account_id"));
    json_t *names = json_array();
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        json_array_append(names, json_object_get(row, "schema_name"));
    return names;
}

bool source_read(struct warehouse *warehouse, struct catalog *catalog, const json_t *source,
                 int64_t max_staleness, struct snapshot *snapshot, int64_t *age, struct error *err)
{
    struct id database_id = field_id(source, "database_id");
    struct id snapshot_id = field_id(source, "snapshot_id");
    if (!id_is_set(&snapshot_id))
        return head_read(warehouse->heads, catalog, &database_id, max_staleness, snapshot, age,
                         err);

    struct record record = {0};
    int64_t lag = 0;
    bool ok = (!field_flag(source, "is_derived") ||
               filters_refresh(warehouse, catalog, &snapshot_id, max_staleness, &lag, err)) &&
              record_load(catalog, &snapshot_id, &record, err);
    *snapshot = record.snapshot;
    if (age)
        *age = lag;
    return ok;
}

bool sources_check_new_alias(struct call *call, const char *alias, struct error *err)
{
    if (!check_name("database", alias, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(reserved_names); i++) {
        if (strcasecmp(alias, reserved_names[i]) == 0)
            return error_set(err, SQLSTATE_RESERVED_NAME, "database name \"%s\" is reserved",
                             alias);
    }
    if (!sources_in_scope(call->scope, alias))
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: database \"%s\" is outside the token's scope", alias);
    if (json_array_size(rows_named(call->catalog, call->scope, alias)) > 0)
        return error_set(err, SQLSTATE_DUPLICATE_DATABASE, "database \"%s\" already exists", alias);

    /* The account may have an attachment of that name that it can no longer read. */
    catalog_run(call->catalog,
                "DELETE FROM attachments WHERE account_id = $1 AND lower(alias) = lower($2)", "is",
                &call->scope->account_id, alias);
    return true;
}

void sources_announce(struct call *call, const struct id *account_id)
{
    json_auto_t *accounts = json_pack("[{s:s}]", "account_id", account_id->text);
    sources_announce_all(call, accounts);
}

void sources_announce_all(struct call *call, const json_t *accounts)
{
    flocks_notify(call->warehouse->flocks, accounts, "sources_changed");
}

enum rights sources_rights_of(struct catalog *catalog, const struct duckling *duckling,
                              const struct id *source_id)
{
    struct error ignored;
    const struct scope *scope = duckling_scope(duckling);
    return source_rights(sources_find_id(catalog, scope, source_id, &ignored), scope);
}

static bool revoke_here(void *context, struct visit *visit, struct error *err UNUSED)
{
    struct warehouse *warehouse = context;
    struct id database_id = field_id(visit->request->body, "database_id");
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    holds_revoke(warehouse->holds, catalog, &database_id, sources_rights_of);
    catalog_return(catalog);
    return true;
}

/* It fails only if this node has stopped serving for good, which warehouse_run() then reports. */
void sources_revoke(struct call *call, const struct id *database_id)
{
    struct error ignored;
    json_auto_t *request = json_pack("{s:s}", "database_id", database_id->text);
    json_decref(cluster_run_everywhere(call->warehouse->cluster, "revoke", revoke_here,
                                       call->warehouse, request, &ignored));
}

void sources_serve(struct warehouse *warehouse)
{
    cluster_serve(warehouse->cluster, "revoke", revoke_here, warehouse);
}
