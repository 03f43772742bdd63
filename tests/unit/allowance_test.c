/* A token's CPU time over the last hour. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/clock.h"
#include "usage/allowance.h"

#define CHARGES 2000

static struct charge {
    int64_t at;
    int64_t time;
} charges[CHARGES];

static int64_t used_after(size_t count, int64_t start)
{
    int64_t used = 0;
    for (size_t i = 0; i < count; i++)
        used += charges[i].at > start ? charges[i].time : 0;
    return used;
}

static void test_it_agrees_with_a_list_to_the_minute(UNUSED void **state)
{
    const int64_t limit = 10 * SECOND;
    struct allowance allowance = {0};
    int64_t now = 0;
    int refusals = 0;
    srandom(1);
    for (size_t count = 1; count <= CHARGES; count++) {
        now += random() % 50 == 0 ? random() % 180 * MINUTE : random() % (5 * MINUTE);
        charges[count - 1] = (struct charge){now, random() % SECOND};
        allowance_charge(&allowance, charges[count - 1].time, now);

        int64_t wait = allowance_wait(&allowance, limit, now);
        assert_true(used_after(count, now + wait - HOUR) < limit);
        if (wait > 0)
            assert_true(used_after(count, now + wait - HOUR - MINUTE - 1) >= limit);
        refusals += wait > 0;
    }
    assert_in_range(refusals, CHARGES / 10, CHARGES * 9 / 10);
}

static void test_false_charges_neither_refund_nor_overflow(UNUSED void **state)
{
    struct allowance allowance = {0};
    allowance_charge(&allowance, SECOND, 0);
    allowance_charge(&allowance, -SECOND, 0);
    assert_true(allowance_wait(&allowance, SECOND, 0) > 0);
    for (int64_t now = 0; now < 2 * HOUR; now += MINUTE / 2) {
        allowance_charge(&allowance, INT64_MAX, now);
        assert_true(allowance_wait(&allowance, HOUR, now) > HOUR);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_agrees_with_a_list_to_the_minute),
        cmocka_unit_test(test_false_charges_neither_refund_nor_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
