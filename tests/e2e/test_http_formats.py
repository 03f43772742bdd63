"""Results as Arrow and Parquet, read back with pyarrow."""

import datetime as dt
import http.client
import io
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.checks import eventually

ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"
UUID = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479")
MOMENT = dt.datetime(2020, 1, 2, 3, 4, 5)

# An expression, its type in Arrow, its value, and its value in Parquet if that differs.
CASES = [
    ("true", pa.bool_(), True),
    ("(-128)::TINYINT", pa.int8(), -128),
    ("(-32768)::SMALLINT", pa.int16(), -32768),
    ("-2147483647", pa.int32(), -(2**31) + 1),
    ("-9223372036854775807", pa.int64(), -(2**63) + 1),
    ("255::UTINYINT", pa.uint8(), 255),
    ("65535::USMALLINT", pa.uint16(), 65535),
    ("4294967295::UINTEGER", pa.uint32(), 2**32 - 1),
    (f"{2**64 - 1}::UBIGINT", pa.uint64(), 2**64 - 1),
    (f"-{10**37}::HUGEINT", pa.decimal128(38, 0), -(10**37)),
    (f"{2**128 - 1}::UHUGEINT", pa.decimal256(39, 0), 2**128 - 1),
    (f"'{10**50}'::BIGNUM", pa.string(), str(10**50)),
    *[(f"-1.5::DECIMAL({p},1)", pa.decimal128(p, 1), Decimal("-1.5")) for p in (4, 9, 18, 38)],
    ("1.5::FLOAT", pa.float32(), 1.5),
    ("'-inf'::DOUBLE", pa.float64(), float("-inf")),
    ("''", pa.string(), ""),
    ("'longer than twelve bytes é'", pa.string(), "longer than twelve bytes é"),
    (r"'\x00\xff'::BLOB", pa.binary(), b"\0\xff"),
    ("'101'::BIT", pa.string(), "101"),
    ("'b'::ENUM('a', 'b')", pa.string(), "b"),
    ("'[1]'::JSON", pa.string(), "[1]"),
    ("[1]::VARIANT", pa.string(), "[1]"),
    (f"'{UUID}'::UUID", pa.string(), str(UUID), UUID),
    ("DATE '1900-01-02'", pa.date32(), dt.date(1900, 1, 2)),
    ("TIME '03:04:05.5'", pa.time64("us"), dt.time(3, 4, 5, 500000)),
    ("'03:04:05'::TIME_NS", pa.time64("ns"), dt.time(3, 4, 5)),
    ("TIMETZ '03:04:05+02'", pa.string(), "03:04:05+02"),
    *[(f"'{MOMENT}'::TIMESTAMP_{u}", pa.timestamp(u), MOMENT) for u in ("s", "ms", "us", "ns")],
    (f"'{MOMENT}+00'::TIMESTAMPTZ", pa.timestamp("us", "UTC"), MOMENT.replace(tzinfo=dt.UTC)),
    (
        "INTERVAL '1 month -2 days 3 us'",
        pa.month_day_nano_interval(),
        (1, -2, 3000),
        "1 mon -2 days +00:00:00.000003",
    ),
    ("[[1, NULL], [], NULL]", pa.list_(pa.list_(pa.int32())), [[1, None], [], None]),
    ("['a', NULL]::VARCHAR[2]", pa.list_(pa.string(), 2), ["a", None]),
    (
        "MAP {'a': [1], 'b': NULL}",
        pa.map_(pa.string(), pa.list_(pa.int32())),
        [("a", [1]), ("b", None)],
    ),
    ("{'a': 1, 'b': {'c': 'x'}}", None, {"a": 1, "b": {"c": "x"}}),
    ("(1, 'x')", None, {"element1": 1, "element2": "x"}),
    ("'x'::UNION(n INT, s VARCHAR)", None, "x", {"n": None, "s": "x"}),
    ("NULL", None, None),
]


def read(accept, body):
    if accept == ARROW:
        table = pa.ipc.open_stream(body).read_all()
    else:
        table = pq.ParquetFile(io.BytesIO(body)).read()
    table.validate(full=True)
    return table


def fetch(account, accept, sql):
    reply = account.http("POST", "/v1/sql", {"sql": sql}, {"Accept": accept})
    assert (reply.status, reply.headers["Content-Type"]) == (200, accept), reply.body
    return read(accept, reply.body)


@pytest.mark.parametrize("accept", [ARROW, PARQUET])
def test_every_type_alone_among_nulls_and_nested(account, accept):
    for expression, arrow_type, *values in CASES:
        value = values[0] if accept == ARROW else values[-1]
        table = fetch(
            account,
            accept,
            f"""SELECT {expression} AS constant, x, [x, NULL] AS list, {{'x': x}} AS struct
            FROM (SELECT if(range % 3 = 1, NULL, [{expression}])[1] AS x, range FROM range(12))
            WHERE range % 4 > 0""",
        )
        xs = [None if n % 3 == 1 else value for n in range(12) if n % 4]
        assert table.to_pydict() == {
            "constant": [value] * len(xs),
            "x": xs,
            "list": [[x, None] for x in xs],
            "struct": [{"x": x} for x in xs],
        }, expression
        if accept == ARROW and arrow_type:
            assert table.schema.field("x").type == arrow_type


@pytest.mark.parametrize("accept", [ARROW, PARQUET])
def test_many_rows_large_rows_and_none(account, accept):
    table = fetch(account, accept, "SELECT range, range::VARCHAR AS text FROM range(300000)")
    assert table["range"].to_pylist() == list(range(300000))
    assert table["text"].cast(pa.int64()) == table["range"]
    large = fetch(account, accept, "SELECT repeat(range::VARCHAR, 3000000) AS x FROM range(10)")
    assert large["x"].to_pylist() == [str(n) * 3000000 for n in range(10)]
    empty = fetch(account, accept, "SELECT 1 AS x WHERE false")
    assert (empty.num_rows, empty.schema) == (0, pa.schema({"x": pa.int32()}))


def test_parquet_is_read_by_duckdb(account, connection, tmp_path):
    sql = """SELECT 1 AS id, 2 AS id, MAP {1: [{'a': true}]} AS m, 1.5 AS d, now() AS t, uuid() AS u"""
    file = tmp_path / "result.parquet"
    file.write_bytes(account.http("POST", "/v1/sql", {"sql": sql}, {"Accept": PARQUET}).body)
    path = account.upload(file)
    assert connection.rows(
        f"SELECT id, id_2, m[1][1].a, d, typeof(t), typeof(u) FROM '{path}'"
    ) == [(1, 2, True, Decimal("1.5"), "TIMESTAMP WITH TIME ZONE", "UUID")]


@pytest.mark.parametrize("accept", ["application/json", "text/csv", ARROW, PARQUET])
def test_cut_result_never_looks_complete(account, accept):
    limited = account.with_token(account.mint(limits={"max_rows": 130000})["token"])
    sql = "SELECT hash(range) FROM range(130001)"
    with pytest.raises(http.client.IncompleteRead) as cut:
        limited.http("POST", "/v1/sql", {"sql": sql}, {"Accept": accept})
    body = cut.value.partial
    assert json.loads(body.splitlines()[-1])["error"]["sqlstate"] == "54000"
    if accept != "text/csv":
        with pytest.raises((ValueError, OSError)):
            json.loads(body) if accept == "application/json" else read(accept, body)


def test_each_format_is_cached_apart(server, account, connection):
    connection.execute("CREATE TABLE t AS FROM range(5000)")
    replica = account.read_scaling()
    before = server.metrics()["brood_cache_hits_total"]
    request = {"sql": "SELECT * FROM t WHERE range < $1", "params": [3000], "max_staleness": "0s"}
    request["session_hint"] = "ann"  # each node has a cache of its own

    def bodies():
        formats = ("application/json", "text/csv", ARROW, PARQUET)
        return [replica.http("POST", "/v1/sql", request, {"Accept": each}).body for each in formats]

    computed = bodies()
    assert json.loads(computed[0])["row_count"] == read(PARQUET, computed[3]).num_rows == 3000
    assert bodies() == computed and len(set(computed)) == 4
    eventually(lambda: server.metrics()["brood_cache_hits_total"] >= before + 4)
