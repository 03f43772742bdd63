#include "store/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "store/disk.h"
#include "store/wal.h"

static const struct {
    const char *folder;
    const char *noun;
} kinds[] = {
    [OBJECT_SEGMENT] = {"segments", "segment"},
    [OBJECT_WAL] = {"wals", "WAL object"},
};

struct objects {
    int folders[COUNT_OF(kinds)];
};

struct objects *objects_open(int data_fd, struct error *err)
{
    struct objects *objects = memory_new(1, sizeof *objects);
    bool ok = true;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        objects->folders[kind] = ok ? file_open_folder(data_fd, kinds[kind].folder, err) : -1;
        ok = objects->folders[kind] >= 0;
    }
    if (ok && !disk_sync(data_fd))
        ok = error_set_errno(err, errno, "could not sync the data folder");
    if (ok)
        return objects;
    objects_close(objects);
    return NULL;
}

void objects_close(struct objects *objects)
{
    if (!objects)
        return;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        file_close(&objects->folders[kind]);
    free(objects);
}

int objects_create(struct objects *objects, enum object_kind kind, const struct id *id,
                   struct error *err)
{
    int fd = disk_open(objects->folders[kind], id->text, O_RDWR | O_CREAT | O_EXCL);
    if (fd >= 0 && disk_sync(objects->folders[kind]))
        return fd;
    error_set_errno(err, errno, "could not create %s \"%s\"", kinds[kind].noun, id->text);
    file_close(&fd);
    return -1;
}

int objects_read(struct objects *objects, enum object_kind kind, const struct id *id,
                 struct error *err)
{
    int fd = disk_open(objects->folders[kind], id->text, O_RDONLY);
    if (fd < 0 && errno == ENOENT)
        error_set(err, SQLSTATE_DATA_CORRUPTED, "%s \"%s\" is missing", kinds[kind].noun, id->text);
    else if (fd < 0)
        error_set_errno(err, errno, "could not open %s \"%s\"", kinds[kind].noun, id->text);
    return fd;
}

bool objects_recover_wal(struct objects *objects, struct wal_prefix *wal, struct error *err)
{
    int fd = objects_read(objects, OBJECT_WAL, &wal->object, err);
    if (fd < 0)
        return false;

    bool ok = disk_sync(fd) ||
              error_set_errno(err, errno, "could not sync WAL object \"%s\"", wal->object.text);
    /* If the writer died of a failed sync, the cache may hold pages that never reached the disk
     * and no longer count as dirty. Believe only the disk. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    ok = ok && wal_find_end(fd, wal, err);
    close(fd);
    return ok;
}
