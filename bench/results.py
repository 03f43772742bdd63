"""A folder of results. It keeps the latest of each row at each scale, with and without TLS."""

import contextlib
import json
import os
import re
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tests.e2e.support.paths import BUILD
from tests.e2e.support.processes import descendants

from .report import Result, Verdict

DEFAULT_FOLDER = BUILD / "bench/results"
VERSION = 1
MOST_BUSY = 0.1  # of one core, on a machine that counts as idle


def order_of(row: str) -> tuple[int, str]:
    """The table's: 5, 5a, 10."""
    return int(re.sub(r"\D", "", row)), row


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({model[1] if model else os.uname().machine}) and {memory:.0f} GiB"


def _others_cpu_seconds() -> float:
    """Of all processes but the kernel's, ours, and those of our process group, such as a peer."""
    ours, ticks = set(descendants(os.getpid())), 0
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
            if int(folder.name) not in ours and int(fields[2]) not in (0, os.getpgrp()):
                ticks += sum(map(int, fields[11:15]))  # with their children that have ended
    return ticks / os.sysconf("SC_CLK_TCK")


class Watch:
    """Tells how long a row took, and whether it had the machine to itself."""

    def __init__(self) -> None:
        self._start, self._others = time.monotonic(), _others_cpu_seconds()

    def seconds(self) -> float:
        return time.monotonic() - self._start

    def was_idle(self) -> bool:
        return _others_cpu_seconds() - self._others <= MOST_BUSY * max(1, self.seconds())


@dataclass(frozen=True)
class Conditions:
    scale: str
    tls: bool
    idle: bool
    machine: str = field(default_factory=describe_machine)

    def describe(self) -> str:
        load = "otherwise idle" if self.idle else "**busy with other work**"
        tls = "with TLS on every server" if self.tls else "without TLS"
        return f"at {self.scale} scale {tls}, on {self.machine}, {load}"


@dataclass(frozen=True)
class Measured:
    row: str
    conditions: Conditions
    seconds: float  # that measuring took
    results: list[Result]


def _subfolder(folder: Path, scale: str, tls: bool) -> Path:
    return folder / f"v{VERSION}" / (f"{scale}-tls" if tls else scale)


def keep(folder: Path, measured: Measured) -> None:
    folder = _subfolder(folder, measured.conditions.scale, measured.conditions.tls)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{measured.row}.json").write_text(json.dumps(asdict(measured), indent=1))


def _read(file: Path) -> Measured:
    kept = json.loads(file.read_text())
    results = [Result(**each | {"verdict": Verdict(**each["verdict"])}) for each in kept["results"]]
    return Measured(kept["row"], Conditions(**kept["conditions"]), kept["seconds"], results)


def load(folder: Path, scale: str, tls: bool) -> list[Measured]:
    """The rows that have results, in order."""
    rows = map(_read, _subfolder(folder, scale, tls).glob("*.json"))
    return sorted((row for row in rows if row.results), key=lambda each: order_of(each.row))
