/* shim/calls.c - the libc file calls, as libduckdb and the rest of the process see them. Whatever
 * is not a virtual path or descriptor goes on to libc, and takes no lock on the way. */
#undef _FORTIFY_SOURCE /* its inline wrappers would collide with these definitions */

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "shim/internal.h"

/* What CMakeLists.txt asks the linker for, to get this file. */
const char shim_calls = 0;

static void *find_next(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

/* The definition of `call` that this file hides. */
#define NEXT(call)                                                                                 \
    ({                                                                                             \
        static void *_Atomic cache;                                                                \
        (__typeof__(&(call)))find_next(&cache, #call);                                             \
    })

/* Calls on paths. */

int open(const char *path, int flags, ...)
{
    if (path_is_virtual(path))
        return path_open(path, flags);
    va_list arguments;
    va_start(arguments, flags);
    bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = has_mode ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return NEXT(open)(path, flags, mode);
}

int creat(const char *path, mode_t mode)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

int stat(const char *path, struct stat *status)
{
    return path_is_virtual(path) ? path_stat(path, status) : NEXT(stat)(path, status);
}

int lstat(const char *path, struct stat *status)
{
    return path_is_virtual(path) ? path_stat(path, status) : NEXT(lstat)(path, status);
}

int access(const char *path, int mode)
{
    struct stat status;
    return path_is_virtual(path) ? path_stat(path, &status) : NEXT(access)(path, mode);
}

/* Before glibc 2.36, dlsym() finds the old realpath(), which needs a buffer. */
char *realpath(const char *path, char *resolved)
{
    char own[PATH_MAX];
    char *out = resolved ? resolved : own;
    if (!(path_is_virtual(path) ? path_resolve(path, out) : NEXT(realpath)(path, out)))
        return NULL;
    return resolved ? resolved : strdup(own);
}

int remove(const char *path)
{
    return path_is_virtual(path) ? path_remove(path) : NEXT(remove)(path);
}

int unlink(const char *path)
{
    return path_is_virtual(path) ? path_remove(path) : NEXT(unlink)(path);
}

int rename(const char *from, const char *to)
{
    if (path_is_virtual(from) || path_is_virtual(to))
        return path_rename(from, to);
    return NEXT(rename)(from, to);
}

ssize_t readlink(const char *path, char *target, size_t size)
{
    return path_is_virtual(path) ? fail_with(EINVAL) : NEXT(readlink)(path, target, size);
}

int mkdir(const char *path, mode_t mode)
{
    return path_is_virtual(path) ? fail_with(EACCES) : NEXT(mkdir)(path, mode);
}

int rmdir(const char *path)
{
    return path_is_virtual(path) ? fail_with(EACCES) : NEXT(rmdir)(path);
}

DIR *opendir(const char *path)
{
    if (!path_is_virtual(path))
        return NEXT(opendir)(path);
    errno = EACCES;
    return NULL;
}

/* DuckDB then limits spilling by max_temp_directory_size alone. */
int statvfs(const char *path, struct statvfs *status)
{
    return path_is_virtual(path) ? fail_with(ENOSYS) : NEXT(statvfs)(path, status);
}

/* Calls on descriptors. */

/* The file at `fd`, unless it was opened with the access mode `unfit`. */
static struct file *find_file(int fd, int unfit)
{
    struct file *file = descriptor_find(fd);
    if (file && (file->flags & O_ACCMODE) == unfit) {
        errno = EBADF;
        return NULL;
    }
    return file;
}

int close(int fd)
{
    return descriptor_is_virtual(fd) ? descriptor_close(fd) : NEXT(close)(fd);
}

ssize_t pread(int fd, void *bytes, size_t length, off_t offset)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(pread)(fd, bytes, length, offset);
    struct file *file = find_file(fd, O_WRONLY);
    return file ? file->methods->read(file, bytes, length, offset) : -1;
}

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(pwrite)(fd, bytes, length, offset);
    struct file *file = find_file(fd, O_RDONLY);
    return file ? file->methods->write(file, bytes, length, offset) : -1;
}

static ssize_t move_on(struct file *file, ssize_t done)
{
    file->position += MAX(done, 0);
    return done;
}

ssize_t read(int fd, void *bytes, size_t length)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(read)(fd, bytes, length);
    struct file *file = find_file(fd, O_WRONLY);
    if (!file || !file->methods->sequential)
        return fail_with(file ? EACCES : EBADF);
    return move_on(file, file->methods->read(file, bytes, length, file->position));
}

ssize_t write(int fd, const void *bytes, size_t length)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(write)(fd, bytes, length);
    struct file *file = find_file(fd, O_RDONLY);
    if (!file || !file->methods->sequential)
        return fail_with(file ? EACCES : EBADF);
    if (file->flags & O_APPEND)
        file->position = file->methods->size(file);
    return move_on(file, file->methods->write(file, bytes, length, file->position));
}

off_t lseek(int fd, off_t offset, int whence)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(lseek)(fd, offset, whence);
    struct file *file = descriptor_find(fd);
    if (!file)
        return -1;
    if (whence == SEEK_CUR)
        offset += file->position;
    else if (whence == SEEK_END)
        offset += file->methods->size(file);
    if (offset < 0)
        return fail_with(EINVAL);
    file->position = offset;
    return offset;
}

int fstat(int fd, struct stat *status)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(fstat)(fd, status);
    struct file *file = descriptor_find(fd);
    return file ? describe_file(file->methods->size(file), status) : -1;
}

int ftruncate(int fd, off_t size)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(ftruncate)(fd, size);
    struct file *file = find_file(fd, O_RDONLY);
    return file ? file->methods->truncate(file, size) : -1;
}

/* DuckDB only punches holes, and carries on if it cannot. */
int fallocate(int fd, int mode, off_t offset, off_t length)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(fallocate)(fd, mode, offset, length);
    return fail_with(EOPNOTSUPP);
}

static int sync_virtual(int fd)
{
    struct file *file = descriptor_find(fd);
    if (!file || !file->methods->sync)
        return fail_with(file ? EINVAL : EBADF);
    return file->methods->sync(file);
}

int fsync(int fd)
{
    return descriptor_is_virtual(fd) ? sync_virtual(fd) : NEXT(fsync)(fd);
}

int fdatasync(int fd)
{
    return descriptor_is_virtual(fd) ? sync_virtual(fd) : NEXT(fdatasync)(fd);
}

/* Every lock is granted: it is the lease that keeps other writers out. */
int fcntl(int fd, int command, ...)
{
    if (descriptor_is_virtual(fd))
        return command == F_SETLK ? 0 : fail_with(EINVAL);
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *); /* as libc does: it fits whatever was passed */
    va_end(arguments);
    return NEXT(fcntl)(fd, command, argument);
}

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
    if (!descriptor_is_virtual(fd))
        return NEXT(mmap)(address, length, protection, flags, fd, offset);
    struct file *file = find_file(fd, O_WRONLY);
    if (!file || !file->methods->map || address || offset != 0 || protection != PROT_READ) {
        errno = file ? ENODEV : EBADF;
        return MAP_FAILED;
    }
    void *start = file->methods->map(file, length);
    return start ? start : MAP_FAILED;
}

/* Other names for the same calls. A library built against glibc before 2.33 asks for the first
 * three, and one built with _FILE_OFFSET_BITS=64 for the rest. */

/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __xstat(int version, const char *path, struct stat *status);
int __lxstat(int version, const char *path, struct stat *status);
int __fxstat(int version, int fd, struct stat *status);

int __xstat(UNUSED int version, const char *path, struct stat *status)
{
    return stat(path, status);
}

int __lxstat(UNUSED int version, const char *path, struct stat *status)
{
    return lstat(path, status);
}

int __fxstat(UNUSED int version, int fd, struct stat *status)
{
    return fstat(fd, status);
}
/* NOLINTEND(bugprone-reserved-identifier) */

_Static_assert(sizeof(long) == 8, "the 64-bit names are the same calls only on 64-bit systems");

#define ALIAS_OF(call) __attribute__((alias(#call)))

__typeof__(open64) open64 ALIAS_OF(open);
__typeof__(creat64) creat64 ALIAS_OF(creat);
__typeof__(pread64) pread64 ALIAS_OF(pread);
__typeof__(pwrite64) pwrite64 ALIAS_OF(pwrite);
__typeof__(lseek64) lseek64 ALIAS_OF(lseek);
__typeof__(ftruncate64) ftruncate64 ALIAS_OF(ftruncate);
__typeof__(fallocate64) fallocate64 ALIAS_OF(fallocate);
__typeof__(fcntl64) fcntl64 ALIAS_OF(fcntl);
__typeof__(mmap64) mmap64 ALIAS_OF(mmap);
__typeof__(stat64) stat64 ALIAS_OF(stat);
__typeof__(lstat64) lstat64 ALIAS_OF(lstat);
__typeof__(fstat64) fstat64 ALIAS_OF(fstat);
__typeof__(statvfs64) statvfs64 ALIAS_OF(statvfs);
