/* What tells a session that was kept from a new one. In a cluster it is a row of the catalog, since
 * one more read for each request is cheaper than a call to every node for each change. */
#include "base/error.h"
#include "base/field.h"
#include "cluster/cluster.h"
#include "warehouse/internal.h"

void warehouse_raise_version(struct warehouse *warehouse)
{
    warehouse->version++;
    if (!warehouse->cluster)
        return;
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    catalog_row(catalog,
                "INSERT INTO warehouse_version VALUES (1, 1) ON CONFLICT (id) "
                "DO UPDATE SET number = warehouse_version.number + 1 RETURNING number",
                "");
    catalog_return(catalog);
}

/* Both parts only rise, so their sum does not come back. */
uint64_t warehouse_version(struct warehouse *warehouse)
{
    if (!warehouse->cluster)
        return warehouse->version;
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    const json_t *row = catalog_row(catalog, "SELECT number FROM warehouse_version", "");
    uint64_t version = warehouse->version + (uint64_t)field_integer(row, "number");
    catalog_return(catalog);
    return version;
}

void warehouse_drain(struct warehouse *warehouse)
{
    cluster_drain(warehouse->cluster);
    warehouse_raise_version(warehouse);
}
