#include "catalog/migrate.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"

extern const char embedded_catalog_1_sql[];

/* A released migration never changes: add another. */
const char *const catalog_migrations[] = {
    embedded_catalog_1_sql,
    NULL,
};

bool catalog_read_version(struct catalog *catalog, const char *const *migrations, int64_t *version,
                          struct error *err)
{
    int64_t newest = 0;
    while (migrations[newest])
        newest++;
    json_t *row = catalog_row(catalog, "SELECT max(version) AS version FROM migrations", "");
    *version = field_integer(row, "version");
    if (*version >= 0 && *version <= newest)
        return catalog_ok(catalog, err);
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
              "the catalog has version %" PRId64 ", and this Brood reads up to %" PRId64, *version,
              newest);
    return error_hint(err, "A newer Brood wrote this data folder. Upgrade to open it.");
}

bool catalog_migrate(struct catalog *catalog, const char *const *migrations, struct error *err)
{
    catalog_begin(catalog);
    catalog_run_script(catalog, "CREATE TABLE IF NOT EXISTS migrations "
                                "(version INTEGER PRIMARY KEY, applied_at BIGINT NOT NULL)");
    int64_t version;
    if (!catalog_read_version(catalog, migrations, &version, err))
        return false;
    for (; migrations[version]; version++) {
        catalog_run_script(catalog, migrations[version]);
        catalog_run(catalog, "INSERT INTO migrations VALUES ($1, $2)", "II", version + 1,
                    clock_wall());
    }
    return catalog_commit(catalog, err);
}
