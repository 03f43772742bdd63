#include "depot/extents.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/reader.h"
#include "base/text.h"
#include "store/format.h"

#define MOST_GETS    3 /* of bytes that arrive wrong */
#define MOST_LOOKUPS 3 /* of a slot that the collector keeps moving */

static const struct format format = {.noun = "extent", .magic = "BROODEXT", .version = 1};

struct key {
    char text[sizeof EXTENT_FOLDER + ID_LENGTH];
};

static struct key key_of(const struct id *id)
{
    struct key key;
    text_write(key.text, sizeof key.text, EXTENT_FOLDER "%s", id->text);
    return key;
}

static size_t part_size(const struct extent *extent, uint32_t part)
{
    return MIN(BLOCK_SIZE, extent->bytes - part * BLOCK_SIZE);
}

bool extent_from_row(const json_t *row, struct extent *extent, struct error *err)
{
    *extent = (struct extent){field_id(row, "id"), field_id(row, "object_id"),
                              .start = (uint64_t)field_integer(row, "start"),
                              .bytes = (uint64_t)field_integer(row, "bytes")};
    const json_t *parts = json_object_get(row, "parts");
    struct reader reader = reader_of(json_string_value(parts), json_string_length(parts));
    if (!format_read(&format, extent->id.text, &reader, err))
        return false;
    bool ok = extent->bytes > 0 && extent->bytes <= EXTENT_SIZE;
    for (; ok && extent->count * BLOCK_SIZE < extent->bytes; extent->count++) {
        extent->slots[extent->count] = reader_u16(&reader);
        extent->checksums[extent->count] = reader_u64(&reader);
        ok = extent->slots[extent->count] < SEGMENT_SLOTS;
    }
    return (ok && reader_done(&reader)) ||
           format_damaged(&format, extent->id.text, "its row is invalid", err);
}

static bool add_row(struct depot *depot, const char *kind, const struct extent *extent,
                    uint64_t stop, struct error *err)
{
    struct buffer parts = {0};
    format_write(&format, &parts);
    for (uint32_t i = 0; i < extent->count; i++) {
        buffer_add_u16(&parts, extent->slots[i]);
        buffer_add_u64(&parts, extent->checksums[i]);
    }
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    catalog_row(catalog,
                "INSERT INTO extents (id, object_id, kind, start, stop, bytes, parts) "
                "VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id",
                "iisIIIB", &extent->id, &extent->object, kind, (int64_t)extent->start,
                (int64_t)stop, (int64_t)extent->bytes, &parts);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    buffer_free(&parts);
    return ok;
}

bool extent_put(struct depot *depot, const char *kind, struct extent *extent,
                const struct buffer *content, struct error *err)
{
    extent->id = id_new();
    extent->bytes = content->length;
    extent->count = (uint32_t)howmany(content->length, BLOCK_SIZE);
    for (uint32_t i = 0; i < extent->count; i++)
        extent->checksums[i] = XXH3_64bits(content->data + i * BLOCK_SIZE, part_size(extent, i));

    uint64_t stop = extent->start + extent->bytes;
    if (text_equal(kind, EXTENT_OF_SEGMENT)) {
        extent->start = extent->slots[0];
        stop = extent->slots[extent->count - 1] + 1U;
    }
    return add_row(depot, kind, extent, stop, err) &&
           bucket_write(depot->bucket, key_of(&extent->id).text, content, false, err);
}

bool extent_confirm(struct catalog *catalog, const struct extent *extent, struct error *err)
{
    const json_t *row = catalog_row(
        catalog,
        "UPDATE extents SET is_stored = 1 WHERE id = $1 AND dropped_at IS NULL RETURNING id", "i",
        &extent->id);
    return catalog_ok(catalog, err) &&
           (row || error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                             "could not store extent \"%s\": it was collected meanwhile",
                             extent->id.text));
}

bool extent_store(struct depot *depot, const char *kind, struct extent *extent,
                  const struct buffer *content, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    bool ok = extent_put(depot, kind, extent, content, err) && extent_confirm(catalog, extent, err);
    catalog_return(catalog);
    return ok;
}

static bool are_intact(const struct extent *extent, uint32_t first, uint32_t count,
                       const char *bytes)
{
    for (uint32_t part = first; part < first + count; part++, bytes += BLOCK_SIZE) {
        if (XXH3_64bits(bytes, part_size(extent, part)) != extent->checksums[part])
            return false;
    }
    return true;
}

bool extent_get(struct depot *depot, const struct extent *extent, uint32_t first, uint32_t count,
                struct buffer *out, struct error *err)
{
    size_t before = out->length;
    uint64_t offset = first * BLOCK_SIZE;
    size_t length = MIN(count * BLOCK_SIZE, extent->bytes - offset);
    for (int attempt = 0; attempt < MOST_GETS; attempt++) {
        if (!bucket_read(depot->bucket, key_of(&extent->id).text, offset, length, out, err))
            return error_is(err, SQLSTATE_UNDEFINED_OBJECT) &&
                   format_damaged(&format, extent->id.text, "the bucket does not have it", err);
        if (out->length - before == length && are_intact(extent, first, count, out->data + before))
            return true;
        out->length = before;
    }
    return format_damaged(&format, extent->id.text, "its checksum is wrong", err);
}

bool extent_delete_object(struct depot *depot, const struct id *id, struct error *err)
{
    return bucket_delete(depot->bucket, key_of(id).text, err);
}

/* The ranges of a segment's extents may overlap, since each may lack some of the slots in its. */
static const json_t *list_around(struct catalog *catalog, const struct id *object, uint64_t place)
{
    return catalog_rows(catalog,
                        "SELECT * FROM extents WHERE object_id = $1 AND stop > $2 AND start <= $2 "
                        "AND is_stored = 1 AND dropped_at IS NULL",
                        "iI", object, (int64_t)place);
}

static bool find_slot(struct catalog *catalog, const struct id *segment, uint32_t slot,
                      struct extent *extent, uint32_t *part, struct error *err)
{
    const json_t *rows = list_around(catalog, segment, slot);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (!extent_from_row(json_array_get(rows, i), extent, err))
            return false;
        for (*part = 0; *part < extent->count; ++*part) {
            if (extent->slots[*part] == slot)
                return true;
        }
    }
    return catalog_ok(catalog, err) &&
           error_set(err, SQLSTATE_DATA_CORRUPTED, "slot %u of segment \"%s\" is missing", slot,
                     segment->text);
}

bool extents_read_slots(struct depot *depot, const struct id *segment, uint32_t slot,
                        uint32_t count, struct buffer *out, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    struct id tried = {0};
    bool ok = false;
    for (int attempt = 0; !ok && attempt < MOST_LOOKUPS; attempt++) {
        struct extent extent = {0};
        uint32_t first = 0;
        if (!find_slot(catalog, segment, slot, &extent, &first, err) ||
            id_equal(&extent.id, &tried))
            break;
        uint32_t run = 1;
        while (run < count && first + run < extent.count && extent.slots[first + run] == slot + run)
            run++;
        ok = extent_get(depot, &extent, first, run, out, err);
        tried = extent.id;
    }
    catalog_return(catalog);
    return ok;
}

bool extents_read_bytes(struct depot *depot, const struct id *object, uint64_t offset,
                        uint64_t length, struct buffer *out, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    const json_t *row = json_array_get(list_around(catalog, object, offset), 0);
    struct extent extent = {0};
    bool ok =
        row ? extent_from_row(row, &extent, err)
            : catalog_ok(catalog, err) &&
                  error_set(err, SQLSTATE_DATA_CORRUPTED,
                            "byte %" PRIu64 " of object \"%s\" is missing", offset, object->text);
    catalog_return(catalog);
    if (!ok)
        return false;
    if (offset - extent.start >= extent.bytes)
        return format_damaged(&format, extent.id.text, "its row is invalid", err);

    size_t before = out->length;
    uint32_t first = (uint32_t)((offset - extent.start) / BLOCK_SIZE);
    size_t skip = (offset - extent.start) % BLOCK_SIZE;
    uint32_t count = (uint32_t)MIN(extent.count - first, howmany(skip + length, BLOCK_SIZE));
    if (!extent_get(depot, &extent, first, count, out, err))
        return false;
    out->length -= skip;
    memmove(out->data + before, out->data + before + skip, out->length - before);
    return true;
}

uint64_t extents_drop(struct catalog *catalog, const struct id *object)
{
    const json_t *row = catalog_row(catalog,
                                    "WITH dropped AS (UPDATE extents SET dropped_at = $2 "
                                    "WHERE object_id = $1 AND dropped_at IS NULL RETURNING bytes) "
                                    "SELECT sum(bytes) AS bytes FROM dropped",
                                    "iI", object, clock_wall());
    return (uint64_t)field_integer(row, "bytes");
}
