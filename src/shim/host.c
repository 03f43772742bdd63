/* shim/host.c - files that the gateway opens: uploads, and scratch space. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "shim/internal.h"

static struct shim_host host;

void shim_connect(const struct shim_host *new_host)
{
    host = *new_host;
}

int shim_open_scratch(struct error *err)
{
    if (host.open_scratch)
        return host.open_scratch(err);
    error_set(err, SQLSTATE_WRONG_STATE, "there is no scratch space yet");
    return -1;
}

/* The descriptor is the kernel's, so the shim has no more to do with it. */
static int open_upload(const char *name, int flags)
{
    if ((flags & O_ACCMODE) != O_RDONLY)
        return fail_with(EACCES);
    if (!host.open_upload)
        return fail_with(ENOENT);
    struct error err;
    char *path = text_format(SHIM_UPLOADS "%s", name);
    int fd = host.open_upload(path, &err);
    free(path);
    return fd >= 0 ? fd : fail_with_error(&err);
}

static int stat_upload(const char *name, struct stat *status)
{
    int fd = open_upload(name, O_RDONLY);
    if (fd < 0)
        return -1;
    int result = fstat(fd, status);
    close(fd);
    return result;
}

const struct folder upload_folder = {
    .prefix = SHIM_UPLOADS,
    .open = open_upload,
    .stat = stat_upload,
};
