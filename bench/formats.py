"""Every format in which a result leaves Brood."""

import contextlib
from collections.abc import Iterator
from functools import partial

from .lab import Lab
from .rest import MEDIA_TYPES, http_session
from .session import Session, Way

FORMATS = ("text", "binary", "COPY TO", *MEDIA_TYPES)


class Fetcher:
    """Sessions of the lab's owner, on both ports."""

    def __init__(self, postgres: Session, http: dict[str, Session]) -> None:
        self._postgres = postgres
        self._http = http

    def ways(self, sql: str) -> dict[str, Way]:
        """By format."""
        return {
            "text": partial(self._postgres.time, sql),
            "binary": partial(self._postgres.time, sql, "binary"),
            "COPY TO": partial(self._postgres.time, f"COPY ({sql}) TO STDOUT"),
        } | {name: partial(session.time, sql) for name, session in self._http.items()}


@contextlib.contextmanager
def open_fetcher(lab: Lab) -> Iterator[Fetcher]:
    with contextlib.ExitStack() as stack:
        http = {name: stack.enter_context(http_session(lab.owner, name)) for name in MEDIA_TYPES}
        yield Fetcher(lab.brood, http)
