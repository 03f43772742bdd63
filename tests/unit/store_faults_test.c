/* The store under faults, with the real DuckDB on top. Numbers are invariants of
 * src/store/README.md. A database is a table of numbered batches, so its state is a set of bits. */
#include <pthread.h>

#include "support/duck.h"

#define BIT(batch) (UINT64_C(1) << (batch))
#define SMALL      3
#define MEDIUM     700  /* several WAL frames */
#define LARGE      5000 /* writes blocks, which the WAL then names */

static struct head head;
static struct attached db;
static int next_batch;
static uint64_t acknowledged;
static uint64_t refused;
static struct head mid_checkpoint;
static uint64_t mid_checkpoint_batches;

static bool insert_on(duckdb_connection connection, int rows)
{
    bool stops = machine.fault == FAULT_STOP || machine.fault == FAULT_STOP_AFTER;
    if (stops && machine.steps > machine.fault_at)
        return false;
    int batch = next_batch++;
    bool ok =
        duck_try(connection, "INSERT INTO db.t SELECT %d, %d, range, hash(range) FROM range(%d)",
                 batch, rows, rows);
    struct error err;
    if (ok)
        acknowledged |= BIT(batch);
    else if (machine.fault != FAULT_STOP_AFTER && volume_check(db.volume, &err) &&
             !strstr(duck_error, "FATAL"))
        refused |= BIT(batch);
    return ok;
}

static bool insert(int rows)
{
    return insert_on(duck, rows);
}

/* Fails on a batch that is there in part, or twice. */
static uint64_t batches_in(const char *name)
{
    int64_t batches =
        duck_number("SELECT coalesce(sum(CASE WHEN whole THEN 1::BIGINT << batch ELSE -(1::HUGEINT "
                    "<< 62) END), 0)::BIGINT FROM ("
                    " SELECT batch, count(*) = rows AND sum(n) = rows * (rows - 1) // 2"
                    " AND bool_and(h = hash(n)) AS whole FROM %s.t GROUP BY batch, rows)",
                    name);
    assert_true(batches >= 0);
    return (uint64_t)batches;
}

static uint64_t batches_at(struct head at, bool writable)
{
    struct attached copy = duck_attach("copy", &at, writable);
    uint64_t batches = batches_in("copy");
    duck_detach(&copy);
    return batches;
}

static void *commit_elsewhere(UNUSED void *argument)
{
    duckdb_connection other = duck_connect();
    insert_on(other, SMALL);
    insert_on(other, MEDIUM);
    duckdb_disconnect(&other);
    return NULL;
}

static void commit_within_checkpoint(void)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, commit_elsewhere, NULL), 0);
    pthread_join(thread, NULL);
    mid_checkpoint = head_copy(&head);
    mid_checkpoint_batches = acknowledged;
}

/* An older reader makes DuckDB choose the kind of checkpoint that lets others commit. */
static bool checkpoint_concurrently(void)
{
    duckdb_connection reader = duck_connect();
    bool ok = duck_try(reader, "BEGIN; SELECT count(*) FROM db.t") && insert(SMALL);
    machine.before_sync = commit_within_checkpoint;
    ok = ok && duck_try(duck, "CHECKPOINT db");
    machine.before_sync = NULL;
    duckdb_disconnect(&reader);
    return ok;
}

static void create_database(void)
{
    next_batch = 0;
    acknowledged = 0;
    refused = 0;
    head_init(&head, &blank_map);
    db = duck_attach("db", &head, true);
    duck_run("CREATE TABLE db.t (batch INT, rows INT, n BIGINT, h UBIGINT)");
}

/* 3, 4 */
static void test_snapshot_within_a_checkpoint(UNUSED void **state)
{
    create_database();
    assert_true(insert(LARGE) && checkpoint_concurrently());
    assert_true(id_is_set(&mid_checkpoint.snapshot.wals[WAL_CHECKPOINT].object));
    assert_int_equal(acknowledged, 0xf);
    assert_int_equal(batches_at(mid_checkpoint, false), 0xf);
    assert_int_equal(batches_at(mid_checkpoint, true), 0xf);
    assert_int_equal(batches_at(head, false), 0xf);

    struct head incomplete = mid_checkpoint;
    incomplete.snapshot.wals[WAL_CHECKPOINT] = (struct wal_prefix){0};
    assert_int_equal(batches_at(incomplete, false), 0x3);
    duck_detach(&db);
}

/* 4, 10: a fence can leave the first frames of a transaction in the head, and nothing else. */
static void test_checkpoint_after_an_unfinished_first_commit(UNUSED void **state)
{
    create_database();
    assert_true(insert(SMALL));
    duck_run("CHECKPOINT db");
    assert_true(insert(MEDIUM));
    duck_detach(&db);
    head.snapshot.wals[WAL_MAIN].length = 12 + 12 + 4096; /* the header and one frame */

    db = duck_attach("db", &head, true);
    duck_run("SET auto_checkpoint_skip_wal_threshold = 1; SET checkpoint_threshold = '1KB'");
    assert_true(insert(MEDIUM));
    assert_int_equal(batches_at(head, true), 0x5);
    duck_detach(&db);
}

static atomic_int committed;

static void *commit_steadily(UNUSED void *argument)
{
    duckdb_connection own = duck_connect();
    for (int i = 0; i < 100; i++) {
        int rows = i % 20 == 0 ? LARGE : SMALL;
        assert_true(duck_try(own, "INSERT INTO db.t SELECT 0, %d, range, range = 0 FROM range(%d)",
                             rows, rows));
        committed++;
    }
    duckdb_disconnect(&own);
    return NULL;
}

/* 3, 4 */
static void test_snapshots_among_writers_and_checkpoints(UNUSED void **state)
{
    create_database();
    duck_run("SET threads = 3; SET wal_autocheckpoint_entries = 10");
    pthread_t writers[3];
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        assert_int_equal(pthread_create(&writers[i], NULL, commit_steadily, NULL), 0);
    for (int before = 0; before < 300;) {
        before = committed;
        struct head snapshot = head_copy(&head);
        struct attached copy = duck_attach("copy", &snapshot, false);
        assert_true(duck_number("SELECT count(*) FILTER (n = 0) FROM copy.t") >= before);
        assert_int_equal(duck_number("SELECT count(*) - coalesce(sum(rows * h), 0) FROM copy.t"),
                         0);
        duck_detach(&copy);
    }
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        pthread_join(writers[i], NULL);
    duck_detach(&db);
}

static void tidy(void)
{
    struct error err;
    if (volume_wants_tidying(db.volume) && !volume_tidy(db.volume, &err))
        assert_int_not_equal(machine.fault, FAULT_NONE);
}

/* Starts by recovering from an unfinished checkpoint, and carries on after errors. */
static void run_workload(void)
{
    struct error err;
    if (!duck_try_attach(&db, "db", head_open(&head, true, &err), true))
        return;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 5; i++)
            insert(SMALL);
        insert(MEDIUM);
        insert(LARGE);
        checkpoint_concurrently();
        insert(MEDIUM);
        if (duck_try(duck, "CHECKPOINT db"))
            tidy();
        if (!volume_check(db.volume, &err))
            break;
    }
    insert(SMALL);
    duck_detach(&db);
}

/* 2, 3, 4, 6, 8, 9 */
static void test_every_step_fails_in_turn(UNUSED void **state)
{
    static const struct {
        enum fault fault;
        enum loss loss;
    } kinds[] = {
        {FAULT_STOP, LOSE_ALL},           {FAULT_STOP, LOSE_NOTHING},
        {FAULT_STOP_AFTER, LOSE_SECTORS}, {FAULT_IO_ERROR, LOSE_SECTORS},
        {FAULT_DISK_FULL, LOSE_NOTHING},  {FAULT_STOP, LOSE_SECTORS},
        {FAULT_IO_ERROR, LOSE_NOTHING},
    };
    create_database();
    assert_true(insert(LARGE) && checkpoint_concurrently());
    duck_detach(&db);
    const struct head start = mid_checkpoint;
    machine_keep_objects();

    size_t points = 0;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (size_t step = 0, steps = 1; step <= steps; step++, points++) {
            head = start;
            next_batch = 4;
            acknowledged = 0xf;
            refused = 0;
            machine_arm(kinds[kind].fault, step);
            run_workload();
            steps = machine.steps;
            struct head last_seen = head;
            machine_crash(&head, kinds[kind].loss);

            /* Readers and writers recover in different ways, and a snapshot needs no recovery. */
            uint64_t found = batches_at(step % 3 == 2 ? last_seen : head, step % 3 == 0);
            if ((acknowledged & ~found) || (refused & found))
                fail_msg("kind %zu, step %zu: acknowledged %lx, refused %lx, found %lx", kind, step,
                         acknowledged, refused, found);
            assert_int_equal(machine.open_volumes, 0);
            machine_drop_objects();
        }
    }
    print_message("%zu fault points\n", points);
    assert_true(points >= 1000);
}

/* 1, 3, 6, 10, 11: whatever happens later, each snapshot keeps the state it was taken in. */
static void test_random_history(UNUSED void **state)
{
    static struct head snapshots[8];
    uint64_t expected[COUNT_OF(snapshots)] = {0};
    create_database();
    for (size_t i = 0; i < COUNT_OF(snapshots); i++)
        snapshots[i] = head;

    for (int step = 0; step < 400; step++) {
        size_t slot = machine_random(COUNT_OF(snapshots));
        uint32_t action = machine_random(12);
        if (next_batch > 56) {
            duck_run("DELETE FROM db.t");
            next_batch = 0;
            acknowledged = 0;
        } else if (action < 4) {
            assert_true(insert((int[]){SMALL, SMALL, MEDIUM, LARGE}[action]));
        } else if (action == 4) {
            uint32_t batch = machine_random((uint32_t)next_batch + 1);
            duck_run("DELETE FROM db.t WHERE batch = %u", batch);
            acknowledged &= ~BIT(batch);
        } else if (action == 5) {
            duck_run("BEGIN; INSERT INTO db.t SELECT 60, 1, range, 0 FROM range(5000); ROLLBACK");
        } else if (action == 6) {
            duck_run("CHECKPOINT db");
        } else if (action == 7) {
            assert_true(checkpoint_concurrently());
            snapshots[slot] = mid_checkpoint;
            expected[slot] = mid_checkpoint_batches;
        } else if (action == 8) {
            snapshots[slot] = head;
            expected[slot] = acknowledged;
        } else if (action == 9) {
            assert_int_equal(batches_at(snapshots[slot], false), expected[slot]);
        } else {
            volume_fence(db.volume);
            assert_false(insert(SMALL));
            duck_detach(&db);
            machine_crash(&head, machine_random(3));
            if (action == 10) {
                head = snapshots[slot];
                acknowledged = expected[slot];
                next_batch = acknowledged ? 64 - __builtin_clzl(acknowledged) : 0;
            }
            db = duck_attach("db", &head, true);
        }
        tidy();
        assert_int_equal(batches_in("db"), acknowledged);
    }
    duck_detach(&db);
    for (size_t i = 0; i < COUNT_OF(snapshots); i++)
        assert_int_equal(batches_at(snapshots[i], true), expected[i]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, duck_start, duck_stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_snapshot_within_a_checkpoint),
        TEST(test_checkpoint_after_an_unfinished_first_commit),
        TEST(test_snapshots_among_writers_and_checkpoints),
        TEST(test_random_history),
        TEST(test_every_step_fails_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
