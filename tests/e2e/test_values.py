"""Values in both directions and both formats. Where PostgreSQL has the type, it is the judge."""

import datetime
import struct
from decimal import Decimal

import pytest

from support.checks import refused
from support.samples import TYPES, samples
from support.wire import SYNC, bind, describe_portal, execute, parse

TEXT, BINARY = [0], [1]


def store(client, type_name, values, oid=0):
    """Makes the table `v` of these parameters."""
    client.query(f"DROP TABLE IF EXISTS v; CREATE TABLE v(i int, x {type_name})").ok()
    rows = ", ".join(f"({i}, ${i + 1})" for i in range(len(values)))
    insert = parse(f"INSERT INTO v VALUES {rows}", oids=[oid] * len(values))
    client.exchange(insert, bind(values), execute(), SYNC).ok()


def fetch(client, results, sql="SELECT x FROM v ORDER BY i"):
    return [value for (value,) in client.extended(sql, results=results).ok().raw_rows]


def column_type(client):
    [column] = client.query("SELECT x FROM v LIMIT 0").ok().columns
    return column.oid, column.size, column.modifier


@pytest.mark.parametrize("type_name", TYPES)
def test_random_values_are_spelled_as_by_postgres(ours, theirs, type_name):
    values = samples(type_name, 120)
    store(theirs, type_name, values)
    text, binary, oid = fetch(theirs, TEXT), fetch(theirs, BINARY), column_type(theirs)[0]
    printed = [value and value.decode() if value != b"" else "" for value in text]

    for parameters, declared in (values, 0), (printed, oid), (binary, oid), (binary, 0):
        store(ours, type_name, parameters, declared)
        assert fetch(ours, TEXT) == text
        assert fetch(ours, BINARY) == binary
    assert column_type(ours) == column_type(theirs)


@pytest.mark.parametrize(
    "zone", ["America/New_York", "Asia/Kolkata", "Australia/Lord_Howe", "Pacific/Apia"]
)
def test_time_zones(account, postgres, zone):
    # Every hour of some years, the second before it, and a sweep over many years.
    instants = """SELECT to_timestamp(t::float8) FROM (
        SELECT 1290000000 + 1800 * (n / 2)::bigint - n % 2 FROM generate_series(0, 90000, 2) g(n)
        UNION ALL SELECT 1289999999 + 1800 * n FROM generate_series(0, 45000) g(n)
        UNION ALL SELECT n::bigint * 400009 FROM generate_series(400, 9000) g(n)
        UNION ALL SELECT -5000000000) s(t) ORDER BY t"""
    with account.wire() as ours, postgres.wire() as theirs:
        for client in ours, theirs:
            client.query(f"SET TimeZone = '{zone}'").ok()
        assert fetch(ours, TEXT, instants) == fetch(theirs, TEXT, instants)


ABBREVIATIONS = "gmt BST CET CEST EET EEST JST EST EDT CST CDT MST MDT PST PDT HST"
SPELLINGS = {
    "boolean": [" ON ", "of", "tr", "1", "o", "", "2", "truely"],
    "smallint": [" +7 ", "-0", "1.5", "1.0", "1e2", "32768", "", "- 1"],
    "bigint": ["9223372036854775808", "-9223372036854775808"],
    "real": ["1e40", "1e-60", " inf", "1e-45", "x"],
    "double precision": ["1e400", "1e-400", "1e23", ".5", "5.", "-nan", ""],
    "numeric(10,2)": ["1e2", ".5", "1.005", "-0.001", "99999999.995", "1e8", "1.2.3", "e5", " 1 "],
    "bytea": ["\\x", "\\xDE ad", "a\\\\b\\001é", "a\\b", "\\400", ""],
    "uuid": ["{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0ee", ""],
    "json": ["null", ' {"a" : 1e400} ', "{", ""],
    "bit varying": ["012"],
    "date": ["2020-01-02 +02", "0044-03-15 BC +01", "2020-02-30", "2020-01-02 23:00-05", "junk"],
    "time": ["24:00:00", "10:20", "10:20:30+02", "10:20:30Z"],
    "timetz": ["10:20:30", "10:20 +05:30", "10:20:30 UTC"],
    "timestamp": [
        "2020-01-02",
        "2020-01-02T03:04:05.5Z",
        "2020-01-02 03:04+02",
        "epoch",
        "2020-1-2",
    ],
    "timestamptz": [
        "2020-01-02 +02",
        "2020-01-02 03:04:05 +0200",
        "2020-01-02T03:04:05Z",
        "2020-01-02 03:04-01",
        "2020-07-02 03:04:05 Europe/Paris",
        *(f"2020-07-02 03:04:05 {zone}" for zone in ABBREVIATIONS.split()),
        "0044-03-15 12:00:00+01 BC",
        "2020-01-02 03:04:05 AD",
        "2020-13-02 03:04:05",
    ],
    "interval": [
        "02:00:00 1 day",
        "1 day 2:00:00",
        "1 years 2 mons 3 days 4 hours 5 mins 6.5 secs",
        "@ 1 day 2 hrs ago",
        "1.5 years 1.5 months 1.5 weeks 0.0000005 days",
        "P1Y-2M3DT4H5M6.5S",
        "PT0S",
        "1-2 3 4:05",
        "-1 +02:03",
        "1:30.5",
        "5",
        "3ms 2us",
        "2 decades",
        "1 fortnight",
        "",
    ],
    "integer[]": [
        " { 1 , NULL, null } ",
        '{"1"}',
        "{1,}",
        "{,1}",
        "{1",
        "{1}x",
        "1",
        "{1.5}",
        "{x}",
    ],
    "text[]": ['{a b , "NULL",N\\ULL,\\ a\\ ,""}', '{"a"b}', '{a"b}', "{}"],
    "integer[][]": ["{{1,2},{3,NULL}}", "{}"],
}


@pytest.mark.parametrize("type_name", SPELLINGS)
def test_spellings_are_read_or_refused_as_by_postgres(ours, theirs, type_name):
    def outcomes(client):
        store(client, type_name, [None])
        replies = {
            text: client.extended("INSERT INTO v VALUES (0, $1) RETURNING x", [text])
            for text in SPELLINGS[type_name]
        }
        return {text: reply.sqlstate or reply.rows for text, reply in replies.items()}

    assert outcomes(ours) == outcomes(theirs)


@pytest.mark.parametrize(
    ("type_name", "text", "sqlstate"),
    [
        ("date", "01-02-03", "22007"),
        ("time", "10:00:00 PM", "22007"),
        ("timestamp", "2020-01-02 10:00:00 PM", "22007"),
        ("timestamptz", "2020-01-02 10:00:00 IST", "22007"),
        ("timestamptz", "2020-01-02 10:00:00 GMT+2", "22007"),
        ("interval", "3000000000 days", "22008"),
        ("bit varying", "", "22P02"),
        ("hugeint", "1.5", "22003"),
        ("bignum", "1.5", "22003"),
        ("utinyint", "-1", "22003"),
        ("numeric(10,2)", "0." + "1" * 40, "22003"),
        ("enum('a')", "b", "22P02"),
        ("integer[]", "{{1}}", "22P02"),
        ("integer[2]", "{1}", "22P02"),
        ("struct(a int)", '{"b": 1}', "22P02"),
        ("struct(a int)", '{"a": 1.5}', "22P02"),
        ("struct(a numeric(4,1))", '{"a": 1.55}', "22003"),
        ("bytea", "\\x1", "22P02"),
        ("text", b"\xff", "22021"),
        ("integer", b"\0\0\1", "22P03"),
        ("integer[]", struct.pack("!5i", 1, 0, 23, 2**31 - 1, 1), "22P03"),
    ],
)
def test_what_would_be_misread_is_refused(ours, type_name, text, sqlstate):
    store(ours, type_name, [None])
    assert ours.extended("INSERT INTO v VALUES (0, $1)", [text]).sqlstate == sqlstate


@pytest.mark.parametrize(
    ("expression", "oid", "text"),
    [
        ("(-128)::tinyint", 21, "-128"),
        ("4294967295::uinteger", 20, "4294967295"),
        (f"{2**64 - 1}::ubigint", 1700, str(2**64 - 1)),
        (f"'{-(2**127)}'::hugeint", 1700, str(-(2**127))),
        (f"'{2**128 - 1}'::uhugeint", 1700, str(2**128 - 1)),
        (f"'{-(10**60)}'::bignum", 1700, str(-(10**60))),
        ("'b'::enum('a', 'b')", 25, "b"),
        ("'a' || chr(0) || 'b'", 25, "a\0b"),
        ("'1969-12-31 23:59:59'::timestamp_s", 1114, "1969-12-31 23:59:59"),
        ("'1969-12-31 23:59:59.25'::timestamp_ms", 1114, "1969-12-31 23:59:59.25"),
        ("'1969-12-31 23:59:59.123456'::timestamp_ns", 1114, "1969-12-31 23:59:59.123456"),
        ("[1, 2]::int[2]", 1007, "{1,2}"),
        ("[[1, 2], [3, NULL]]", 1007, "{{1,2},{3,NULL}}"),
        ("[[[[[[[1]]]]]]]", 114, "[[[[[[[1]]]]]]]"),
        ("[{'a': 'b c'}]", 199, '{"{\\"a\\":\\"b c\\"}"}'),
        ("{'a': [1.50], 'b\"': true, 'c': NULL::int}", 114, '{"a":[1.50],"b\\"":true,"c":null}'),
        ("{'f': 'nan'::double, 'b': '\\x01\\x02'::blob}", 114, '{"f":"NaN","b":"\\\\x0102"}'),
        ("{'t': '2020-01-02 03:04+00'::timestamptz}", 114, '{"t":"2020-01-02T03:04:00+00:00"}'),
        ("{'j': '[1, {}]'::json, 's': chr(0)}", 114, '{"j":[1, {}],"s":"\\u0000"}'),
        ("MAP {1: 'a', 2: NULL}", 114, '{"1":"a","2":null}'),
        ("union_value(b := 2)::union(a int, b int)", 114, '{"b":2}'),
        ("{'a': [1]}::variant", 114, '{"a":[1]}'),
    ],
)
def test_types_that_postgres_lacks(ours, expression, oid, text):
    ours.query(f"CREATE OR REPLACE TABLE v AS SELECT 0 AS i, {expression} AS x").ok()
    [binary] = fetch(ours, BINARY)
    for declared in 0, oid:
        for value in text, binary:
            insert = parse("INSERT INTO v VALUES (1, $1)", oids=[declared])
            ours.exchange(insert, bind([value]), execute(), SYNC).ok()
    assert column_type(ours)[0] == oid
    assert fetch(ours, TEXT) == [text.encode()] * 5
    assert fetch(ours, BINARY) == [binary] * 5


def test_ragged_lists_are_text_only(ours):
    for expression, text in [
        ("[[1, 2], [3]]", "{{1,2},{3}}"),
        ("[NULL, [1]]", "{NULL,{1}}"),
        ("[[]::int[]]", "{{}}"),
    ]:
        assert ours.query(f"SELECT {expression}").rows == [(text,)]
        reply = ours.extended(f"SELECT {expression}", results=BINARY)
        assert (reply.sqlstate, reply.kinds) == ("2202E", "12TEZ")


def test_nanoseconds_are_cut_for_drivers(connection):
    sql = "SELECT '1969-12-31 23:59:59.999999999'::timestamp_ns"
    wanted = [(datetime.datetime(1969, 12, 31, 23, 59, 59, 999999),)]
    assert connection.execute(sql).fetchall() == wanted
    assert connection.execute(sql, binary=True).fetchall() == wanted


def test_comparisons_see_the_whole_parameter(ours):
    ours.query(
        """CREATE OR REPLACE TABLE w AS SELECT 1.01::numeric(10,2) AS n, 5::tinyint AS t,
           '2020-01-01 00:00:01'::timestamp_s AS s"""
    ).ok()
    for condition, value, oid, count in [
        ("n = $1", "1.005", 0, "0"),
        ("n = $1", "1.005", 1700, "0"),
        ("n = $1", "1.01" + "0" * 60, 1700, "1"),
        ("n < $1", "1e20", 0, "1"),
        ("n = ANY($1)", "{1.005,2}", 1231, "0"),
        ("t < $1", "300", 21, "1"),
        ("s = $1", "2020-01-01 00:00:00.6", 0, "0"),
    ]:
        query = parse(f"SELECT count(*) FROM w WHERE {condition}", oids=[oid])
        assert ours.exchange(query, bind([value]), execute(), SYNC).ok().rows == [(count,)]


@pytest.mark.parametrize(
    ("oid", "binary", "text"),
    [
        (19, b"name", "name"),
        (26, b"\xff\xff\xff\xff", "4294967295"),
        (705, b"unknown", "unknown"),
        (1042, b"bpchar ", "bpchar "),
        (1043, b"x\\y", "x\\y"),
        (3802, b"\1[1]", "[1]"),
        (1015, struct.pack("!6i", 1, 0, 1043, 1, 1, 1) + b"a", "{a}"),
    ],
)
def test_parameter_types_that_duckdb_lacks(ours, oid, binary, text):
    for value in binary, text:
        steps = parse("SELECT $1", oids=[oid]), bind([value]), describe_portal(), execute()
        assert ours.exchange(*steps, SYNC).ok().rows == [(text,)]


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_python_values_come_back(connection, placeholder):
    for value in [
        10**50,
        Decimal("-0.00000000000000000000000000012300"),
        [Decimal("1.5"), Decimal("100.0")],
        [[1, 2], [3, None]],
        b"\0\1\\",
        datetime.timedelta(days=-1, seconds=5, microseconds=7),
        datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone(datetime.timedelta(hours=-3))),
    ]:
        for binary in False, True:
            cursor = connection.execute(f"SELECT {placeholder}", [value], binary=binary)
            assert cursor.fetchall() == [(value,)]


def test_vectors_of_every_form(connection):
    """Constants, dictionaries, sequences and slices, nested too, over several chunks."""
    connection.execute(
        """CREATE TABLE t AS SELECT i, 'word ' || i % 3 AS s, {'l': [i, NULL]} AS n,
           [i, -i]::bigint[2] AS a FROM range(9000) r(i)"""
    )
    rows = connection.rows("SELECT *, [{'k': 1}], NULL::int FROM t WHERE i % 7 < 3 ORDER BY i")
    assert rows == [
        (i, f"word {i % 3}", {"l": [i, None]}, [i, -i], [{"k": 1}], None)
        for i in range(9000)
        if i % 7 < 3
    ]


def test_sql_knows_the_same_mapping(connection):
    connection.execute("CREATE TABLE t AS FROM test_all_types() LIMIT 0")
    result = connection.execute("FROM t").pgresult
    assert connection.rows(
        """SELECT brood_type_oid(data_type), brood_type_modifier(data_type) FROM duckdb_columns()
           WHERE table_name = 't' AND database_name = current_database() ORDER BY column_index"""
    ) == [(result.ftype(i), result.fmod(i)) for i in range(result.nfields)]
    with refused("55000"):
        connection.execute("FROM brood_copy_rows()")
