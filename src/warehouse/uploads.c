#include "warehouse/uploads.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/config.h"
#include "depot/files.h"
#include "warehouse/call.h"

#define PATH_PREFIX  "/brood/uploads/" /* which a duckling's shim serves */
#define LIFETIME     HOUR
#define WRITE_BEHIND (8 * MIB)
#define UNFINISHED   ".part"

struct upload {
    struct warehouse *warehouse;
    struct id id;
    struct id account_id;
    char *path;
    int fd;
    uint64_t size;
};

/* What a file is called while it is written. Only a finished one is named by its id alone. */
struct draft_name {
    char text[ID_LENGTH + sizeof UNFINISHED];
};

static struct draft_name draft_name(const struct id *id)
{
    struct draft_name name;
    text_write(name.text, sizeof name.text, "%s" UNFINISHED, id->text);
    return name;
}

static int create_draft(const struct warehouse *warehouse, const struct id *id, struct error *err)
{
    int fd = openat(warehouse->uploads_fd, draft_name(id).text,
                    O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        error_set_errno(err, errno, "could not store the upload");
    return fd;
}

static bool finish_draft(const struct warehouse *warehouse, const struct id *draft,
                         const struct id *id, struct error *err)
{
    int folder = warehouse->uploads_fd;
    return renameat(folder, draft_name(draft).text, folder, id->text) == 0 ||
           error_set_errno(err, errno, "could not store the upload");
}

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
    int fd = create_draft(warehouse, &id, err);
    if (fd < 0)
        return NULL;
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

static bool add_row(const struct upload *upload, struct error *err)
{
    struct catalog *catalog = catalog_borrow(upload->warehouse->catalogs);
    catalog_run(catalog,
                "INSERT INTO uploads (id, account_id, path, bytes, expires_at) "
                "VALUES ($1, $2, $3, $4, $5)",
                "iisII", &upload->id, &upload->account_id, upload->path, (int64_t)upload->size,
                clock_wall() + LIFETIME);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

/* Nobody knows its path before this returns, so a row that a failure leaves just expires. */
json_t *upload_finish(struct upload *upload, struct error *err)
{
    /* Otherwise a power cut could leave a shorter file that still loads. */
    struct depot *depot = depot_of(upload->warehouse->objects);
    if (!depot && fdatasync(upload->fd) != 0) {
        error_set_errno(err, errno, "could not store the upload");
        return NULL;
    }
    bool ok = add_row(upload, err) &&
              (!depot || depot_put_file(depot, &upload->id, upload->fd, upload->size, err)) &&
              finish_draft(upload->warehouse, &upload->id, &upload->id, err);
    return ok ? json_pack("{s:s}", "path", upload->path) : NULL;
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    unlinkat(upload->warehouse->uploads_fd, draft_name(&upload->id).text, 0);
    close(upload->fd);
    free(upload->path);
    free(upload);
}

/* Of an upload that another node has received. */
static bool fetch(struct warehouse *warehouse, const json_t *row, struct error *err)
{
    struct id id = field_id(row, "id");
    struct depot *depot = depot_of(warehouse->objects);
    if (!row || !depot || faccessat(warehouse->uploads_fd, id.text, F_OK, 0) == 0)
        return true;
    struct id draft = id_new();
    int fd = create_draft(warehouse, &draft, err);
    bool ok = fd >= 0 &&
              depot_get_file(depot, &id, fd, (uint64_t)field_integer(row, "bytes"), err) &&
              finish_draft(warehouse, &draft, &id, err);
    unlinkat(warehouse->uploads_fd, draft_name(&draft).text, 0);
    file_close(&fd);
    return ok;
}

int uploads_open(struct warehouse *warehouse, const struct scope *scope, const char *path,
                 struct error *err)
{
    if (scope->saas_mode) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "cannot read files in saas_mode");
        return -1;
    }
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    const json_t *row = catalog_row(
        catalog,
        "SELECT id, bytes FROM uploads WHERE path = $1 AND account_id = $2 AND expires_at > $3",
        "siI", path, &scope->account_id, clock_wall());
    bool ok = catalog_ok(catalog, err) && fetch(warehouse, row, err);
    int fd =
        ok ? openat(warehouse->uploads_fd, field_id(row, "id").text, O_RDONLY | O_CLOEXEC) : -1;
    if (ok && fd < 0)
        error_set_errno(err, errno, "could not open upload \"%s\"", path);
    catalog_return(catalog);
    return fd;
}

static void delete_expired(struct warehouse *warehouse)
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

void uploads_remove(struct warehouse *warehouse, const char *path)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    catalog_run(catalog, "UPDATE uploads SET expires_at = 0 WHERE path = $1", "s", path);
    catalog_return(catalog);
    delete_expired(warehouse);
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

static bool is_listed(void *catalogs, const char *name)
{
    struct catalog *catalog = catalog_borrow(catalogs);
    struct error err;
    bool found = catalog_row(catalog, "SELECT 1 FROM uploads WHERE id = $1", "s", name) ||
                 !catalog_ok(catalog, &err);
    catalog_return(catalog);
    return found;
}

static bool is_in_use(void *catalogs, const char *name)
{
    return strstr(name, UNFINISHED) || is_listed(catalogs, name);
}

/* Another node may have deleted the row. */
void uploads_expire(struct warehouse *warehouse)
{
    delete_expired(warehouse);
    file_prune_folder(warehouse->uploads_fd, is_in_use, warehouse->catalogs);
}

/* A node's files are copies, which were never synced. */
void uploads_remove_unfinished(struct warehouse *warehouse)
{
    file_prune_folder(warehouse->uploads_fd, warehouse->cluster ? NULL : is_listed,
                      warehouse->catalogs);
}
