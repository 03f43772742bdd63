"""Sessions of the timed client, which is written in C (driver/), and fair comparisons."""

import json
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Self, TypeVar

from tests.e2e.support.paths import BUILD, clean_environment

Mode = Literal["simple", "prepared", "binary", "connect"]
Subject = TypeVar("Subject")


class BenchError(Exception):
    """Something could not be measured."""


class Runs(NamedTuple):
    seconds: list[float]
    rows: int  # in each run


class Session:
    """One driver process. It connects when it is first used."""

    def __init__(self, backend: Literal["bare", "postgres", "http"], target: str) -> None:
        self._process = subprocess.Popen(
            [BUILD / "bench/bench_driver"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=clean_environment(),
            text=True,
        )
        self._send(backend=backend, target=target)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def _send(self, **request: object) -> None:
        print(json.dumps(request), file=self._process.stdin, flush=True)

    def run(self, sql: str, mode: Mode = "simple", count: int = 1) -> Runs:
        self._send(mode=mode, sql=sql, count=count)
        return self._receive(sql)

    def run_crowd(self, people: Sequence[tuple[str | None, Sequence[str]]]) -> Runs:
        """Each person connects, to a target or to this session's; then all run their SQL at once."""
        self._send(people=[{"target": target, "sql": sql} for target, sql in people])
        return self._receive(people[0][1][0])

    @property
    def pid(self) -> int:
        return self._process.pid

    def _receive(self, sql: str) -> Runs:
        assert self._process.stdout
        reply = json.loads(self._process.stdout.readline() or '{"error": "the driver has died"}')
        if "error" in reply:
            raise BenchError(f"{reply['error'].strip()} (running {' '.join(sql.split()):.80})")
        return Runs(reply["seconds"], reply["rows"])


def compare(
    subjects: Mapping[str, Subject], trial: Callable[[Subject], Runs], rounds: int
) -> dict[str, float]:
    """The median time of `trial` for each subject, all of which must return as many rows.

    A first round warms up. The subjects take turns, and each round starts with another, so that
    neither a noisy moment nor what its predecessor left in the caches falls on one of them alone.
    """
    names = list(subjects)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(1 + rounds):
        first = turn % len(names)
        runs = {name: trial(subjects[name]) for name in names[first:] + names[:first]}
        rows = {name: run.rows for name, run in runs.items()}
        if len(set(rows.values())) > 1:
            raise BenchError(f"the numbers of rows differ: {rows}")
        if turn > 0:
            for name, run in runs.items():
                samples[name] += run.seconds
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def compare_sql(
    sessions: Mapping[str, Session], sql: str, rounds: int, mode: Mode = "simple", count: int = 1
) -> dict[str, float]:
    """compare(), where a turn is `count` runs of one statement."""
    return compare(sessions, lambda session: session.run(sql, mode, count), rounds)
