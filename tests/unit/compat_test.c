/* What the catalog rewriter must leave alone. What it rewrites is run in e2e/test_catalog.py. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "compat/compat.h"

static bool is_rewritten(const char *sql)
{
    struct buffer out = {0};
    bool rewritten = compat_rewrite(lexer_of(sql, strlen(sql)), &out);
    assert_int_equal(rewritten, out.length > 0);
    buffer_free(&out);
    return rewritten;
}

static void duckdb_statements_are_untouched(void **state UNUSED)
{
    static const char *const statements[] = {
        "SELECT 'pg_class', \"pg_type\", t.pg_am /* FROM pg_class */ FROM pg_mine t",
        "SELECT extract(year FROM pg_class), a IS DISTINCT FROM pg_am FROM t ORDER BY 1, pg_am",
        "SELECT * FROM a JOIN b USING (pg_class) JOIN c ON f(x, pg_am) GROUP BY x, pg_type",
        "WITH a AS (SELECT 1), pg_class(x) AS MATERIALIZED (SELECT 2) FROM a, pg_class",
        "FROM main.pg_class, md_information_schema.databases, system.information_schema.tables",
        "SELECT format('%s', x), generate_series(1, 2), x::name, x LIKE 'a\\_', cardinality(m)",
        "SELECT to_timestamp(0), to_char(x, '%Y'), '{\"a\": 1}'::json, '\\xAAbb'::BLOB",
        "SELECT '{unfinished'::text[], '{a,}'::text[], indkey[1], regclass",
        "CREATE TABLE version(pg_class int REFERENCES format_type(x))",
        "CREATE MACRO quote_ident(x) AS x",
        "CREATE INDEX i ON version(x)",
        "INSERT INTO version(x) FROM t version(x)",
        "DELETE FROM pg_user",
        "SELECT (1 FROM pg_class",
        "FROM pg_class WHERE relname = 'open",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        if (is_rewritten(statements[i]))
            fail_msg("rewrote %s", statements[i]);
}

static void deep_and_long_statements_are_rewritten(void **state UNUSED)
{
    enum {
        REPEATS = 20000
    };
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT ");
    for (int i = 0; i < REPEATS; i++)
        buffer_add_text(&sql, "quote_ident((");
    buffer_add_text(&sql, "oid");
    for (int i = 0; i < REPEATS; i++)
        buffer_add_text(&sql, "::regclass))::regclass");
    assert_true(is_rewritten(buffer_text(&sql)));
    buffer_free(&sql);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(duckdb_statements_are_untouched),
        cmocka_unit_test(deep_and_long_statements_are_rewritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
