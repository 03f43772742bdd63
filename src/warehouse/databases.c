#include "warehouse/databases.h"

#include "base/clock.h"
#include "warehouse/sources.h"

void databases_insert(struct catalog *catalog, const struct id *owner_id, const char *name,
                      const struct snapshot *snapshot)
{
    struct id id = id_new();
    catalog_run(catalog,
                "INSERT INTO databases (id, owner_id, name, created_at) VALUES ($1, $2, $3, $4)",
                "iisI", &id, owner_id, name, clock_wall());
    record_save(catalog, &(struct record){id, id, SNAPSHOT_HEAD, *snapshot, 0});
}

bool databases_create(struct call *call, struct error *err)
{
    const char *name = field_text(call->arguments, "name");
    const char *from = field_text(call->arguments, "from");
    struct snapshot snapshot = {0};
    if (from) {
        const json_t *source = sources_find(call->catalog, call->scope, from, err);
        if (!source ||
            !source_read(call->warehouse, call->catalog, source, 0, &snapshot, NULL, err))
            return false;
    }

    catalog_begin(call->catalog);
    if (!sources_check_new_alias(call, name, err))
        return error_is(err, SQLSTATE_DUPLICATE_DATABASE) &&
               field_flag(call->arguments, "if_not_exists");
    databases_insert(call->catalog, &call->scope->account_id, name, &snapshot);
    if (!catalog_commit(call->catalog, err))
        return false;
    sources_announce(call, &call->scope->account_id);
    return true;
}
