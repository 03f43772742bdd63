/* shim/mount.c - a volume's files, at a path of their own.
 *
 * SQL can learn that path, and functions such as read_blob() and COPY open files just as the
 * storage engine does. So a sealed mount allows only what the engine does after ATTACH
 * (invariant 13 in src/store/README.md). */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/queue.h>

#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "shim/internal.h"
#include "store/files.h"
#include "store/map.h"

static const char *const suffixes[VOLUME_FILES] = {
    [FILE_DATABASE] = "",
    [FILE_WAL] = ".wal",
    [FILE_CHECKPOINT_WAL] = ".wal.checkpoint",
    [FILE_RECOVERY_WAL] = ".wal.recovery",
};

struct mount {
    LIST_ENTRY(mount) link;
    unsigned references; /* under `lock` */
    struct volume *volume;
    char path[sizeof SHIM_VOLUMES + ID_LENGTH];
    atomic_bool sealed;
    atomic_bool is_open[VOLUME_FILES]; /* DuckDB needs no file twice at once */
    atomic_bool needed[VOLUME_FILES];  /* a WAL has commits that no checkpoint has taken in */
};

struct mounted_file {
    struct file file;
    struct mount *mount;
    enum volume_file which;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, mount) mounts;

struct mount *shim_mount(struct volume *volume)
{
    struct mount *mount = memory_new(1, sizeof *mount);
    mount->references = 1;
    mount->volume = volume_retain(volume);
    text_write(mount->path, sizeof mount->path, SHIM_VOLUMES "%s", id_new().text);
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&mounts, mount, link);
    pthread_mutex_unlock(&lock);
    return mount;
}

const char *mount_path(const struct mount *mount)
{
    return mount->path;
}

void mount_seal(struct mount *mount)
{
    mount->needed[FILE_WAL] = true;
    mount->sealed = true;
}

void mount_release(struct mount *mount)
{
    if (!mount)
        return;
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    bool last = --mount->references == 0;
    if (last)
        LIST_REMOVE(mount, link);
    pthread_mutex_unlock(&lock);
    if (last) {
        volume_release(mount->volume);
        free(mount);
    }
    errno = saved_errno;
}

static bool names_file(const struct mount *mount, const char *name, enum volume_file *which)
{
    const char *suffix = text_after(name, mount->path + strlen(SHIM_VOLUMES));
    for (*which = 0; suffix && *which < VOLUME_FILES; ++*which) {
        if (text_equal(suffix, suffixes[*which]))
            return true;
    }
    return false;
}

/* The caller releases the result. */
static struct mount *find_mount(const char *name, enum volume_file *which)
{
    struct mount *mount;
    pthread_mutex_lock(&lock);
    LIST_FOREACH (mount, &mounts, link) {
        if (names_file(mount, name, which)) {
            mount->references++;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    if (!mount)
        errno = ENOENT;
    return mount;
}

static ssize_t read_file(struct file *file, void *bytes, size_t length, off_t offset)
{
    struct mounted_file *self = (struct mounted_file *)file;
    struct error err;
    ssize_t got = volume_read(self->mount->volume, self->which, bytes, length, offset, &err);
    return got >= 0 ? got : fail_with_error(&err);
}

static ssize_t write_file(struct file *file, const void *bytes, size_t length, off_t offset)
{
    struct mounted_file *self = (struct mounted_file *)file;
    struct error err;
    if (!volume_write(self->mount->volume, self->which, bytes, length, offset, &err))
        return fail_with_error(&err);
    if (self->which != FILE_DATABASE)
        self->mount->needed[self->which] = true;
    else if ((size_t)offset < BLOCKS_START)
        self->mount->needed[FILE_WAL] = false; /* a new header ends a checkpoint */
    return (ssize_t)length;
}

static off_t size_file(struct file *file)
{
    struct mounted_file *self = (struct mounted_file *)file;
    int64_t size = volume_size(self->mount->volume, self->which);
    return MAX(size, 0);
}

static int truncate_file(struct file *file, off_t size)
{
    struct mounted_file *self = (struct mounted_file *)file;
    struct error err;
    if (!volume_truncate(self->mount->volume, self->which, size, &err))
        return fail_with_error(&err);
    return 0;
}

static int sync_file(struct file *file)
{
    struct mounted_file *self = (struct mounted_file *)file;
    struct error err;
    if (volume_sync(self->mount->volume, self->which, &err))
        return 0;
    if (volume_check(self->mount->volume, &err) || !self->mount->sealed)
        return fail_with_error(&err);
    /* Only EIO makes DuckDB stop, rather than report as rolled back what may be committed. During
     * an attach nothing is being committed. */
    log_error("sync failed", &err, "{}");
    return fail_with(EIO);
}

static void *map_file(struct file *file, size_t length)
{
    struct mounted_file *self = (struct mounted_file *)file;
    if (self->which != FILE_DATABASE) {
        errno = ENODEV;
        return NULL;
    }
    struct error err;
    void *start = volume_map(self->mount->volume, length, &err);
    if (!start)
        fail_with_error(&err);
    return start;
}

static void close_file(struct file *file)
{
    struct mounted_file *self = (struct mounted_file *)file;
    self->mount->is_open[self->which] = false;
    mount_release(self->mount);
    free(self);
}

static const struct file_methods methods = {
    .read = read_file,
    .write = write_file,
    .size = size_file,
    .truncate = truncate_file,
    .close = close_file,
    .sync = sync_file,
    .map = map_file,
    .sequential = true,
};

/* Marks the file as open if it may be opened so. */
static int admit(struct mount *mount, enum volume_file which, int flags)
{
    bool appends_to_wal = (which == FILE_WAL || which == FILE_CHECKPOINT_WAL) &&
                          (flags & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND);
    if ((mount->sealed && !appends_to_wal) || (flags & (O_TRUNC | O_EXCL)))
        return fail_with(EACCES);
    if (!(flags & O_CREAT) && volume_size(mount->volume, which) < 0)
        return fail_with(ENOENT);
    struct error err;
    if ((flags & O_ACCMODE) != O_RDONLY && !volume_create(mount->volume, which, &err))
        return fail_with_error(&err);
    return atomic_exchange(&mount->is_open[which], true) ? fail_with(EACCES) : 0;
}

static int open_name(const char *name, int flags)
{
    enum volume_file which;
    struct mount *mount = find_mount(name, &which);
    if (!mount || admit(mount, which, flags) != 0) {
        mount_release(mount);
        return -1;
    }
    struct mounted_file *self = memory_new(1, sizeof *self);
    *self = (struct mounted_file){{.methods = &methods, .flags = flags}, mount, which};
    return descriptor_new(&self->file);
}

static int stat_name(const char *name, struct stat *status)
{
    enum volume_file which;
    struct mount *mount = find_mount(name, &which);
    int64_t size = mount ? volume_size(mount->volume, which) : -1;
    mount_release(mount);
    return size < 0 ? fail_with(ENOENT) : describe_file(size, status);
}

static bool may_discard(const struct mount *mount, enum volume_file which)
{
    return which != FILE_DATABASE && !mount->is_open[which] &&
           !(mount->sealed && mount->needed[which]);
}

static int remove_name(const char *name)
{
    enum volume_file which;
    struct mount *mount = find_mount(name, &which);
    if (!mount)
        return -1;
    struct error err;
    int result = 0;
    if (!may_discard(mount, which))
        result = fail_with(EACCES);
    else if (!volume_remove(mount->volume, which, &err))
        result = fail_with_error(&err);
    mount_release(mount);
    return result;
}

static int promote(struct mount *mount, enum volume_file which, const char *to)
{
    enum volume_file target;
    if (!names_file(mount, to, &target) || target != FILE_WAL || !may_discard(mount, FILE_WAL) ||
        which == FILE_WAL || which == FILE_DATABASE || mount->is_open[which])
        return fail_with(EACCES);
    struct error err;
    if (!volume_promote(mount->volume, which, &err))
        return fail_with_error(&err);
    mount->needed[FILE_WAL] = true;
    mount->needed[which] = false;
    return 0;
}

static int rename_name(const char *from, const char *to)
{
    enum volume_file which;
    struct mount *mount = find_mount(from, &which);
    int result = mount ? promote(mount, which, to) : -1;
    mount_release(mount);
    return result;
}

const struct folder volume_folder = {
    .prefix = SHIM_VOLUMES,
    .open = open_name,
    .stat = stat_name,
    .remove = remove_name,
    .rename = rename_name,
};
