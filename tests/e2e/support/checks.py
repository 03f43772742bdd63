"""Assertions that many tests share."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import psycopg
import pytest

T = TypeVar("T")


@contextlib.contextmanager
def refused(sqlstate: str, match: str | None = None) -> Iterator[None]:
    """The block must raise a psycopg error with this SQLSTATE, whose text fits `match`."""
    with pytest.raises(psycopg.Error, match=match) as caught:
        yield
    assert caught.value.sqlstate == sqlstate, f"{caught.value.sqlstate}: {caught.value}"


def eventually(probe: Callable[[], T], seconds: float = 30) -> T:
    """Calls `probe` until it returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.01)
    return result


@contextlib.contextmanager
def repeating(*steps: Callable[[], object]) -> Iterator[Callable[[], bool]]:
    """Calls each step over and over, on a thread of its own, until the block ends. None may fail.
    The block can ask whether one has."""
    done = threading.Event()

    def repeat(step: Callable[[], object]) -> None:
        while not done.is_set():
            step()

    with ThreadPoolExecutor(len(steps)) as pool:
        runs = [pool.submit(repeat, step) for step in steps]
        try:
            yield lambda: any(run.done() for run in runs)
        finally:
            done.set()
    for run in runs:
        run.result()
