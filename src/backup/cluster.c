#include "backup/cluster.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/text.h"
#include "catalog/moving.h"
#include "collector/footprint.h"
#include "config/config.h"
#include "depot/loading.h"
#include "usage/usage.h"

#define CATALOG_TIMEOUT MINUTE

/* What means something only to running nodes, or only beside their bucket. */
static const char *const passing_tables[] = {
    "nodes", "warehouse_version", "admin_links", "uploads", "exports",
    "depot", "extents",           "wal_tails",   "backups", NULL,
};

static bool make_temporary(struct folder *folder, struct error *err)
{
    const char *parent = getenv("TMPDIR");
    char *path = text_format("%s/brood-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(path)) {
        error_set_errno(err, errno, "could not create folder \"%s\"", path);
        free(path);
        return error_hint(err, "TMPDIR says where temporary files go.");
    }
    folder->path = folder->temporary = path;
    return (folder->fd = file_open_folder(AT_FDCWD, path, err)) >= 0;
}

static bool check_founded(const struct folder *folder, bool must_be, struct error *err)
{
    struct catalog *catalog = catalog_borrow(folder->cluster);
    bool is_founded = catalog_row(catalog, "SELECT 1 FROM organizations LIMIT 1", "");
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    if (!ok || is_founded == must_be)
        return ok;
    if (must_be)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "the catalog is empty");
    error_set(err, SQLSTATE_DUPLICATE_OBJECT, "the catalog is not empty");
    return error_hint(err, "Restore to a new database and prefix, before any node has used them.");
}

static bool connect(struct folder *folder, const struct config *config, bool is_founded,
                    struct error *err)
{
    *folder = FOLDER_CLOSED;
    folder->cluster = is_founded ? catalog_pool_visit(config->catalog, CATALOG_TIMEOUT, err)
                                 : catalog_pool_connect(config->catalog, CATALOG_TIMEOUT, err);
    return folder->cluster && check_founded(folder, is_founded, err) &&
           make_temporary(folder, err) &&
           (folder->objects = depot_open(config, folder->cluster, folder->fd, err));
}

/* The time at which the schema was made tells one server from another: see folder.c. */
static bool copy_founding(struct catalog_pool *from, struct catalog_pool *to, struct error *err)
{
    int64_t founded_at;
    if (!folder_read_founding(from, &founded_at, err))
        return false;
    struct catalog *catalog = catalog_borrow(to);
    catalog_run(catalog, "UPDATE migrations SET applied_at = $1 WHERE " FOUNDING, "I", founded_at);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

/* Opens the catalog, and creates or migrates both files. */
static bool open_files(struct folder *folder, struct catalog_pool **usage, struct error *err)
{
    char *catalog_path = text_format("%s/" CATALOG_FILE, folder->path);
    char *usage_path = text_format("%s/" USAGE_FILE, folder->path);
    bool ok = (folder->catalogs = catalog_pool_open(catalog_path, err)) &&
              (*usage = catalog_pool_open_aside(usage_path, &usage_schema, err));
    free(usage_path);
    free(catalog_path);
    return ok;
}

/* A cluster's rows have the lengths of WALs, and recovery must add nothing (invariant 6). */
static bool settle_heads(const struct folder *folder, struct error *err)
{
    struct catalog *catalog = catalog_borrow(folder->catalogs);
    catalog_run(catalog, "UPDATE snapshots SET growing_wals = 0, definitions = NULL", "");
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

static bool copy_key_out(const struct folder *folder, struct error *err)
{
    struct buffer key = {0};
    bool ok = depot_recall(depot_of(folder->objects), KEY_FILE, &key, err) &&
              file_replace(folder->fd, KEY_FILE, key.data, key.length, err);
    buffer_free(&key);
    return ok;
}

bool folder_open_cluster(struct folder *folder, const struct config *config, struct error *err)
{
    struct catalog_pool *usage = NULL;
    bool ok = connect(folder, config, true, err) && objects_lock(folder->objects, false, err) &&
              open_files(folder, &usage, err);
    struct catalog_pool *files[] = {folder->catalogs, usage, NULL};
    ok = ok && catalog_move_out(&(struct move){folder->cluster, files, passing_tables}, err) &&
         copy_founding(folder->cluster, folder->catalogs, err) && settle_heads(folder, err) &&
         copy_key_out(folder, err);
    catalog_pool_close(usage);
    return ok;
}

bool folder_open_new_cluster(struct folder *folder, const struct config *config, struct error *err)
{
    return connect(folder, config, false, err);
}

static bool copy_key_in(const struct folder *folder, struct error *err)
{
    struct buffer key = {0};
    struct buffer agreed = {0};
    bool ok = file_read(folder->fd, KEY_FILE, &key, err);
    buffer_add(&agreed, key.data, key.length);
    ok = ok && depot_agree(depot_of(folder->objects), KEY_FILE, &agreed, err) &&
         ((agreed.length == key.length && memcmp(agreed.data, key.data, key.length) == 0) ||
          error_set(err, SQLSTATE_DUPLICATE_OBJECT, "the store has another server's " KEY_FILE));
    buffer_free(&agreed);
    buffer_free(&key);
    return ok;
}

static bool list_cargo(struct objects *objects, enum object_kind kind,
                       const struct footprint *needed, struct buffer *cargo, struct error *err)
{
    struct buffer ids = {0};
    bool ok = objects_list(objects, kind, &ids, err);
    for (size_t i = 0; i < ids.length / sizeof(struct id); i++) {
        const struct id *id = (struct id *)ids.data + i;
        struct cargo each = {*id, kind, footprint_find(needed, id),
                             footprint_wal_length(needed, id)};
        if (each.slots)
            buffer_add(cargo, &each, sizeof each);
    }
    buffer_free(&ids);
    return ok;
}

static bool load_objects(const struct folder *folder, struct objects *from,
                         survey_progress *progress, struct error *err)
{
    struct buffer cargo = {0};
    struct footprint *needed = survey_footprint(folder->catalogs, NULL, err);
    bool ok = needed && list_cargo(from, OBJECT_SEGMENT, needed, &cargo, err) &&
              list_cargo(from, OBJECT_WAL, needed, &cargo, err) &&
              depot_load(depot_of(folder->objects), from, (struct cargo *)cargo.data,
                         cargo.length / sizeof(struct cargo), progress, err);
    footprint_free(needed);
    buffer_free(&cargo);
    return ok;
}

static bool add_usage_tables(const struct folder *folder, struct error *err)
{
    struct catalog_pool *usage = catalog_pool_connect_aside(folder->cluster, &usage_schema, err);
    catalog_pool_close(usage);
    return usage != NULL;
}

bool folder_fill_cluster(struct folder *folder, struct objects *objects, survey_progress *progress,
                         struct error *err)
{
    struct catalog_pool *usage = NULL;
    bool ok = open_files(folder, &usage, err) && copy_key_in(folder, err) &&
              load_objects(folder, objects, progress, err) && add_usage_tables(folder, err) &&
              copy_founding(folder->catalogs, folder->cluster, err);
    struct catalog_pool *files[] = {folder->catalogs, usage, NULL};
    ok = ok && catalog_move_in(&(struct move){folder->cluster, files, passing_tables}, err);
    catalog_pool_close(usage);
    return ok;
}
