"""Process trees, as /proc shows them."""

import contextlib
import os
from pathlib import Path

from .client import run


def descendants(pid: int) -> list[int]:
    """The live processes below `pid`, parents first."""
    children: dict[int, list[int]] = {}
    for path in Path("/proc").glob("[0-9]*"):
        if (parent := live_parent(int(path.name))) is not None:
            children.setdefault(parent, []).append(int(path.name))
    found = list(children.get(pid, []))
    for child in found:
        found.extend(children.get(child, []))
    return found


def live_parent(pid: int) -> int | None:
    """None if the process has ended. A zombie has, unless some of its threads still run."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        status = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
        if status["State"][0] not in "ZX" or int(status["Threads"]) > 1:
            return int(status["PPid"])
    return None


def is_alive(pid: int) -> bool:
    return live_parent(pid) is not None


def cpu_seconds(pid: int) -> float:
    """What the process has used so far; 0 if it has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return 0


def memory_of(pid: int) -> dict[str, int]:
    """Bytes by kind, such as `Pss` and `Private_Dirty`. Only root may look into a duckling."""
    path = Path(f"/proc/{pid}/smaps_rollup")
    text = (
        path.read_text()
        if os.geteuid() in (0, path.stat().st_uid)
        else run("sudo", "cat", path).stdout
    )
    lines = text.splitlines()[1:]
    return {name.rstrip(":"): int(kilobytes) * 1024 for name, kilobytes, _ in map(str.split, lines)}


def peak_memory(pid: int) -> int:
    """The most bytes that the process has had resident; 0 if it has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError, IndexError):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    return 0
