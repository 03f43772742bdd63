"""Many accounts use every part of the gateway at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.threads


def test_accounts_upload_share_and_read_side_by_side(server, tmp_path):
    def publish_and_read(number):
        owner, analyst = server.account(), server.account()
        file = tmp_path / f"{number}.csv"
        file.write_text(f"n\n{number}\n")
        with owner.connect() as writer, analyst.connect() as reader:
            writer.execute(f"CREATE TABLE t AS FROM '{owner.upload(file)}'")
            url = writer.value("CREATE SHARE numbers FROM my_db")
            reader.execute(f"ATTACH '{url}' AS numbers")
            with analyst.read_scaling().connect(max_staleness="0s") as replica:
                for _ in range(5):
                    writer.execute("UPDATE t SET n = n + 100")
                    seen = replica.value("FROM numbers.t")
                return seen

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(publish_and_read, range(8))) == list(range(500, 508))
