/* Opening and closing the data folder. */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <unistd.h>

#include "backup/folder.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "collector/collector.h"
#include "config/config.h"
#include "depot/depot.h"
#include "heads/hold.h"
#include "usage/usage.h"
#include "warehouse/audit.h"
#include "warehouse/chores.h"
#include "warehouse/connect.h"
#include "warehouse/errands.h"
#include "warehouse/exports.h"
#include "warehouse/filters.h"
#include "warehouse/instances.h"
#include "warehouse/leftovers.h"
#include "warehouse/organizations.h"
#include "warehouse/passwords.h"
#include "warehouse/queries.h"
#include "warehouse/requests.h"
#include "warehouse/results.h"
#include "warehouse/runner.h"
#include "warehouse/sources.h"
#include "warehouse/uploads.h"
#include "warehouse/vault.h"

#define REQUEST_THREADS 1024

int warehouse_lock_folder(const char *path, struct error *err)
{
    int fd = file_open_folder(AT_FDCWD, path, err);
    if (fd >= 0 && !folder_check_servable(fd, path, err))
        file_close(&fd);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    if (errno == EWOULDBLOCK)
        error_set(err, SQLSTATE_OBJECT_IN_USE, "data folder \"%s\" is in use by another server",
                  path);
    else
        error_set_errno(err, errno, "could not lock data folder \"%s\"", path);
    file_close(&fd);
    return -1;
}

static bool open_folders(struct warehouse *warehouse, struct error *err)
{
    return (warehouse->uploads_fd = file_open_folder(warehouse->folder_fd, "uploads", err)) >= 0 &&
           (warehouse->exports_fd = file_open_folder(warehouse->folder_fd, "exports", err)) >= 0 &&
           (warehouse->scratch_fd = file_open_folder(warehouse->folder_fd, "scratch", err)) >= 0;
}

static bool open_catalog(struct warehouse *warehouse, struct error *err)
{
    const struct config *config = warehouse->config;
    if (config->catalog && folder_has(warehouse->folder_fd, CATALOG_FILE)) {
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE,
                  "cannot start a node in folder \"%s\": it holds one machine's data",
                  config->data);
        return error_hint(err, "Give the node an empty folder. `brood restore` moves data to a "
                               "cluster.");
    }
    char *path = text_format("%s/" CATALOG_FILE, config->data);
    warehouse->catalogs = config->catalog
                              ? catalog_pool_connect(config->catalog, config->node_timeout, err)
                              : catalog_pool_open(path, err);
    free(path);
    return warehouse->catalogs != NULL;
}

static bool open_objects(struct warehouse *warehouse, struct error *err)
{
    const struct config *config = warehouse->config;
    warehouse->objects = config->store
                             ? depot_open(config, warehouse->catalogs, warehouse->folder_fd, err)
                             : objects_open(warehouse->folder_fd, err);
    return warehouse->objects != NULL;
}

static bool open_parts(struct warehouse *warehouse, struct error *err)
{
    if (sodium_init() < 0)
        return error_set(err, SQLSTATE_SYSTEM_ERROR, "could not initialize libsodium");
    if (!open_folders(warehouse, err) || !open_catalog(warehouse, err) ||
        !open_objects(warehouse, err))
        return false;
    if (warehouse->config->catalog &&
        !(warehouse->cluster = cluster_open(warehouse->config, warehouse->catalogs, err)))
        return false;
    warehouse->audit = audit_new(warehouse->catalogs);
    warehouse->passwords = passwords_new();
    warehouse->heads = heads_new(warehouse->config, warehouse->objects, warehouse->cluster);
    warehouse->holds = holds_new(warehouse->heads, warehouse->objects);
    warehouse->filters = filters_new();
    warehouse->results = results_new((size_t)warehouse->config->cache_size);
    warehouse->errands = errands_new();
    warehouse->requests = pool_new(REQUEST_THREADS);
    uploads_remove_unfinished(warehouse);
    exports_remove_old(warehouse);
    leftovers_clear(warehouse);

    if (!(warehouse->usage = usage_open(warehouse->config, warehouse->catalogs, err)))
        return false;
    warehouse->flocks = flocks_open(warehouse->config, warehouse->cluster, warehouse->catalogs,
                                    &requests_handler, instances_plan, warehouse, err);
    if (!warehouse->flocks || !organizations_found_first(warehouse, &warehouse->is_new, err))
        return false;
    warehouse->collector = collector_new(&(struct grounds){
        warehouse->config, warehouse->folder_fd, warehouse->catalogs, warehouse->objects,
        warehouse->heads, warehouse->holds, warehouse->flocks, warehouse->cluster});
    if (!(warehouse->vault = vault_open(warehouse->folder_fd, depot_of(warehouse->objects), err)) ||
        !(warehouse->runner = runner_open(warehouse, err)))
        return false;
    sources_serve(warehouse);
    review_serve(warehouse);
    audit_serve(warehouse);
    queries_serve(warehouse);
    connect_serve(warehouse);
    if (!cluster_join(warehouse->cluster, err))
        return false;
    warehouse->chores = chores_start(warehouse);
    return true;
}

struct warehouse *warehouse_open(const struct config *config, int folder_fd, struct error *err)
{
    struct warehouse *warehouse = memory_new(1, sizeof *warehouse);
    *warehouse = (struct warehouse){.config = config,
                                    .folder_fd = folder_fd,
                                    .uploads_fd = -1,
                                    .exports_fd = -1,
                                    .scratch_fd = -1};
    if (open_parts(warehouse, err))
        return warehouse;
    warehouse_close(warehouse);
    return NULL;
}

void warehouse_close(struct warehouse *warehouse)
{
    if (!warehouse)
        return;
    chores_stop(warehouse->chores);
    runner_close(warehouse->runner);
    vault_close(warehouse->vault);
    flocks_stop(warehouse->flocks);
    if (warehouse->collector)
        collector_save_history(warehouse->collector);
    cluster_leave(warehouse->cluster);
    pool_free(warehouse->requests);
    flocks_close(warehouse->flocks);
    usage_close(warehouse->usage);
    collector_close(warehouse->collector);
    filters_free(warehouse->filters);
    results_free(warehouse->results);
    errands_free(warehouse->errands);
    holds_free(warehouse->holds);
    heads_free(warehouse->heads);
    objects_close(warehouse->objects);
    passwords_free(warehouse->passwords);
    audit_free(warehouse->audit);
    cluster_close(warehouse->cluster);
    catalog_pool_close(warehouse->catalogs);
    file_close(&warehouse->scratch_fd);
    file_close(&warehouse->exports_fd);
    file_close(&warehouse->uploads_fd);
    file_close(&warehouse->folder_fd);
    free(warehouse);
}

bool warehouse_is_new(const struct warehouse *warehouse)
{
    return warehouse->is_new;
}

bool warehouse_is_serving(const struct warehouse *warehouse, struct error *err)
{
    return cluster_is_serving(warehouse->cluster, err);
}

json_t *warehouse_endpoints(const struct warehouse *warehouse, struct error *err)
{
    struct buffer text = {0};
    bool ok = file_read(warehouse->folder_fd, ENDPOINTS_FILE, &text, err);
    json_t *endpoints = ok ? json_loads(buffer_text(&text), 0, NULL) : NULL;
    buffer_free(&text);
    if (!endpoints)
        error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "the server is starting or shutting down");
    return endpoints;
}

int warehouse_folder(const struct warehouse *warehouse)
{
    return warehouse->folder_fd;
}

struct flocks *warehouse_flocks(const struct warehouse *warehouse)
{
    return warehouse->flocks;
}

int warehouse_open_scratch(struct warehouse *warehouse, struct error *err)
{
    struct id name = id_new();
    int fd = openat(warehouse->scratch_fd, name.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && unlinkat(warehouse->scratch_fd, name.text, 0) == 0)
        return fd;
    error_set_errno(err, errno, "could not create a temporary file");
    file_close(&fd);
    return -1;
}
