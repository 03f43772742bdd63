"""What users of PostgreSQL write out of habit: it works, or the error names the fix."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

from support.checks import refused


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("FROM public.t", 'named "main"'),
        ("FROM my_db.public.t", 'named "main"'),
        ("CREATE TABLE public.u(x int)", 'named "main"'),
        ("SELECT 'public.t'::regclass", 'named "main"'),
        ("CREATE TABLE u(id SERIAL)", "nextval"),
        ("CREATE TABLE u(id bigserial PRIMARY KEY)", "nextval"),
        ("CREATE TABLE u(id int GENERATED ALWAYS AS IDENTITY)", "nextval"),
        ("SELECT jsonb_typeof('1')", "json_"),
        ("CREATE VIEW v AS SELECT '1'::jsonb", "Cast to json"),
        ("CREATE TABLE u(x jsonb DEFAULT CAST('1' AS jsonb))", "Cast to json"),
    ],
)
def test_the_hint_names_the_fix(connection, sql, hint):
    connection.execute("CREATE TABLE t(x int)")
    with pytest.raises(psycopg.Error) as failure:
        connection.execute(sql)
    assert hint in failure.value.diag.message_hint


def test_a_real_public_schema_serves_as_in_postgres(account, connection):
    connection.execute("CREATE SCHEMA public; CREATE SEQUENCE ids")
    writer = account.connect(search_path="public")
    writer.execute("CREATE TABLE t(id bigint DEFAULT nextval('ids'), x int)")
    writer.execute("INSERT INTO public.t(x) VALUES (7)")
    reader = account.read_scaling().connect(search_path="public", max_staleness="0s")
    assert reader.rows("SELECT id, public.t.x, current_schema() FROM t") == [(1, 7, "public")]
    assert reader.value("SELECT table_schema FROM information_schema.tables") == "public"


def test_jsonb_is_json(account, connection):
    connection.execute("BEGIN; CREATE TABLE undone(x jsonb); ROLLBACK")
    connection.execute("CREATE TABLE t(x JSONB, y jsonb[])")
    account.connect().execute("INSERT INTO t(x) VALUES (%s::jsonb)", [Jsonb({"a": 1})])
    reader = account.read_scaling().connect(max_staleness="0s")
    reader.execute("BEGIN READ ONLY; FROM t")
    assert reader.rows("SELECT x::jsonb, typeof(y) FROM t") == [({"a": 1}, "JSON[]")]
    with refused("22P02"):
        connection.execute("SELECT 'x'::jsonb")


def test_a_column_that_will_round_draws_a_warning(connection):
    warnings = []
    connection.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    connection.execute("CREATE TABLE t(decimal int, exact numeric(20, 6))")
    assert warnings == []
    connection.execute("ALTER TABLE t ADD price NUMERIC NOT NULL")
    assert ["3 decimals" in warning for warning in warnings] == [True]
