/* shim/internal.h - between the libc calls and the folders under /brood/. As in libc, a failure
 * is -1 or NULL, with errno set. */
#ifndef BROOD_SHIM_INTERNAL_H
#define BROOD_SHIM_INTERNAL_H

#include <errno.h>
#include <stdint.h>
#include <sys/stat.h>

#include "shim/shim.h"

/* An open file. Each kind embeds it as its first member. */
struct file {
    const struct file_methods *methods;
    int flags;
    off_t position;
};

struct file_methods {
    ssize_t (*read)(struct file *file, void *bytes, size_t length, off_t offset);
    ssize_t (*write)(struct file *file, const void *bytes, size_t length, off_t offset);
    off_t (*size)(struct file *file);
    int (*truncate)(struct file *file, off_t size);
    void (*close)(struct file *file);

    /* NULL where a kind of file does not allow it. */
    int (*sync)(struct file *file);
    void *(*map)(struct file *file, size_t length);
    bool sequential; /* read() and write() work, and not only pread() and pwrite() */
};

/* `name` is what follows `prefix` in a path. */
struct folder {
    const char *prefix;
    int (*open)(const char *name, int flags);
    int (*stat)(const char *name, struct stat *status);

    /* NULL where a folder does not allow it. */
    int (*remove)(const char *name);
    int (*rename)(const char *from, const char *to);
};

extern const struct folder lent_folder;
extern const struct folder volume_folder;
extern const struct folder spill_folder;
extern const struct folder upload_folder;

static inline int fail_with(int errnum)
{
    errno = errnum;
    return -1;
}

/* Fails with the errno that stands for `err`. DuckDB sees only that, so faults are logged here. */
int fail_with_error(const struct error *err);

/* Descriptors for files, numbered above any that the kernel gives out. */
int descriptor_new(struct file *file);
bool descriptor_is_virtual(int fd);
struct file *descriptor_find(int fd);
int descriptor_close(int fd);

/* Describes a regular file, unless `size` is negative. */
int describe_file(off_t size, struct stat *status);

/* Paths under /brood/. */
bool path_is_virtual(const char *path);
int path_open(const char *path, int flags);
int path_stat(const char *path, struct stat *status);
int path_remove(const char *path);
int path_rename(const char *from, const char *to);
char *path_resolve(const char *path, char *resolved);

#endif
