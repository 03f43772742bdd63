#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

bool file_write_all(int fd, const void *bytes, size_t length)
{
    const char *next = bytes;
    while (length > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, length));
        if (written < 0)
            return false;
        next += written;
        length -= (size_t)written;
    }
    return true;
}

bool file_read(int dir_fd, const char *name, struct buffer *out, struct error *err)
{
    int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set_errno(err, errno, "could not open file \"%s\"", name);

    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, 16 * KIB), 16 * KIB))) > 0)
        out->length += (size_t)got;
    if (got < 0)
        error_set_errno(err, errno, "could not read file \"%s\"", name);
    close(fd);
    return got == 0;
}

bool file_replace(int dir_fd, const char *name, const void *bytes, size_t length, struct error *err)
{
    char *draft = text_format("%s.tmp", name);
    int fd = openat(dir_fd, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && file_write_all(fd, bytes, length) && fsync(fd) == 0 &&
              renameat(dir_fd, draft, dir_fd, name) == 0 && fsync(dir_fd) == 0;
    if (!ok) {
        error_set_errno(err, errno, "could not write file \"%s\"", name);
        unlinkat(dir_fd, draft, 0);
    }
    file_close(&fd);
    free(draft);
    return ok;
}

int file_open_folder(int dir_fd, const char *name, struct error *err)
{
    int fd = -1;
    if (mkdirat(dir_fd, name, 0700) == 0 || errno == EEXIST)
        fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        error_set_errno(err, errno, "could not open folder \"%s\"", name);
    return fd;
}

bool file_prune_folder(int dir_fd, bool (*keep)(void *context, const char *name), void *context)
{
    struct dirent **entries = NULL;
    int count = scandirat(dir_fd, ".", &entries, NULL, NULL);
    bool ok = count >= 0;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && !(keep && keep(context, name)))
            ok &= unlinkat(dir_fd, name, 0) == 0;
        free(entries[i]);
    }
    free(entries);
    return ok;
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
