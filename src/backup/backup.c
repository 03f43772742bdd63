/* A backup is a mirror of the objects, and a copy of the catalog that says which of their bytes
 * count. Objects never change, so an update only adds bytes that the old catalog does not name. It
 * then takes effect in one step, when the new catalog is renamed over the old. */
#include "backup/backup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backup/cluster.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/text.h"
#include "collector/footprint.h"
#include "collector/sweep.h"
#include "store/snapshot_json.h"
#include "store/wal.h"

#define DRAFT_FILE  CATALOG_FILE ".tmp"
#define USAGE_DRAFT USAGE_FILE ".tmp"

struct mirror {
    struct folder from;
    struct folder to;
    struct catalog_pool *draft;
    struct footprint *present; /* in the target already; may be NULL */
    json_t *wal_ends;          /* by object */
    survey_progress *progress;
};

static const json_t *list_growing_heads(struct catalog *catalog)
{
    return catalog_rows(catalog, "SELECT * FROM snapshots WHERE growing_wals <> 0", "");
}

/* A WAL that cannot be read keeps its recorded length, and the survey reports it. */
static void measure_wal(struct mirror *mirror, struct wal_prefix wal)
{
    struct error err;
    int fd = objects_read(mirror->from.objects, OBJECT_WAL, &wal.object, &err);
    if (fd >= 0 && wal_find_end(fd, &wal, &err))
        json_object_set_new(mirror->wal_ends, wal.object.text,
                            json_integer((json_int_t)wal.length));
    file_close(&fd);
}

/* The catalog does not know a head's latest commits, so they are read from its WALs. That must come
 * before the catalog is copied: a later commit may rest on blocks that only a later map names. */
static bool measure_wals(struct mirror *mirror, struct error *err)
{
    struct catalog *catalog = catalog_borrow(mirror->from.catalogs);
    const json_t *heads = list_growing_heads(catalog);
    size_t i;
    const json_t *head;
    json_array_foreach (heads, i, head) {
        struct snapshot snapshot = snapshot_from_json(head);
        for (size_t name = 0; name < WAL_NAMES; name++) {
            if (field_integer(head, "growing_wals") & 1 << name)
                measure_wal(mirror, snapshot.wals[name]);
        }
    }
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

static void settle_head(const struct mirror *mirror, struct catalog *catalog, const json_t *head)
{
    struct id id = field_id(head, "id");
    struct record record = {id, id, SNAPSHOT_HEAD, .snapshot = snapshot_from_json(head)};
    for (size_t name = 0; name < WAL_NAMES; name++) {
        struct wal_prefix *wal = &record.snapshot.wals[name];
        uint64_t end = (uint64_t)field_integer(mirror->wal_ends, wal->object.text);
        if (field_integer(head, "growing_wals") & 1 << name)
            wal->length = MAX(wal->length, end);
    }
    record_save(catalog, &record);
}

/* Uploads and exports last an hour, and are not worth keeping. */
static bool settle_draft(const struct mirror *mirror, struct error *err)
{
    struct catalog *catalog = catalog_borrow(mirror->draft);
    catalog_begin(catalog);
    const json_t *heads = list_growing_heads(catalog);
    size_t i;
    const json_t *head;
    json_array_foreach (heads, i, head)
        settle_head(mirror, catalog, head);
    catalog_run(catalog, "DELETE FROM uploads", "");
    catalog_run(catalog, "DELETE FROM exports", "");
    catalog_run(catalog, "DELETE FROM snapshots WHERE kind = $1", "s", SNAPSHOT_DRAFT);
    bool ok = catalog_commit(catalog, err);
    catalog_return(catalog);
    return ok;
}

static bool draft_catalog(struct mirror *mirror, struct error *err)
{
    char *path = text_format("%s/" DRAFT_FILE, mirror->to.path);
    bool ok = measure_wals(mirror, err) && file_replace(mirror->to.fd, DRAFT_FILE, "", 0, err) &&
              catalog_pool_copy(mirror->from.catalogs, path, err) &&
              (mirror->draft = catalog_pool_edit_copy(path, err)) && settle_draft(mirror, err) &&
              catalog_pool_verify(mirror->draft, err);
    free(path);
    return ok;
}

/* Such as the operator's token and the server's keys. SQLite's files are not safe to copy so. */
static int is_lasting(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return !strstr(name, ".sqlite") && !text_equal(name, LABEL_FILE) &&
           !text_equal(name, "endpoints.json") && !text_equal(strrchr(name, '.'), ".tmp");
}

static bool copy_file(const struct mirror *mirror, const char *name, struct error *err)
{
    struct stat status;
    if (fstatat(mirror->from.fd, name, &status, 0) != 0 || !S_ISREG(status.st_mode))
        return true;
    struct buffer bytes = {0};
    bool ok = file_read(mirror->from.fd, name, &bytes, err) &&
              file_replace(mirror->to.fd, name, bytes.data, bytes.length, err);
    buffer_free(&bytes);
    return ok;
}

static bool copy_files(const struct mirror *mirror, struct error *err)
{
    struct dirent **entries;
    int count = scandirat(mirror->from.fd, ".", &entries, is_lasting, NULL);
    if (count < 0)
        return error_set_errno(err, errno, "could not list folder \"%s\"", mirror->from.path);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && copy_file(mirror, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static json_t *copy_objects(struct mirror *mirror, struct error *err)
{
    if (!draft_catalog(mirror, err))
        return NULL;
    struct objects *target = mirror->to.cluster ? NULL : mirror->to.objects;
    return survey(&(struct survey_plan){mirror->draft, mirror->from.objects, mirror->present,
                                        target, mirror->progress},
                  err);
}

static bool promote(const struct folder *folder, const char *draft, const char *name,
                    struct error *err)
{
    int fd = openat(folder->fd, draft, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0 && renameat(folder->fd, draft, folder->fd, name) == 0 &&
               fsync(folder->fd) == 0) ||
              error_set_errno(err, errno, "could not write file \"%s/%s\"", folder->path, name);
    file_close(&fd);
    return ok;
}

/* Verifies the query history and usage, and copies them unless `to` is NULL. */
static bool visit_usage(const struct folder *from, const struct folder *to, struct error *err)
{
    if (!folder_has(from->fd, USAGE_FILE))
        return true;
    char *path = text_format("%s/" USAGE_FILE, from->path);
    char *draft = to ? text_format("%s/" USAGE_DRAFT, to->path) : NULL;
    struct catalog_pool *usage = catalog_pool_inspect_aside(path, err);
    bool ok = usage && catalog_pool_verify(usage, err) &&
              (!to ||
               (file_replace(to->fd, USAGE_DRAFT, "", 0, err) &&
                catalog_pool_copy(usage, draft, err) && promote(to, USAGE_DRAFT, USAGE_FILE, err)));
    catalog_pool_close(usage);
    free(draft);
    free(path);
    return ok || error_prefix(err, USAGE_FILE);
}

static bool take_effect(struct mirror *mirror, struct error *err)
{
    return copy_files(mirror, err) && visit_usage(&mirror->from, &mirror->to, err) &&
           promote(&mirror->to, DRAFT_FILE, CATALOG_FILE, err);
}

static bool open_home(struct folder *folder, struct home home, struct error *err)
{
    return home.path ? folder_open(folder, home.path, err)
                     : folder_open_cluster(folder, home.config, err);
}

static bool open_mirror(struct mirror *mirror, struct home from, struct home to,
                        survey_progress *progress, struct error *err)
{
    *mirror = (struct mirror){.to = FOLDER_CLOSED, .wal_ends = json_object(), .progress = progress};
    return open_home(&mirror->from, from, err) &&
           (to.path ? folder_open_target(&mirror->to, to.path, &mirror->from, err)
                    : folder_open_new_cluster(&mirror->to, to.config, err));
}

/* Passes `result` on if all is `ok`. */
static json_t *close_mirror(struct mirror *mirror, json_t *result, bool ok)
{
    if (mirror->draft)
        unlinkat(mirror->to.fd, DRAFT_FILE, 0);
    footprint_free(mirror->present);
    catalog_pool_close(mirror->draft);
    json_decref(mirror->wal_ends);
    folder_close(&mirror->to);
    folder_close(&mirror->from);
    if (ok)
        return result;
    json_decref(result);
    return NULL;
}

static bool read_previous(struct mirror *mirror, struct error *err)
{
    if (!folder_has(mirror->to.fd, CATALOG_FILE) ||
        (folder_open_catalog(&mirror->to, err) &&
         (mirror->present = survey_footprint(mirror->to.catalogs, NULL, err))))
        return true;
    return error_hint(err, "This is the catalog of the previous backup. --full replaces it.");
}

/* Deletes what only earlier backups needed. */
static bool replace_previous(struct mirror *mirror, struct error *err)
{
    uint64_t freed = 0;
    struct buffer segments = {0};
    struct buffer wals = {0};
    struct objects *objects = mirror->to.objects;
    struct footprint *needed = survey_footprint(mirror->draft, NULL, err);
    bool ok = needed && footprint_check(needed, err) && take_effect(mirror, err) &&
              objects_list(objects, OBJECT_SEGMENT, &segments, err) &&
              objects_list(objects, OBJECT_WAL, &wals, err) &&
              sweep_objects(objects, needed, OBJECT_SEGMENT, &segments, &freed, err) &&
              sweep_objects(objects, needed, OBJECT_WAL, &wals, &freed, err);
    footprint_free(needed);
    buffer_free(&wals);
    buffer_free(&segments);
    return ok;
}

json_t *backup_update(struct home from, const char *to, bool full, survey_progress *progress,
                      struct error *err)
{
    struct mirror mirror;
    json_t *result = NULL;
    bool ok =
        open_mirror(&mirror, from, (struct home){.path = to}, progress, err) &&
        (full || read_previous(&mirror, err)) && (result = copy_objects(&mirror, err)) &&
        (json_array_size(json_object_get(result, "damage")) > 0 || replace_previous(&mirror, err));
    return close_mirror(&mirror, result, ok);
}

static bool check_unused(const struct folder *folder, struct error *err)
{
    return !folder_has(folder->fd, CATALOG_FILE) ||
           error_set(err, SQLSTATE_DUPLICATE_OBJECT, "folder \"%s\" is not empty", folder->path);
}

static bool remove_label(const struct folder *folder, struct error *err)
{
    return (unlinkat(folder->fd, LABEL_FILE, 0) == 0 && fsync(folder->fd) == 0) ||
           error_set_errno(err, errno, "could not remove file \"%s/" LABEL_FILE "\"", folder->path);
}

/* Until its last step a folder has a backup's label, so no server starts on half of it. */
json_t *backup_restore(const char *from, struct home to, survey_progress *progress,
                       struct error *err)
{
    struct mirror mirror;
    json_t *result = NULL;
    bool ok = open_mirror(&mirror, (struct home){.path = from}, to, progress, err) &&
              check_unused(&mirror.to, err) && (result = copy_objects(&mirror, err)) &&
              take_effect(&mirror, err) &&
              (to.path ? remove_label(&mirror.to, err)
                       : folder_fill_cluster(&mirror.to, mirror.from.objects, progress, err));
    return close_mirror(&mirror, result, ok);
}

json_t *backup_check(struct home home, survey_progress *progress, struct error *err)
{
    struct folder folder;
    json_t *result = NULL;
    if (open_home(&folder, home, err) && catalog_pool_verify(folder.catalogs, err) &&
        visit_usage(&folder, NULL, err))
        result = survey(
            &(struct survey_plan){folder.catalogs, folder.objects, .progress = progress}, err);
    folder_close(&folder);
    return result;
}
