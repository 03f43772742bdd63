/* Writes frames, damages the object as the input says, and recovers it. Recovery must end exactly
 * before the first frame that was changed. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/reader.h"
#include "store/wal.h"

#define FRAMES 4

static void check(bool holds)
{
    if (!holds)
        abort();
}

static int create(void *context, UNUSED enum object_kind kind, struct id *id,
                  UNUSED struct error *err)
{
    *id = id_parse("00000000-0000-4000-8000-000000000000");
    return dup(*(int *)context);
}

/* Returns the offset of the first byte that changed. */
static uint64_t damage(int fd, uint64_t length, struct reader input)
{
    uint64_t cut = reader_u16(&input);
    uint64_t first = cut > 0 ? MIN(cut, length) : length;
    uint64_t size = first;
    uint64_t offset = reader_u16(&input);
    for (; input.left > 0 && !input.failed && offset < size; offset++) {
        uint8_t byte;
        check(pread(fd, &byte, 1, (off_t)offset) == 1);
        uint8_t mask = reader_u8(&input);
        byte ^= mask;
        check(pwrite(fd, &byte, 1, (off_t)offset) == 1);
        if (mask != 0)
            first = MIN(first, offset);
    }
    check(ftruncate(fd, (off_t)size) == 0);
    return first;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct volume_host host = {.create = create};
    static const char payload[256] = "payload";
    struct reader input = reader_of(data, size);
    struct error err;
    int fd = memfd_create("wal", 0);
    struct wal *wal = wal_new(&host, &fd);
    struct wal_prefix ends[FRAMES];
    for (size_t i = 0; i < FRAMES; i++)
        check(wal_append(wal, payload, reader_u8(&input) + 1U, &err) &&
              wal_sync(wal, &ends[i], &err));

    uint64_t intact = damage(fd, ends[FRAMES - 1].length, input);
    struct wal_prefix found = ends[0];
    check(wal_find_end(fd, &found, &err) == (ends[0].length <= intact));
    for (size_t i = 1; i < FRAMES; i++)
        check((found.length >= ends[i].length) == (ends[i].length <= intact));
    wal_free(wal);
    close(fd);
    return 0;
}
