/* store/on_disk.c - one machine's objects: a file for each, in two folders. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "store/disk.h"
#include "store/objects.h"
#include "store/segments.h"

#define SPARSE_COPY "copy" /* of a segment, until it is complete */

static const struct {
    const char *folder;
    const char *noun;
} kinds[] = {
    [OBJECT_SEGMENT] = {"segments", "segment"},
    [OBJECT_WAL] = {"wals", "WAL object"},
};

struct on_disk {
    struct objects objects; /* first, so that each is the other */
    int folders[COUNT_OF(kinds)];
    int lock;
};

static int folder_of(const struct objects *objects, enum object_kind kind)
{
    return ((const struct on_disk *)objects)->folders[kind];
}

static int create_file(struct objects *objects, enum object_kind kind, const struct id *id,
                       struct error *err)
{
    int fd = disk_open(folder_of(objects, kind), id->text, O_RDWR | O_CREAT | O_EXCL);
    if (fd >= 0 && disk_sync(folder_of(objects, kind)))
        return fd;
    error_set_errno(err, errno, "could not create %s \"%s\"", kinds[kind].noun, id->text);
    file_close(&fd);
    return -1;
}

static int read_file(struct objects *objects, enum object_kind kind, const struct id *id,
                     struct error *err)
{
    int fd = disk_open(folder_of(objects, kind), id->text, O_RDONLY);
    if (fd < 0 && errno == ENOENT)
        error_set(err, SQLSTATE_DATA_CORRUPTED, "%s \"%s\" is missing", kinds[kind].noun, id->text);
    else if (fd < 0)
        error_set_errno(err, errno, "could not open %s \"%s\"", kinds[kind].noun, id->text);
    return fd;
}

static bool list_files(struct objects *objects, enum object_kind kind, struct buffer *ids,
                       struct error *err)
{
    struct dirent **entries;
    int count = scandirat(folder_of(objects, kind), ".", &entries, NULL, NULL);
    if (count < 0)
        return error_set_errno(err, errno, "could not list folder \"%s\"", kinds[kind].folder);
    for (int i = 0; i < count; i++) {
        struct id id = id_parse(entries[i]->d_name);
        if (id_is_set(&id))
            buffer_add(ids, &id, sizeof id);
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool lock_folder(struct objects *objects, bool alone, struct error *err)
{
    int fd = openat(folder_of(objects, OBJECT_SEGMENT), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ((struct on_disk *)objects)->lock = fd;
    if (fd >= 0 && flock(fd, alone ? LOCK_EX | LOCK_NB : LOCK_SH) == 0)
        return true;
    return errno == EWOULDBLOCK ? objects_refuse_collection(err)
                                : error_set_errno(err, errno, "could not lock the store");
}

static void unlock_folder(struct objects *objects)
{
    file_close(&((struct on_disk *)objects)->lock);
}

static uint64_t space_of(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, 0) == 0 ? (uint64_t)status.st_blocks * S_BLKSIZE : 0;
}

/* A duckling may still have a descriptor of it, which would keep the space. So it is emptied. */
static bool remove_file(struct objects *objects, enum object_kind kind, const struct id *id,
                        uint64_t *freed, struct error *err)
{
    int folder = folder_of(objects, kind);
    *freed += space_of(folder, id->text);
    int fd = disk_open(folder, id->text, O_WRONLY | O_TRUNC);
    file_close(&fd);
    return unlinkat(folder, id->text, 0) == 0 ||
           error_set_errno(err, errno, "could not remove %s \"%s\"", kinds[kind].noun, id->text);
}

static bool copy_range(int from, int to, char *scratch, size_t length, uint64_t offset)
{
    ssize_t got = disk_read(from, scratch, length, offset);
    return got >= 0 && disk_write(to, scratch, (size_t)got, offset);
}

bool objects_copy(struct objects *objects, struct objects *target, enum object_kind kind,
                  const struct id *id, uint64_t offset, uint64_t length, struct error *err)
{
    int from = objects_read(objects, kind, id, err);
    if (from < 0)
        return false;
    char *scratch = memory_resize(NULL, 1, BLOCK_SIZE);
    int to = disk_open(folder_of(target, kind), id->text, O_WRONLY | O_CREAT);
    bool ok = to >= 0;
    for (uint64_t done = 0; ok && done < length; done += BLOCK_SIZE)
        ok = copy_range(from, to, scratch, MIN(length - done, BLOCK_SIZE), offset + done);
    if (!ok)
        error_set_errno(err, errno, "could not copy %s \"%s\"", kinds[kind].noun, id->text);
    file_close(&to);
    close(from);
    free(scratch);
    return ok;
}

bool objects_sync(struct objects *objects, enum object_kind kind, const struct id *id,
                  struct error *err)
{
    int fd = objects_read(objects, kind, id, err);
    bool ok = fd >= 0 &&
              ((disk_sync(fd) && disk_sync(folder_of(objects, kind))) ||
               error_set_errno(err, errno, "could not sync %s \"%s\"", kinds[kind].noun, id->text));
    file_close(&fd);
    return ok;
}

/* Slots stay where they are, so no map changes, and a reader goes on with the file that it has.
 * After a crash the name may stand for either file. */
static bool replace_with_sparse_copy(int folder, const char *name, int fd, const struct slots *kept)
{
    char *scratch = memory_new(1, BLOCK_SIZE);
    int copy = disk_open(folder, SPARSE_COPY, O_WRONLY | O_CREAT | O_TRUNC);
    bool ok = copy >= 0 && copy_range(fd, copy, scratch, SEGMENT_HEADER_SIZE, 0);
    for (uint32_t slot = 0; ok && slot < SEGMENT_SLOTS; slot++)
        ok =
            !slots_have(kept, slot) || copy_range(fd, copy, scratch, BLOCK_SIZE, slot_offset(slot));
    ok = ok && disk_sync(copy) && renameat(folder, SPARSE_COPY, folder, name) == 0;

    int cause = errno;
    if (!ok)
        unlinkat(folder, SPARSE_COPY, 0);
    file_close(&copy);
    free(scratch);
    errno = cause;
    return ok;
}

/* By the space that it takes, since such a file system may not say where its holes are either. */
static bool is_worth_copying(int fd, const struct slots *kept)
{
    uint64_t needed = slots_count(kept) * BLOCK_SIZE;
    struct stat status;
    return !kept->growing && fstat(fd, &status) == 0 &&
           (uint64_t)status.st_blocks * S_BLKSIZE > needed + needed / 5;
}

static bool trim_file(struct objects *objects, const struct id *id, const struct slots *kept,
                      uint64_t *freed, struct error *err)
{
    int folder = folder_of(objects, OBJECT_SEGMENT);
    uint64_t before = space_of(folder, id->text);
    int fd = disk_open(folder, id->text, O_RDWR);
    bool ok = fd >= 0 && segment_punch_holes(fd, kept);
    if (!ok && errno == EOPNOTSUPP)
        ok = !is_worth_copying(fd, kept) || replace_with_sparse_copy(folder, id->text, fd, kept);
    if (!ok)
        error_set_errno(err, errno, "could not trim segment \"%s\"", id->text);
    file_close(&fd);
    *freed += before - MIN(before, space_of(folder, id->text));
    return ok;
}

static bool measure_files(struct objects *objects, uint64_t *bytes, struct error *err)
{
    bool ok = true;
    for (size_t kind = 0; ok && kind < COUNT_OF(kinds); kind++) {
        struct buffer ids = {0};
        ok = objects_list(objects, kind, &ids, err);
        for (size_t at = 0; at < ids.length; at += sizeof(struct id))
            *bytes += space_of(folder_of(objects, kind), ((struct id *)(ids.data + at))->text);
        buffer_free(&ids);
    }
    return ok;
}

static void close_folders(struct objects *objects)
{
    struct on_disk *on_disk = (struct on_disk *)objects;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        file_close(&on_disk->folders[kind]);
    free(on_disk);
}

struct objects *objects_open(int data_fd, struct error *err)
{
    static const struct objects_methods methods = {
        .create = create_file,
        .read = read_file,
        .list = list_files,
        .measure = measure_files,
        .lock = lock_folder,
        .unlock = unlock_folder,
        .remove = remove_file,
        .trim = trim_file,
        .close = close_folders,
    };
    struct on_disk *on_disk = memory_new(1, sizeof *on_disk);
    *on_disk = (struct on_disk){{&methods}, .lock = -1};
    bool ok = true;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        on_disk->folders[kind] = ok ? file_open_folder(data_fd, kinds[kind].folder, err) : -1;
        ok = on_disk->folders[kind] >= 0;
    }
    if (ok && !disk_sync(data_fd))
        ok = error_set_errno(err, errno, "could not sync the data folder");
    if (ok)
        return &on_disk->objects;
    close_folders(&on_disk->objects);
    return NULL;
}
