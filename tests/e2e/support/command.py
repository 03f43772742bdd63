"""Runs the `brood` command as an account, with or without a terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
from typing import Self

from . import client
from .paths import BROOD, clean_environment
from .server import Account


def variables(account: Account) -> dict[str, str]:
    return {"BROOD_URL": account.server.url, "BROOD_TOKEN": account.token}


def brood(
    account: Account, *words: object, stdin: str = "", check: bool = True
) -> subprocess.CompletedProcess[str]:
    return client.run(BROOD, *words, stdin=stdin, check=check, env=variables(account))


class Terminal:
    """The command on a pseudo-terminal of 80 columns."""

    def __init__(self, account: Account, *words: object, **env: str) -> None:
        self._fd, theirs = pty.openpty()
        fcntl.ioctl(self._fd, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", BROOD, *map(str, words)],
            env=clean_environment(TERM="xterm", **variables(account), **env),
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self._unread = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._fd)

    def type(self, keys: str) -> None:
        os.write(self._fd, keys.encode())

    def sees(self, text: str) -> bool:
        """Whether the text has been printed since the last expect()."""
        while select.select([self._fd], [], [], 0.1)[0]:
            self._unread += os.read(self._fd, 1 << 16)
        return text.encode() in self._unread

    def expect(self, pattern: str) -> str:
        """Waits for the pattern, and returns what was printed up to its end."""
        while not (found := re.search(pattern.encode(), self._unread)):
            assert select.select([self._fd], [], [], 60)[0], f"no {pattern!r} in {self._unread!r}"
            self._unread += os.read(self._fd, 1 << 16)
        seen, self._unread = self._unread[: found.end()], self._unread[found.end() :]
        return seen.decode().replace("\r\n", "\n")
