/* The policy of turns. Numbers are the rules of flock/admission.h. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "flock/admission.h"

#define SLOTS     4
#define GIGABYTE  (INT64_C(1) << 30)
#define MEMORY    (16 * GIGABYTE)
#define DUCKLINGS 40
#define MOST_HELD 64

/* What a duckling would know from its orders. */
static struct duckling {
    struct member *member;
    int64_t turns[MOST_HELD];
    size_t held;
    int64_t promise;
    int64_t recalled;
    int64_t resident;
} ducklings[DUCKLINGS];

static struct admission *admission;
static int64_t now;

static void decide(void)
{
    struct buffer list = {0};
    admission_decide(admission, now, &list);
    const struct turn_order *orders = (const void *)list.data;
    for (size_t i = 0; i < list.length / sizeof *orders; i++) {
        struct duckling *duckling = orders[i].owner;
        duckling->recalled = MAX(duckling->recalled, orders[i].recalled);
        if (orders[i].turn) {
            duckling->turns[duckling->held++] = orders[i].turn;
            duckling->promise = orders[i].memory;
        }
    }
    buffer_free(&list);
}

static void join(size_t first, size_t count, const char *party, int64_t memory)
{
    for (struct duckling *each = ducklings + first; each < ducklings + first + count; each++)
        *each = (struct duckling){.member = admission_join(admission, party, memory, each)};
}

static void ask(size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        admission_ask(admission, ducklings[i].member, now);
        decide();
    }
}

static void give_back(struct duckling *duckling)
{
    admission_return(admission, duckling->member, duckling->turns[--duckling->held]);
    decide();
}

static void wait_a_while(void)
{
    for (int i = 0; i < 20; i++) {
        now += SECOND / 4;
        decide();
    }
}

static size_t held_by(size_t first, size_t count)
{
    size_t held = 0;
    for (size_t i = first; i < first + count; i++)
        held += ducklings[i].held;
    return held;
}

static int start(UNUSED void **state)
{
    memset(ducklings, 0, sizeof ducklings);
    admission = admission_new(SLOTS, MEMORY);
    now = SECOND;
    return 0;
}

static int stop(UNUSED void **state)
{
    for (size_t i = 0; i < DUCKLINGS; i++) {
        if (ducklings[i].member)
            admission_leave(admission, ducklings[i].member);
    }
    assert_int_equal(admission_spare_memory(admission), MEMORY);
    admission_free(admission);
    return 0;
}

static void test_a_turn_is_recalled_only_for_someone_who_waits(UNUSED void **state)
{
    join(0, SLOTS + 2, "storm", GIGABYTE);
    ask(0, SLOTS);
    assert_int_equal(held_by(0, SLOTS), SLOTS);
    assert_int_equal(ducklings[0].recalled, 0);

    ask(SLOTS, 2);
    assert_int_equal(ducklings[0].recalled, ducklings[0].turns[0]);
    assert_int_equal(held_by(SLOTS, 2), 0);
    give_back(&ducklings[0]);
    assert_true(ducklings[SLOTS].held == 1 && ducklings[SLOTS + 1].held == 0);
}

static void test_1_and_2_a_storm_makes_way(UNUSED void **state)
{
    join(0, 16, "storm", GIGABYTE);
    join(16, 4, "other", GIGABYTE);
    ask(0, 20);
    assert_int_equal(held_by(16, 4), 1);
    for (size_t i = 0; i < SLOTS; i++)
        give_back(&ducklings[i]);
    assert_int_equal(held_by(0, 16), SLOTS / 2);
    assert_int_equal(held_by(16, 4), SLOTS / 2);
    assert_int_equal(admission_crowding(admission, ducklings[0].member), SLOTS / 2);
}

static void test_3_long_turns_give_up_their_slots(UNUSED void **state)
{
    join(0, 20, "storm", GIGABYTE / 4);
    ask(0, 20);
    wait_a_while();
    assert_int_equal(held_by(0, 20), 4 * SLOTS);
    assert_int_equal(admission_crowding(admission, ducklings[0].member), 0);
}

static void test_3_but_fewer_in_company(UNUSED void **state)
{
    join(0, 20, "storm", GIGABYTE / 4);
    join(20, 1, "other", GIGABYTE);
    ask(20, 1);
    ask(0, 20);
    wait_a_while();
    assert_int_equal(held_by(0, 20), SLOTS);
}

static void test_4_a_storm_leaves_memory_for_others(UNUSED void **state)
{
    join(0, 16, "storm", MEMORY * 4 / 5);
    join(16, 1, "other", MEMORY / 4);
    ask(0, 16);
    wait_a_while();
    assert_int_equal(ducklings[0].promise, MEMORY * 4 / 5);
    assert_in_range(held_by(0, 16), 2, 15);
    ask(16, 1);
    assert_int_equal(ducklings[16].held, 1);
}

static void test_4_memory_in_use_is_not_promised(UNUSED void **state)
{
    join(0, 1, "idle", MEMORY);
    join(1, 1, "other", GIGABYTE);
    admission_weigh(admission, ducklings[0].member, MEMORY);
    ask(1, 1);
    assert_int_equal(ducklings[1].held, 0);
    admission_weigh(admission, ducklings[0].member, GIGABYTE);
    decide();
    assert_int_equal(ducklings[1].promise, GIGABYTE);
}

static void test_a_turn_cannot_be_returned_by_another(UNUSED void **state)
{
    join(0, 2, "party", GIGABYTE);
    ask(0, 1);
    admission_return(admission, ducklings[1].member, ducklings[0].turns[0]);
    assert_true(member_is_working(ducklings[0].member));
}

static void act_at_random(size_t index)
{
    static const char *const parties[] = {"a", "a", "a", "b", "b", "c", "d"};
    struct duckling *duckling = &ducklings[index];
    long dice = random() % 20;
    if (!duckling->member) {
        join(index, 1, parties[index % COUNT_OF(parties)], MEMORY >> (1 + random() % 5));
    } else if (dice == 0) {
        admission_leave(admission, duckling->member);
        *duckling = (struct duckling){0};
    } else if (dice < 8) {
        ask(index, 1);
    } else if (duckling->held > 0) {
        duckling->resident = duckling->promise / (1 + random() % 50);
        admission_weigh(admission, duckling->member, duckling->resident);
        give_back(duckling);
    }
    now += random() % (20 * MILLISECOND);
    decide();
}

static void test_4_memory_is_never_promised_twice(UNUSED void **state)
{
    size_t most_held = 0;
    srandom(1);
    for (int step = 0; step < 200000; step++) {
        act_at_random((size_t)random() % DUCKLINGS);
        int64_t taken = 0;
        for (const struct duckling *each = ducklings; each < ducklings + DUCKLINGS; each++)
            taken += MAX(each->held ? each->promise : 0, each->resident);
        assert_in_range(taken, 0, MEMORY);
        assert_int_equal(admission_spare_memory(admission), MEMORY - taken);
        most_held = MAX(most_held, held_by(0, DUCKLINGS));
    }
    assert_in_range(most_held, SLOTS + 1, 4 * SLOTS + 3);
}

static void test_4_in_a_crowd_a_promise_rises_only_if_it_can_double(UNUSED void **state)
{
    join(0, 3, "crowd", 4 * GIGABYTE);
    ask(0, 3);
    int64_t in_the_crowd = ducklings[2].promise;
    assert_true(in_the_crowd < ducklings[1].promise);
    give_back(&ducklings[1]);
    give_back(&ducklings[2]);
    ask(2, 1);
    assert_int_equal(ducklings[2].promise, in_the_crowd);

    give_back(&ducklings[0]);
    give_back(&ducklings[2]);
    ask(2, 1);
    assert_int_equal(ducklings[2].promise, 4 * GIGABYTE);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_turn_is_recalled_only_for_someone_who_waits),
        TEST(test_1_and_2_a_storm_makes_way),
        TEST(test_3_long_turns_give_up_their_slots),
        TEST(test_3_but_fewer_in_company),
        TEST(test_4_a_storm_leaves_memory_for_others),
        TEST(test_4_memory_in_use_is_not_promised),
        TEST(test_a_turn_cannot_be_returned_by_another),
        TEST(test_4_memory_is_never_promised_twice),
        TEST(test_4_in_a_crowd_a_promise_rises_only_if_it_can_double),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
