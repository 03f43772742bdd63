"""One tile that is in the cache."""

from collections.abc import Iterator

from ..dashboards import tiles, usual_flights
from ..lab import Lab
from ..report import BROOD, POSTGRES, Result, at_most
from ..session import Mode, Runs, compare

ROW = "8"


def measure(lab: Lab) -> Iterator[Result]:
    tile = tiles(usual_flights(lab))[3]
    replica = lab.session(lab.conninfo(lab.owner.read_scaling(), result_cache="on"))
    subjects = {BROOD: (replica, tile), POSTGRES: (lab.sessions[POSTGRES], "SELECT 1")}
    modes: tuple[Mode, ...] = ("simple", "prepared")
    for mode in modes:
        times = compare(
            subjects,
            lambda subject: Runs(subject[0].run(subject[1], mode, 200).seconds, 0),  # noqa: B023
            lab.scale.repeats(20),
        )
        verdict = at_most(4, times[BROOD] / times[POSTGRES], f"a {POSTGRES} round trip")
        yield Result(f"A cached tile, {mode}", times, verdict, "modes")
