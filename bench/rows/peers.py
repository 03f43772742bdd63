"""Rows 1, 2, 3, 5, 6 and 7 against each peer. Where the peer's engine is at hand, what counts is
the time that each server adds to its own engine's."""

from collections.abc import Iterator, Mapping

from ..lab import Lab
from ..report import BARE, BROOD, Result, Verdict, duration, engine_of, faster, unjudged
from . import cold_start, copy_in, dashboard, fetch, round_trip, warm_connect

ROW = "15"
CONTESTED = cold_start, warm_connect, round_trip, fetch, copy_in, dashboard
TARGET = 2


def judge(times: Mapping[str, float], peer: str) -> Verdict:
    gross = faster(TARGET, times, peer)
    if engine_of(peer) not in times:
        return gross
    ours, theirs = times[BROOD] - times[BARE], times[peer] - times[engine_of(peer)]
    # Either can be negative: a cache beats the engine, and so does noise.
    holds = theirs > max(TARGET * ours, ours)
    net = f"{theirs / ours:.2f}x" if min(ours, theirs) > 0 else f"{added(ours)} to {added(theirs)}"
    return Verdict(f"{gross.measured}; net {net}", f">= {TARGET}x net", holds)


def added(seconds: float) -> str:
    return ("-" if seconds < 0 else "+") + duration(abs(seconds))


def measure(lab: Lab) -> Iterator[Result]:
    for peer in lab.peers:
        for row in CONTESTED:
            for result in {result.work: result for result in lab.results(row.measure)}.values():
                verdict = judge(result.times, peer)
                if row is dashboard and result.verdict.holds is None:
                    verdict = unjudged(verdict.measured)
                yield Result(result.work, result.times, verdict)
