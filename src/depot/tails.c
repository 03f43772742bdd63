#include "depot/tails.h"

#include "base/field.h"
#include "depot/extents.h"

bool tails_add(struct catalog *catalog, const struct id *wal, uint64_t stop,
               const struct buffer *bytes, struct error *err)
{
    catalog_row(catalog,
                "INSERT INTO wal_tails (wal_id, stop, content) VALUES ($1, $2, $3) RETURNING stop",
                "iIB", wal, (int64_t)stop, bytes);
    return catalog_ok(catalog, err);
}

/* The rows that end after `offset` and by `stop`, as one: {start, content}. NULL if there are none.
 */
static const json_t *join_rows(struct catalog *catalog, const struct id *wal, uint64_t offset,
                               uint64_t stop)
{
    return catalog_row(catalog,
                       "SELECT min(stop - length(content)) AS start, "
                       "string_agg(content, '' ORDER BY stop) AS content FROM wal_tails "
                       "WHERE wal_id = $1 AND stop > $2 AND stop <= $3 HAVING count(*) > 0",
                       "iII", wal, (int64_t)offset, (int64_t)stop);
}

/* The tail comes first, because that is where bytes move from (invariant 18). */
bool tails_read(struct depot *depot, const struct wal_prefix *wanted, uint64_t offset,
                struct buffer *out, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    uint64_t stop = MIN(wanted->length + TAIL_ROW_SIZE, offset + EXTENT_SIZE);
    const json_t *rows = join_rows(catalog, &wanted->object, offset, stop);
    const json_t *content = json_object_get(rows, "content");
    uint64_t skip = offset - (uint64_t)field_integer(rows, "start");
    bool is_in_tail = skip < json_string_length(content);
    if (is_in_tail)
        buffer_add(out, json_string_value(content) + skip, json_string_length(content) - skip);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok && (is_in_tail || extents_read_bytes(depot, &wanted->object, offset,
                                                   wanted->length - offset, out, err));
}

static bool replace_rows(struct catalog *catalog, const struct extent *extent, struct error *err)
{
    catalog_begin(catalog);
    const json_t *deleted =
        catalog_row(catalog,
                    "WITH deleted AS (DELETE FROM wal_tails WHERE wal_id = $1 AND stop <= $2 "
                    "RETURNING length(content) AS bytes) SELECT sum(bytes) AS bytes FROM deleted",
                    "iI", &extent->object, (int64_t)(extent->start + extent->bytes));
    if ((uint64_t)field_integer(deleted, "bytes") == extent->bytes)
        return extent_confirm(catalog, extent, err) && catalog_commit(catalog, err);
    return catalog_ok(catalog, err) &&
           error_set(err, SQLSTATE_OBJECT_IN_USE,
                     "could not collect garbage: another node is doing so");
}

/* Moves up to one extent of rows, from `*offset` on, and raises that. */
static bool archive_some(struct depot *depot, const struct id *wal, uint64_t *offset,
                         struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    const json_t *rows = join_rows(catalog, wal, *offset, *offset + EXTENT_SIZE);
    const json_t *joined = json_object_get(rows, "content");
    struct buffer content = {(char *)json_string_value(joined), json_string_length(joined), 0};
    struct extent extent = {.object = *wal, .start = (uint64_t)field_integer(rows, "start")};
    bool ok = catalog_ok(catalog, err) &&
              (!rows || (extent_put(depot, EXTENT_OF_WAL, &extent, &content, err) &&
                         replace_rows(catalog, &extent, err)));
    *offset = rows ? extent.start + extent.bytes : UINT64_MAX;
    catalog_return(catalog);
    return ok;
}

bool tails_archive(struct depot *depot, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    const json_t *tails = catalog_rows(
        catalog,
        "SELECT wal_id, min(stop - length(content)) AS start, max(stop) AS stop FROM wal_tails "
        "GROUP BY wal_id HAVING sum(length(content)) >= $1 OR wal_id NOT IN ("
        "SELECT unnest(ARRAY[coalesce(wal_id, ''), coalesce(checkpoint_wal_id, '')]) "
        "FROM snapshots WHERE growing_wals <> 0 AND node_id IS NOT NULL)",
        "I", (int64_t)EXTENT_SIZE);
    bool ok = catalog_ok(catalog, err);
    for (size_t i = 0; ok && i < json_array_size(tails); i++) {
        const json_t *tail = json_array_get(tails, i);
        struct id wal = field_id(tail, "wal_id");
        uint64_t offset = (uint64_t)field_integer(tail, "start");
        while (ok && offset < (uint64_t)field_integer(tail, "stop"))
            ok = archive_some(depot, &wal, &offset, err);
    }
    catalog_return(catalog);
    return ok;
}

uint64_t tails_delete(struct catalog *catalog, const struct id *wal)
{
    const json_t *row =
        catalog_row(catalog,
                    "WITH deleted AS (DELETE FROM wal_tails WHERE wal_id = $1 "
                    "RETURNING length(content) AS bytes) SELECT sum(bytes) AS bytes FROM deleted",
                    "i", wal);
    return (uint64_t)field_integer(row, "bytes");
}
