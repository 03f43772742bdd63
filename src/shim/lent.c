/* shim/lent.c - the plain DuckDB file of an export or an import, and its WAL. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "shim/internal.h"

static int database_fd = -1;
static int wal_fd = -1;

void shim_lend(int fd, bool is_wal)
{
    int *slot = is_wal ? &wal_fd : &database_fd;
    file_close(slot);
    *slot = fd;
}

static int find(const char *name)
{
    int fd = text_equal(name, "") ? database_fd : text_equal(name, ".wal") ? wal_fd : -1;
    return fd >= 0 ? fd : fail_with(ENOENT);
}

/* DuckDB creates a database only where there is no file, so an empty one is not shown. */
static int stat_name(const char *name, struct stat *status)
{
    int fd = find(name);
    if (fd < 0 || fstat(fd, status) != 0)
        return -1;
    return status->st_size > 0 ? 0 : fail_with(ENOENT);
}

static int open_name(const char *name, int flags)
{
    struct stat status;
    int fd = (flags & O_CREAT) || stat_name(name, &status) == 0 ? find(name) : -1;
    return fd >= 0 && lseek(fd, 0, flags & O_APPEND ? SEEK_END : SEEK_SET) >= 0 ? dup(fd) : -1;
}

static int remove_name(const char *name)
{
    int fd = find(name);
    return fd < 0 ? -1 : ftruncate(fd, 0);
}

const struct folder lent_folder = {
    .prefix = SHIM_LENT,
    .open = open_name,
    .stat = stat_name,
    .remove = remove_name,
};
