#include "warehouse/uploads.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/config.h"
#include "warehouse/call.h"

#define PATH_PREFIX  "/brood/uploads/" /* which a duckling's shim serves */
#define LIFETIME     HOUR
#define WRITE_BEHIND (8 * MIB)

struct upload {
    struct warehouse *warehouse;
    struct id id;
    struct id account_id;
    char *path;
    int fd;
    uint64_t size;
    bool finished;
};

/* The path is pasted into SQL and read as a glob, so only plain characters stay in it. */
static char *path_for(const struct id *id, const char *name)
{
    char *path = text_format(PATH_PREFIX "%s/%s", id->text, name);
    char *file = path + strlen(path) - strlen(name);
    for (char *byte = file; *byte; byte++) {
        if (!isalnum((unsigned char)*byte) && *byte != '-' && (*byte != '.' || byte == file))
            *byte = '_';
    }
    return path;
}

static bool check_size(const struct warehouse *warehouse, uint64_t size, struct error *err)
{
    int64_t most = warehouse->config->max_upload;
    return size <= (uint64_t)most ||
           error_set(err, SQLSTATE_PROGRAM_LIMIT,
                     "an upload cannot be larger than %" PRId64 " bytes", most);
}

struct upload *upload_begin(struct warehouse *warehouse, const struct principal *who,
                            const char *name, uint64_t size, struct error *err)
{
    if (who->scope.read_scaling) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "permission denied: a read-scaling token cannot upload");
        return NULL;
    }
    if (!check_name("file", name, err) || !check_size(warehouse, size, err))
        return NULL;

    struct id id = id_new();
    int fd = openat(warehouse->uploads_fd, id.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_set_errno(err, errno, "could not store the upload");
        return NULL;
    }
    struct upload *upload = memory_new(1, sizeof *upload);
    *upload = (struct upload){warehouse, id, who->scope.account_id, path_for(&id, name), .fd = fd};
    return upload;
}

bool upload_write(struct upload *upload, const void *bytes, size_t length, struct error *err)
{
    /* The disk writes while the rest arrives, so that little is left for the sync. */
    if (upload->size / WRITE_BEHIND != (upload->size + length) / WRITE_BEHIND)
        sync_file_range(upload->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    upload->size += length;
    return check_size(upload->warehouse, upload->size, err) &&
           (file_write_all(upload->fd, bytes, length) ||
            error_set_errno(err, errno, "could not store the upload"));
}

json_t *upload_finish(struct upload *upload, struct error *err)
{
    /* Otherwise a power cut could leave a shorter file that still loads. */
    if (fdatasync(upload->fd) != 0) {
        error_set_errno(err, errno, "could not store the upload");
        return NULL;
    }
    struct catalog *catalog = catalog_borrow(upload->warehouse->catalogs);
    catalog_run(catalog,
                "INSERT INTO uploads (id, account_id, path, expires_at) VALUES ($1, $2, $3, $4)",
                "iisI", &upload->id, &upload->account_id, upload->path, clock_wall() + LIFETIME);
    upload->finished = catalog_ok(catalog, err);
    catalog_return(catalog);
    return upload->finished ? json_pack("{s:s}", "path", upload->path) : NULL;
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    if (!upload->finished)
        unlinkat(upload->warehouse->uploads_fd, upload->id.text, 0);
    close(upload->fd);
    free(upload->path);
    free(upload);
}

int uploads_open(struct warehouse *warehouse, const struct scope *scope, const char *path,
                 struct error *err)
{
    if (scope->saas_mode) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "cannot read files in saas_mode");
        return -1;
    }
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    struct id id = field_id(
        catalog_row(
            catalog,
            "SELECT id FROM uploads WHERE path = $1 AND account_id = $2 AND expires_at > $3", "siI",
            path, &scope->account_id, clock_wall()),
        "id");
    int fd = openat(warehouse->uploads_fd, id.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && catalog_ok(catalog, err))
        error_set_errno(err, errno, "could not open upload \"%s\"", path);
    catalog_return(catalog);
    return fd;
}

void uploads_remove(struct warehouse *warehouse, const char *path)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    catalog_run(catalog, "UPDATE uploads SET expires_at = 0 WHERE path = $1", "s", path);
    catalog_return(catalog);
    uploads_expire(warehouse);
}

bool uploads_delete(struct call *call, struct error *err)
{
    const char *path;
    if (!call_unpack(call, err, "{s:s !}", "path", &path))
        return false;
    if (!catalog_row(call->catalog, "SELECT 1 FROM uploads WHERE path = $1 AND account_id = $2",
                     "si", path, &call->scope->account_id))
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no upload at that path");
    uploads_remove(call->warehouse, path);
    return true;
}

void uploads_expire(struct warehouse *warehouse)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    json_t *expired =
        catalog_rows(catalog, "SELECT id FROM uploads WHERE expires_at <= $1", "I", clock_wall());
    size_t i;
    const json_t *row;
    json_array_foreach (expired, i, row) {
        unlinkat(warehouse->uploads_fd, field_id(row, "id").text, 0);
        catalog_run(catalog, "DELETE FROM uploads WHERE id = $1", "s", field_text(row, "id"));
    }
    catalog_return(catalog);
}

void uploads_remove_unfinished(struct warehouse *warehouse)
{
    struct dirent **files;
    int count = scandirat(warehouse->uploads_fd, ".", &files, NULL, NULL);
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    struct error err;
    for (int i = 0; i < count; i++) {
        struct id id = id_parse(files[i]->d_name);
        if (!catalog_row(catalog, "SELECT 1 FROM uploads WHERE id = $1", "i", &id) &&
            catalog_ok(catalog, &err))
            unlinkat(warehouse->uploads_fd, id.text, 0);
        free(files[i]);
    }
    if (count >= 0)
        free(files);
    catalog_return(catalog);
}
