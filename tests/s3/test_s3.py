"""Sync with a real S3 server, MinIO, which `make test-s3` installs."""

import gzip
import itertools
import os
import signal

import pyarrow
import pyarrow.parquet
import pytest

from support.certificates import certify
from support.checks import eventually
from support.command import brood
from support.s3 import KEY_ID, S3, SECRET
from support.syncing import LOOPBACK, Sync, workers

serial = itertools.count(1)


class Bucket:
    def __init__(self, minio, account):
        self.files = minio.files
        self.name = f"bucket{next(serial)}"
        self.files.create_dir(self.name)
        self.options = {
            "type": "s3",
            "endpoint": minio.url,
            "region": "us-east-1",
            "bucket": self.name,
            "access_key_id": KEY_ID,
            "secret_access_key": SECRET,
        }
        self.link = Sync(account, "connection", options=self.options).ready()

    def put(self, key, content):
        with self.files.open_output_stream(f"{self.name}/{key}", compression=None) as stream:
            if isinstance(content, dict):
                pyarrow.parquet.write_table(pyarrow.table(content), stream)
            else:
                stream.write(content)

    def dataset(self, path, **more):
        return self.link.dataset("t", options={"path": path, **more})


@pytest.fixture(scope="module")
def minio():
    with S3() as s3:
        yield s3


SERVER_FLAGS = LOOPBACK


@pytest.fixture
def bucket(minio, account):
    return Bucket(minio, account)


def test_matching_objects_are_loaded_once(bucket, server, connection):
    bucket.put("in/a b+ü&'=%.parquet", {"n": [1], "tags": [["x"]]})
    bucket.put("in/2026/01/b.parquet", {"n": [2], "tags": [["y"]]})
    bucket.put("in/notes.txt", b"no")
    bucket.put("out/c.parquet", {"n": [9]})
    dataset = bucket.dataset("in/**/*.parquet").ready()
    assert connection.rows("FROM t ORDER BY n") == [(1, ["x"]), (2, ["y"])]

    bucket.put("in/0.parquet", {"n": [3], "more": ["m"]})
    bucket.put("in/2026/01/b.parquet", {"n": [4]})
    run = dataset.force().ready().runs()[0]
    assert run["rows"] == 1
    assert "1 of the loaded objects changed" in run["notes"][1]
    assert connection.rows("SELECT n, more FROM t ORDER BY n") == [(1, None), (2, None), (3, "m")]
    dataset.force(full_refresh=True).ready()
    assert connection.rows("SELECT n FROM t ORDER BY n") == [(1,), (3,), (4,)]
    assert list((server.data / "uploads").iterdir()) == []


def test_guessed_types_give_way_to_values(bucket, connection):
    bucket.put("1.csv", b"n,day\n1,\n")
    bucket.put("2.csv.gz", gzip.compress(b"n,day\n2.5,2026-01-01\n"))
    bucket.put("3.ndjson", b'{"n": 3, "day": null}\n')
    bucket.dataset("*").ready()
    assert connection.rows("FROM t ORDER BY n") == [(1, None), (2.5, "2026-01-01"), (3, None)]


def test_bad_object_fails_the_whole_run(bucket, connection):
    assert "no object matches" in bucket.dataset("*").error()
    bucket.put("1", {"n": [1]})
    assert "does not tell its format" in bucket.dataset("*").error()
    dataset = bucket.dataset("*", format="parquet").ready()
    bucket.put("2", {"n": [2]})
    bucket.put("3", b"broken")
    assert 'object "3"' in dataset.force().error()
    assert connection.rows("FROM t") == [(1,)]
    bucket.put("3", {"n": [3]})
    dataset.force().ready()
    assert connection.rows("FROM t ORDER BY n") == [(1,), (2,), (3,)]


def test_listing_goes_past_one_page(bucket, connection):
    for number in range(1001):
        bucket.put(f"{number:04}.csv", b"n\n%d\n" % number)
    bucket.dataset("?000.csv").ready()
    assert connection.rows("FROM t ORDER BY n") == [(0,), (1000,)]


def test_target_writes_parquet_or_nothing(bucket):
    def written():
        return pyarrow.parquet.read_table(f"{bucket.name}/out/a b.parquet", filesystem=bucket.files)

    place = {"path": "out/a b.parquet"}
    target = bucket.link.target("", "SELECT range AS n FROM range(300000);", options=place).ready()
    assert written()["n"].to_pylist() == list(range(300000))
    failing = "SELECT if(range < 900000, range, error('late')) AS n FROM range(1000000)"
    target.patch(source={"sql": failing}).error()
    assert written().num_rows == 300000


def test_server_with_tls_reaches_itself(minio, start_server, tmp_path):
    certificate, key = certify(tmp_path)
    server = start_server("--tls-cert", certificate, "--tls-key", key, *LOOPBACK)
    server.trust(certificate)
    bucket = Bucket(minio, server.admin)
    bucket.link.target("", "SELECT 1 AS n", options={"path": "a.parquet"}).ready()
    assert bucket.dataset("a.parquet").ready().get()["row_count"] == 1


def test_credentials(bucket, account):
    assert SECRET not in str(bucket.link.get())
    wrong = Sync(account, "connection", options=bucket.options | {"secret_access_key": "wrong"})
    assert "403" in wrong.error()
    moved = account.http("PATCH", bucket.link.path, {"options": {"endpoint": "http://127.0.0.1"}})
    assert "credentials again" in moved.json()["message"]


@pytest.mark.parametrize("victim", ["minio", "worker", "server"])
def test_kill_in_mid_run_loses_and_doubles_nothing(bucket, minio, server, account, victim):
    bucket.put("first.parquet", {"n": [-1]})
    dataset = bucket.dataset("*.parquet").ready()
    for number in range(60):
        bucket.put(f"{number}.parquet", {"n": [number]})
    dataset.force()
    eventually(lambda: len(runs := dataset.runs()) == 2 and runs[0]["rows"])
    [worker] = workers(server)
    os.kill(worker, signal.SIGKILL if victim == "worker" else signal.SIGSTOP)
    if victim == "minio":
        minio.kill()
        os.kill(worker, signal.SIGCONT)
        dataset.error()
        minio.start()
    elif victim == "server":
        server.kill()
        server.start()
    eventually(lambda: dataset.get()["status"] == "ready", 120)
    assert dataset.runs()[1]["status"] == "error"
    assert account.connect().rows("FROM t ORDER BY n") == [(n,) for n in range(-1, 60)]


def test_command_line(bucket, minio, account, connection):
    bucket.put("a.csv", b"n\n1\n")
    where = ("--endpoint", minio.url, "--region", "us-east-1", "--access-key-id", KEY_ID)
    brood(account, "sync", "connect", "lake", "s3", bucket.name, *where, stdin=SECRET)
    brood(account, "sync", "pull", "lake", "*.csv", "t")
    assert connection.rows("FROM t") == [(1,)]
