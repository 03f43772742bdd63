/* The quick ways to write values, against plain ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <jansson.h>

#include "pg/escape.h"
#include "pg/format.h"
#include "pg/numeric.h"

/* Of any length, and rich in runs of zeros. */
static __int128 some_digits(void)
{
    __int128 value = 0;
    long zeros = random() % 10;
    for (long count = random() % 39; count > 0; count--)
        value = value * 10 + (random() % 10 < zeros ? 0 : random() % 10);
    return value;
}

static void a_scaled_integer_is_sent_as_its_text_would_be(void **state UNUSED)
{
    struct buffer direct = {0}, through_text = {0};
    srandom(1);
    for (int i = 0; i < 100000; i++) {
        __int128 magnitude = some_digits();
        bool negative = magnitude > 0 && i % 2;
        unsigned scale = (unsigned)random() % 39;
        char text[PG_FORMAT_SIZE];
        char *end = pg_format_decimal(text, negative ? -magnitude : magnitude, scale);
        struct pg_numeric number;
        assert_true(pg_numeric_parse(reader_of(text, (size_t)(end - text)), &number));

        direct.length = through_text.length = 0;
        pg_numeric_add_binary(&through_text, &number);
        pg_numeric_add_scaled(&direct, negative, (unsigned __int128)magnitude, scale);
        assert_int_equal(direct.length, through_text.length);
        assert_memory_equal(direct.data, through_text.data, direct.length);
    }
    buffer_free(&direct);
    buffer_free(&through_text);
}

static void escaped_json_reads_back_and_leaves_what_is_before_it(void **state UNUSED)
{
    static char text[20000];
    srandom(2);
    for (int i = 0; i < 600; i++) {
        size_t length = (size_t)random() % (i % 2 ? 20 : sizeof text);
        long rarity = 1L << random() % 14;
        for (size_t at = 0; at < length; at++)
            text[at] = random() % rarity ? 'a' : "\0\1\n\"\\"[random() % (i % 3 ? 5 : 2)];

        struct buffer out = {0};
        buffer_add_u8(&out, '[');
        buffer_add(&out, text, length);
        pg_escape_json(&out, 1);
        buffer_add_u8(&out, ']');
        json_t *array = json_loadb(out.data, out.length, JSON_ALLOW_NUL, NULL);
        assert_non_null(array);
        assert_int_equal(json_string_length(json_array_get(array, 0)), length);
        assert_memory_equal(json_string_value(json_array_get(array, 0)), text, length);
        json_decref(array);
        buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scaled_integer_is_sent_as_its_text_would_be),
        cmocka_unit_test(escaped_json_reads_back_and_leaves_what_is_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
