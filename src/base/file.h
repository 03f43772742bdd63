/* base/file.h - whole reads and writes. These block, so they never run on the gateway's loop. */
#ifndef BROOD_BASE_FILE_H
#define BROOD_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct buffer;
struct error;

/* Sets errno on failure. */
MUST_USE bool file_write_all(int fd, const void *bytes, size_t length);

/* Appends the file's contents to `out`. `dir_fd` may be AT_FDCWD. */
MUST_USE bool file_read(int dir_fd, const char *name, struct buffer *out, struct error *err);

/* After a crash `name` (mode 0600) holds either its old bytes or all of the new ones. */
MUST_USE bool file_replace(int dir_fd, const char *name, const void *bytes, size_t length,
                           struct error *err);

/* Opens a folder, creating it with mode 0700 if it is missing. Returns -1 on failure. */
MUST_USE int file_open_folder(int dir_fd, const char *name, struct error *err);

/* Removes the folder's files, but for those to `keep`, which may be NULL. Sets errno on failure. */
bool file_prune_folder(int dir_fd, bool (*keep)(void *context, const char *name), void *context);

/* Closes `*fd` unless it is -1, and sets it to -1. */
void file_close(int *fd);

#endif
