/* What a sweep keeps (invariant 14), at the instants that a running server passes too quickly. */
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "collector/history.h"
#include "collector/sweep.h"
#include "config/config.h"

#define SLOTS 3

static char *folder;
static struct config config;
static struct grounds grounds;
static struct error err;
static struct id database_id;
static struct id segment_id;

/* Each slot is filled with its number, from 1. */
static void write_segment(void)
{
    static char block[BLOCK_SIZE];
    segment_id = id_new();
    int fd = objects_create(grounds.objects, OBJECT_SEGMENT, &segment_id, &err);
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        memset(block, (int)slot + 1, sizeof block);
        assert_int_equal(pwrite(fd, block, sizeof block, (off_t)slot_offset(slot)), sizeof block);
    }
    close(fd);
}

static struct snapshot snapshot_of_slot(struct catalog *catalog, uint32_t slot)
{
    struct map *map = map_new();
    struct buffer encoded = {0};
    map_set_block(map, 0, &segment_id, slot);
    map_encode(map, &encoded);
    struct snapshot snapshot = {.map = record_map(catalog, map, &encoded)};
    buffer_free(&encoded);
    map_free(map);
    return snapshot;
}

/* A database without history, whose head has slot 0. */
static void add_database(void)
{
    struct catalog *catalog = catalog_borrow(grounds.catalogs);
    database_id = id_new();
    catalog_run(catalog, "PRAGMA foreign_keys = OFF", "");
    catalog_run(catalog,
                "INSERT INTO databases (id, owner_id, name, retention, created_at) "
                "VALUES ($1, 'nobody', 'db', 0, 1)",
                "i", &database_id);
    catalog_run(catalog, "PRAGMA foreign_keys = ON", "");
    record_save(catalog, &(struct record){database_id, database_id, SNAPSHOT_HEAD,
                                          .snapshot = snapshot_of_slot(catalog, 0)});
    assert_true(catalog_ok(catalog, &err));
    catalog_return(catalog);
}

static int set_up(void **state UNUSED)
{
    folder = text_format("%s/brood-sweep-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(folder));
    char *path = text_format("%s/catalog.sqlite", folder);
    grounds.folder_fd = open(folder, O_RDONLY | O_DIRECTORY);
    grounds.catalogs = catalog_pool_open(path, &err);
    grounds.objects = objects_open(grounds.folder_fd, &err);
    grounds.heads = heads_new(&config, grounds.objects, NULL);
    grounds.holds = holds_new(grounds.heads, grounds.objects);
    free(path);
    write_segment();
    add_database();
    return 0;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *place UNUSED)
{
    return remove(path);
}

static int tear_down(void **state UNUSED)
{
    holds_free(grounds.holds);
    heads_free(grounds.heads);
    objects_close(grounds.objects);
    catalog_pool_close(grounds.catalogs);
    close(grounds.folder_fd);
    int status = nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(folder);
    return status;
}

/* Sweeps, and spells what is left as "1-3". */
static const char *sweep_slots(void)
{
    static char left[SLOTS + 1];
    uint64_t freed = 0;
    struct marks *marks = marks_new(&grounds);
    assert_true(sweep(&grounds, marks, &freed, &err));
    marks_free(marks);
    int fd = objects_read(grounds.objects, OBJECT_SEGMENT, &segment_id, &err);
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        char byte = 0;
        assert_true(pread(fd, &byte, 1, (off_t)slot_offset(slot)) >= 0);
        left[slot] = "-123"[(int)byte];
    }
    close(fd);
    return left;
}

static bool prepare_slot(void *slot, struct catalog *catalog, struct record *record,
                         struct error *unused UNUSED)
{
    record->snapshot = snapshot_of_slot(catalog, *(uint32_t *)slot);
    return true;
}

static void move_head(uint32_t slot)
{
    struct catalog *catalog = catalog_borrow(grounds.catalogs);
    struct lease lease;
    struct snapshot head;
    struct lease_request request = {.database_id = database_id};
    assert_true(lease_take(grounds.heads, catalog, &request, &lease, &head, &err));
    assert_true(lease_publish(lease, catalog, prepare_slot, &slot, &err));
    lease_end(lease, catalog);
    catalog_return(catalog);
}

static void a_row_that_was_read_outlasts_its_deletion(void **state UNUSED)
{
    struct catalog *reader = catalog_borrow(grounds.catalogs);
    struct record record = {id_new(), database_id, SNAPSHOT_SHARE,
                            .snapshot = snapshot_of_slot(reader, 2)};
    record_save(reader, &record);
    assert_true(record_load(reader, &record.id, &record, &err));
    catalog_run(reader, "DELETE FROM snapshots WHERE id = $1", "i", &record.id);
    assert_string_equal(sweep_slots(), "1-3");
    catalog_return(reader);
    assert_string_equal(sweep_slots(), "1--");
}

static void a_head_that_was_read_outlasts_its_history(void **state UNUSED)
{
    struct catalog *reader = catalog_borrow(grounds.catalogs);
    struct snapshot snapshot;
    assert_true(head_read(grounds.heads, reader, &database_id, 0, &snapshot, NULL, &err));
    move_head(1);
    move_head(2);
    assert_string_equal(sweep_slots(), "123"); /* no moment is saved yet */
    assert_true(history_update_moved(grounds.heads, grounds.catalogs, &err));
    assert_string_equal(sweep_slots(), "1-3");
    catalog_return(reader);
    assert_string_equal(sweep_slots(), "--3");

    /* Nor is it still on offer to a reader that accepts any staleness. */
    struct snapshot later;
    reader = catalog_borrow(grounds.catalogs);
    assert_true(head_read(grounds.heads, reader, &database_id, INT64_MAX, &later, NULL, &err));
    assert_false(id_equal(&later.map, &snapshot.map));
    catalog_return(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_row_that_was_read_outlasts_its_deletion, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_head_that_was_read_outlasts_its_history, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
