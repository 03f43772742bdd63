/* store/disk.h - the one seam under the store. Every object is created, read, written and synced
 * through it, so that tests can fail each step in turn. */
#ifndef BROOD_STORE_DISK_H
#define BROOD_STORE_DISK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

/* Each behaves as its system call does. */
struct disk {
    int (*open)(int dir_fd, const char *name, int flags);
    ssize_t (*read)(int fd, void *bytes, size_t length, off_t offset);
    ssize_t (*write)(int fd, const void *bytes, size_t length, off_t offset);
    int (*sync)(int fd); /* of a file or a folder */
};

extern const struct disk system_disk;

/* Replaces `system_disk` for the whole process. No I/O may be in progress. */
void disk_use(const struct disk *replacement);

/* These set errno on failure. A read is short only at the end of the file. */
MUST_USE int disk_open(int dir_fd, const char *name, int flags);
MUST_USE ssize_t disk_read(int fd, void *bytes, size_t length, uint64_t offset);
MUST_USE bool disk_write(int fd, const void *bytes, size_t length, uint64_t offset);
MUST_USE bool disk_sync(int fd);

#endif
