"""POST /v1/sql: JSON and CSV, parameters, errors and the reuse of sessions."""

import csv
import io
import json

import pytest

from support.checks import eventually


def call(account, sql, accept=None, **fields):
    return account.http("POST", "/v1/sql", {"sql": sql, **fields}, accept and {"Accept": accept})


def answer(account, sql, **fields):
    return account.api("POST", "/v1/sql", {"sql": sql, **fields})


def value(account, sql, **fields):
    [[only]] = answer(account, sql, **fields)["rows"]
    return only


def refusal(account, sql, **fields):
    reply = call(account, sql, **fields)
    return reply.status, reply.json()["sqlstate"]


def test_result_has_columns_rows_and_tag(account):
    assert answer(account, """SELECT range::UTINYINT AS "a""b", [1.5] AS l FROM range(2)""") == {
        "columns": [{"name": 'a"b', "type": "UTINYINT"}, {"name": "l", "type": "DECIMAL(2,1)[]"}],
        "rows": [[0, [1.5]], [1, [1.5]]],
        "row_count": 2,
        "command": "SELECT 2",
    }
    empty = answer(account, "SELECT 1 AS x WHERE false")
    assert (empty["columns"], empty["rows"]) == ([{"name": "x", "type": "INTEGER"}], [])
    changed = answer(account, "CREATE TABLE t (x INT); INSERT INTO t VALUES (1), (2)")
    assert changed == {"columns": [], "rows": [], "row_count": 2, "command": "INSERT 0 2"}
    assert ["my_db"] in [row[:1] for row in answer(account, "SHOW ALL DATABASES")["rows"]]


def test_json_values_survive_javascript(account):
    cases = {
        "9007199254740992": 9007199254740992,
        "9007199254740993": "9007199254740993",
        "-9007199254740993": "-9007199254740993",
        "[18446744073709551615::UBIGINT]": ["18446744073709551615"],
        "1.25::DECIMAL(38,30)": 1.25,
        "100::DECIMAL(38,30)": 100,
        "0::DECIMAL(38,30)": 0,
        "0.1234567890123456789": "0.1234567890123456789",
        "1e300": 1e300,
        "'nan'::DOUBLE": "NaN",
        """'{"a":\n[null, "i, ]"]}'::JSON""": {"a": [None, "i, ]"]},
        "'[NaN]'::JSON": "[NaN]",
        "'[-inf]'::JSON": "[-inf]",
        "'[1,]'::JSON": "[1,]",
        "chr(0) || chr(10) || 'é'": "\0\né",
        "TIMESTAMP '2020-01-02 03:04:05.5'": "2020-01-02T03:04:05.5",
        "MAP {1: true}": {"1": True},
    }
    reply = call(account, "SELECT " + ", ".join(cases))
    assert json.loads(reply.body, parse_constant=pytest.fail)["rows"] == [list(cases.values())]


@pytest.mark.parametrize(
    "given",
    [5, 2**40, 0.1, "x'; --", True, None, [1, None], [1, 2.5], ["a,b", "NULL"], {"a": [1]}, [[1]]],
)
def test_parameter_comes_back(account, given):
    assert value(account, "SELECT $1", params=[given]) == given


def test_parameters_take_the_type_that_is_needed(account):
    assert value(account, "SELECT ?::DATE + ?", params=["2020-01-01", 1]) == "2020-01-02"
    assert value(account, "SELECT count(*) FROM range(9) t(x) WHERE x IN $1", params=[[1, 2]]) == 2
    script = "CREATE TABLE t (x INT); INSERT INTO t VALUES ($1), ($2); SELECT sum(x) + $1 FROM t"
    assert value(account, script, params=[1, 2]) == 4
    assert refusal(account, "SELECT $2", params=[1]) == (400, "08P01")
    assert refusal(account, "SELECT 1", params=[1]) == (400, "08P01")


def test_statements_of_a_call_commit_together(account):
    answer(account, "CREATE TABLE t (x INT)")
    assert refusal(account, "INSERT INTO t VALUES (1); SELECT error('no')")[0] == 400
    assert refusal(account, "BEGIN; INSERT INTO t VALUES (2)") == (400, "25001")
    answer(account, "BEGIN; INSERT INTO t VALUES (3); FROM t; COMMIT")
    assert answer(account, "FROM t")["rows"] == [[3]]


def test_errors_have_status_sqlstate_and_position(account):
    error = call(account, "SELECT 'é'; FROM absent").json()
    assert (error["code"], error["sqlstate"], error["position"]) == ("BAD_REQUEST", "42P01", 18)
    assert refusal(account, "SELECT 1", database="absent") == (404, "3D000")
    assert refusal(account.read_scaling(), "CREATE TABLE t (x INT)") == (403, "25006")
    assert refusal(account.with_token("wrong"), "SELECT 1") == (401, "28P01")
    assert refusal(account, " ; ") == (400, "42601")
    assert refusal(account, "COPY (SELECT 1) TO STDOUT") == (400, "0A000")
    for fields in ({"extra": 1}, {"params": {}}, {"max_staleness": "soon"}, {"spreadsheet": True}):
        assert refusal(account, "SELECT 1", **fields) == (400, "22023")


def test_missing_or_bad_file_is_not_the_servers_fault(account):
    path = account.api("POST", "/v1/uploads?name=a.csv.gz", b"this is not compressed")["path"]
    assert refusal(account, f"FROM '{path}'") == (400, "22023")
    assert refusal(account, f"FROM '{path}.csv'") == (404, "58P01")
    assert refusal(account, "FROM 'relative.csv'") == (404, "58P01")
    assert account.http("POST", "/v1/uploads/inspect", {"path": ""}).status == 404


def test_accept_chooses_the_format(account):
    def chosen(accept):
        reply = call(account, "SELECT 1", accept)
        return reply.headers["Content-Type"].split(";")[0] if reply.status == 200 else reply.status

    assert chosen("text/html, */*;q=0.8") == "application/json"
    assert chosen("*/*, TEXT/CSV") == chosen("application/json;q=0.1, text/*") == "text/csv"
    assert chosen("image/png") == chosen("text/csv;q=0") == 406
    assert call(account, "CREATE TABLE t (x INT)", "text/csv").status == 204


def test_csv(account):
    sql = """SELECT 'a,"b"' AS "x,y", '' AS e, NULL AS n, true AS t, [1, 2] AS l, '=1' AS f"""
    assert (
        call(account, sql, "text/csv").body == b'"x,y",e,n,t,l,f\n"a,""b""","",,true,"[1,2]",=1\n'
    )


def test_csv_for_spreadsheets_holds_no_formula(account):
    sql = """SELECT '=1' AS "@a", ' +1' AS b, -1 AS c, '-'::ENUM('-') AS d, 'x;=1' AS e"""
    text = call(account, sql, "text/csv", spreadsheet=True).body.decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text))) == [
        ["'@a", "b", "c", "d", "e"],
        ["'=1", "' +1", "-1", "'-", "x;=1"],
    ]
    assert '"x;=1"' in text


def test_long_result_is_streamed_whole(account):
    reply = call(account, "FROM range(200000)")
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert reply.json()["rows"] == [[n] for n in range(200000)]


def test_session_is_reused(account):
    account = account.on(account.server.next_node())
    eventually(lambda: len({value(account, "SELECT pg_backend_pid()") for _ in range(2)}) == 1)


def test_no_state_passes_between_calls(account):
    answer(account, "CREATE SCHEMA s")
    probe = """SELECT current_setting('TimeZone'), current_schema(), getvariable('v'),
        (SELECT count(*) FROM duckdb_tables()), right(now()::VARCHAR, 3)"""
    fresh = answer(account, probe)["rows"]
    for sql in (
        "SET TimeZone = 'Asia/Tokyo'",
        "SELECT set_config('TimeZone', 'Asia/Tokyo', false); SELECT 1",
        "SELECT set_config('search_path', 's', false); SELECT 1",
        "USE s",
        "SET VARIABLE v = 1",
        "CREATE TEMP TABLE t (x INT)",
    ):
        answer(account, sql)
        assert answer(account, probe)["rows"] == fresh, sql

    def draw_after_seed():
        answer(account, "SELECT setseed(0.5)")
        return value(account, "SELECT random()")

    assert draw_after_seed() != draw_after_seed()


def test_kept_session_does_not_outlive_its_database(account, connection):
    connection.execute("CREATE DATABASE d")
    assert value(account, "SELECT current_database()", database="d") == "d"
    connection.execute("DROP DATABASE d")
    assert refusal(account, "SELECT 1", database="d") == (404, "3D000")
