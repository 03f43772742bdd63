/* backup/folder.h - a data folder or a backup, as a process other than its server sees it. The two
 * have one layout; a backup also has a label, which keeps servers out. */
#ifndef BROOD_BACKUP_FOLDER_H
#define BROOD_BACKUP_FOLDER_H

#include "catalog/catalog.h"
#include "store/objects.h"

#define LABEL_FILE "backup.json"
#define KEY_FILE   "sync.key"
#define FOUNDING   "name = 'catalog' AND version = 1" /* the row of `migrations` */

struct config;

struct folder {
    const char *path; /* borrowed */
    int fd;
    struct objects *objects;
    struct catalog_pool *catalogs; /* NULL in a backup that has never been completed */

    /* If it stands for a cluster: see cluster.h. */
    char *temporary;
    struct catalog_pool *cluster;
};

#define FOLDER_CLOSED ((struct folder){.fd = -1})

/* Call folder_close() even after these fail. */

/* Until it is closed, nothing that its catalog names is deleted. */
MUST_USE bool folder_open(struct folder *folder, const char *path, struct error *err);

/* Creates or reopens a backup of `source`, and keeps others out. Its catalog is not opened. */
MUST_USE bool folder_open_target(struct folder *folder, const char *path,
                                 const struct folder *source, struct error *err);

void folder_close(struct folder *folder);

MUST_USE bool folder_open_catalog(struct folder *folder, struct error *err);

/* It tells one server from another, and is the same after a restore. */
MUST_USE bool folder_read_founding(struct catalog_pool *catalogs, int64_t *founded_at,
                                   struct error *err);

bool folder_has(int folder_fd, const char *name);

/* Refuses a backup, and a folder that has data but has lost its catalog. A server would take that
 * for a new folder, and its data for garbage. */
MUST_USE bool folder_check_servable(int folder_fd, const char *path, struct error *err);

#endif
