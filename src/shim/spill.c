/* shim/spill.c - DuckDB's temp directory, on scratch descriptors.
 *
 * All sessions of a duckling spill here, DuckDB lets SQL open what is here, and the names can be
 * guessed. So the folder allows only the buffer manager's own steps, which no SQL function takes:
 *
 * - A file is written with pwrite(), through the descriptor that created it. It has no name, and
 *   takes no space, until then. One that was truncated first, as COPY does, cannot be written.
 * - A shared file (.tmp) is read through that same descriptor.
 * - A file of one buffer (.block) is opened again, and read as two words and then all the rest
 *   in one call. The words are sizes.
 *
 * One step cannot be told from the buffer manager's: COPY with OVERWRITE removes a .block file in
 * the same way. That would fail its owner's query, so sessions must not pass COPY TO a file on. */
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "shim/internal.h"

#define NAME_PREFIX  "duckdb_temp_"
#define BUFFER_START (2 * sizeof(uint64_t))

struct spill {
    char *name;
    int fd;                       /* -1 until it is written */
    atomic_bool is_being_written; /* its creator has it open */
    unsigned references;          /* its descriptors, and its name */
};

struct spill_file {
    struct file file;
    struct spill *spill;
    bool barred;     /* from writing */
    size_t consumed; /* by a reader that opened it again */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *names; /* a tree of spills */

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct spill *)left)->name, ((const struct spill *)right)->name);
}

/* Needs `lock`. */
static struct spill *look_up(const char *name)
{
    struct spill **found = tfind(&(struct spill){.name = (char *)name}, &names, compare_names);
    return found ? *found : NULL;
}

/* The caller releases the result. */
static struct spill *find_spill(const char *name)
{
    pthread_mutex_lock(&lock);
    struct spill *spill = look_up(name);
    if (spill)
        spill->references++;
    pthread_mutex_unlock(&lock);
    return spill;
}

static void release_spill(struct spill *spill)
{
    pthread_mutex_lock(&lock);
    bool last = --spill->references == 0;
    pthread_mutex_unlock(&lock);
    if (last) {
        file_close(&spill->fd);
        free(spill->name);
        free(spill);
    }
}

/* Needs `lock`. */
static int give_space(struct spill *spill)
{
    if (look_up(spill->name))
        return fail_with(EEXIST);
    struct error err;
    spill->fd = shim_open_scratch(&err);
    if (spill->fd < 0)
        return fail_with_error(&err);
    if (!tsearch(spill, &names, compare_names))
        abort();
    spill->references++;
    return spill->fd;
}

static int descriptor_of(struct spill *spill, bool to_write)
{
    pthread_mutex_lock(&lock);
    int fd = spill->fd < 0 && to_write ? give_space(spill) : spill->fd;
    pthread_mutex_unlock(&lock);
    return fd;
}

static off_t size_spill(struct spill *spill)
{
    int fd = descriptor_of(spill, false);
    struct stat status = {0};
    return fd < 0 || fstat(fd, &status) == 0 ? status.st_size : -1;
}

static off_t size_file(struct file *file)
{
    return size_spill(((struct spill_file *)file)->spill);
}

static bool is_next_step(const struct spill_file *self, size_t length, off_t offset)
{
    if ((size_t)offset != self->consumed)
        return false;
    if (self->consumed < BUFFER_START)
        return length == sizeof(uint64_t);
    return offset + (off_t)length == size_spill(self->spill);
}

static ssize_t read_file(struct file *file, void *bytes, size_t length, off_t offset)
{
    struct spill_file *self = (struct spill_file *)file;
    if ((file->flags & O_ACCMODE) == O_RDONLY) {
        if (!is_next_step(self, length, offset))
            return fail_with(EACCES);
        self->consumed += length;
    }
    int fd = descriptor_of(self->spill, false);
    if (fd < 0)
        return 0;

    /* The kernel reads at most 2 GiB at a time, and a second call would be out of step. */
    size_t done = 0;
    ssize_t got = 1;
    while (done < length && got > 0) {
        got = pread(fd, (char *)bytes + done, length - done, offset + (off_t)done);
        done += (size_t)MAX(got, 0);
    }
    return got < 0 ? -1 : (ssize_t)done;
}

static ssize_t write_file(struct file *file, const void *bytes, size_t length, off_t offset)
{
    struct spill_file *self = (struct spill_file *)file;
    int fd = self->barred ? fail_with(EACCES) : descriptor_of(self->spill, true);
    return fd < 0 ? -1 : pwrite(fd, bytes, length, offset);
}

static int truncate_file(struct file *file, off_t size)
{
    struct spill_file *self = (struct spill_file *)file;
    int fd = descriptor_of(self->spill, false);
    if (fd >= 0)
        return ftruncate(fd, size);
    self->barred = true; /* and not refused: DuckDB makes its empty marker file this way */
    return 0;
}

static void close_file(struct file *file)
{
    struct spill *spill = ((struct spill_file *)file)->spill;
    if (file->flags & O_CREAT)
        spill->is_being_written = false;
    release_spill(spill);
    free(file);
}

static const struct file_methods methods = {
    .read = read_file,
    .write = write_file,
    .size = size_file,
    .truncate = truncate_file,
    .close = close_file,
};

static int open_name(const char *name, int flags)
{
    bool creates = flags & O_CREAT;
    if (!text_after(name, NAME_PREFIX) || (!creates && (flags & O_ACCMODE) != O_RDONLY))
        return fail_with(EACCES);

    struct spill *spill = find_spill(name);
    if (spill && (creates || !text_equal(strrchr(name, '.'), ".block"))) {
        release_spill(spill);
        return fail_with(EACCES);
    }
    if (!spill && !creates)
        return fail_with(ENOENT);
    if (!spill) {
        spill = memory_new(1, sizeof *spill);
        *spill = (struct spill){
            .name = text_copy(name), .fd = -1, .is_being_written = true, .references = 1};
    }
    struct spill_file *self = memory_new(1, sizeof *self);
    *self = (struct spill_file){.file = {.methods = &methods, .flags = flags}, .spill = spill};
    return descriptor_new(&self->file);
}

static int stat_name(const char *name, struct stat *status)
{
    struct spill *spill = find_spill(name);
    if (!spill)
        return fail_with(ENOENT);
    off_t size = size_spill(spill);
    release_spill(spill);
    return describe_file(size, status);
}

/* A file that was never written has no name to remove, and that is no failure. */
static int remove_name(const char *name)
{
    pthread_mutex_lock(&lock);
    struct spill *spill = look_up(name);
    bool in_use = spill && spill->is_being_written;
    if (spill && !in_use)
        tdelete(spill, &names, compare_names);
    pthread_mutex_unlock(&lock);
    if (in_use)
        return fail_with(EACCES);
    if (spill)
        release_spill(spill);
    return 0;
}

const struct folder spill_folder = {
    .prefix = SHIM_SPILL "/",
    .open = open_name,
    .stat = stat_name,
    .remove = remove_name,
};
