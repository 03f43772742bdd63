#include "store/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "store/disk.h"
#include "store/wal.h"

void objects_close(struct objects *objects)
{
    if (!objects)
        return;
    objects_unlock(objects);
    objects->methods->close(objects);
}

int objects_create(struct objects *objects, enum object_kind kind, const struct id *id,
                   struct error *err)
{
    return objects->methods->create(objects, kind, id, err);
}

int objects_read(struct objects *objects, enum object_kind kind, const struct id *id,
                 struct error *err)
{
    return objects->methods->read(objects, kind, id, err);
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

bool objects_list(struct objects *objects, enum object_kind kind, struct buffer *ids,
                  struct error *err)
{
    return objects->methods->list(objects, kind, ids, err);
}

bool objects_measure(struct objects *objects, uint64_t *bytes, struct error *err)
{
    return objects->methods->measure(objects, bytes, err);
}

bool objects_lock(struct objects *objects, bool alone, struct error *err)
{
    return objects->methods->lock(objects, alone, err);
}

void objects_unlock(struct objects *objects)
{
    objects->methods->unlock(objects);
}

bool objects_refuse_collection(struct error *err)
{
    return error_set(err, SQLSTATE_OBJECT_IN_USE, "could not collect garbage: a backup is running");
}

bool objects_remove(struct objects *objects, enum object_kind kind, const struct id *id,
                    uint64_t *freed, struct error *err)
{
    return objects->methods->remove(objects, kind, id, freed, err);
}

bool objects_trim(struct objects *objects, const struct id *id, const struct slots *kept,
                  uint64_t *freed, struct error *err)
{
    return objects->methods->trim(objects, id, kept, freed, err);
}

bool objects_finish(struct objects *objects, struct error *err)
{
    return !objects->methods->finish || objects->methods->finish(objects, err);
}
