#include "backup/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/text.h"

#define LABEL_VERSION 1

bool folder_has(int folder_fd, const char *name)
{
    struct stat status;
    return fstatat(folder_fd, name, &status, 0) == 0 && status.st_size > 0;
}

/* A mount point has lost+found, and a crash may have left half a label. */
static int is_content(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return !text_equal(name, ".") && !text_equal(name, "..") && !text_equal(name, "lost+found") &&
           !text_equal(name, LABEL_FILE ".tmp");
}

/* So is a folder that is missing. */
static bool is_empty(int parent_fd, const char *name)
{
    struct dirent **entries = NULL;
    int count = scandirat(parent_fd, name, &entries, is_content, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return count <= 0;
}

static bool lock(const struct folder *folder, int how, struct error *err)
{
    if (flock(folder->fd, how | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return error_set_errno(err, errno, "could not lock folder \"%s\"", folder->path);
    return error_set(err, SQLSTATE_OBJECT_IN_USE, "folder \"%s\" is in use by another process",
                     folder->path);
}

static bool read_label(const struct folder *folder, int64_t *founded_at, struct error *err)
{
    struct buffer text = {0};
    bool ok = file_read(folder->fd, LABEL_FILE, &text, err);
    json_auto_t *label = json_loads(buffer_text(&text), 0, NULL);
    buffer_free(&text);
    if (!ok)
        return false;

    int64_t version = field_integer(label, "version");
    *founded_at = field_integer(label, "server_founded_at");
    if (version > LABEL_VERSION)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "backup \"%s\" has version %" PRId64 ", and this Brood reads up to %d",
                         folder->path, version, LABEL_VERSION);
    return version > 0 || error_set(err, SQLSTATE_DATA_CORRUPTED, "file \"%s/%s\" is damaged",
                                    folder->path, LABEL_FILE);
}

static bool write_label(const struct folder *folder, int64_t founded_at, struct error *err)
{
    char *text = text_format("{\"version\": %d, \"server_founded_at\": %" PRId64 "}\n",
                             LABEL_VERSION, founded_at);
    bool ok = file_replace(folder->fd, LABEL_FILE, text, strlen(text), err);
    free(text);
    return ok;
}

bool folder_open_catalog(struct folder *folder, struct error *err)
{
    char *path = text_format("%s/" CATALOG_FILE, folder->path);
    folder->catalogs = catalog_pool_inspect(path, err);
    free(path);
    return folder->catalogs != NULL;
}

bool folder_open(struct folder *folder, const char *path, struct error *err)
{
    *folder = FOLDER_CLOSED;
    folder->path = path;
    folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return error_set_errno(err, errno, "could not open folder \"%s\"", path);

    int64_t founded_at;
    bool is_backup = folder_has(folder->fd, LABEL_FILE);
    if (is_backup && !(lock(folder, LOCK_SH, err) && read_label(folder, &founded_at, err)))
        return false;
    if (!folder_has(folder->fd, CATALOG_FILE))
        return error_set(
            err, SQLSTATE_UNDEFINED_FILE,
            is_backup ? "backup \"%s\" was never completed" : "folder \"%s\" has no catalog", path);
    return (folder->objects = objects_open(folder->fd, err)) &&
           objects_lock(folder->objects, false, err) && folder_open_catalog(folder, err);
}

bool folder_read_founding(struct catalog_pool *catalogs, int64_t *founded_at, struct error *err)
{
    struct catalog *catalog = catalog_borrow(catalogs);
    *founded_at =
        field_integer(catalog_row(catalog, "SELECT applied_at FROM migrations WHERE " FOUNDING, ""),
                      "applied_at");
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

static bool claim(const struct folder *folder, int64_t founded_at, struct error *err)
{
    if (!folder_has(folder->fd, LABEL_FILE))
        return is_empty(folder->fd, ".") ? write_label(folder, founded_at, err)
                                         : error_set(err, SQLSTATE_DUPLICATE_OBJECT,
                                                     "folder \"%s\" is not empty", folder->path);
    int64_t labeled;
    return read_label(folder, &labeled, err) &&
           (labeled == founded_at ||
            error_set(err, SQLSTATE_DUPLICATE_OBJECT,
                      "folder \"%s\" holds a backup of another server", folder->path));
}

bool folder_open_target(struct folder *folder, const char *path, const struct folder *source,
                        struct error *err)
{
    *folder = FOLDER_CLOSED;
    folder->path = path;
    int64_t founded_at;
    return folder_read_founding(source->catalogs, &founded_at, err) &&
           (folder->fd = file_open_folder(AT_FDCWD, path, err)) >= 0 &&
           lock(folder, LOCK_EX, err) && claim(folder, founded_at, err) &&
           (folder->objects = objects_open(folder->fd, err));
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *place UNUSED)
{
    return remove(path);
}

void folder_close(struct folder *folder)
{
    catalog_pool_close(folder->catalogs);
    objects_close(folder->objects);
    catalog_pool_close(folder->cluster);
    file_close(&folder->fd);
    if (folder->temporary)
        nftw(folder->temporary, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    free(folder->temporary);
    *folder = FOLDER_CLOSED;
}

bool folder_check_servable(int folder_fd, const char *path, struct error *err)
{
    if (folder_has(folder_fd, LABEL_FILE)) {
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE,
                  "cannot serve folder \"%s\": it is a backup, or a restore that did not finish",
                  path);
        return error_hint(err, "Make a data folder from the backup with `brood restore`.");
    }
    if (folder_has(folder_fd, CATALOG_FILE) ||
        (is_empty(folder_fd, "segments") && is_empty(folder_fd, "wals")))
        return true;
    error_set(err, SQLSTATE_DATA_CORRUPTED,
              "data folder \"%s\" holds databases, but its " CATALOG_FILE " is missing or empty",
              path);
    return error_hint(err, "Put the file back, or restore a backup into a new folder.");
}
