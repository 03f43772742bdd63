#include "store/segments.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/reader.h"
#include "store/disk.h"
#include "store/format.h"
#include "store/map.h"

#define OPEN_LIMIT     32
#define UNSYNCED_LIMIT (OPEN_LIMIT / 2)
#define MOST_FETCHES   100 /* of one slot for one read: it may be evicted before it is read */

static const struct format format = {.noun = "segment", .magic = "BROODSEG", .version = 1};

struct segment {
    TAILQ_ENTRY(segment) link;
    struct id id;
    int fd;
    unsigned pins;
    bool unsynced;
    struct slots unsent; /* in a cluster: written, and not yet named to the host */
};

struct segments {
    const struct volume_host *host;
    void *context;

    pthread_mutex_t lock;
    TAILQ_HEAD(, segment) open; /* least recently used first */
    size_t open_count;
    size_t unsynced_count;
    struct segment *current; /* takes the appends */
    uint32_t next_slot;
};

struct segments *segments_new(const struct volume_host *host, void *context)
{
    struct segments *segments = memory_new(1, sizeof *segments);
    segments->host = host;
    segments->context = context;
    pthread_mutex_init(&segments->lock, NULL);
    TAILQ_INIT(&segments->open);
    return segments;
}

/* Closes idle segments until `keep` are left. An unsynced one stays open, because only this
 * descriptor is sure to learn of a failed write-back. */
static void close_idle(struct segments *segments, size_t keep)
{
    struct segment *next = TAILQ_FIRST(&segments->open);
    while (next && segments->open_count > keep) {
        struct segment *segment = next;
        next = TAILQ_NEXT(segment, link);
        if (segment->pins > 0 || segment->unsynced || segment == segments->current)
            continue;
        TAILQ_REMOVE(&segments->open, segment, link);
        segments->open_count--;
        close(segment->fd);
        free(segment);
    }
}

void segments_free(struct segments *segments)
{
    if (!segments)
        return;
    struct segment *segment;
    TAILQ_FOREACH (segment, &segments->open, link)
        segment->unsynced = false;
    segments->current = NULL;
    close_idle(segments, 0);
    pthread_mutex_destroy(&segments->lock);
    free(segments);
}

static struct segment *adopt(struct segments *segments, const struct id *id, int fd)
{
    close_idle(segments, OPEN_LIMIT - 1);
    struct segment *segment = memory_new(1, sizeof *segment);
    segment->id = *id;
    segment->fd = fd;
    TAILQ_INSERT_TAIL(&segments->open, segment, link);
    segments->open_count++;
    return segment;
}

static bool read_exactly(int fd, const struct id *id, void *bytes, size_t length, uint64_t offset,
                         struct error *err)
{
    ssize_t got = disk_read(fd, bytes, length, offset);
    if (got < 0)
        return error_set_errno(err, errno, "could not read segment \"%s\"", id->text);
    return (size_t)got == length || format_damaged(&format, id->text, "it is too short", err);
}

static bool check_header(int fd, const struct id *id, struct error *err)
{
    char header[FORMAT_SIZE + ID_LENGTH];
    if (!read_exactly(fd, id, header, sizeof header, 0, err))
        return false;
    struct reader reader = reader_of(header, sizeof header);
    if (!format_read(&format, id->text, &reader, err))
        return false;
    return memcmp(reader.next, id->text, ID_LENGTH) == 0 ||
           format_damaged(&format, id->text, "its header names another segment", err);
}

static struct segment *find_or_open(struct segments *segments, const struct id *id,
                                    struct error *err)
{
    struct segment *segment;
    TAILQ_FOREACH (segment, &segments->open, link) {
        if (id_equal(&segment->id, id)) {
            TAILQ_REMOVE(&segments->open, segment, link);
            TAILQ_INSERT_TAIL(&segments->open, segment, link);
            return segment;
        }
    }
    int fd = segments->host->read(segments->context, OBJECT_SEGMENT, id, err);
    if (fd < 0)
        return NULL;
    if (check_header(fd, id, err))
        return adopt(segments, id, fd);
    close(fd);
    return NULL;
}

static struct segment *pin(struct segments *segments, const struct id *id, struct error *err)
{
    pthread_mutex_lock(&segments->lock);
    struct segment *segment = find_or_open(segments, id, err);
    if (segment)
        segment->pins++;
    pthread_mutex_unlock(&segments->lock);
    return segment;
}

/* `written` may be NULL. */
static void unpin(struct segments *segments, struct segment *segment, const struct place *written)
{
    pthread_mutex_lock(&segments->lock);
    segment->pins--;
    if (written)
        slots_add(&segment->unsent, written->slot);
    if (written && !segment->unsynced) {
        segment->unsynced = true;
        segments->unsynced_count++;
    }
    pthread_mutex_unlock(&segments->lock);
}

static bool read_stamp(const struct segment *segment, uint32_t slot, uint64_t *stamp,
                       struct error *err)
{
    return read_exactly(segment->fd, &segment->id, stamp, sizeof *stamp, stamp_offset(slot), err);
}

/* Reads within one slot of a node's copy (invariant 20). `end` is the slot after the last that the
 * caller is going to read. */
static bool read_copied_slot(const struct segments *segments, const struct segment *segment,
                             char *bytes, size_t length, uint64_t offset, uint32_t end,
                             struct error *err)
{
    uint32_t slot = slot_at(offset);
    for (int attempt = 0; attempt < MOST_FETCHES; attempt++) {
        uint64_t before, after;
        if (!read_stamp(segment, slot, &before, err))
            return false;
        if (before == 0) {
            if (!segments->host->fetch(segments->context, &segment->id, slot, end - slot, err))
                return false;
            continue;
        }
        if (!read_exactly(segment->fd, &segment->id, bytes, length, offset, err) ||
            !read_stamp(segment, slot, &after, err))
            return false;
        if (after == before)
            return true;
    }
    return error_set(err, SQLSTATE_INSUFFICIENT_RESOURCES,
                     "could not read segment \"%s\": the node's cache is too small",
                     segment->id.text);
}

static bool read_copy(const struct segments *segments, const struct segment *segment, char *bytes,
                      size_t length, uint64_t offset, struct error *err)
{
    uint64_t stop = offset + length;
    for (uint64_t at = offset, next; at < stop; at = next) {
        next = MIN(stop, slot_offset(slot_at(at) + 1));
        if (!read_copied_slot(segments, segment, bytes + (at - offset), next - at, at,
                              slot_at(stop - 1) + 1, err))
            return false;
    }
    return true;
}

bool segments_read(struct segments *segments, const struct place *place, size_t skip, void *bytes,
                   size_t length, struct error *err)
{
    struct segment *segment = pin(segments, &place->segment, err);
    if (!segment)
        return false;
    uint64_t offset = slot_offset(place->slot) + skip;
    bool ok = segments->host->fetch
                  ? read_copy(segments, segment, bytes, length, offset, err)
                  : read_exactly(segment->fd, &segment->id, bytes, length, offset, err);
    unpin(segments, segment, NULL);
    return ok;
}

/* Touching a mapping past the end of its file raises SIGBUS, hence the look at its size. */
static bool map_slots(const struct segment *segment, uint32_t slot, uint32_t count, void *address,
                      struct error *err)
{
    struct stat status;
    if (fstat(segment->fd, &status) != 0 ||
        mmap(address, count * BLOCK_SIZE, PROT_READ, MAP_PRIVATE | MAP_FIXED, segment->fd,
             (off_t)slot_offset(slot)) == MAP_FAILED)
        return error_set_errno(err, errno, "could not map segment \"%s\"", segment->id.text);
    return (uint64_t)status.st_size >= slot_offset(slot + count) ||
           format_damaged(&format, segment->id.text, "it is too short", err);
}

bool segments_map(struct segments *segments, const struct place *place, uint32_t count,
                  void *address, struct error *err)
{
    struct segment *segment = pin(segments, &place->segment, err);
    if (!segment)
        return false;
    bool ok = map_slots(segment, place->slot, count, address, err);
    unpin(segments, segment, NULL);
    return ok;
}

static bool write_bytes(int fd, const struct id *id, const void *bytes, size_t length,
                        uint64_t offset, struct error *err)
{
    return disk_write(fd, bytes, length, offset) ||
           error_set_errno(err, errno, "could not write segment \"%s\"", id->text);
}

void segment_write_header(const struct id *id, struct buffer *out)
{
    format_write(&format, out);
    buffer_add(out, id->text, ID_LENGTH);
}

bool segment_punch_holes(int fd, const struct slots *kept)
{
    for (uint32_t first = 0, end; first < SEGMENT_SLOTS; first = end + 1) {
        for (end = first; end < SEGMENT_SLOTS && !slots_have(kept, end);)
            end++;
        off_t data = end > first ? lseek(fd, (off_t)slot_offset(first), SEEK_DATA) : -1;
        if (data >= 0 && data < (off_t)slot_offset(end) &&
            fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)slot_offset(first),
                      (off_t)((end - first) * BLOCK_SIZE)) != 0)
            return false;
    }
    return true;
}

static bool start_segment(struct segments *segments, struct error *err)
{
    struct id id;
    int fd = segments->host->create(segments->context, OBJECT_SEGMENT, &id, err);
    if (fd < 0)
        return false;

    struct buffer header = {0};
    segment_write_header(&id, &header);
    bool ok = write_bytes(fd, &id, header.data, header.length, 0, err);
    buffer_free(&header);
    if (!ok) {
        close(fd);
        return false;
    }
    segments->current = adopt(segments, &id, fd);
    segments->next_slot = 0;
    return true;
}

/* Returns the slot's segment, pinned. */
static struct segment *reserve_slot(struct segments *segments, struct place *place,
                                    struct error *err)
{
    struct segment *segment = NULL;
    pthread_mutex_lock(&segments->lock);
    bool has_room = segments->current && segments->next_slot < SEGMENT_SLOTS;
    if (has_room || start_segment(segments, err)) {
        segment = segments->current;
        segment->pins++;
        *place = (struct place){segment->id, segments->next_slot++};
    }
    pthread_mutex_unlock(&segments->lock);
    return segment;
}

bool segments_append(struct segments *segments, const void *block, struct place *place,
                     struct error *err)
{
    struct segment *segment = reserve_slot(segments, place, err);
    if (!segment)
        return false;
    bool ok =
        write_bytes(segment->fd, &segment->id, block, BLOCK_SIZE, slot_offset(place->slot), err);
    unpin(segments, segment, ok ? place : NULL);
    return ok;
}

static bool send(struct segments *segments, struct segment *segment, bool finish, struct error *err)
{
    pthread_mutex_lock(&segments->lock);
    struct slots slots = segment->unsent;
    segment->unsent = (struct slots){0};
    pthread_mutex_unlock(&segments->lock);
    return segments->host->store(segments->context, &segment->id, &slots, finish, err);
}

static bool sync_segment(struct segments *segments, struct segment *segment, struct error *err)
{
    if (segments->host->store)
        return send(segments, segment, true, err);
    return disk_sync(segment->fd) ||
           error_set_errno(err, errno, "could not sync segment \"%s\"", segment->id.text);
}

/* Needs the lock. */
static struct segment *find_ripe(const struct segments *segments)
{
    struct segment *segment;
    TAILQ_FOREACH (segment, &segments->open, link) {
        if (slots_count(&segment->unsent) >= EXTENT_SLOTS)
            return segment;
    }
    return NULL;
}

bool segments_send_ahead(struct segments *segments, struct error *err)
{
    pthread_mutex_lock(&segments->lock);
    struct segment *segment = find_ripe(segments);
    if (segment)
        segment->pins++;
    pthread_mutex_unlock(&segments->lock);
    if (!segment)
        return true;
    bool ok = send(segments, segment, false, err);
    unpin(segments, segment, NULL);
    return ok;
}

bool segments_sync(struct segments *segments, struct error *err)
{
    pthread_mutex_lock(&segments->lock);
    struct segment **batch = memory_new(segments->unsynced_count + 1, sizeof(struct segment *));
    size_t count = 0;
    struct segment *segment;
    TAILQ_FOREACH (segment, &segments->open, link) {
        if (segment->unsynced) {
            segment->unsynced = false;
            segment->pins++;
            batch[count++] = segment;
        }
    }
    segments->unsynced_count = 0;
    pthread_mutex_unlock(&segments->lock);

    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        ok = ok && sync_segment(segments, batch[i], err);
        unpin(segments, batch[i], NULL);
    }
    free(batch);
    return ok;
}

bool segments_want_sending(struct segments *segments)
{
    if (!segments->host->store)
        return false;
    pthread_mutex_lock(&segments->lock);
    bool wanted = find_ripe(segments) != NULL;
    pthread_mutex_unlock(&segments->lock);
    return wanted;
}

bool segments_want_sync(struct segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    bool wanted = segments->unsynced_count >= UNSYNCED_LIMIT;
    pthread_mutex_unlock(&segments->lock);
    return wanted;
}
