/* Reading timestamps. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/clock.h"

static void usual_spellings_are_read(void **state UNUSED)
{
    static const char *const cases[][2] = {
        {"2024-02-29", "2024-02-29T00:00:00.000000Z"},
        {" 2024/2/9 7:04 ", "2024-02-09T07:04:00.000000Z"},
        {"2024-02-29T07:04:13.25Z", "2024-02-29T07:04:13.250000Z"},
        {"2024-02-29 07:04:13.123456789 utc", "2024-02-29T07:04:13.123456Z"},
        {"2024-03-01 00:04:13+01", "2024-02-29T23:04:13.000000Z"},
        {"2024-02-29 07:04:13.5 -03:30", "2024-02-29T10:34:13.500000Z"},
        {"2024-02-29 07:04+0545", "2024-02-29T01:19:00.000000Z"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t wall;
        assert_true(clock_parse(cases[i][0], &wall));
        assert_string_equal(clock_format(wall).text, cases[i][1]);
    }
}

static void anything_else_is_refused(void **state UNUSED)
{
    static const char *const cases[] = {
        "",
        "now",
        "2023-02-29",
        "2024-13-01",
        "2024-01-01 25:00",
        "2024-01-01 07",
        "2024-01-01 07:04 PST",
        "2024-01-01 07:04:13 +01 +01",
        "2024-01-01 07:04.5",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t wall;
        assert_false(clock_parse(cases[i], &wall));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_spellings_are_read),
        cmocka_unit_test(anything_else_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
