#include "warehouse/imports.h"

#include "base/file.h"
#include "base/text.h"
#include "warehouse/databases.h"
#include "warehouse/errands.h"
#include "warehouse/sources.h"
#include "warehouse/storage.h"
#include "warehouse/uploads.h"

static bool check_name_is_free(struct call *call, const char *name, struct error *err)
{
    catalog_begin(call->catalog);
    bool ok = sources_check_new_alias(call, name, err);
    catalog_rollback(call->catalog);
    return ok;
}

/* What DuckDB takes for a fault of its own, or dies of, is here a fault of the file. */
static bool blame_file(struct error *err)
{
    if (strstr(err->message, STORE_FAILURE))
        return false;
    if (error_is(err, SQLSTATE_CRASH_SHUTDOWN))
        error_set(err, SQLSTATE_DATA_EXCEPTION, "DuckDB stopped while it read the file");
    else if (text_after(err->sqlstate, "XX") || text_after(err->sqlstate, "58") ||
             error_is(err, SQLSTATE_UNDEFINED_DATABASE))
        strcpy(err->sqlstate, SQLSTATE_DATA_EXCEPTION);
    return error_prefix(err, "could not import the file");
}

/* With the draft, as far as there is one. */
static bool check_quota(const struct errand *errand, struct error *err)
{
    const struct call *call = errand->call;
    const json_t *draft = catalog_row(
        call->catalog, "SELECT bytes FROM snapshot_sizes WHERE id = $1", "i", &errand->draft_id);
    return storage_check_owner(call->warehouse, call->catalog, &call->scope->account_id,
                               (uint64_t)field_integer(draft, "bytes"), err);
}

static bool import(struct errand *errand, const char *name, struct error *err)
{
    struct call *call = errand->call;
    bool ok =
        errand_begin(errand, err) && check_quota(errand, err) &&
        (errand_run(errand, "import", json_pack("{s:s}", "name", name), 0, err) || blame_file(err));
    errand_end(errand);

    struct record draft;
    ok = ok && check_quota(errand, err) &&
         record_load(call->catalog, &errand->draft_id, &draft, err) &&
         databases_add(call, name, &draft.snapshot, err);
    catalog_rollback(call->catalog);
    catalog_run(call->catalog, "DELETE FROM snapshots WHERE id = $1", "i", &errand->draft_id);
    if (ok)
        catalog_forgive(call->catalog); /* a draft that is left goes with this process */
    return ok;
}

bool imports_create(struct call *call, struct error *err)
{
    const char *name, *path, *wal_path = NULL;
    if (!call_unpack(call, err, "{s:s, s:s, s?s !}", "database", &name, "path", &path, "wal_path",
                     &wal_path) ||
        !check_name_is_free(call, name, err))
        return false;

    struct warehouse *warehouse = call->warehouse;
    struct errand errand = {call, uploads_open(warehouse, call->scope, path, err), .wal_fd = -1,
                            .draft_id = id_new()};
    bool ok =
        errand.file_fd >= 0 &&
        (!wal_path || (errand.wal_fd = uploads_open(warehouse, call->scope, wal_path, err)) >= 0);
    if (ok) {
        uploads_remove(warehouse, path);
        uploads_remove(warehouse, wal_path);
    } else if (error_is(err, SQLSTATE_UNDEFINED_FILE)) {
        strcpy(err->sqlstate, SQLSTATE_UNDEFINED_OBJECT); /* the caller's mistake */
    }
    ok = ok && import(&errand, name, err);
    file_close(&errand.file_fd);
    file_close(&errand.wal_fd);
    if (ok)
        call->result = json_pack("{s:s}", "database", name);
    return ok;
}
