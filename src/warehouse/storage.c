#include "warehouse/storage.h"

#include <inttypes.h>

#include "base/clock.h"
#include "collector/collector.h"
#include "collector/footprint.h"
#include "collector/history.h"
#include "config/config.h"
#include "warehouse/sources.h"

struct tally {
    struct footprint *counted;    /* for the databases so far */
    struct footprint *with_heads; /* the same, and the heads of those still to come */
};

/* Empty for a database that is dropped or damaged. */
static struct snapshot head_of(struct call *call, const json_t *database)
{
    struct id id = field_id(database, "id");
    struct snapshot head;
    struct error ignored;
    bool live = !field_is_set(database, "dropped_at") &&
                head_read(call->warehouse->heads, call->catalog, &id, 0, &head, NULL, &ignored);
    return live ? head : (struct snapshot){0};
}

static json_t *describe(struct call *call, const json_t *database, const struct tally *tally)
{
    struct snapshot head = head_of(call, database);
    uint64_t active = footprint_add(tally->counted, &head);
    footprint_add(tally->with_heads, &head);

    uint64_t past = 0;
    uint64_t only_past = 0;
    const json_t *rows = catalog_rows(call->catalog, "SELECT * FROM stored WHERE database_id = $1",
                                      "s", field_text(database, "id"));
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        past += footprint_add_row(tally->counted, row);
        only_past += footprint_add_row(tally->with_heads, row);
    }
    return json_pack(
        "{s:s, s:s, s:s, s:o, s:o, s:I, s:I, s:I, s:I}", "user_name", field_text(database, "owner"),
        "database_name", field_text(database, "name"), "database_id", field_text(database, "id"),
        "created_ts", show_time(database, "created_at"), "deleted_ts",
        show_time(database, "dropped_at"), "active_bytes", (json_int_t)active, "historical_bytes",
        (json_int_t)only_past, "retained_for_clone_bytes", (json_int_t)(past - only_past),
        "retention_days", (json_int_t)(field_integer(database, "retention") / DAY));
}

static json_t *visible_databases(struct call *call)
{
    bool sees_all = role_of(call->account) >= ROLE_ADMIN && !call->scope->databases &&
                    !call->scope->read_scaling;
    json_t *rows = catalog_rows(call->catalog,
                                "SELECT databases.*, accounts.name AS owner FROM databases "
                                "JOIN accounts ON accounts.id = owner_id "
                                "WHERE organization_id = $1 AND ($2 = 1 OR owner_id = $3) "
                                "ORDER BY databases.created_at",
                                "sbi", field_text(call->account, "organization_id"), sees_all,
                                &call->scope->account_id);
    for (size_t i = json_array_size(rows); i-- > 0;) {
        if (!sources_in_scope(call->scope, field_text(json_array_get(rows, i), "name")))
            json_array_remove(rows, i);
    }
    return rows;
}

bool storage_list(struct call *call, struct error *err UNUSED)
{
    struct warehouse *warehouse = call->warehouse;
    struct error ignored; /* on a full disk, the last second's history is just not counted */
    bool saved UNUSED = history_update_moved(warehouse->heads, warehouse->catalogs, &ignored);

    const json_t *databases = visible_databases(call);
    struct tally tally = {footprint_new(warehouse->catalogs), footprint_new(warehouse->catalogs)};
    size_t i;
    const json_t *database;
    json_array_foreach (databases, i, database) {
        struct snapshot head = head_of(call, database);
        footprint_add(tally.with_heads, &head);
    }
    call->result = json_array();
    json_array_foreach (databases, i, database)
        json_array_append_new(call->result, describe(call, database, &tally));
    footprint_free(tally.counted);
    footprint_free(tally.with_heads);
    return true;
}

bool storage_collect(struct call *call, struct error *err)
{
    struct collection outcome;
    if (!call_unpack(call, err, "{!}") || !collector_run(call->warehouse->collector, &outcome, err))
        return false;
    call->result = json_pack("{s:I, s:I}", "freed_bytes", (json_int_t)outcome.freed_bytes,
                             "busy_databases", (json_int_t)outcome.busy_databases);
    return true;
}

bool storage_check_owner(struct warehouse *warehouse, struct catalog *catalog,
                         const struct id *owner_id, uint64_t pending, struct error *err)
{
    uint64_t quota = (uint64_t)warehouse->config->storage_quota;
    if (quota == 0)
        return true;
    const json_t *databases =
        catalog_rows(catalog, "SELECT id FROM databases WHERE owner_id = $1", "i", owner_id);
    struct footprint *footprint = footprint_new(warehouse->catalogs);
    uint64_t used = pending;
    for (size_t i = 0; i < json_array_size(databases); i++) {
        const json_t *rows = catalog_rows(catalog, "SELECT * FROM stored WHERE database_id = $1",
                                          "s", field_text(json_array_get(databases, i), "id"));
        for (size_t j = 0; j < json_array_size(rows); j++)
            used += footprint_add_row(footprint, json_array_get(rows, j));
    }
    footprint_free(footprint);
    if (used <= quota)
        return catalog_ok(catalog, err);
    error_set(err, SQLSTATE_DISK_FULL, "storage quota of %" PRIu64 " bytes exceeded", quota);
    return error_hint(err,
                      "Drop tables, databases or snapshots, and lower SNAPSHOT_RETENTION_DAYS. "
                      "md_information_schema.storage_info shows what takes the space.");
}

bool storage_check_quota(struct warehouse *warehouse, struct catalog *catalog,
                         const struct id *database_id, uint64_t pending, struct error *err)
{
    struct id owner_id = field_id(
        catalog_row(catalog, "SELECT owner_id FROM databases WHERE id = $1", "i", database_id),
        "owner_id");
    return storage_check_owner(warehouse, catalog, &owner_id, pending, err);
}
