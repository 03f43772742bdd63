"""Timing POST /v1/sql."""

import json
import urllib.parse

from tests.e2e.support.server import Account

from .lab import Lab
from .session import Runs, Session, compare

MEDIA_TYPES = {
    "JSON": "application/json",
    "CSV": "text/csv",
    "Arrow": "application/vnd.apache.arrow.stream",
    "Parquet": "application/vnd.apache.parquet",
}


def compare_http(
    lab: Lab, form: str, baseline: Session, sql: str, rounds: int, count: int = 1
) -> tuple[float, float]:
    """The times over HTTP and of `baseline`. The timed client does not count the former's rows."""
    with http_session(lab.owner, form) as session:
        times = compare(
            {"http": session, "baseline": baseline},
            lambda subject: Runs(subject.run(sql, count=count).seconds, 0),
            rounds,
        )
    return times["http"], times["baseline"]


def http_session(account: Account, form: str) -> Session:
    url = urllib.parse.urlsplit(account.server.url)
    target = {"address": url.netloc, "tls": url.scheme == "https", "token": account.token}
    return Session("http", json.dumps(target | {"accept": MEDIA_TYPES[form]}))
