/* The list of hosts that sync may reach. Nothing here resolves a name or connects. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "config/config.h"
#include "sync/allow.h"

#define PUBLIC "203.0.113.7"

static bool allows(const char *list, const char *host, int port, const char *address)
{
    struct error err;
    assert_true(allow_check_list(list, &err));
    return allow_check(list, host, port, address, &err);
}

static void default_is_the_public_endpoints_of_motherduck_and_amazon(void **state UNUSED)
{
    struct config config;
    struct error err;
    assert_true(config_load(&config, (char *[]){"--data=unused", NULL}, &err));
    const char *list = config.sync_allow;
    assert_true(allows(list, "pg.us-east-1-aws.motherduck.com", 5432, PUBLIC));
    assert_true(allows(list, "S3.eu-west-1.amazonaws.com", 443, PUBLIC));
    assert_false(allows(list, "pg.us-east-1-aws.motherduck.com", 22, PUBLIC));
    assert_false(allows(list, "pg.x.motherduck.com.example", 5432, NULL));
    assert_false(allows(list, "s3.mine.elb.amazonaws.com", 443, NULL));
    assert_false(allows(list, PUBLIC, 443, NULL));
    assert_false(allows(list, "localhost", 5432, NULL));

    const char *const inside[] = {"127.0.0.1",   "0.0.0.0",   "10.1.2.3",           "172.31.0.1",
                                  "169.254.1.1", "::1",       "::ffff:192.168.0.1", "fd00::1",
                                  "fe80::1",     "fe80::1%lo"};
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        assert_false(allows(list, "s3.us-east-1.amazonaws.com", 443, inside[i]));
    config_free(&config);
}

static void networks_and_names(void **state UNUSED)
{
    const char *list = "10.2.0.0/15:5432, [fd00::/8], db.example";
    assert_true(allows(list, "any.example", 5432, "10.3.255.255"));
    assert_true(allows(list, "::ffff:10.2.0.1", 5432, NULL));
    assert_true(allows(list, "fd12::1", 1, NULL));
    assert_true(allows(list, "db.example", 1, "192.168.0.1"));
    assert_false(allows(list, "any.example", 5432, "10.4.0.0"));
    assert_false(allows(list, "10.2.0.1", 5433, NULL));
    assert_false(allows("", "db.example", 1, NULL));
}

static void malformed_entries_are_refused(void **state UNUSED)
{
    const char *const lists[] = {"a:0", "a:b", "a/8", "10.0.0.0/33", "[::1", "[::1]5", "::1", "a?"};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        assert_false(allow_check_list(lists[i], &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(default_is_the_public_endpoints_of_motherduck_and_amazon),
        cmocka_unit_test(networks_and_names),
        cmocka_unit_test(malformed_entries_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
