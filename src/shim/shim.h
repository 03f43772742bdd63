/* shim/shim.h - the file system that DuckDB sees. The duckling executable defines the libc file
 * calls that libduckdb imports, and serves the paths under /brood/ itself.
 *
 * DuckDB quotes strerror() in its messages. A fenced volume gives EROFS, a full disk ENOSPC,
 * a damaged or missing object EUCLEAN, one of a newer format EMEDIUMTYPE, and a path that SQL may
 * not use EACCES. */
#ifndef BROOD_SHIM_SHIM_H
#define BROOD_SHIM_SHIM_H

#include <stdbool.h>

#include "base/macros.h"

struct error;
struct mount;
struct volume;

#define SHIM_ROOT    "/brood/"           /* for DuckDB's allowed_directories */
#define SHIM_VOLUMES "/brood/volumes/"   /* cannot be listed */
#define SHIM_UPLOADS "/brood/uploads/"   /* then <id>/<file name>; read-only */
#define SHIM_SPILL   "/brood/spill"      /* DuckDB's temp_directory */
#define SHIM_LENT    SHIM_VOLUMES "lent" /* see shim_lend() */

/* A duckling can open no file, so the gateway does it. Both return a descriptor or -1. */
struct shim_host {
    int (*open_upload)(const char *path, struct error *err);
    int (*open_scratch)(struct error *err); /* empty, writable and without a name */
};

/* Until this is called there are no uploads and no spill files. */
void shim_connect(const struct shim_host *host);

/* A descriptor from `open_scratch`, or -1. */
MUST_USE int shim_open_scratch(struct error *err);

/* Takes `fd`, and shows it as SHIM_LENT or as that file's WAL. SQL could write to it, so this is
 * only for a duckling that serves no session. */
void shim_lend(int fd, bool is_wal);

/* Shows `volume`, of which it takes its own reference, at a fresh random path. */
MUST_USE struct mount *shim_mount(struct volume *volume);
const char *mount_path(const struct mount *mount);

/* Call when ATTACH has returned. From then on the database's files cannot be opened again,
 * except for the appends, renames and removals that DuckDB's WAL needs. */
void mount_seal(struct mount *mount);

/* Gives up the caller's handle. The path and the volume last while DuckDB has a file open. */
void mount_release(struct mount *mount);

#endif
