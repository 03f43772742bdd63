"""A file system in memory, mounted without privilege in namespaces of its own."""

import contextlib
import errno
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest


class Disk:
    """A program that is started with `enter` sees it at `inside`, and a test at `outside`."""

    def __init__(self, folder: Path, kind: str, options: str = "rw") -> None:
        script = 'mount -t "$1" -o "$2" disk "$3" && echo mounted && exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
        self.keeper = subprocess.Popen(
            [*command, kind, options, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.keeper.stdout
        if not self.keeper.stdout.readline():
            self.keeper.communicate()
            pytest.skip("this system does not allow user namespaces")
        pid = str(self.keeper.pid)
        self.enter = ["nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials"]
        self.inside = folder
        self.outside = Path(f"/proc/{pid}/root{folder}")

    def __enter__(self) -> "Disk":
        return self

    def __exit__(self, *_: object) -> None:
        self.keeper.communicate()

    @contextlib.contextmanager
    def filled(self, leaving: int = 0) -> Iterator[None]:
        """Takes all but so many bytes of the free space, for the time of the block."""
        filler = self.outside / "filler"
        with filler.open("wb", buffering=0) as file:
            with pytest.raises(OSError) as full:
                while True:
                    file.write(bytes(1 << 20))
            assert full.value.errno == errno.ENOSPC
            file.truncate(file.tell() - leaving)
        try:
            yield
        finally:
            filler.unlink()
