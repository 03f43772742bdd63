#include "store/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int open_private(int dir_fd, const char *name, int flags)
{
    return openat(dir_fd, name, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
}

const struct disk system_disk = {
    .open = open_private,
    .read = pread,
    .write = pwrite,
    .sync = fdatasync,
};

static const struct disk *disk = &system_disk;

void disk_use(const struct disk *replacement)
{
    disk = replacement;
}

int disk_open(int dir_fd, const char *name, int flags)
{
    return disk->open(dir_fd, name, flags);
}

ssize_t disk_read(int fd, void *bytes, size_t length, uint64_t offset)
{
    size_t done = 0;
    while (done < length) {
        ssize_t got = TEMP_FAILURE_RETRY(
            disk->read(fd, (char *)bytes + done, length - done, (off_t)(offset + done)));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

bool disk_write(int fd, const void *bytes, size_t length, uint64_t offset)
{
    size_t done = 0;
    while (done < length) {
        ssize_t written = TEMP_FAILURE_RETRY(
            disk->write(fd, (const char *)bytes + done, length - done, (off_t)(offset + done)));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool disk_sync(int fd)
{
    return disk->sync(fd) == 0;
}
