/* One copy's file: making it, filling it, and how much of an original has been stored. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "depot/cache_parts.h"
#include "store/disk.h"
#include "store/segments.h"

/* A miss that follows so many present slots is taken for a scan, and fetches as many again. */
#define SCAN_SLOTS 4

static void lock(const struct copy *copy)
{
    pthread_mutex_lock(&copy->cache->mutex);
}

static void unlock(const struct copy *copy)
{
    pthread_mutex_unlock(&copy->cache->mutex);
}

static void await_change(const struct copy *copy)
{
    pthread_cond_wait(&copy->cache->changed, &copy->cache->mutex);
}

static void announce_and_unlock(const struct copy *copy)
{
    cache_make_room(copy->cache);
    pthread_cond_broadcast(&copy->cache->changed);
    unlock(copy);
}

static void remember(struct error **place, const struct error *failure)
{
    free(*place);
    *place = (struct error *)memory_copy(failure, sizeof *failure);
}

static bool recall(const struct error *failure, struct error *err)
{
    if (failure)
        *err = *failure;
    return !failure;
}

const struct id *copy_id(const struct copy *copy)
{
    return &copy->id;
}

static bool could_not_use(const struct copy *copy, struct error *err)
{
    error_set_errno(err, errno, "could not use the node's cache");
    return error_add_context(err, "for object \"%s\"", copy->id.text);
}

static bool prepare_segment(const struct copy *copy, int fd)
{
    uint64_t stamps[SEGMENT_SLOTS];
    for (size_t i = 0; i < SEGMENT_SLOTS; i++)
        stamps[i] = copy->original ? ORIGINAL_STAMP : 0;
    struct buffer header = {0};
    segment_write_header(&copy->id, &header);
    bool ok = disk_write(fd, header.data, header.length, 0) &&
              disk_write(fd, stamps, sizeof stamps, stamp_offset(0));
    buffer_free(&header);
    return ok;
}

static bool make_file(struct copy *copy)
{
    int fd = disk_open(copy->cache->folder, copy->id.text, O_WRONLY | O_CREAT | O_TRUNC);
    copy->has_file = fd >= 0 && (copy->kind != OBJECT_SEGMENT || prepare_segment(copy, fd));
    file_close(&fd);
    return copy->has_file;
}

int copy_open(struct copy *copy, int flags, struct error *err)
{
    lock(copy);
    bool has_file = copy->has_file || make_file(copy);
    unlock(copy);
    int fd = has_file ? disk_open(copy->cache->folder, copy->id.text, flags) : -1;
    if (fd < 0)
        could_not_use(copy, err);
    return fd;
}

int copy_create(struct copy *copy, struct error *err)
{
    lock(copy);
    copy->original = memory_new(1, sizeof *copy->original);
    unlock(copy);
    return copy_open(copy, O_RDWR, err);
}

bool copy_read(struct copy *copy, uint64_t offset, size_t length, struct buffer *out,
               struct error *err)
{
    int fd = copy_open(copy, O_RDONLY, err);
    if (fd < 0)
        return false;
    ssize_t got = disk_read(fd, buffer_reserve(out, length), length, offset);
    if (got < 0)
        could_not_use(copy, err);
    else if ((size_t)got < length)
        error_set(err, SQLSTATE_DATA_CORRUPTED, "object \"%s\" is too short", copy->id.text);
    else
        out->length += length;
    close(fd);
    return (size_t)got == length;
}

static bool write_bytes(struct copy *copy, const struct buffer *bytes, uint64_t offset,
                        struct error *err)
{
    int fd = copy_open(copy, O_WRONLY, err);
    bool ok =
        fd >= 0 && (disk_write(fd, bytes->data, bytes->length, offset) || could_not_use(copy, err));
    file_close(&fd);
    return ok;
}

static void note_failure(struct copy *copy, const struct error *failure)
{
    copy->failures++;
    remember(&copy->failure, failure);
}

static bool is_absent(const struct copy *copy, uint32_t slot)
{
    return slot < SEGMENT_SLOTS && !piece_find(copy, slot) &&
           (!copy->original || slots_have(&copy->original->stored, slot));
}

/* Returns for how many slots the caller must now see to it that they are filled or forgotten. */
static uint32_t claim_slots(struct copy *copy, uint32_t slot, uint32_t count)
{
    uint32_t behind = 0;
    while (behind < MIN(slot, EXTENT_SLOTS) && piece_find(copy, slot - behind - 1))
        behind++;
    count = MIN(MAX(count, behind >= SCAN_SLOTS ? behind : 1), EXTENT_SLOTS);
    uint32_t claimed = 0;
    for (; claimed < count && is_absent(copy, slot + claimed); claimed++)
        piece_add(copy, slot + claimed, PIECE_FILLING);
    return claimed;
}

/* Returns whether the slot is still to be had, by this thread or because it is there. */
static bool await_slot(struct copy *copy, uint32_t slot, struct error *err)
{
    uint64_t failures = copy->failures;
    struct piece *piece;
    while ((piece = piece_find(copy, slot)) && piece->warmth == PIECE_FILLING)
        await_change(copy);
    if (piece)
        return piece->warmth != PIECE_COOL || piece_show(piece, err);
    return copy->failures == failures || recall(copy->failure, err);
}

bool copy_fill_slots(struct copy *copy, uint32_t slot, uint32_t count, slot_source *source,
                     void *context, struct error *err)
{
    lock(copy);
    bool ok = await_slot(copy, slot, err);
    uint32_t claimed = ok ? claim_slots(copy, slot, count) : 0;
    cache_make_room(copy->cache);
    unlock(copy);
    if (claimed == 0)
        return ok;

    struct buffer blocks = {0};
    ok = source(context, &copy->id, slot, claimed, &blocks, err) &&
         write_bytes(copy, &blocks, slot_offset(slot), err);
    lock(copy);
    for (uint32_t i = 0; i < claimed; i++) {
        struct piece *piece = piece_find(copy, slot + i);
        if (!ok || i >= blocks.length / BLOCK_SIZE || !(ok = piece_show(piece, err)))
            piece_forget(piece);
    }
    if (!ok)
        note_failure(copy, err);
    announce_and_unlock(copy);
    buffer_free(&blocks);
    return ok;
}

/* Adds what one call of `source` gives. Needs the mutex, and lets go of it meanwhile. */
static bool extend_wal(struct copy *copy, uint64_t length, wal_source *source, void *context,
                       struct error *err)
{
    struct piece *piece = piece_find(copy, 0);
    uint64_t offset = piece->bytes;
    copy->is_filling = true;
    unlock(copy);

    struct buffer bytes = {0};
    bool ok = source(context, &(struct wal_prefix){copy->id, length}, offset, &bytes, err) &&
              write_bytes(copy, &bytes, offset, err);
    lock(copy);
    copy->is_filling = false;
    if (ok)
        piece_resize(piece, MAX(piece->bytes, offset + bytes.length));
    else
        note_failure(copy, err);
    pthread_cond_broadcast(&copy->cache->changed);
    buffer_free(&bytes);
    return ok;
}

bool copy_fill_wal(struct copy *copy, uint64_t length, wal_source *source, void *context,
                   struct error *err)
{
    lock(copy);
    uint64_t failures = copy->failures;
    bool ok = true;
    while (ok && piece_find(copy, 0)->bytes < length) {
        if (copy->failures != failures)
            ok = recall(copy->failure, err);
        else if (copy->is_filling)
            await_change(copy);
        else
            ok = extend_wal(copy, length, source, context, err);
    }
    cache_make_room(copy->cache);
    unlock(copy);
    return ok;
}

void copy_begin_storing(struct copy *copy, struct slots *slots)
{
    lock(copy);
    struct original *original = copy->original;
    for (size_t i = 0; i < COUNT_OF(slots->words); i++) {
        slots->words[i] &= original->failure ? 0 : ~original->given.words[i];
        original->given.words[i] |= slots->words[i];
    }
    original->on_their_way += slots_count(slots);
    unlock(copy);
}

void copy_end_storing(struct copy *copy, const uint16_t *slots, uint32_t count,
                      const struct error *failure)
{
    lock(copy);
    copy->original->on_their_way -= count;
    if (failure)
        remember(&copy->original->failure, failure);
    for (uint32_t i = 0; !failure && i < count; i++) {
        slots_add(&copy->original->stored, slots[i]);
        piece_add(copy, slots[i], PIECE_HOT);
    }
    announce_and_unlock(copy);
}

bool copy_await_storing(struct copy *copy, uint32_t most, struct error *err)
{
    lock(copy);
    while (copy->original->on_their_way > most && !copy->original->failure)
        await_change(copy);
    bool ok = recall(copy->original->failure, err);
    unlock(copy);
    return ok;
}

bool copy_has_stored(struct copy *copy, uint32_t first, uint32_t count)
{
    lock(copy);
    bool all = true;
    for (uint32_t slot = first; all && slot < first + count; slot++)
        all = slots_have(&copy->original->stored, slot);
    unlock(copy);
    return all;
}

bool copy_stored_length(struct copy *copy, uint64_t *length, struct error *err)
{
    lock(copy);
    *length = piece_find(copy, 0)->bytes;
    bool ok = recall(copy->original->failure, err);
    unlock(copy);
    return ok;
}

void copy_note_length(struct copy *copy, uint64_t length, const struct error *failure)
{
    lock(copy);
    if (failure)
        remember(&copy->original->failure, failure);
    else
        piece_resize(piece_find(copy, 0), length);
    cache_make_room(copy->cache);
    unlock(copy);
}
