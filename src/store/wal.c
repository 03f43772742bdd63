#include "store/wal.h"

#include <errno.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/reader.h"
#include "store/disk.h"
#include "store/format.h"

#define FRAME_HEADER_SIZE (sizeof(uint32_t) + sizeof(uint64_t))
#define FRAME_LIMIT       (256 * KIB)

/* The object grows by zeros in steps of this size. A sync that changes no file size need not wait
 * for the file system's journal. */
#define GROWTH_STEP (32 * KIB)

static const struct format format = {.noun = "WAL object", .magic = "BROODWAL", .version = 1};

/* A place between two frames. */
struct mark {
    size_t frames;
    uint64_t checksum; /* seeds the next frame's */
};

struct wal {
    const struct volume_host *host;
    void *context;

    struct id object;
    int fd;
    bool own;           /* created here, so it may be written */
    uint64_t allocated; /* bytes of an own object */

    uint64_t *ends; /* for each frame, the size of the file up to its end */
    size_t capacity;
    struct mark tail;
    struct mark settled; /* frames after it are unsynced, and may be written over */

    uint64_t size; /* less than the frames hold if the file was cut anywhere else */
    bool unsynced;
};

static uint64_t size_before(const struct wal *wal, size_t frame)
{
    return frame == 0 ? 0 : wal->ends[frame - 1];
}

static uint64_t frame_offset(const struct wal *wal, size_t frame)
{
    return FORMAT_SIZE + frame * FRAME_HEADER_SIZE + size_before(wal, frame);
}

static uint64_t object_length(const struct wal *wal)
{
    return frame_offset(wal, wal->tail.frames);
}

/* The frame that holds the byte at `offset`. */
static size_t find_frame(const struct wal *wal, uint64_t offset)
{
    size_t low = 0;
    size_t high = wal->tail.frames;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (wal->ends[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_frame(struct wal *wal, size_t length, uint64_t checksum)
{
    if (wal->tail.frames == wal->capacity) {
        wal->capacity = MAX(64, 2 * wal->capacity);
        wal->ends = memory_resize(wal->ends, wal->capacity, sizeof *wal->ends);
    }
    wal->size += length;
    wal->ends[wal->tail.frames++] = wal->size;
    wal->tail.checksum = checksum;
}

/* The id seeds the chain, so that no frame is valid in another object. */
static void start_chain(struct wal *wal)
{
    wal->tail.checksum = XXH3_64bits(wal->object.text, ID_LENGTH);
}

struct wal *wal_new(const struct volume_host *host, void *context)
{
    struct wal *wal = memory_new(1, sizeof *wal);
    *wal = (struct wal){.host = host, .context = context, .fd = -1};
    return wal;
}

static void release(struct wal *wal)
{
    file_close(&wal->fd);
    free(wal->ends);
}

void wal_free(struct wal *wal)
{
    if (wal)
        release(wal);
    free(wal);
}

uint64_t wal_size(const struct wal *wal)
{
    return wal->size;
}

size_t wal_frames(const struct wal *wal)
{
    return wal->size == 0 ? 0 : find_frame(wal, wal->size - 1) + 1;
}

bool wal_is_own(const struct wal *wal)
{
    return wal->own;
}

bool wal_is_unsynced(const struct wal *wal)
{
    return wal->unsynced;
}

static ssize_t read_object(const struct wal *wal, void *bytes, size_t length, uint64_t offset,
                           struct error *err)
{
    ssize_t got = disk_read(wal->fd, bytes, length, offset);
    if (got < 0)
        error_set_errno(err, errno, "could not read WAL object \"%s\"", wal->object.text);
    return got;
}

/* Takes in the frame at the tail. Returns 1, 0 if there is no valid one, or -1 on an error. */
static int scan_frame(struct wal *wal, struct buffer *scratch, struct error *err)
{
    char header[FRAME_HEADER_SIZE];
    ssize_t got = read_object(wal, header, sizeof header, object_length(wal), err);
    if (got < 0)
        return -1;
    struct reader reader = reader_of(header, (size_t)got);
    uint32_t length = reader_u32(&reader);
    uint64_t checksum = reader_u64(&reader);
    if (reader.failed || length == 0 || length > FRAME_LIMIT)
        return 0;

    char *payload = buffer_reserve(scratch, length);
    got = read_object(wal, payload, length, object_length(wal) + sizeof header, err);
    if (got < 0)
        return -1;
    if (got != length || XXH3_64bits_withSeed(payload, length, wal->tail.checksum) != checksum)
        return 0;
    add_frame(wal, length, checksum);
    return 1;
}

/* Takes in valid frames until the object's first `limit` bytes are covered, or there are no more.
 */
static bool scan_frames(struct wal *wal, uint64_t limit, struct error *err)
{
    struct buffer scratch = {0};
    int found = 1;
    while (found > 0 && object_length(wal) < limit)
        found = scan_frame(wal, &scratch, err);
    buffer_free(&scratch);
    return found >= 0;
}

static bool scan_prefix(struct wal *wal, const struct wal_prefix *prefix, struct error *err)
{
    wal->object = prefix->object;
    start_chain(wal);

    char header[FORMAT_SIZE];
    ssize_t got = read_object(wal, header, sizeof header, 0, err);
    if (got < 0)
        return false;
    struct reader reader = reader_of(header, (size_t)got);
    if (!format_read(&format, wal->object.text, &reader, err) ||
        !scan_frames(wal, prefix->length, err))
        return false;
    return object_length(wal) == prefix->length ||
           format_damaged(&format, wal->object.text, "a synced frame is missing or invalid", err);
}

struct wal *wal_open(const struct volume_host *host, void *context, const struct wal_prefix *prefix,
                     struct error *err)
{
    struct wal *wal = wal_new(host, context);
    wal->fd = host->read(context, OBJECT_WAL, &prefix->object, err);
    if (wal->fd >= 0 && scan_prefix(wal, prefix, err))
        return wal;
    wal_free(wal);
    return NULL;
}

bool wal_find_end(int fd, struct wal_prefix *prefix, struct error *err)
{
    struct wal wal = {.fd = fd};
    bool ok = scan_prefix(&wal, prefix, err) && scan_frames(&wal, UINT64_MAX, err);
    if (ok)
        prefix->length = object_length(&wal);
    free(wal.ends);
    return ok;
}

bool wal_read(const struct wal *wal, void *bytes, size_t length, uint64_t offset, struct error *err)
{
    char *next = bytes;
    for (size_t frame = find_frame(wal, offset); length > 0; frame++) {
        size_t part = MIN(length, wal->ends[frame] - offset);
        uint64_t skip = FRAME_HEADER_SIZE + offset - size_before(wal, frame);
        ssize_t got = read_object(wal, next, part, frame_offset(wal, frame) + skip, err);
        if (got < 0)
            return false;
        if ((size_t)got < part)
            return format_damaged(&format, wal->object.text, "it is too short", err);
        next += part;
        offset += part;
        length -= part;
    }
    return true;
}

/* Comes before the frame that ends at `end`. The other way round, a disk that filled up between
 * the two would fail a commit whose frame is whole, and which recovery would then bring back. */
static bool grow_past(struct wal *wal, uint64_t end)
{
    static const char zeros[GROWTH_STEP];
    if (end <= wal->allocated)
        return true;
    size_t length = GROWTH_STEP - end % GROWTH_STEP;
    if (!disk_write(wal->fd, zeros, length, end))
        return false;
    wal->allocated = end + length;
    return true;
}

static bool write_frame(struct wal *wal, const void *bytes, size_t length, struct error *err)
{
    struct buffer frame = {0};
    uint64_t offset = wal->tail.frames == 0 ? 0 : object_length(wal);
    if (offset == 0)
        format_write(&format, &frame);
    uint64_t checksum = XXH3_64bits_withSeed(bytes, length, wal->tail.checksum);
    buffer_add_u32(&frame, (uint32_t)length);
    buffer_add_u64(&frame, checksum);
    buffer_add(&frame, bytes, length);

    bool ok = grow_past(wal, offset + frame.length) &&
              disk_write(wal->fd, frame.data, frame.length, offset);
    if (ok) {
        wal->unsynced = true;
        add_frame(wal, length, checksum);
    } else {
        error_set_errno(err, errno, "could not write WAL object \"%s\"", wal->object.text);
    }
    buffer_free(&frame);
    return ok;
}

/* Frame by frame, so that their number still tells how long a replay takes. */
static bool copy_frames(const struct wal *from, struct wal *to, struct error *err)
{
    struct buffer scratch = {0};
    bool ok = true;
    for (size_t frame = 0; ok && to->size < from->size; frame++) {
        size_t length = MIN(from->ends[frame], from->size) - to->size;
        char *payload = buffer_reserve(&scratch, length);
        ok =
            wal_read(from, payload, length, to->size, err) && write_frame(to, payload, length, err);
    }
    buffer_free(&scratch);
    return ok;
}

/* Unless the file ends at the tail of an own object, moves it to a new one (invariant 1). */
static bool make_appendable(struct wal *wal, struct error *err)
{
    if (wal->own && wal->size == size_before(wal, wal->tail.frames))
        return true;

    struct wal copy = {.host = wal->host, .context = wal->context, .own = true};
    copy.fd = wal->host->create(wal->context, OBJECT_WAL, &copy.object, err);
    if (copy.fd < 0)
        return false;
    start_chain(&copy);
    if (!copy_frames(wal, &copy, err)) {
        release(&copy);
        return false;
    }
    copy.settled = copy.tail;
    copy.unsynced |= wal->unsynced;
    release(wal);
    *wal = copy;
    return true;
}

bool wal_append(struct wal *wal, const void *bytes, size_t length, struct error *err)
{
    if (!make_appendable(wal, err))
        return false;
    struct mark start = wal->tail;
    for (size_t done = 0; done < length; done += FRAME_LIMIT) {
        if (!write_frame(wal, (const char *)bytes + done, MIN(length - done, FRAME_LIMIT), err)) {
            wal->tail = start;
            wal->size = size_before(wal, start.frames);
            return false;
        }
    }
    return true;
}

/* A rollback returns to `settled`. Its frames stay on disk until they are written over, and
 * recovery may find them, but DuckDB ignores a transaction that has no commit record. */
void wal_truncate(struct wal *wal, uint64_t size)
{
    if (size >= wal->size)
        return;
    if (wal->own && size == size_before(wal, wal->settled.frames))
        wal->tail = wal->settled;
    wal->size = size;
    wal->unsynced = true;
}

/* In a cluster it is the host that makes the bytes durable. A sync then serves only to learn of a
 * failed write-back, which cannot have undone a few bytes that were written a moment ago. */
static bool needs_sync(const struct wal *wal)
{
    return !wal->host->store || wal->size - size_before(wal, wal->settled.frames) > FRAME_LIMIT;
}

bool wal_sync(struct wal *wal, struct wal_prefix *prefix, struct error *err)
{
    *prefix = (struct wal_prefix){0};
    if (wal->size > 0) {
        if (!make_appendable(wal, err))
            return false;
        if (needs_sync(wal) && !disk_sync(wal->fd))
            return error_set_errno(err, errno, "could not sync WAL object \"%s\"",
                                   wal->object.text);
        wal->settled = wal->tail;
        *prefix = (struct wal_prefix){wal->object, object_length(wal)};
    }
    wal->unsynced = false;
    return true;
}
