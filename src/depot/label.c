/* The files that say whose bucket this is. The collector deletes what its catalog does not know, so
 * two catalogs must never share a prefix. */
#include <inttypes.h>

#include "base/field.h"
#include "base/text.h"
#include "config/config.h"
#include "depot/extents.h"

#define LABEL_FILE      "brood.json"
#define LABEL_VERSION   1
#define MOST_FILE_BYTES (64 * KIB)

bool depot_recall(struct depot *depot, const char *name, struct buffer *out, struct error *err)
{
    return bucket_read(depot->bucket, name, 0, MOST_FILE_BYTES, out, err);
}

bool depot_agree(struct depot *depot, const char *name, struct buffer *content, struct error *err)
{
    struct buffer found = {0};
    bool ok = depot_recall(depot, name, &found, err);
    if (!ok && error_is(err, SQLSTATE_UNDEFINED_OBJECT))
        ok = (bucket_write(depot->bucket, name, content, true, err) ||
              error_is(err, SQLSTATE_SERIALIZATION_FAILURE)) &&
             depot_recall(depot, name, &found, err);
    buffer_free(content);
    *content = found;
    return ok;
}

static bool refuse(const struct depot *depot, const char *reason, struct error *err)
{
    error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "cannot use store \"%s\": %s", depot->config->store,
              reason);
    return error_hint(err, "A catalog and a store go together from their first start. A new "
                           "cluster needs an empty database and an empty prefix.");
}

static bool write_label(struct depot *depot, const json_t *row, struct buffer *label,
                        struct error *err)
{
    if (field_flag(row, "is_labeled"))
        return refuse(depot, "it is not the one that this catalog has been used with", err);
    struct buffer extents = {0};
    bool ok = bucket_list(depot->bucket, EXTENT_FOLDER, &extents, err) &&
              (extents.length == 0 || refuse(depot, "it has data, but no " LABEL_FILE, err));
    buffer_free(&extents);
    buffer_printf(label, "{\"version\": %d, \"id\": \"%s\"}\n", LABEL_VERSION,
                  field_text(row, "id"));
    return ok && depot_agree(depot, LABEL_FILE, label, err);
}

static bool compare(const struct depot *depot, const json_t *row, const struct buffer *text,
                    struct error *err)
{
    json_auto_t *label = json_loadb(text->data, text->length, 0, NULL);
    int64_t version = field_integer(label, "version");
    if (version > LABEL_VERSION)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "store \"%s\" has version %" PRId64 ", and this Brood reads up to %d",
                         depot->config->store, version, LABEL_VERSION);
    return text_equal(field_text(label, "id"), field_text(row, "id")) ||
           refuse(depot, "it belongs to another catalog", err);
}

bool label_check(struct depot *depot, struct error *err)
{
    struct catalog *catalog = catalog_borrow(depot->catalogs);
    struct id id = id_new();
    catalog_run(catalog, "INSERT INTO depot (only_row, id) VALUES (1, $1) ON CONFLICT DO NOTHING",
                "i", &id);
    const json_t *row = catalog_row(catalog, "SELECT * FROM depot", "");
    struct buffer label = {0};
    bool ok =
        catalog_ok(catalog, err) &&
        (depot_recall(depot, LABEL_FILE, &label, err) ||
         (error_is(err, SQLSTATE_UNDEFINED_OBJECT) && write_label(depot, row, &label, err))) &&
        compare(depot, row, &label, err);
    if (ok && !field_flag(row, "is_labeled")) {
        catalog_run(catalog, "UPDATE depot SET is_labeled = 1", "");
        ok = catalog_ok(catalog, err);
    }
    buffer_free(&label);
    catalog_return(catalog);
    return ok;
}
