/* store/files.h - a volume's files, for the shim. Safe from any thread.
 * A volume that is fenced or read-only refuses changes with 25006, and a full disk is 53100. */
#ifndef BROOD_STORE_FILES_H
#define BROOD_STORE_FILES_H

#include <sys/types.h>

#include "store/volume.h"

enum volume_file {
    FILE_WAL = WAL_MAIN,
    FILE_CHECKPOINT_WAL = WAL_CHECKPOINT,
    FILE_RECOVERY_WAL, /* the other two merged, by an attach after an unfinished checkpoint */
    FILE_DATABASE,
    VOLUME_FILES,
};

/* -1 if the file does not exist. */
int64_t volume_size(struct volume *volume, enum volume_file file);

/* Prepares to write a file, which is created if it does not exist. */
MUST_USE bool volume_create(struct volume *volume, enum volume_file file, struct error *err);

/* Returns how much was read, which is less at the end of the file, or -1. */
MUST_USE ssize_t volume_read(struct volume *volume, enum volume_file file, void *bytes,
                             size_t length, uint64_t offset, struct error *err);

/* The database is written in whole headers and blocks, and a WAL only at its end. */
MUST_USE bool volume_write(struct volume *volume, enum volume_file file, const void *bytes,
                           size_t length, uint64_t offset, struct error *err);

MUST_USE bool volume_truncate(struct volume *volume, enum volume_file file, uint64_t size,
                              struct error *err);

/* Makes the file durable and moves the head. */
MUST_USE bool volume_sync(struct volume *volume, enum volume_file file, struct error *err);

/* For a WAL that exists. The first renames it to FILE_WAL. */
MUST_USE bool volume_promote(struct volume *volume, enum volume_file file, struct error *err);
MUST_USE bool volume_remove(struct volume *volume, enum volume_file file, struct error *err);

/* Maps the whole database file, of `length` bytes, for reading. The caller ends the mapping with
 * munmap() before it releases the volume. Returns NULL on failure. */
MUST_USE void *volume_map(struct volume *volume, size_t length, struct error *err);

#endif
