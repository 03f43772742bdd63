"""Sessions of the timed client, which is written in C (driver/), and fair comparisons."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

from tests.e2e.support.paths import BUILD, clean_environment

Mode = Literal["simple", "prepared", "binary", "connect"]
Way = Callable[[], float]  # does some work once, and returns the seconds that count
Subject = TypeVar("Subject")


class BenchError(Exception):
    """Something could not be measured."""


class Runs(NamedTuple):
    seconds: list[float]
    rows: int  # in each run


class Person(NamedTuple):
    """One of a crowd: see driver/crowd.h."""

    target: str | None
    sql: Sequence[str]
    period: float = 0


class Session:
    """One driver process. It connects when it is first used. `library` replaces our libduckdb."""

    def __init__(
        self, backend: Literal["bare", "postgres", "http"], target: str, library: Path | None = None
    ) -> None:
        self._process = subprocess.Popen(
            [BUILD / "bench/bench_driver"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=clean_environment(**({"LD_PRELOAD": str(library)} if library else {})),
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
        reply = self._receive(sql)
        return Runs(reply["seconds"], reply["rows"])

    def time(self, sql: str, mode: Mode = "simple") -> float:
        return self.run(sql, mode).seconds[0]

    def run_crowd(self, people: Sequence[Person]) -> tuple[Runs, int]:
        """Also returns how often those with a period ran their SQL."""
        self._send(people=[person._asdict() for person in people])
        reply = self._receive(people[0].sql[0])
        return Runs(reply["seconds"], reply["rows"]), reply["repeats"]

    @property
    def pid(self) -> int:
        return self._process.pid

    def _receive(self, sql: str) -> Any:
        assert self._process.stdout
        reply = json.loads(self._process.stdout.readline() or '{"error": "the driver has died"}')
        if "error" in reply:
            raise BenchError(f"{reply['error'].strip()} (running {' '.join(sql.split()):.80})")
        return reply


def stopwatch(work: Callable[..., object], *arguments: object) -> float:
    """For what the timed client cannot do."""
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def compare(
    subjects: Mapping[str, Subject],
    trial: Callable[[Subject], Runs],
    rounds: int,
    warm_up: bool = True,
) -> dict[str, float]:
    """The median time of `trial` for each subject, all of which must return as many rows.

    A first round warms up. The subjects take turns, and each round starts with another, so that
    neither a noisy moment nor what its predecessor left in the caches falls on one of them alone.
    """
    names = list(subjects)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(0 if warm_up else 1, 1 + rounds):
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
