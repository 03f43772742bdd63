"""A folder of results. It keeps the latest of each row at each scale, with and without TLS."""

import json
import os
import re
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from tests.e2e.support.paths import BUILD

from .report import Result, Verdict

DEFAULT_FOLDER = BUILD / "bench/results"
VERSION = 1
MOST_BUSY = 0.15  # of a machine that counts as idle


def order_of(row: str) -> tuple[int, str]:
    """The table's: 5, 5a, 10."""
    return int(re.sub(r"\D", "", row)), row


def _describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({model[1] if model else os.uname().machine}) and {memory:.0f} GiB"


def _is_idle() -> bool:
    def idle_seconds() -> float:
        return float(Path("/proc/uptime").read_text().split()[1]) / (os.cpu_count() or 1)

    start, before = time.monotonic(), idle_seconds()
    time.sleep(0.5)
    return (idle_seconds() - before) / (time.monotonic() - start) > 1 - MOST_BUSY


@dataclass(frozen=True)
class Conditions:
    scale: str
    tls: bool
    machine: str
    idle: bool  # just before the run

    @classmethod
    def now(cls, scale: str, tls: bool) -> Self:
        return cls(scale, tls, _describe_machine(), _is_idle())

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
