"""A Postgres client with no opinions: it sends any bytes and shows every message."""

import io
import socket
import struct
from collections.abc import Sequence
from typing import NamedTuple

PROTOCOL_3_0 = 196608
CANCEL_REQUEST = 80877102


def frame(kind: str, body: bytes = b"") -> bytes:
    """A message. Those of the start-up phase have no `kind`."""
    return kind.encode() + struct.pack("!i", 4 + len(body)) + body


def strings(*texts: str) -> bytes:
    return b"".join(text.encode() + b"\0" for text in texts)


def _array(code: str, items: Sequence[int]) -> bytes:
    return struct.pack(f"!H{len(items)}{code}", len(items), *items)


def startup(version: int = PROTOCOL_3_0, **parameters: str) -> bytes:
    pairs = b"".join(strings(name, value) for name, value in parameters.items())
    return frame("", struct.pack("!i", version) + pairs + b"\0")


def query(sql: str) -> bytes:
    return frame("Q", strings(sql))


def parse(sql: str, name: str = "", oids: Sequence[int] = ()) -> bytes:
    return frame("P", strings(name, sql) + _array("I", oids))


def bind(
    values: Sequence[str | bytes | None] = (),
    statement: str = "",
    portal: str = "",
    results: Sequence[int] = (),
) -> bytes:
    """A `str` is sent as text and `bytes` as binary. `results` are the result formats."""
    body = strings(portal, statement) + _array("h", [isinstance(v, bytes) for v in values])
    body += struct.pack("!H", len(values))
    for value in values:
        data = value.encode() if isinstance(value, str) else value
        body += struct.pack("!i", -1 if data is None else len(data)) + (data or b"")
    return frame("B", body + _array("h", results))


def describe_statement(name: str = "") -> bytes:
    return frame("D", b"S" + strings(name))


def describe_portal(name: str = "") -> bytes:
    return frame("D", b"P" + strings(name))


def execute(portal: str = "", max_rows: int = 0) -> bytes:
    return frame("E", strings(portal) + struct.pack("!i", max_rows))


def close_statement(name: str = "") -> bytes:
    return frame("C", b"S" + strings(name))


def close_portal(name: str = "") -> bytes:
    return frame("C", b"P" + strings(name))


SYNC, FLUSH = frame("S"), frame("H")


class Message(NamedTuple):
    kind: str
    body: bytes


class Column(NamedTuple):
    name: str
    table: int
    number: int
    oid: int
    size: int
    modifier: int
    format: int


class Refusal(Exception):
    """An ErrorResponse. `fields` are by their one-letter codes."""

    def __init__(self, body: bytes) -> None:
        self.fields = {f[0]: f[1:] for f in body.decode().split("\0") if f}
        self.severity, self.sqlstate, self.message = (self.fields[code] for code in "SCM")
        super().__init__(f"{self.severity} {self.sqlstate}: {self.message}")


class Reply(list[Message]):
    """The messages up to ReadyForQuery, or up to the end of the connection."""

    def of(self, kind: str) -> list[bytes]:
        return [message.body for message in self if message.kind == kind]

    @property
    def kinds(self) -> str:
        """Such as "TDCZ". Notices and parameter changes, which may come anywhere, are left out."""
        return "".join(message.kind for message in self if message.kind not in ("N", "S"))

    @property
    def tags(self) -> list[str]:
        return [body.rstrip(b"\0").decode() for body in self.of("C")]

    @property
    def error(self) -> Refusal | None:
        return next(map(Refusal, self.of("E")), None)

    @property
    def sqlstate(self) -> str | None:
        return self.error.sqlstate if self.error else None

    @property
    def status(self) -> str:
        """The transaction status: I, T or E."""
        return self.of("Z")[-1].decode()

    @property
    def columns(self) -> list[Column]:
        body, columns = self.of("T")[-1][2:], []
        while body:
            end = body.index(0)
            columns.append(
                Column(body[:end].decode(), *struct.unpack_from("!IhIhih", body, end + 1))
            )
            body = body[end + 19 :]
        return columns

    @property
    def raw_rows(self) -> list[tuple[bytes | None, ...]]:
        return [_decode_row(body) for body in self.of("D")]

    @property
    def rows(self) -> list[tuple[str | None, ...]]:
        return [tuple(None if v is None else v.decode() for v in row) for row in self.raw_rows]

    def ok(self) -> "Reply":
        if self.error:
            raise self.error
        assert self.of("Z"), "the server closed the connection"
        return self


def _decode_row(body: bytes) -> tuple[bytes | None, ...]:
    stream, values = io.BytesIO(body), []
    for _ in range(int.from_bytes(stream.read(2))):
        size = int.from_bytes(stream.read(4), signed=True)
        values.append(None if size == -1 else stream.read(size))
    assert stream.tell() == len(body), "a DataRow has trailing bytes"
    return tuple(values)


class Client:
    """Starts as a bare socket; `log_in` is optional."""

    def __init__(self, address: tuple[str, int], source: str | None = None) -> None:
        self.address = address
        self.socket = socket.create_connection(
            address, source_address=(source, 0) if source else None
        )
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.parameters: dict[str, str] = {}
        self.cancel_key = b""

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def log_in(self, password: str, **parameters: str) -> "Client":
        self.send(startup(PROTOCOL_3_0, **parameters))
        greeting = self.receive()
        if greeting == ("R", struct.pack("!i", 3)):
            self.send(frame("p", strings(password)))
        elif greeting and greeting.kind == "E":
            raise Refusal(greeting.body)
        [self.cancel_key] = self.exchange().ok().of("K")
        return self

    def send(self, *messages: bytes) -> None:
        self.socket.sendall(b"".join(messages))

    def read(self, size: int) -> bytes:
        """Fewer than `size` bytes only at the end of the connection."""
        data = bytearray()
        try:
            while len(data) < size and (part := self.socket.recv(size - len(data))):
                data += part
        except ConnectionResetError:
            pass
        return bytes(data)

    def receive(self) -> Message | None:
        """The next message, or None if the connection has ended between messages."""
        if not (header := self.read(5)):
            return None
        kind, size = struct.unpack("!ci", header)
        message = Message(kind.decode(), self.read(size - 4))
        assert len(message.body) == size - 4, "the connection ended inside a message"
        if message.kind == "S":
            name, value = message.body.decode().split("\0")[:2]
            self.parameters[name] = value
        return message

    def exchange(self, *messages: bytes, until: str = "Z") -> Reply:
        """Sends the messages, then reads up to one whose kind is in `until`."""
        if messages:
            self.send(*messages)
        reply = Reply()
        while message := self.receive():
            reply.append(message)
            if message.kind in until:
                break
        return reply

    def query(self, sql: str) -> Reply:
        """A simple query. An error is in the reply; `.ok()` raises it."""
        return self.exchange(query(sql))

    def extended(
        self, sql: str, values: Sequence[str | bytes | None] = (), results: Sequence[int] = ()
    ) -> Reply:
        steps = parse(sql), bind(values, results=results), describe_portal(), execute()
        return self.exchange(*steps, SYNC)

    def cancel(self) -> None:
        """Returns once the server has taken the request."""
        with Client(self.address) as side:
            side.exchange(frame("", struct.pack("!i", CANCEL_REQUEST) + self.cancel_key))
