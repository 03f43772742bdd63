#include "depot/files.h"

#include <errno.h>

#include "depot/extents.h"
#include "depot/parallel.h"
#include "store/disk.h"

#define THREADS 4 /* for one file */

struct file {
    struct depot *depot;
    const struct id *id;
    int fd;
    uint64_t size;
};

static bool put_extent(void *context, size_t index, struct error *err)
{
    const struct file *file = context;
    struct extent extent = {.object = *file->id, .start = index * EXTENT_SIZE};
    size_t length = MIN(file->size - extent.start, EXTENT_SIZE);
    struct buffer bytes = {0};
    ssize_t got = disk_read(file->fd, buffer_reserve(&bytes, length), length, extent.start);
    bytes.length = length;
    bool ok = (size_t)got == length
                  ? extent_store(file->depot, EXTENT_OF_FILE, &extent, &bytes, err)
                  : error_set_errno(err, got < 0 ? errno : EIO, "could not read a file to store");
    buffer_free(&bytes);
    return ok;
}

bool depot_put_file(struct depot *depot, const struct id *id, int fd, uint64_t size,
                    struct error *err)
{
    return parallel_run(THREADS, howmany(size, EXTENT_SIZE), put_extent,
                        &(struct file){depot, id, fd, size}, err);
}

static bool get_extent(void *context, size_t index, struct error *err)
{
    const struct file *file = context;
    uint64_t offset = index * EXTENT_SIZE;
    struct buffer bytes = {0};
    bool ok = extents_read_bytes(file->depot, file->id, offset, EXTENT_SIZE, &bytes, err) &&
              (disk_write(file->fd, bytes.data, bytes.length, offset) ||
               error_set_errno(err, errno, "could not write a file from the store"));
    buffer_free(&bytes);
    return ok;
}

bool depot_get_file(struct depot *depot, const struct id *id, int fd, uint64_t size,
                    struct error *err)
{
    return parallel_run(THREADS, howmany(size, EXTENT_SIZE), get_extent,
                        &(struct file){depot, id, fd, size}, err);
}

bool depot_read_file(struct depot *depot, const struct id *id, uint64_t offset, uint64_t length,
                     struct buffer *out, struct error *err)
{
    return extents_read_bytes(depot, id, offset, length, out, err);
}
