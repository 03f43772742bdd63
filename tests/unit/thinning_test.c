/* Which past states are kept, for seeded random histories. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/clock.h"
#include "collector/thinning.h"

#define COUNT 3000
#define START (20000 * DAY)

static struct moment moments[COUNT];

/* Bursts and lulls, from a microsecond to an hour. Returns a time after the last. */
static int64_t make_history(unsigned seed)
{
    int64_t now = START;
    for (size_t i = 0; i < COUNT; i++) {
        moments[i].at = now;
        now += 1 + rand_r(&seed) % (INT64_C(1) << rand_r(&seed) % 32);
    }
    return now;
}

static void a_fit_is_the_finest_that_is_small_enough(void **state UNUSED)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        int64_t now = make_history(seed);
        assert_int_equal(thinning_count(moments, COUNT, now, FINEST_COARSENESS), COUNT);
        for (size_t most = 1; most < COUNT; most *= 3) {
            int coarseness = thinning_fit(moments, COUNT, now, most);
            assert_in_range(thinning_count(moments, COUNT, now, coarseness), 1, most);
            assert_true(thinning_count(moments, COUNT, now, coarseness - 1) > most);
        }
    }
}

static void a_state_is_kept_if_it_lasted_for_a_period(void **state UNUSED)
{
    int64_t now = make_history(1);
    for (size_t i = 0; i + 1 < COUNT; i++) {
        if (moments[i + 1].at - moments[i].at >= (now - moments[i + 1].at) / 16)
            assert_true(thinning_keeps(moments, COUNT, i, now, -4));
    }
}

static size_t thin(struct moment *list, size_t count, int64_t now, int coarseness)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (thinning_keeps(list, count, i, now, coarseness))
            list[kept++] = list[i];
    }
    return kept;
}

/* Commits without a pause for a week, thinned as they come. */
static void steady_writes_leave_a_gap_in_proportion_to_age(void **state UNUSED)
{
    size_t count = 0;
    int64_t now = START;
    for (; now < START + 7 * DAY; now += 10 * SECOND) {
        moments[count++].at = now;
        if (count == 1024)
            count = thin(moments, count, now, thinning_fit(moments, count, now, 512));
    }
    assert_true(moments[0].at < START + 7 * DAY / 8);
    for (size_t i = 0; i + 1 < count; i++)
        assert_true(moments[i + 1].at - moments[i].at <= 10 * SECOND + (now - moments[i].at) / 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fit_is_the_finest_that_is_small_enough),
        cmocka_unit_test(a_state_is_kept_if_it_lasted_for_a_period),
        cmocka_unit_test(steady_writes_leave_a_gap_in_proportion_to_age),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
