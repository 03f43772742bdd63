"""Assertions that many tests share."""

import contextlib
import time
from collections.abc import Callable, Iterator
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
