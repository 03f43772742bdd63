"""A relay in front of a server, to make a write whose outcome its sender cannot know."""

import contextlib
import select
import socket
import threading

from .ports import reserved_address


class Snare:
    """Passes everything on until it is set. Then it holds one message back, and hangs up on its
    sender alone.
    """

    def __init__(self, server: tuple[str, int]) -> None:
        self._server = server
        self._listener = reserved_address()
        self._listener.listen()
        self.address: tuple[str, int] = self._listener.getsockname()
        self._bait: tuple[bytes, bytes] | None = None
        self._released = threading.Event()
        self._answered = threading.Event()

    def __enter__(self) -> "Snare":
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def set(self, bait: bytes, after: bytes = b"") -> None:
        """Catches the first message with `bait` in it, on a connection that has sent `after`."""
        self._bait = bait, after

    def deliver(self) -> None:
        """Lets the message arrive, and waits for the server's answer."""
        self._released.set()
        assert self._answered.wait(30), "nothing was caught"

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        sent = b""
        with contextlib.suppress(OSError), client, socket.create_connection(self._server) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                if source is client and (bait := self._bait):
                    sent += data
                    if bait[0] in data and bait[1] in sent:
                        return self._hold(data, client, server)
                (server if source is client else client).sendall(data)

    def _hold(self, data: bytes, client: socket.socket, server: socket.socket) -> None:
        self._bait = None
        client.close()
        self._released.wait()
        server.sendall(data)
        server.recv(1)
        self._answered.set()
