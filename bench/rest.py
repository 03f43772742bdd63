"""Timing POST /v1/sql."""

import json
import urllib.parse

from tests.e2e.support.server import Account

from .lab import Lab
from .session import Runs, Session, compare

ARROW = "application/vnd.apache.arrow.stream"


def compare_http(
    lab: Lab, accept: str, baseline: Session, sql: str, rounds: int, count: int = 1
) -> tuple[float, float]:
    """The times over HTTP and of `baseline`. The timed client does not count the former's rows."""
    with _session(lab.owner, accept) as session:
        times = compare(
            {"http": session, "baseline": baseline},
            lambda subject: Runs(subject.run(sql, count=count).seconds, 0),
            rounds,
        )
    return times["http"], times["baseline"]


def _session(account: Account, accept: str) -> Session:
    url = urllib.parse.urlsplit(account.server.url)
    target = {"address": url.netloc, "tls": url.scheme == "https"}
    return Session("http", json.dumps(target | {"token": account.token, "accept": accept}))
