/* The store without DuckDB. Numbers are invariants of src/store/README.md. */
#include <dirent.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "store/files.h"
#include "store/map.h"
#include "support/machine.h"

static struct head head;
static struct volume *volume;
static struct error err;
static _Thread_local uint32_t block[BLOCK_SIZE / sizeof(uint32_t)];

static void reopen(bool writable)
{
    volume_release(volume);
    volume = head_open(&head, writable, &err);
    assert_non_null(volume);
}

static int start(UNUSED void **state)
{
    machine_start();
    struct map *map = map_new();
    struct buffer encoded = {0};
    map_encode(map, &encoded);
    head_init(&head, &encoded);
    buffer_free(&encoded);
    map_free(map);
    volume = NULL;
    reopen(true);
    assert_true(volume_create(volume, FILE_WAL, &err));
    return 0;
}

static int stop(UNUSED void **state)
{
    volume_release(volume);
    assert_int_equal(machine.open_volumes, 0);
    machine_stop();
    return 0;
}

static bool append(const char *text)
{
    uint64_t size = (uint64_t)volume_size(volume, FILE_WAL);
    return volume_write(volume, FILE_WAL, text, strlen(text), size, &err);
}

static void commit(const char *text)
{
    assert_true(append(text) && volume_sync(volume, FILE_WAL, &err));
}

static void assert_wal(struct head at, const char *expected)
{
    struct volume *reader = head_open(&at, false, &err);
    assert_non_null(reader);
    char text[64] = "";
    assert_true(volume_read(reader, FILE_WAL, text, sizeof text - 1, 0, &err) >= 0);
    assert_string_equal(text, expected);
    volume_release(reader);
}

static bool write_block(uint32_t number)
{
    struct error own;
    block[0] = number + 1;
    return volume_write(volume, FILE_DATABASE, block, BLOCK_SIZE, block_offset(number), &own);
}

static uint32_t first_word(uint32_t number)
{
    uint32_t word = 0;
    assert_int_equal(volume_read(volume, FILE_DATABASE, &word, 4, block_offset(number), &err), 4);
    return word;
}

static void test_map_agrees_with_a_table(UNUSED void **state)
{
    enum {
        BLOCKS = 64
    };
    struct id segments[2] = {id_new(), id_new()};
    int owners[BLOCKS] = {0}; /* from 1 */
    uint32_t slots[BLOCKS] = {0};
    struct map *map = map_new();
    for (int step = 0; step < 3000; step++) {
        uint32_t first = machine_random(BLOCKS);
        uint32_t end = first + machine_random(MIN(8, BLOCKS - first)) + 1;
        int owner = (int)machine_random(3);
        uint32_t shift = machine_random(2);
        if (owner == 0)
            map_drop(map, first, end);
        for (uint32_t i = first; i < end; i++) {
            owners[i] = owner;
            slots[i] = i + shift;
            if (owner != 0)
                map_set_block(map, i, &segments[owner - 1], slots[i]);
        }

        struct buffer encoded = {0};
        map_encode(map, &encoded);
        struct map *decoded = map_decode(encoded.data, encoded.length, &err);
        assert_non_null(decoded);
        size_t runs = 0;
        for (uint32_t i = 0; i < BLOCKS; i++) {
            const struct run *run = map_find(decoded, i);
            assert_int_equal(run != NULL, owners[i] != 0);
            if (!run)
                continue;
            assert_true(id_equal(map_segment(decoded, run->segment), &segments[owners[i] - 1]));
            assert_int_equal(run->slot + i - run->block, slots[i]);
            runs += i == 0 || owners[i - 1] != owners[i] || slots[i - 1] + 1 != slots[i];
        }
        assert_int_equal(map_run_count(decoded), runs);
        map_free(decoded);
        buffer_free(&encoded);
    }
    map_free(map);
}

/* 7 */
static void test_damaged_or_newer_map(UNUSED void **state)
{
    assert_true(write_block(3) && volume_sync(volume, FILE_DATABASE, &err));
    for (size_t i = 0; i < head.map_length; i++) {
        assert_null(map_decode(head.map, i, &err));
        assert_string_equal(err.sqlstate, "XX001");
        head.map[i] ^= 4;
        assert_null(map_decode(head.map, head.map_length, &err));
        assert_string_equal(err.sqlstate, i >= 8 && i < 12 ? "0A000" : "XX001");
        head.map[i] ^= 4;
    }
}

/* 7 */
static void test_damaged_wal(UNUSED void **state)
{
    commit("one");
    commit("two");
    const struct wal_prefix *wal = &head.snapshot.wals[WAL_MAIN];
    int fd = machine_object(OBJECT_WAL, &wal->object);
    for (off_t i = 0; i < (off_t)wal->length; i++) {
        char byte;
        assert_int_equal(pread(fd, &byte, 1, i), 1);
        assert_int_equal(pwrite(fd, &(char){(char)(byte ^ 4)}, 1, i), 1);
        assert_null(head_open(&head, false, &err));
        assert_string_equal(err.sqlstate, i >= 8 && i < 12 ? "0A000" : "XX001");
        assert_int_equal(pwrite(fd, &byte, 1, i), 1);
    }
    assert_int_equal(ftruncate(fd, (off_t)wal->length - 1), 0);
    assert_null(head_open(&head, false, &err));
    close(fd);
}

/* 7 */
static void test_short_or_missing_segment(UNUSED void **state)
{
    assert_true(write_block(0) && write_block(1) && volume_sync(volume, FILE_DATABASE, &err));
    struct map *map = map_decode(head.map, head.map_length, &err);
    int fd = machine_object(OBJECT_SEGMENT, map_segment(map, 0));
    assert_int_equal(ftruncate(fd, 2 * BLOCK_SIZE), 0);
    for (int missing = 0; missing < 2; missing++) {
        reopen(false);
        assert_null(volume_map(volume, block_offset(2), &err));
        assert_string_equal(err.sqlstate, "XX001");
        assert_true(volume_read(volume, FILE_DATABASE, block, BLOCK_SIZE, block_offset(1), &err) <
                    0);
        assert_non_null(strstr(err.message, missing ? "is missing" : "too short"));
        machine_drop_objects();
    }
    close(fd);
    map_free(map);
}

/* 1 */
static void test_inherited_wal_is_copied(UNUSED void **state)
{
    commit("one");
    struct head clone = head;
    commit("two");
    struct head source = head;
    head = clone;
    reopen(true);
    assert_true(volume_truncate(volume, FILE_WAL, 2, &err));
    commit("ly");
    assert_wal(head, "only");
    assert_wal(clone, "one");
    assert_wal(source, "onetwo");
}

/* 6, 8 */
static void test_rollback_on_a_full_disk(UNUSED void **state)
{
    commit("one");
    assert_true(append("two") && append("---"));
    machine_arm(FAULT_DISK_FULL, 0);
    assert_false(append("three"));
    assert_string_equal(err.sqlstate, "53100");
    assert_true(volume_truncate(volume, FILE_WAL, 3, &err));
    assert_int_equal(machine.steps, 1);

    machine_arm(FAULT_NONE, 0);
    commit("six");
    assert_int_equal(machine.steps, 3); /* a write, a sync and an advance */
    machine_crash(&head, LOSE_NOTHING);
    assert_wal(head, "onesix");
}

/* 8: the write that makes the object grow is the one that finds the disk full. */
static void test_refused_frame_is_not_recovered(UNUSED void **state)
{
    commit("one");
    size_t filler = 32 * KIB - head.snapshot.wals[WAL_MAIN].length - 16;
    assert_true(volume_write(volume, FILE_WAL, block, filler, 3, &err));
    assert_true(volume_sync(volume, FILE_WAL, &err));
    uint64_t length = head.snapshot.wals[WAL_MAIN].length;
    machine_arm(FAULT_DISK_FULL, 0);
    assert_false(append("two"));
    machine_crash(&head, LOSE_NOTHING);
    assert_int_equal(head.snapshot.wals[WAL_MAIN].length, length);
}

/* 9 */
static void test_failed_sync_is_final(UNUSED void **state)
{
    assert_true(write_block(0) && append("one"));
    machine_arm(FAULT_IO_ERROR, 0);
    assert_false(volume_sync(volume, FILE_DATABASE, &err));
    assert_false(volume_sync(volume, FILE_DATABASE, &err) || volume_sync(volume, FILE_WAL, &err) ||
                 append("two") || write_block(1) || volume_remove(volume, FILE_WAL, &err));
    assert_true(volume_read(volume, FILE_DATABASE, block, 4, 0, &err) < 0);
    assert_non_null(strstr(err.message, "could not sync segment"));
    assert_int_equal(machine.steps, 1);
}

/* 10 */
static void test_fence_between_write_and_sync(UNUSED void **state)
{
    assert_true(write_block(0) && append("one"));
    volume_fence(volume);
    assert_wal(head, "one");
    machine_arm(FAULT_NONE, 0);
    assert_true(volume_sync(volume, FILE_WAL, &err));
    assert_false(append("two") || write_block(1) || volume_sync(volume, FILE_DATABASE, &err) ||
                 volume_remove(volume, FILE_WAL, &err));
    assert_string_equal(err.sqlstate, "25006");
    assert_int_equal(machine.steps, 0);
}

enum {
    WRITERS = 4,
    WRITES = 260
};
static atomic_uint next_block;

static void *write_blocks(UNUSED void *argument)
{
    for (int i = 0; i < WRITES; i++)
        assert_true(write_block(next_block++));
    return NULL;
}

/* 5: no block is written twice, so a published segment has no gaps. */
static void test_publishing_among_parallel_writes(UNUSED void **state)
{
    pthread_t threads[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_blocks, NULL), 0);
    for (uint64_t published = 0; published < WRITERS * WRITES * BLOCK_SIZE;) {
        assert_true(volume_sync(volume, FILE_DATABASE, &err));
        struct map *map = map_decode(head.map, head.map_length, &err);
        uint64_t ends[2] = {0};
        for (size_t i = 0; i < map_run_count(map); i++) {
            const struct run *run = map_run(map, i);
            ends[run->segment] = MAX(ends[run->segment], run->slot + run->count);
        }
        published = map_bytes(map);
        assert_int_equal(published, (ends[0] + ends[1]) * BLOCK_SIZE);
        map_free(map);
    }
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);

    machine_crash(&head, LOSE_ALL);
    reopen(false);
    size_t size = block_offset(WRITERS * WRITES);
    char *mapped = volume_map(volume, size, &err);
    assert_non_null(mapped);
    for (uint32_t i = 0; i < WRITERS * WRITES; i++) {
        assert_int_equal(first_word(i), i + 1);
        assert_memory_equal(mapped + block_offset(i), &(uint32_t){i + 1}, 4);
    }
    munmap(mapped, size);
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* 12 */
static void test_descriptors_are_bounded(UNUSED void **state)
{
    for (uint32_t i = 0; i < 50; i++) {
        assert_true(write_block(i) && volume_sync(volume, FILE_DATABASE, &err));
        reopen(true);
    }
    int before = count_descriptors();
    for (uint32_t i = 0; i < 100; i++)
        assert_int_equal(first_word(i % 50), i % 50 + 1);
    assert_int_equal(count_descriptors() - before, 32);
}

/* 12 */
static void test_mapped_runs_are_bounded(UNUSED void **state)
{
    assert_false(volume_can_map(volume));
    struct map *map = map_new();
    struct id segment = id_new();
    for (uint32_t i = 0; i < 1023; i++)
        map_set_block(map, 2 * i, &segment, i);
    struct buffer encoded = {0};
    map_encode(map, &encoded);
    head_init(&head, &encoded);

    struct volume *readers[17];
    for (size_t i = 0; i < 17; i++) {
        readers[i] = head_open(&head, false, &err);
        assert_int_equal(volume_can_map(readers[i]), i < 16);
    }
    for (size_t i = 0; i < 17; i++) {
        assert_true(volume_can_map(readers[i]));
        volume_release(readers[i]);
    }
    buffer_free(&encoded);
    map_free(map);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_map_agrees_with_a_table),
        TEST(test_damaged_or_newer_map),
        TEST(test_damaged_wal),
        TEST(test_short_or_missing_segment),
        TEST(test_inherited_wal_is_copied),
        TEST(test_rollback_on_a_full_disk),
        TEST(test_refused_frame_is_not_recovered),
        TEST(test_failed_sync_is_final),
        TEST(test_fence_between_write_and_sync),
        TEST(test_publishing_among_parallel_writes),
        TEST(test_descriptors_are_bounded),
        TEST(test_mapped_runs_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
