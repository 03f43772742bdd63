#include "catalog/migrate.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"

extern const char embedded_catalog_1_sql[];

/* A released migration never changes: add another. */
static const char *const migrations[] = {
    embedded_catalog_1_sql,
    NULL,
};

const struct catalog_schema catalog_schema = {"catalog", migrations};

static bool read_version(struct catalog *catalog, const struct catalog_schema *schema,
                         int64_t *version, struct error *err)
{
    int64_t newest = 0;
    while (schema->migrations[newest])
        newest++;
    json_t *row =
        catalog_row(catalog, "SELECT max(version) AS version FROM migrations WHERE name = $1", "s",
                    schema->name);
    *version = field_integer(row, "version");
    if (*version >= 0 && *version <= newest)
        return catalog_ok(catalog, err);
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
              "the catalog has version %" PRId64 ", and this Brood reads up to %" PRId64, *version,
              newest);
    return error_hint(err, "A newer Brood wrote it. Upgrade to open it.");
}

bool catalog_check_version(struct catalog_pool *pool, const struct catalog_schema *schema,
                           struct error *err)
{
    struct catalog *catalog = catalog_borrow(pool);
    int64_t version;
    bool ok = read_version(catalog, schema, &version, err);
    catalog_return(catalog);
    return ok;
}

bool catalog_migrate(struct catalog_pool *pool, const struct catalog_schema *schema,
                     struct error *err)
{
    struct catalog *catalog = catalog_borrow(pool);
    catalog_begin(catalog);
    catalog_run_script(
        catalog, "CREATE TABLE IF NOT EXISTS migrations (version INTEGER NOT NULL, "
                 "applied_at BIGINT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (name, version))");
    int64_t version;
    bool ok = read_version(catalog, schema, &version, err);
    for (; ok && schema->migrations[version]; version++) {
        catalog_run_script(catalog, schema->migrations[version]);
        catalog_run(catalog, "INSERT INTO migrations VALUES ($1, $2, $3)", "IIs", version + 1,
                    clock_wall(), schema->name);
    }
    ok = ok && catalog_commit(catalog, err);
    catalog_return(catalog);
    return ok;
}
