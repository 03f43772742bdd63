"""Shows what stays bounded under endless commits and rebuilds: `python -m bench.soak`."""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path

from tests.e2e.support.noise import MB, noise
from tests.e2e.support.server import Account, Server

from .lab import SCALES, Lab
from .session import Session

COLUMNS = ["Work", "Disk, MB", "Catalog, MB", "Snapshots", "Descriptors", "Mapped runs"]
COLUMNS += ["Attach and first row, ms"]
REBUILT_SIZE = 16 * MB
STAGES = 4


def attach_time(owner: Account) -> float:
    """The fastest of many, on a running replica that has to move on to a new commit."""
    times = []
    replica = owner.read_scaling().connect(max_staleness="0s", result_cache="off")
    with owner.connect() as writer, replica as reader:
        for _ in range(25):
            writer.execute("INSERT INTO t VALUES (0)")
            start = time.perf_counter()
            reader.execute("FROM t LIMIT 1")
            times.append(time.perf_counter() - start)
    return min(times)


def figures(server: Server, owner: Account) -> list[float]:
    """Descriptors and mapped runs are the most that any one process has."""
    server.collect()
    attach = attach_time(owner)
    processes = [Path(f"/proc/{pid}") for pid in server.pids()]
    with owner.connect() as connection:
        snapshots = connection.value(
            "SELECT count(*) FROM md_information_schema.database_snapshots"
        )
    return [
        server.stored_bytes() / MB,
        sum(file.stat().st_size for file in server.data.glob("catalog.*")) / MB,
        snapshots,
        max(len(os.listdir(process / "fd")) for process in processes),
        max((process / "maps").read_text().count("/segments/") for process in processes),
        attach * 1000,
    ]


def soak(lab: Lab, noun: str, total: int, work: Callable[[Session, int], object]) -> None:
    with lab.own_server() as server:
        owner = server.account()

        def report(stage: str) -> None:
            print(
                "|",
                stage,
                "|",
                " | ".join(f"{x:.3g}" for x in figures(server, owner)),
                "|",
                flush=True,
            )

        with Session("postgres", lab.conninfo(owner)) as session:
            session.run("CREATE TABLE t (h UBIGINT)")
            for stage in range(1, STAGES + 1):
                work(session, total // STAGES)
                report(f"{stage * total // STAGES:,} {noun}")
            session.run("ALTER DATABASE my_db SET SNAPSHOT_RETENTION_DAYS = 0")
            report("Then retention 0")


def commit(session: Session, count: int) -> None:
    session.run("INSERT INTO t VALUES (hash(random()))", count=count)


def rebuild(session: Session, count: int) -> None:
    session.run(f"CREATE OR REPLACE TABLE t AS {noise(REBUILT_SIZE)}", count=count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=86_400, help="one a second for a day")
    parser.add_argument("--rebuilds", type=int, default=96, help="one every 15 minutes for a day")
    arguments = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    with Lab(SCALES["full"], {}, tls=False) as lab:
        soak(lab, "one-row commits", arguments.commits, commit)
        soak(lab, f"rebuilds of {REBUILT_SIZE // MB} MB", arguments.rebuilds, rebuild)


if __name__ == "__main__":
    main()
