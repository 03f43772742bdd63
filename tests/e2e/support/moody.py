"""An HTTP proxy that can make the server behind it slow and failing."""

import collections
import contextlib
import http.client
import http.server
import random
import threading
import time
from collections.abc import Iterator

SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"


class Moody(http.server.ThreadingHTTPServer):
    """Serves at `url` inside a `with` block. Each request meets one of the present moods:

    well       is passed on
    slow       is passed on, up to a second late
    refusing   gets 503
    deaf       is dropped
    mute       is passed on, but gets no answer
    cut        is passed on, and gets half of the answer's body
    """

    request_queue_size = 128

    def __init__(self, behind: tuple[str, int]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behind = behind
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.met: collections.Counter[str] = collections.Counter()
        self.moods: tuple[str, ...] = ("well",)
        self.chance = random.Random(1)

    def __enter__(self) -> "Moody":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @contextlib.contextmanager
    def being(self, *moods: str) -> Iterator[None]:
        self.met.clear()
        self.moods = moods
        try:
            yield
        finally:
            self.moods = ("well",)


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Moody

    def handle(self) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):  # either end may be killed
            super().handle()

    def serve(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        mood = self.server.chance.choice(self.server.moods)
        self.server.met[mood] += 1
        self.close_connection = mood in ("deaf", "mute", "cut") or len(body) < length
        if mood == "refusing":
            self.answer(503, [("Content-Length", str(len(SLOW_DOWN)))], SLOW_DOWN)
        elif mood != "deaf" and len(body) == length:
            self.pass_on(mood, body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def pass_on(self, mood: str, body: bytes) -> None:
        if mood == "slow":
            time.sleep(self.server.chance.random())
        with contextlib.closing(http.client.HTTPConnection(*self.server.behind)) as link:
            link.request(self.command, self.path, body, dict(self.headers))
            reply = link.getresponse()
            content = reply.read()
        headers = [each for each in reply.getheaders() if each[0] != "Transfer-Encoding"]
        if reply.chunked:
            headers.append(("Content-Length", str(len(content))))
        if mood != "mute":
            self.answer(
                reply.status, headers, content[: len(content) // 2 if mood == "cut" else None]
            )

    def answer(self, status: int, headers: list[tuple[str, str]], body: bytes) -> None:
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
