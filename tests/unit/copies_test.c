/* A node's cache, read as ducklings read it (invariants 20 and 21). */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "depot/cache.h"
#include "store/disk.h"
#include "store/segments.h"
#include "support/folder.h"

#define ROOM    16 /* slots */
#define READERS 4

static struct scratch scratch;
static struct cache *cache;
static struct copy *copy;
static struct id id;
static struct error err;
static atomic_uint fetches, slots_fetched;

static char byte_of(uint32_t slot)
{
    return (char)(slot % 255 + 1);
}

static bool make_slots(void *context UNUSED, const struct id *segment UNUSED, uint32_t slot,
                       uint32_t count, struct buffer *out, struct error *unused UNUSED)
{
    for (uint32_t i = 0; i < MIN(count, ROOM / 4); i++, slots_fetched++) {
        memset(buffer_reserve(out, BLOCK_SIZE), byte_of(slot + i), BLOCK_SIZE);
        out->length += BLOCK_SIZE;
    }
    return true;
}

static int host_read(void *context UNUSED, enum object_kind kind UNUSED,
                     const struct id *segment UNUSED, struct error *failure)
{
    return copy_open(copy, O_RDONLY, failure);
}

static bool host_fetch(void *context UNUSED, const struct id *segment UNUSED, uint32_t slot,
                       uint32_t count, struct error *failure)
{
    fetches++;
    return copy_fill_slots(copy, slot, count, make_slots, NULL, failure);
}

static const struct volume_host host = {.read = host_read, .fetch = host_fetch};

static bool reads_right(uint32_t slot)
{
    struct segments *segments = segments_new(&host, NULL);
    char *block = memory_new(1, BLOCK_SIZE);
    struct error failure;
    bool ok = segments_read(segments, &(struct place){id, slot}, 0, block, BLOCK_SIZE, &failure) &&
              block[0] == byte_of(slot) && memcmp(block, block + 1, BLOCK_SIZE - 1) == 0;
    free(block);
    segments_free(segments);
    return ok;
}

/* Passes more through the cache than it holds, and so that it is no scan. */
static void flood(void)
{
    for (uint32_t i = 0; i < 2 * ROOM; i++)
        assert_true(copy_fill_slots(copy, 500 + 2 * i, 1, make_slots, NULL, &err));
}

static uint64_t slots_on_disk(void)
{
    int fd = copy_open(copy, O_RDONLY, &err);
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    close(fd);
    return (uint64_t)status.st_blocks * S_BLKSIZE / BLOCK_SIZE;
}

static int set_up(void **state UNUSED)
{
    scratch = scratch_new();
    int folder = open(scratch.path, O_RDONLY | O_DIRECTORY);
    cache = cache_open(folder, ROOM * BLOCK_SIZE, &err);
    close(folder);
    id = id_new();
    copy = cache_retain(cache, OBJECT_SEGMENT, &id);
    fetches = slots_fetched = 0;
    return 0;
}

static int tear_down(void **state UNUSED)
{
    copy_release(copy);
    cache_close(cache);
    scratch_remove(&scratch);
    return 0;
}

static void a_hit_asks_nothing_and_what_is_used_stays(void **state UNUSED)
{
    assert_true(reads_right(0) && reads_right(0));
    assert_int_equal(fetches, 1);
    for (uint32_t i = 1; i <= 4 * ROOM; i++)
        assert_true(reads_right(2 * i) && reads_right(0));
    assert_int_equal(slots_fetched, 1 + 4 * ROOM);
    assert_int_equal(slots_on_disk(), ROOM);
}

static void only_a_scan_reads_ahead(void **state UNUSED)
{
    for (uint32_t slot = 0; slot < 4; slot++)
        assert_true(reads_right(slot));
    assert_int_equal(slots_fetched, 4);
    for (uint32_t slot = 4; slot < 12; slot++)
        assert_true(reads_right(slot));
    assert_int_equal(fetches, 6);
}

static bool is_armed, refills;

/* The slot is evicted after its stamp has been read, and perhaps is back before that is again. */
static ssize_t read_across_eviction(int fd, void *bytes, size_t length, off_t offset)
{
    bool strikes = is_armed && length == BLOCK_SIZE;
    is_armed &= !strikes;
    if (strikes)
        flood();
    ssize_t got = pread(fd, bytes, length, offset);
    if (strikes && refills)
        assert_true(copy_fill_slots(copy, 0, 1, make_slots, NULL, &err));
    return got;
}

static void a_read_that_meets_an_eviction_is_repeated(void **state UNUSED)
{
    struct disk disk = system_disk;
    disk.read = read_across_eviction;
    disk_use(&disk);
    for (int round = 0; round < 2; round++) {
        is_armed = true;
        refills = round;
        assert_true(reads_right(0));
        assert_false(is_armed);
    }
    disk_use(&system_disk);
}

static void *read_at_random(void *seed)
{
    bool ok = true;
    for (int i = 0; ok && i < 200; i++)
        ok = reads_right((uint32_t)rand_r(seed) % (3 * ROOM));
    return ok ? seed : NULL;
}

static void readers_at_once_get_the_right_bytes(void **state UNUSED)
{
    pthread_t threads[READERS];
    unsigned seeds[READERS];
    for (unsigned i = 0; i < READERS; i++) {
        seeds[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, read_at_random, &seeds[i]), 0);
    }
    for (size_t i = 0; i < READERS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_in_range(slots_on_disk(), 1, ROOM);
}

static struct map *map_of(uint32_t count)
{
    struct map *map = map_new();
    for (uint32_t slot = 0; slot < count; slot++) {
        map_set_block(map, slot, &id, 2 * slot);
        assert_true(reads_right(2 * slot));
    }
    return map;
}

static void pins_keep_slots_but_take_only_half(void **state UNUSED)
{
    struct map *large = map_of(ROOM / 2 + 1);
    struct map *small = map_of(ROOM / 2);
    assert_false(cache_pin(cache, large));
    assert_true(cache_pin(cache, small));
    flood();
    fetches = 0;
    map_free(map_of(ROOM / 2));
    assert_int_equal(fetches, 0);

    cache_unpin(cache, small);
    flood();
    assert_false(cache_pin(cache, small));
    map_free(small);
    map_free(large);
}

static void what_is_not_stored_stays_until_its_writer_goes(void **state UNUSED)
{
    struct buffer blocks = {0};
    int fd = copy_create(copy, &err);
    for (uint32_t slot = 0; slot < 2 * ROOM; slot++)
        assert_true(make_slots(NULL, &id, slot, 1, &blocks, &err));
    assert_true(disk_write(fd, blocks.data, blocks.length, slot_offset(0)));
    close(fd);
    buffer_free(&blocks);

    for (uint16_t slot = 1; slot < 2 * ROOM; slot++) {
        struct slots one = {0};
        slots_add(&one, slot);
        copy_begin_storing(copy, &one);
        copy_end_storing(copy, &slot, 1, NULL);
    }
    assert_int_equal(slots_on_disk(), ROOM + 1);
    assert_true(reads_right(0) && !copy_has_stored(copy, 0, 2) && copy_has_stored(copy, 1, 2));
    assert_int_equal(fetches, 0);

    copy_release(copy);
    copy = cache_retain(cache, OBJECT_SEGMENT, &id);
    assert_int_equal(slots_on_disk(), ROOM);
    assert_true(reads_right(0));
    assert_int_equal(fetches, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_hit_asks_nothing_and_what_is_used_stays),
        TEST(only_a_scan_reads_ahead),
        TEST(a_read_that_meets_an_eviction_is_repeated),
        TEST(readers_at_once_get_the_right_bytes),
        TEST(pins_keep_slots_but_take_only_half),
        TEST(what_is_not_stored_stays_until_its_writer_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
